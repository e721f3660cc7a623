// Package sandbox starts programs whose whole process tree ends with them and, on Linux, holds
// them to the files and hosts that they were given.
//
// The parent works out a view: what the program finds at each path. It turns that into a list
// of steps, which package launcher carries out in new namespaces before it starts the program.
//
// # Invariants at the level Full
//
//   - The program's root starts empty. It has only what the view mounts, and no way to mount more.
//   - With a Scratch, nothing that the program does reaches a folder of its Scope. Each writable one is an
//     overlay, and the Report lists the upper folders for the guard to judge. If an overlay cannot be mounted, nothing runs.
//   - What the Scope hides is absent or unreadable, and never reads as empty.
//   - The only way to the network is a proxy in the parent, which checks each host. A listed loopback
//     port leads to that proxy too. Programs that share a Network also reach one another.
//   - The program has no privileges, and no process outside to see or signal.
//   - A level that the system does not support is an error. No weaker one takes its place.
//
// # What it does not protect
//
//   - A program with no Scratch, such as a server, writes straight to the disk and has no Bounds. The control
//     files that exist are read-only to it, but it can create one that does not.
//   - A denied file that appears after the start, under a name that was not hidden then. From a LongRunning
//     program it is hidden once the parent has noticed it.
//   - A hard link to a denied file, or a copy of one.
//   - Processor time, and memory that no process has mapped. Memory and disk are measured ten times a second.
//   - What is sent to an allowed host, and faults in the kernel.
//
// Gaps says what the other levels leave open.
package sandbox
