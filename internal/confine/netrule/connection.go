package netrule

// Connection is one that a program in the sandbox wants to make, as the proxy describes it to the guard.
type Connection struct {
	Address string // "host:port"
	// Listed says that the program's own allowlist has the host.
	Listed bool
	// Refusal is why the connection cannot be made whatever the user says, such as a name that resolves to a private address.
	Refusal string
}
