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
// Importing this package adds one init function to the program, for the sandbox. To confine a
// command, Corral starts the program's own binary again with the variable CORRAL_LAUNCHER set.
// That init then takes the new process over, before the program's own packages are initialised.
// Without the variable it does nothing.
//
// A program written against this package keeps working in every later release, and what
// it stored stays readable. Structs may gain fields, so name the fields that you set.
package corral
