package manual

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/zip"

	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/test/testneed"
)

// cloned is a newcomer in a clone of the last commit, with this machine's Go caches and no network.
func cloned(t *testing.T, turns ...corraltest.Turn) *newcomer {
	if os.Getenv("CORRAL_TEST_ALL") != "1" {
		t.Skip("it builds Corral afresh; set CORRAL_TEST_ALL=1")
	}
	testneed.Program(t, "git")
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	must(t, err)
	build, modules, _ := strings.Cut(strings.TrimSpace(string(caches)), "\n")
	checkout, err := filepath.Abs(root)
	must(t, err)
	n := arrive(t, turns...)
	// With -trimpath and no cgo, as in a release, every clone shares one build's cache.
	n.env = append(n.env, "GOCACHE="+build, "GOMODCACHE="+modules, "GOPROXY=off", "GOSUMDB=off", "GOFLAGS=-trimpath", "CGO_ENABLED=0", "CHECKOUT="+checkout)
	n.enter(`printf '[safe]\ndirectory = *\n' > ~/.gitconfig`) // the checkout may be another user's
	n.enter(`git clone --quiet "file://$CHECKOUT" corral`)
	n.enter("cd corral")
	return n
}

// inReadme returns the README's first block that starts with the text.
func inReadme(t *testing.T, start string) block {
	blocks := readPage(t, "README.md").blocks
	i := slices.IndexFunc(blocks, func(b block) bool { return strings.HasPrefix(b.text, start) })
	if i < 0 {
		t.Fatalf("no block of the README starts with %q", start)
	}
	return blocks[i]
}

func (n *newcomer) seesTheDemo(command string) {
	n.Helper()
	if got := n.enter(command); !shows(inReadme(n.T, "$ corral demo").steps()[0].output, got) {
		n.Errorf("%s does not print what the README shows:\n%s", command, got)
	}
}

func TestTheDemoRunsFromAClone(t *testing.T) {
	n := cloned(t)
	n.seesTheDemo("go run ./cmd/corral demo")
}

func TestTheDemoRunsFromAReleaseArchive(t *testing.T) {
	n := cloned(t)
	n.enter("go run ./tools/release -out ../download v1.2.3 " + runtime.GOOS + "/" + runtime.GOARCH)
	n.enter("cd ../download")
	n.enter("rm -rf ../corral")
	folder := "corral_v1.2.3_" + runtime.GOOS + "_" + runtime.GOARCH
	archive, err := os.ReadFile(filepath.Join(n.dir, folder+".tar.gz"))
	must(t, err)
	if got, want := n.enter("cat SHA256SUMS"), fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(archive), folder); got != want {
		t.Errorf("SHA256SUMS holds %q, want %q", got, want)
	}
	n.enter("tar -xzf " + folder + ".tar.gz")
	n.enter("cd " + folder)
	n.enter("grep -q Apache LICENSE && grep -q spf13/cobra THIRD_PARTY_NOTICES && ./corral --version | grep v1.2.3")
	n.seesTheDemo("env -i ./corral demo")
	if runtime.GOOS == "linux" {
		binary, err := elf.Open(filepath.Join(n.dir, "corral"))
		must(t, err)
		defer binary.Close()
		if binary.Section(".interp") != nil {
			t.Error("the binary is not static")
		}
	}
}

func TestAnotherModuleRunsTheReadmesProgram(t *testing.T) {
	n := cloned(t,
		corraltest.Call("Write", map[string]string{"file_path": "drafts/summary.md", "content": "High water at noon."}),
		corraltest.Call("Write", map[string]string{"file_path": "go.mod", "content": "overwritten"}))
	if _, err := zip.CheckDir(n.dir); err != nil {
		t.Errorf("the module proxy would refuse the repository: %v", err)
	}
	writeFile(t, filepath.Join(n.dir, "../host/main.go"), inReadme(t, "package main").text)
	writeFile(t, filepath.Join(n.dir, "../host/agent.yaml"), inReadme(t, "name:").text)
	n.enter("cd ../host")
	// Corral's own list of versions spares Go the look-ups that need a network.
	n.enter("cp ../corral/go.mod ../corral/go.sum .")
	n.enter("go mod edit -module example.com/host -require " + module + "@v0.0.0 -replace " + module + "=../corral")
	if out := n.enter("go run -mod=mod ."); !strings.Contains(out, "All done.") {
		t.Errorf("the program printed %q", out)
	}
	n.enter("grep 'High water' drafts/summary.md && grep example.com/host go.mod")
}
