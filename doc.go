// Package corral runs LLM agents that can do only what their owner allowed.
//
// A prompt injection can make a model ignore its system prompt, so Corral enforces its safeguards in the tools. A
// [Spec], usually read from an agent file by [Load], says which tools exist and what they may touch. Every tool
// call passes through a guard that denies whatever the Spec does not grant, and is written to the audit log before
// it runs.
//
// # Where to start
//
// Create an [Agent] once, with [Load] or [New]. Call [Agent.Start] for each conversation, and range over
// [Session.Send] to give the agent a prompt and receive its events. [NewTool] turns a Go function into a tool.
// [Agent.Runs] reads stored runs and answers their questions. If your program has its own model loop, use
// [Session.Call].
//
// # Terms
//
// The documentation uses these terms:
//   - The owner writes the agent file, the user sends prompts and answers questions, and the host is the Go program
//     that imports this package.
//   - A run is a stored conversation with its audit log. A session is one process's use of a run.
//   - A session is exposed once it has received untrusted content, which could hold a prompt injection. From then
//     on, calls that could exfiltrate data need approval.
//   - To mask a secret is to replace its value with a placeholder.
//
// # The init function
//
// Importing this package adds one init function to the program, for the sandbox. To confine a command, Corral
// starts the program's own binary again with the environment variable CORRAL_LAUNCHER set. The init function then
// takes over the new process, before the program's own packages are initialised. Without that environment variable,
// the init function does nothing.
//
// # Compatibility
//
// A program that follows the documentation keeps working in later releases, unless users gain from a breaking
// change, in which case the changelog gives the upgrade step. Data that an earlier release stored always opens.
// Structs may gain fields, so name the fields that you set.
package corral
