package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"strings"
	"testing"
)

// The tar archive is unpacked and run by the manual's tests.
func TestAZipHoldsItsFilesInOneFolder(t *testing.T) {
	packed, err := packZip("corral_v1", []file{{"corral.exe", 0o755, []byte("program")}, {"docs/web.md", 0o644, []byte("page")}})
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"corral_v1/corral.exe": "program", "corral_v1/docs/web.md": "page"} {
		if got, err := fs.ReadFile(archive, name); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestAMisspeltTargetIsRefused(t *testing.T) {
	if err := release(t.TempDir(), "v1.0.0", []string{"linux"}); err == nil || !strings.Contains(err.Error(), "linux/amd64") {
		t.Errorf("got %v, want the list of targets", err)
	}
}

func TestAModuleWithNoLicenceStopsTheRelease(t *testing.T) {
	if _, err := licencesIn(t.TempDir()); err == nil {
		t.Error("there was no error")
	}
}
