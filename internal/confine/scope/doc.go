// Package scope decides which files an agent may access, and opens only those files.
//
// [Scope.RightsAt] returns the rights to any path, and is used in three ways. The file tools Resolve a name, have
// the guard Check it, and then open it. Package layout turns the same rights into paths for a sandbox to mount.
// After a command has ended, Classify sorts the command's changes for the guard.
//
// A [Scope] has three parts. [Grants] is fixed when the session starts. [Discovery] grows with what is found on the
// disk, and only restricts. [CommandPlaces] lets the file tools read what commands can read.
//
// # Invariants
//   - The agent has no right to a path unless a granted folder gives it one, and a denial overrides every grant.
//   - A path is judged both by its name and by its target after symlinks. It is then opened without following any
//     symlink.
//   - Check, RightsAt and AskPaths do no I/O. Only Resolve and Classify look at the disk.
//   - A restriction matches a path in any letter case and Unicode normalisation form. A grant must match exactly.
//   - A change to a control file is never treated as an ordinary change. Control files are the files that set an
//     agent's permissions, and the files that package gitcontrol names.
//
// # What it does not protect
//   - A hard link to a denied file, a mount of that file, or a copy of it under another name.
//   - Files that a hook or a script runs in turn, such as a Makefile or the scripts of package.json.
//   - Symlinks and repositories beyond the first maxDiscoveredFolders folders, until a command has run.
package scope
