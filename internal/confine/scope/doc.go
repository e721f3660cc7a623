// Package scope knows which files an agent may touch, and opens only those.
//
// [Scope.RightsAt] gives every path its rights, and is used in three ways. The file tools Resolve a
// name, have the guard Check it, and then open it. Package layout turns the same rights into paths
// for a sandbox to mount. When a command has ended, Classify sorts its changes for the guard.
//
// A [Scope] has three parts. [Grants] is fixed when the session starts. [Discovery] grows with what is
// found on the disk, and only restricts. [CommandPlaces] lets the file tools read what commands can read.
//
// # Invariants
//
//   - A path has no right unless a granted folder gives it one, and a denial beats every grant.
//   - A path is judged by its name and by where it leads, and is then opened with no symlink followed.
//   - Check, RightsAt and AskPaths do no I/O. Resolve and Classify do the looking.
//   - What restricts is compared in every letter case and Unicode form. What grants must match exactly.
//   - A control file is never an ordinary change. These are the files that set an agent's permissions,
//     and those that package gitcontrol names.
//
// # What it does not protect
//
//   - A hard link to a denied file, a mount of it, or a copy of it under another name.
//   - What a hook or a script runs in turn, such as a Makefile or the scripts of package.json.
//   - Symlinks and repositories beyond the first maxDiscoveredFolders folders, until a command has run.
package scope
