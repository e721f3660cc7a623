// Package setup turns the owner's agent file into a policy. A spec, together with the project and home folders
// where it runs, resolves to one [Setup]. Runs, checks, doctor and the other commands all use that Setup.
//
// The package keeps these invariants:
//   - Resolving starts no process and creates no file, and a Setup never changes afterwards.
//   - Trust is checked before Corral looks at anything that an untrusted file names.
//   - Every key of the spec needs the user's trust, unless the table in keys.go says why it does not.
//   - Every known secret is in the Setup's mask before any text is read.
//
// The package does not protect against the owner's own choices, or against a spec that the host vouches for. It
// enforces nothing: package guard applies the policy, and the packages under confine hold running calls to the
// policy. The tools are built by package wiring.
package setup
