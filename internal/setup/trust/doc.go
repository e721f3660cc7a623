// Package trust records which permissions the user has accepted for a project folder. A permission is
// something that the folder's files ask for, such as starting a server or reading outside it.
//
// It keeps these invariants:
//   - The record lies in Corral's home, under the agent's name and the project's real path. Nothing
//     in a project can accept a permission, and a copy of a trusted folder is not trusted.
//   - A permission is accepted by a hash of its facts. When they change, it must be accepted again.
//   - Accepting stores what the user was shown, even if the files have changed since.
//   - Removing a restriction from an accepted agent file needs acceptance, as adding a permission does.
//   - A record that is damaged or newer accepts nothing, and is never overwritten.
//
// It does not protect against:
//   - What an accepted server does. Unless it is sandboxed, it has all the user's rights.
//   - Changes to code that a server's command does not name, such as the modules that its script
//     imports. [Command.Files] knows only common launchers.
//   - A change to a named file between the check and the server's start.
//   - The project's instructions, skills and subagents. They are text, and need no trust.
//   - Any program of the user's that can write Corral's home.
package trust
