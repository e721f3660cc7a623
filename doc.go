// Package corral runs LLM agents that can do only what their owner allowed.
//
// A model can be talked out of a prompt, so the safeguards live in the tools. A [Spec],
// usually read from an agent file by [Load], says which tools exist and what they may
// touch. Every call that the model makes takes one path, through a guard that denies
// whatever the Spec does not grant, and is recorded before it runs.
//
// An [Agent] is safe for concurrent use, and starts any number of sessions. A [Session]
// is one conversation; [Session.Send] yields its events.
//
// A program written against this package keeps working in every later release, and what
// it stored stays readable. Structs may gain fields, so name the fields that you set.
package corral
