package gitfile

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/test/testneed"
)

// Two indexes must have the same fingerprint exactly if git lists the same entries for them.
func TestFingerprintAgreesWithGit(t *testing.T) {
	for _, program := range []string{"git", "sh"} {
		if _, err := exec.LookPath(program); err != nil {
			testneed.Missing(t, program+" is not installed")
		}
	}
	for _, format := range []string{"sha1", "sha256"} {
		dir := t.TempDir()
		read := func(name string) []byte {
			data, _ := os.ReadFile(filepath.Join(dir, ".git", name))
			return data
		}
		fingerprints, listings := map[string]string{}, map[string]string{}
		changes := map[string]string{
			"echo x > f99; git add f99": "f99", "git add new": "new", "git update-index --skip-worktree f4": "f4", "git update-index --chmod=+x f5": "f5",
		}
		var previous Staging
		for i, step := range []string{
			"git init -q --object-format=" + format + "; for i in $(seq 150); do echo $i > f$i; done; git add .",
			"touch -t 200101010000 f1; git status", "git update-index --index-version 4", "git update-index --split-index",
			"touch -t 200101010000 f2 f99; git status", "echo x > f99; git add f99", "git rm -qf f3", "echo x > new; git add -N new",
			"git add new", "git update-index --skip-worktree f4", "git update-index --chmod=+x f5", "git update-index --no-split-index",
		} {
			command := exec.Command("sh", "-ec", "("+step+") > /dev/null; git ls-files -sv")
			command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
			output, err := command.Output()
			staging, ok := ReadStaging(read("index"), read)
			if err != nil || !ok {
				t.Fatalf("%s, %s: parsed %v, %v", format, step, ok, err)
			}
			listing, fingerprint := string(output), staging.Fingerprint()
			if got := changedNames(t, staging, previous, listing); i > 0 && got != changes[step] {
				t.Errorf("%s, %s: it changed %q", format, step, got)
			}
			previous = staging
			if known, seen := fingerprints[listing]; seen && known != fingerprint {
				t.Errorf("%s, %s: the entries are the same, and the fingerprint is not", format, step)
			}
			if known, seen := listings[fingerprint]; seen && known != listing {
				t.Errorf("%s, %s: the fingerprint is the same, and the entries are not", format, step)
			}
			fingerprints[listing], listings[fingerprint] = fingerprint, listing
		}
	}
}

// changedNames returns the names that have changed since an earlier index, and checks each file against git's listing.
func changedNames(t *testing.T, now, earlier Staging, listing string) string {
	t.Helper()
	var names []string
	for _, file := range now.ChangedSince(earlier) {
		if !now.Has(file) || !strings.Contains(listing, file.Mode+" "+file.Object+" 0\t"+file.Name+"\n") {
			t.Errorf("%v is not staged", file)
		}
		names = append(names, file.Name)
	}
	return strings.Join(names, " ")
}

func FuzzReadStaging(f *testing.F) {
	zeros := strings.Repeat("\x00", 20)
	bitmap := "\x00\x00\x00\x01\x00\x00\x00\x01" + "\x00\x00\x00\x00\x00\x00\x00\x03" + "\x00\x00\x00\x00"
	f.Add([]byte("DIRC\x00\x00\x00\x02\x00\x00\x00\x01" + zeros + zeros + zeros + "\x00\x01a\x00" + "link\x00\x00\x00\x28" + zeros + bitmap + zeros))
	f.Fuzz(func(t *testing.T, data []byte) {
		staging, _ := ReadStaging(data, func(name string) []byte {
			if !strings.HasPrefix(name, SharedIndexPrefix) || filepath.Base(name) != name {
				t.Errorf("it reads %q", name)
			}
			return data
		})
		for _, file := range staging.ChangedSince(Staging{}) {
			if !staging.Has(file) {
				t.Errorf("%v is not found", file)
			}
		}
	})
}
