// Package trust stores which permissions the user has accepted for a project folder. A permission is something that
// the folder's files ask for, such as starting a server or reading outside the folder.
//
// The package keeps these invariants:
//   - The trust record is stored in Corral's home, under the agent's name and the project's real path. No file in a
//     project can accept a permission, and a copy of a trusted folder is not trusted.
//   - A permission is identified by a hash of its details. If the details change, the user must accept the
//     permission again.
//   - Accepting stores exactly what the user was shown, even if the files have changed since.
//   - Removing a restriction from an accepted agent file needs acceptance, just as adding a permission does.
//   - A trust record that is damaged, or is from a newer release, grants nothing and is never overwritten.
//
// The package does not protect against:
//   - What an accepted server does. Unless the server is sandboxed, it has all of the user's permissions.
//   - Changes to code that a server's command does not name, such as the modules that its script imports.
//     [Command.Files] knows only common launchers.
//   - A change to a named file between the check and the server's start.
//   - The project's instructions, skills and subagents. They are only text, and need no trust.
//   - Any of the user's programs that can write to Corral's home.
package trust
