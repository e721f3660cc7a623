package files

import (
	"bytes"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/content/imagefile"
)

func TestReadGivesTheSameTextHoweverItWasSaved(t *testing.T) {
	for name, text := range map[string]string{
		"plain": "é\nb\n", "unended": "é\nb", "mac": "é\rb\r", "utf16mac": "\xff\xfe\xe9\x00\r\x00b\x00", "windows": utf8Mark + "é\r\nb\r\n",
		"utf16le": "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "utf16be": "\xfe\xff\x00\xe9\x00\n\x00b",
	} {
		newProject(t, map[string]string{"drafts/" + name: text}).gives("Read", args{"file_path": "drafts/" + name}, "1\té\n2\tb\n")
	}
}

func TestReadPages(t *testing.T) {
	p := newProject(t, map[string]string{
		"drafts/many": strings.Repeat("x\n", 2500), "drafts/wide": strings.Repeat(strings.Repeat("x", 5000)+"\n", 50),
		"drafts/long": strings.Repeat("é", 20_000) + "end\nnext\n", "drafts/empty": "", "drafts/latin": "caf\xe9",
	})
	p.says("Read", args{"file_path": "drafts/many"}, "2000\tx\n[There is more. Read on with offset 2001.]")
	p.gives("Read", args{"file_path": "drafts/many", "offset": 2499, "limit": 2}, "2499\tx\n2500\tx\n")
	p.gives("Read", args{"file_path": "drafts/many", "offset": 9000}, "[The file has only 2500 lines.]")
	p.says("Read", args{"file_path": "drafts/many", "allow_large": true}, "2500\tx\n")
	p.says("Read", args{"file_path": "drafts/wide"}, "Read on with offset 16.")
	p.says("Read", args{"file_path": "drafts/long"}, "é… [line cut, of 40003 bytes; set allow_large, or search it with Grep]\n2\tnext\n")
	p.says("Read", args{"file_path": "drafts/long", "allow_large": true}, "éend\n2\tnext\n")
	p.gives("Read", args{"file_path": "drafts/empty"}, "[The file is empty.]")
	p.fails("Read", args{"file_path": "drafts"}, "use Glob")
	p.fails("Read", args{"file_path": "drafts/many", "offset": -1}, "minimum")
	if result, _ := p.call("Read", args{"file_path": "drafts/latin"}); !slices.Equal(result.From, []string{p.path("drafts/latin")}) {
		t.Errorf("From is %v", result.From)
	}
}

func TestEndlessLineEndsReadAndGrep(t *testing.T) {
	p := newProject(t, map[string]string{"drafts/huge": "first\n" + strings.Repeat("x", chunkBytes)})
	must(t, os.Truncate(p.path("drafts/huge"), 4*maxLineBytes))
	p.says("Read", args{"file_path": "drafts/huge"}, "[Reading stopped here: a line is longer than 16 MiB.]")
	p.says("Grep", args{"pattern": "absent"}, "[Not fully searched: drafts/huge: a line is longer than 16 MiB.]")
	p.says("Grep", args{"pattern": "absent", "multiline": true}, "files of up to 16 MiB")
	p.fails("Edit", args{"file_path": "drafts/huge", "old_string": "first", "new_string": "1"}, "larger than 32 MiB")
}

func TestReadMasksBeforeItCutsOrPages(t *testing.T) {
	p := newProject(t, map[string]string{
		"drafts/cut":     strings.Repeat(".", shownLineBytes-10) + secret + "\n",
		"drafts/wrapped": secret[:10] + "\n" + secret[10:] + "\nlast\n",
	})
	if text := p.ok("Read", args{"file_path": "drafts/cut"}); strings.Contains(text, secret[:4]) {
		t.Errorf("the cut line ends in %q", text[shownLineBytes-20:])
	}
	p.gives("Read", args{"file_path": "drafts/wrapped", "offset": 2}, "2\t[redacted:TOKEN]\n3\tlast\n")
}

func TestReadMedia(t *testing.T) {
	var small, wide, photo, drawing bytes.Buffer
	gray := image.NewGray(image.Rect(0, 0, 3, 2))
	must(t, png.Encode(&small, gray))
	must(t, png.Encode(&wide, image.NewGray(image.Rect(0, 0, 8001, 1))))
	must(t, jpeg.Encode(&photo, gray, nil))
	must(t, gif.Encode(&drawing, gray, nil))
	p := newProject(t, nil)
	for _, test := range []struct{ name, content, kind, problem string }{
		{"a.PNG", small.String(), "image/png", ""},
		{"unnamed", small.String(), "image/png", ""},
		{"misnamed.png", photo.String(), "image/jpeg", ""},
		{"a.gif", drawing.String(), "image/gif", ""},
		{"a.webp", "RIFF\x12\x00\x00\x00WEBPVP8L\x05\x00\x00\x00\x2f\x00\x00\x00\x00\x00", "image/webp", ""},
		{"text.png", "hello", "", "not an image"},
		{"a.bin", "a\x00b", "", "not read as text"},
		{"cut.png", small.String()[:40], "", "damaged"},
		{"wide.png", wide.String(), "", "8001 by 1"},
		{"heavy.png", small.String() + strings.Repeat(" ", imagefile.MaxBytes), "", "larger than 7.5 MB"},
	} {
		p.write("sources/"+test.name, test.content)
		input := args{"file_path": "sources/" + test.name, "pages": "1"}
		if test.problem != "" {
			p.fails("Read", input, test.problem)
			continue
		}
		result, err := p.call("Read", input)
		if err != nil || len(result.Media) != 1 || result.Media[0].Type != test.kind || string(result.Media[0].Data) != test.content {
			t.Errorf("%s: %v, %.50v", test.name, err, result.Media)
		}
	}
}
