// Package setup turns what the owner wrote into what an agent may do. A spec and the place where
// it runs resolve to one [Setup], which a run, a check, doctor and the commands all use.
//
// It keeps these invariants:
//   - Resolving starts nothing and creates nothing, and a Setup never changes afterwards.
//   - Trust is checked before anything that an untrusted file names is looked at.
//   - A key of the spec needs trust unless the table in keys.go says why it does not.
//   - Every secret that is known is in the Setup's mask before any text is read.
//
// It does not protect against the owner's own choices, nor against a spec that the host vouches
// for. It enforces nothing: package guard judges by its policy, and the packages under confine
// hold calls to it. It builds no tool either: package wiring does.
package setup
