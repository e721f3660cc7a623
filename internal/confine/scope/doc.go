// Package scope knows which files an agent may touch, and opens only those.
//
// A Scope is used in three ways. The file tools Resolve a name, have the guard Check it, and then
// open it. The sandbox asks for a Layout, which is the same rights as paths to mount. When a command
// has ended, Classify sorts its changes for the guard.
//
// # Invariants
//
//   - A path has no right unless a granted folder gives it one, and a denial beats every grant.
//   - A path is judged by its name and by where it leads, and is then opened with no link followed.
//   - Check and Right do no I/O. Resolve, Layout and Classify do the looking.
//   - What restricts is compared in every letter case and Unicode form. What grants must match exactly.
//   - A control file is never an ordinary change. These are the files that set an agent's rights, and
//     those that git would run or take settings from. Where git's config cannot be read, any file may be one.
//
// # What it does not protect
//
//   - A hard link to a denied file, a mount of it, or a copy of it under another name.
//   - A denied file that only old commits hold. Git's index is read, and its history is not.
//   - What a hook or a script runs in turn, such as a Makefile or the scripts of package.json.
//   - Links and repositories beyond the first maxDiscoveredFolders folders, until a command has run.
package scope
