// Package sandbox starts programs and ensures that their whole process tree ends with them. On Linux, it also
// confines them to the files and hosts that they were granted.
//
// The parent process computes a view, which says what the program finds at each path. The parent turns the view
// into a list of steps, which package launcher performs in new namespaces before it starts the program.
//
// # Invariants at the level Full
//   - The program's root directory starts empty. It holds only what the view mounts, and the program cannot mount
//     more.
//   - With a Scratch, the program's writes never reach the real folders of its Scope. Each writable folder is an
//     overlay, and the Report lists the overlays' upper folders for the guard to judge. If an overlay cannot be
//     mounted, nothing runs.
//   - A path that the Scope hides is absent or unreadable. It never reads as an empty file.
//   - The only route to the network is a proxy in the parent, which checks each host. An allowed loopback port also
//     leads to that proxy. Programs that share a Network can reach one another too.
//   - The program has no privileges, and cannot see or signal any process outside the sandbox.
//   - Asking for a level that the system does not support is an error. There is no fallback to a weaker level.
//
// # What it does not protect
//   - A program with no Scratch, such as an MCP server, writes directly to the disk and has no Bounds. Existing
//     control files are read-only to such a program, but it can create a new one.
//   - A denied file that appears after the program starts, under a name that was not hidden then. For a LongRunning
//     program, the file is hidden once the parent has noticed it.
//   - A hard link to a denied file, or a copy of a denied file.
//   - CPU time, and memory that no process has mapped. Memory and disk use are sampled ten times a second.
//   - Data that is sent to an allowed host, and bugs in the kernel.
//
// Gaps lists what the other levels leave unprotected.
package sandbox
