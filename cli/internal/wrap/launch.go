package wrap

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/term"

	"github.com/corral/corral/internal/confine/credential"
	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/engine"
)

// The ways out, on the sandbox's own loopback interface.
const (
	serverPort   = 31270
	relayPort    = 31271
	terminalPort = 31272
)

// terminalEnv lists the user's environment variables that any client gets.
const terminalEnv = "USER LOGNAME TZ LANG LC_ALL LC_CTYPE TERM COLORTERM COLORFGBG TERM_PROGRAM TERM_PROGRAM_VERSION NO_COLOR FORCE_COLOR"

// Launch is one start of a client.
type Launch struct {
	Client  *Client
	Program string
	Args    []string // the user's
	Path    string   // PATH, without the folders that an agent can write
	// Project is the client's working directory. It and the Hidden folders look empty, wherever they are.
	Project string
	Hidden  []string
	// StateDir holds the client's private home, which is kept.
	StateDir string
	// Endpoint is the provider. With neither a key nor a URL, the client signs in by itself.
	Endpoint engine.Endpoint
	// ConnectArgs make this same program call Connect. TerminalArgs make it call InTerminal with the arguments that follow.
	ConnectArgs, TerminalArgs []string

	Stdin          *os.File
	Stdout, Stderr io.Writer
	Tell           func(text string)
	// OnEnter is called when the user presses Enter in the client's terminal interface.
	OnEnter func()

	installed   installation
	relay       *relay // nil if the client signs in by itself
	hasOwnTools atomic.Bool
}

// Prepare checks the client and the provider's settings, and makes the private home.
func (l *Launch) Prepare(ctx context.Context) (err error) {
	if l.relay, err = newRelay(l.Client, l.Endpoint, l.noteOwnTool); err != nil {
		return err
	}
	if err := l.makeHome(); err != nil {
		return fmt.Errorf("making the private home of %s: %w", l.Client.Title, err)
	}
	if l.installed, err = l.probe(ctx); err != nil {
		return err
	}
	if !l.Client.knows(l.installed.version) {
		l.Tell(fmt.Sprintf("Corral knows the switches of %s %s, and this is version %s. It may keep some tools of its own, "+
			"which the sandbox keeps from your files. For the known version, run: %s",
			l.Client.Title, l.Client.Tested, cmp.Or(l.installed.version, "unknown"), l.Client.InstallHint()))
	}
	if l.relay == nil {
		l.Tell(fmt.Sprintf("With a login, Corral cannot check that %s has no tools of its own, which could answer a question in your place. "+
			"So only the approve command can answer one.", l.Client.Title))
	} else if !l.MayAsk() {
		l.Tell(fmt.Sprintf("%s has had tools of its own, which may have left a program in its private home. "+
			"So only the approve command can answer a question, until you delete %s.", l.Client.Title, l.StateDir))
	}
	return nil
}

// MayAsk reports whether the client can be trusted to put a question to the user.
// A model with a tool that runs a program or writes a file could answer in the user's place.
// It could also leave a program in the private home, for a later start or for one that runs beside it.
// Only the relay sees which tools a model has, so a client that signs in by itself is never trusted.
func (l *Launch) MayAsk() bool {
	_, err := os.Lstat(l.ownToolsMark())
	return l.relay != nil && !l.hasOwnTools.Load() && errors.Is(err, fs.ErrNotExist)
}

// ownToolsMark is an empty file, out of the client's reach, which says that the client has had tools of its own.
func (l *Launch) ownToolsMark() string { return filepath.Join(l.StateDir, "had-own-tools") }

// noteOwnTool is called before the model is offered the tool. After an error, the request must not go out.
func (l *Launch) noteOwnTool(name string) error {
	if !l.hasOwnTools.Swap(true) {
		l.Tell(fmt.Sprintf("%s has tools of its own, such as %.80q. They cannot reach your files, "+
			"but they could answer a question, so only the approve command can answer one from now on.", l.Client.Title, name))
	}
	return os.WriteFile(l.ownToolsMark(), nil, 0o600)
}

// home returns the private home. A login has one of its own, since Corral cannot tell what tools have written there.
func (l *Launch) home() string {
	if l.relay == nil {
		return filepath.Join(l.StateDir, "login-home")
	}
	return filepath.Join(l.StateDir, "home")
}

func (l *Launch) makeHome() error {
	if err := os.MkdirAll(l.home(), 0o700); err != nil {
		return err
	}
	for name, text := range l.Client.Seeds {
		// O_EXCL follows no symlink that the client may have left here.
		file, err := os.OpenFile(filepath.Join(l.home(), name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			_, err = file.WriteString(text)
			err = errors.Join(err, file.Close())
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// command returns the client in a sandbox that holds only the system and the client's installation.
func (l *Launch) command(args []string) sandbox.Command {
	return sandbox.Command{
		Args: append([]string{l.Program}, args...),
		Env:  append(userEnv(strings.Fields(terminalEnv)), "PATH="+l.Path),
		Dir:  l.Project,
		Confinement: sandbox.Confinement{
			Level: sandbox.Full, Closed: append([]string{l.Project}, l.Hidden...), ReadOnly: []string{l.Program, installedIn(l.Program)},
		},
	}
}

// installedIn returns the folder of npm packages that a program is part of, or else the program itself.
func installedIn(program string) string {
	const packages = "/node_modules/"
	if parent, _, found := strings.Cut(realpath.Follow(program), packages); found {
		return parent + packages
	}
	return program
}

func userEnv(names []string) (env []string) {
	for _, name := range names {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// configured returns the client with its settings, its home and its way to the provider.
func (l *Launch) configured() (command sandbox.Command, err error) {
	self, err := os.Executable()
	if err != nil {
		return command, err
	}
	command = l.command(nil)
	command.Stdin, command.Stdout, command.Stderr = l.Stdin, throughPipe(l.Stdout), throughPipe(l.Stderr)
	command.ReadOnly, command.Writable = append(command.ReadOnly, self), []string{l.home()}
	command.Env, command.Files = append(command.Env, "HOME="+l.home()), map[string]string{}
	signIn := l.Client.WithKey
	if l.relay == nil {
		signIn = l.Client.WithLogin
		if command.Hosts, err = netrule.Parse(l.Client.LoginHosts); err != nil {
			return command, err
		}
	}
	// A JSON string or list of strings is valid TOML too.
	server, _ := json.Marshal(self)
	serverArgs, _ := json.Marshal(l.ConnectArgs)
	fill := strings.NewReplacer("{{command}}", string(server), "{{args}}", string(serverArgs),
		"{{relay}}", fmt.Sprintf("http://127.0.0.1:%d", relayPort), "{{placeholder}}", credential.Placeholder(l.Endpoint.Provider.Key))
	for _, part := range []settings{l.Client.Always, signIn} {
		command.Args, command.Env = append(command.Args, part.Args...), append(command.Env, userEnv(part.PassEnv)...)
		for name, value := range part.Env {
			command.Env = append(command.Env, name+"="+fill.Replace(value))
		}
		for path, text := range part.Files {
			command.Files[path] += fill.Replace(text)
		}
	}
	if l.Client.Catalog != nil {
		command.Files[l.Client.Catalog.Path] = string(l.installed.catalog)
	}
	for _, name := range l.Client.EmptyFolders {
		command.Files[filepath.Join(realpath.Follow(l.Project), name, "HEAD")] = ""
	}
	command.Args = slices.Concat(command.Args, l.Args)
	if l.interactive() {
		command.Args = slices.Concat([]string{self}, l.TerminalArgs, command.Args)
	}
	return command, nil
}

// Run runs the client until it exits or ctx ends, and calls serve for each of its MCP connections.
// The error is an *exec.ExitError if the client failed. No process of the client's outlives Run.
func (l *Launch) Run(ctx context.Context, serve func(context.Context, net.Conn)) error {
	command, err := l.configured()
	if err != nil {
		return err
	}
	command.Network = &sandbox.Network{}
	defer command.Network.Close()
	listener, err := command.Network.Listen(serverPort)
	if err != nil {
		return cmp.Or(sandbox.Probe(sandbox.Full), err)
	}
	defer sandbox.NewRelay(listener, serve).Close()
	if l.relay != nil {
		if listener, err = command.Network.Listen(relayPort); err != nil {
			return err
		}
		defer l.relay.serve(listener)()
	}
	if l.interactive() {
		if listener, err = command.Network.Listen(terminalPort); err != nil {
			return err
		}
		finish, err := lendTerminal(listener, l.Stdin, l.Stdout, l.OnEnter)
		if err != nil {
			return err
		}
		defer finish()
	}
	process, err := sandbox.Start(ctx, command)
	if err != nil {
		return err
	}
	return process.Wait()
}

// interactive reports whether the client may draw a terminal interface.
func (l *Launch) interactive() bool { return isTerminal(l.Stdin) && isTerminal(l.Stdout) }

func isTerminal(stream io.Writer) bool {
	file, _ := stream.(*os.File)
	return file != nil && term.IsTerminal(int(file.Fd()))
}

// throughPipe hides that an output is a terminal, since the sandbox replaces any of the host's devices by the null device.
func throughPipe(output io.Writer) io.Writer {
	if isTerminal(output) {
		return struct{ io.Writer }{output}
	}
	return output
}

func dialOut(port int) (*net.TCPConn, error) {
	conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return nil, fmt.Errorf("this command works only inside a wrapped client's sandbox: %w", err)
	}
	return conn, nil
}

// Connect runs inside the sandbox, as the client's MCP server. It joins its streams to the real server outside.
func Connect(in io.Reader, out io.Writer) error {
	server, err := dialOut(serverPort)
	if err != nil {
		return err
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, in) // either way, the client has no more to say
		_ = server.CloseWrite()
	}()
	_, err = io.Copy(out, server)
	return err
}
