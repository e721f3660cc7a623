// Package scenarios holds only tests: whole runs on the scripted model, through the public API,
// judged by what is on the disk and what the model received.
package scenarios
