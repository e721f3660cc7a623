package extension

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/corral/corral/internal/confine/program"
	"github.com/corral/corral/internal/text/textfile"
	"github.com/corral/corral/spec"
)

// packagesDir holds what npx would have fetched, inside the hashed tree.
const packagesDir = ".corral-npm"

var (
	registrySpec = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^((?:@\w[\w.-]*/)?\w[\w.-]*)(?:@[\w^~*][\w.+-]*)?$`)
	})
	exactVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d+\.\d+\.\d+([-+][\w.+-]+)?$`) })
)

// packageName takes only a package of the registry: npm builds one from git or a folder even with scripts off.
func packageName(spec string) (string, error) {
	match := registrySpec().FindStringSubmatch(spec)
	if lower := strings.ToLower(spec); match == nil || strings.HasSuffix(lower, ".tgz") || strings.HasSuffix(lower, ".tar") || strings.HasSuffix(lower, ".tar.gz") {
		return "", fmt.Errorf("%q is not a package of the npm registry, such as name@1.2.3", spec)
	}
	return match[1], nil
}

// npx is a server's command line, taken apart.
type npx struct {
	spec string // name@version
	bin  string // which of its programs, if that was said
	args []string
}

// parseNPX returns nil for a server that is started in another way.
func parseNPX(server spec.MCPServer) (*npx, error) {
	if server.Command != "npx" && server.Command != "npx.cmd" {
		return nil, nil
	}
	var call npx
	for i := 0; i < len(server.Args); i++ {
		flag, value, hasValue := strings.Cut(server.Args[i], "=")
		switch {
		case slices.Contains([]string{"-y", "--yes", "-q", "--quiet", "--silent", "--prefer-offline", "--prefer-online", "--"}, flag):
		case (flag == "-p" || flag == "--package") && call.spec == "" && i+1 < len(server.Args):
			if call.spec = value; !hasValue {
				i++
				call.spec = server.Args[i]
			}
		case strings.HasPrefix(flag, "-"):
			return nil, fmt.Errorf("npx's option %s is not supported here: name one package and its arguments", flag)
		default:
			if call.args = server.Args[i+1:]; call.spec == "" {
				call.spec = server.Args[i]
			} else {
				call.bin = server.Args[i]
			}
			_, err := packageName(call.spec)
			return &call, err
		}
	}
	return nil, fmt.Errorf("npx %s names no program", strings.Join(server.Args, " "))
}

// modulesDir is where a package and those that it needs are kept, from the extension's folder.
func modulesDir(spec string) string {
	sum := sha256.Sum256([]byte(spec))
	return fmt.Sprintf("%s/%x/node_modules", packagesDir, sum[:6])
}

type packageFile struct {
	Version string
	Bin     json.RawMessage
	dir     string
}

func readPackage(codeDir, spec string) (packageFile, error) {
	name, err := packageName(spec)
	if err != nil {
		return packageFile{}, err
	}
	file := packageFile{dir: filepath.Join(codeDir, modulesDir(spec), name)}
	text, err := textfile.Read(filepath.Join(file.dir, "package.json"), maxManifestSize)
	if err != nil {
		return file, err
	}
	return file, json.Unmarshal([]byte(text), &file)
}

// script returns the file that npx would run: the program that was named, the only one, or the package's namesake.
func (n npx) script(codeDir string) (string, error) {
	file, err := readPackage(codeDir, n.spec)
	if err != nil {
		return "", err
	}
	var script string
	var programs map[string]string
	if json.Unmarshal(file.Bin, &script) != nil && json.Unmarshal(file.Bin, &programs) == nil {
		scripts := union(slices.Collect(maps.Values(programs)))
		switch {
		case n.bin != "":
			script = programs[n.bin]
		case len(scripts) == 1:
			script = scripts[0]
		default:
			script = programs[filepath.Base(file.dir)]
		}
	}
	if !filepath.IsLocal(script) {
		return "", fmt.Errorf("cannot tell which program of %s to run: write npx --package %[1]s PROGRAM", n.spec)
	}
	return filepath.Join(file.dir, script), nil
}

// fetchPackage adds a package to the tree. With a version and a time, it gets the dependencies that there were then.
// npm works in a folder of its own, so the plugin's .npmrc and package.json count for nothing.
func (t *tree) fetchPackage(ctx context.Context, finder program.Finder, scratch, spec, version string, at time.Time) error {
	name, err := packageName(spec)
	if err != nil {
		return err
	}
	// As environment variables, these also bind any npm that npm starts, whatever a package's own .npmrc says.
	noCode := []string{"npm_config_ignore_scripts=true", "npm_config_git=" + os.DevNull, "npm_config_allow_git=none"}
	npm := &fetcher{finder: finder, program: "npm", dir: scratch, env: noCode, args: []string{
		"install", "--prefix", scratch, "--global=false", "--ignore-scripts", "--install-strategy=hoisted",
		"--no-save", "--no-package-lock", "--no-bin-links", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error",
	}}
	wanted := spec
	if version != "" {
		wanted = name + "@" + version
		npm.args = append(npm.args, "--before="+at.Format(time.RFC3339))
	}
	if _, err := npm.run(ctx, "--", wanted); err != nil {
		return fmt.Errorf("fetching %s: %w", wanted, err)
	}
	// npm's own record holds the registry's address, which differs between machines.
	isRecord := func(name string) bool { return path.Base(name) == ".package-lock.json" }
	return t.copyFolder(ctx, filepath.Join(scratch, "node_modules"), modulesDir(spec), isRecord)
}
