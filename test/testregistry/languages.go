package testregistry

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"testing"
)

// otherLanguages returns the files of a Python index, a sparse cargo registry and a Maven repository, by URL path.
func otherLanguages(t testing.TB) map[string]string {
	crate := tarball(t, map[string]string{
		"tide-1.0.0/Cargo.toml": "[package]\nname = \"tide\"\nversion = \"1.0.0\"\n", "tide-1.0.0/src/lib.rs": "pub const PER_DAY: u8 = 2;",
	})
	files := map[string]string{
		"/simple/tide/": `<!DOCTYPE html><html><a href="/tide-1.0-py3-none-any.whl">tide-1.0-py3-none-any.whl</a></html>`,
		"/tide-1.0-py3-none-any.whl": zipped(t, map[string]string{
			"tide.py": "per_day = 2", "tide-1.0.dist-info/RECORD": "",
			"tide-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tide\nVersion: 1.0\n",
			"tide-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		}),
		"/cargo/ti/de/tide":           fmt.Sprintf(`{"name":"tide","vers":"1.0.0","deps":[],"cksum":"%x","features":{}}`, sha256.Sum256([]byte(crate))),
		"/crates/tide/1.0.0/download": crate,
	}
	// Maven 3.8 adds plexus-utils to every extension.
	for _, artifact := range [][4]string{{"example", "example", "tide", "1"}, {"org/codehaus/plexus", "org.codehaus.plexus", "plexus-utils", "1.1"}} {
		folder, group, name, version := artifact[0], artifact[1], artifact[2], artifact[3]
		for ending, content := range map[string]string{
			".jar": zipped(t, map[string]string{"per-day.txt": "2"}),
			".pom": fmt.Sprintf("<project><modelVersion>4.0.0</modelVersion><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></project>", group, name, version),
		} {
			path := fmt.Sprintf("/maven/%s/%s/%s/%[2]s-%[3]s%s", folder, name, version, ending)
			files[path], files[path+".sha1"] = content, fmt.Sprintf("%x", sha1.Sum([]byte(content)))
		}
	}
	return files
}

func tarball(t testing.TB, files map[string]string) string {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for name, content := range files {
		err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})
		if _, errWrite := archive.Write([]byte(content)); errors.Join(err, errWrite) != nil {
			t.Fatal(err, errWrite)
		}
	}
	if err := errors.Join(archive.Close(), compressed.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func zipped(t testing.TB, files map[string]string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, content := range files {
		file, err := archive.Create(name)
		if err == nil {
			_, err = file.Write([]byte(content))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}
