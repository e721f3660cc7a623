// Package requests tests shell.http from end to end: real programs in the sandbox, the guard, and servers on loopback.
package requests
