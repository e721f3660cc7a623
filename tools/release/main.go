// Release builds Corral's static binaries, their archives and their checksums.
// Run it at the repository's root:
//
//	go run ./tools/release [-out FOLDER] VERSION [OS/ARCH...]
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/mod/semver"
)

const (
	command         = "./cmd/corral"
	versionVariable = "github.com/corral/corral/internal/version.release"
	allTargets      = "linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64"
)

func main() {
	log.SetFlags(0)
	out := flag.String("out", "dist", "the `folder` for the archives")
	flag.Parse()
	if !semver.IsValid(flag.Arg(0)) {
		log.Fatal("give a version, and targets if not all: go run ./tools/release v1.0.0 linux/amd64")
	}
	targets := flag.Args()[1:]
	if len(targets) == 0 {
		targets = strings.Fields(allTargets)
	}
	if err := release(*out, flag.Arg(0), targets); err != nil {
		log.Fatal(err)
	}
}

func release(out, version string, targets []string) error {
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, word := range targets {
		var t target
		if t.os, t.arch, _ = strings.Cut(word, "/"); t.os == "" || t.arch == "" {
			return fmt.Errorf("%q is not a target; choose among %s", word, allTargets)
		}
		name, archive, err := t.archive(version)
		if err == nil {
			err = os.WriteFile(filepath.Join(out, name), archive, 0o666)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", word, err)
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		log.Print(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o666)
}

type target struct{ os, arch string }

func (t target) archive(version string) (name string, archive []byte, err error) {
	binary, extension, pack := "corral", ".tar.gz", packTar
	if t.os == "windows" {
		binary, extension, pack = "corral.exe", ".zip", packZip
	}
	program, err := t.build(version)
	if err != nil {
		return "", nil, err
	}
	notices, err := t.notices()
	if err != nil {
		return "", nil, err
	}
	files := []file{{binary, 0o755, program}, {"THIRD_PARTY_NOTICES", 0o644, notices}}
	pages, _ := filepath.Glob("docs/*.*") // the patterns are well formed
	inFolders, _ := filepath.Glob("docs/*/*")
	pages = append(pages, inFolders...)
	for _, page := range append(pages, "CHANGELOG.md", "LICENSE", "README.md", "SECURITY.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			return "", nil, err
		}
		files = append(files, file{filepath.ToSlash(page), 0o644, text})
	}
	folder := strings.Join([]string{"corral", version, t.os, t.arch}, "_")
	archive, err = pack(folder, files)
	return folder + extension, archive, err
}

func (t target) build(version string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "corral-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "corral")
	if _, err := t.goTool("build", "-trimpath", "-ldflags", "-s -w -X "+versionVariable+"="+version, "-o", path, command); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

func (t target) goTool(args ...string) (string, error) {
	tool := exec.Command("go", args...)
	tool.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.os, "GOARCH="+t.arch)
	out, err := tool.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("go %s: %s", args[0], bytes.TrimSpace(exit.Stderr))
	}
	return string(out), err
}
