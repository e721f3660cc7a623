package scope

// Config lists an agent's folders. Every path but the patterns is absolute.
type Config struct {
	Project   string
	UserHome  string // what ~ stands for
	Readable  []string
	Writable  []string
	Sources   string
	Knowledge string
	Denied    []string // deniedPaths as written: paths, globs, and "!x" to lift a default
	Private   []string // always denied: Corral's home, the runs folder, the env file, credentials
	Control   []string // never writable: the agent file, its prompt file, files that servers name
	Skills    []string // readable, even inside a Private folder, where extensions live
}

// Scope is a Config with its links followed. It is safe for concurrent use.
type Scope struct{}
