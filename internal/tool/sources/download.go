package sources

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/content/fetch"
	"github.com/corral/corral/internal/tool"
)

const (
	maxDownloadBytes = 50 << 20
	downloadTimeout  = 2 * time.Minute
)

type downloadInput struct {
	URL         string `json:"url" jsonschema:"The full address, starting with https:// or http://"`
	Destination string `json:"destination" jsonschema:"A new file's path inside the sources folder, such as reports/2025.pdf"`
	Replaces    string `json:"replaces,omitempty" jsonschema:"The source of which this is a newer version. Both are kept."`
}

func (s *Sources) downloadTool() *tool.Tool {
	return tool.New(tool.Def[downloadInput]{
		Name: "download_to_sources",
		Description: "Saves a file from the web among the sources. It never overwrites one. " +
			"A web page is also saved as Markdown, beside it.",
		Claim: s.claimDownload,
		Run:   s.download,
	})
}

func (s *Sources) claimDownload(in downloadInput) (tool.Claims, error) {
	if in.URL == "" {
		return tool.Claims{}, errors.New("url must not be empty")
	}
	destination, err := s.claim("destination", in.Destination, scope.KeepSources)
	claims := tool.Claims{URL: in.URL, Paths: []tool.PathClaim{destination}}
	if err != nil || in.Replaces == "" {
		return claims, err
	}
	older, err := s.claim("replaces", in.Replaces, scope.Read)
	claims.Paths = append(claims.Paths, older)
	return claims, err
}

// addition is a download on its way into the folder.
type addition struct {
	folder
	key      string
	place    scope.Path
	origin   string
	replaces string
	body     []byte
	twin     []byte // a web page as Markdown
}

// download's answer holds no word of the server's, so the session is exposed only when the file is read.
func (s *Sources) download(ctx context.Context, call *tool.Call, in downloadInput) (tool.Result, error) {
	nothingFound := tool.Result{NothingFound: true} // with an error that quotes nothing of the server's
	add, err := s.prepare(call, in)
	if err != nil {
		return nothingFound, err
	}
	response, err := fetch.Get(ctx, fetch.Request{
		URL: in.URL, Hosts: s.hosts, Redirect: call.Redirect, MaxBytes: maxDownloadBytes, Timeout: downloadTimeout,
	})
	switch {
	case err != nil:
		return tool.Result{NothingFound: !response.Reached}, err
	case response.Failure() != nil:
		return nothingFound, response.Failure()
	case len(response.Body) == 0:
		return nothingFound, errors.New("the server sent an empty file, so nothing was saved")
	}
	add.body = response.Body
	var result tool.Result
	var note string
	if response.IsHTML() {
		if page, err := response.Markdown(ctx, call.Mask.String); err != nil {
			note = fmt.Sprintf(" It was not saved as Markdown: %v.", err)
		} else if page.Text != "" {
			add.twin = []byte(page.Text + "\n")
		}
	}
	err = add.change(ctx, func(m *manifest, files []source) (err error) {
		result.Text, err = add.store(m, files)
		return err
	})
	if err == nil {
		result.Text += note
	}
	return result, err
}

// prepare finds the faults that need no request to show.
func (s *Sources) prepare(call *tool.Call, in downloadInput) (add addition, err error) {
	address, err := url.Parse(in.URL)
	if err != nil {
		return add, err
	}
	add.place, add.origin = call.Paths[0], call.Mask.String(address.Redacted())
	if add.folder, err = s.folder(call.Files); err != nil {
		return add, err
	}
	if add.key, err = add.visibleKey(add.place); err != nil {
		return add, err
	}
	if in.Replaces != "" {
		if add.replaces, err = add.existingKey(call.Paths[1]); err != nil {
			return add, fmt.Errorf("replaces: %w", err)
		}
	}
	return add, s.provenance(add.folder).err
}

func (a addition) store(m *manifest, files []source) (string, error) {
	hash := hashBytes(a.body)
	if m.Files[a.key].SHA256 != hash && !a.isFree(a.place) {
		return "", fmt.Errorf("%s is taken, and a source is never overwritten; choose another destination, "+
			"and name the old file in replaces if this is a newer version", a.display(a.key))
	}
	for _, file := range files {
		if m.Files[file.key].SHA256 == hash {
			return fmt.Sprintf("The same bytes are already in %s, so nothing was added.", a.display(file.key)), nil
		}
	}
	twinKey, twinPath, hasTwin := a.placeTwin()
	m.addDownload(a.key, a.body, a.origin, a.replaces)
	if hasTwin {
		m.addDownload(twinKey, a.twin, a.origin, "")
	}
	// The manifest goes first: a crash may leave a record without its file, but never a download without its record.
	if err := a.save(m); err != nil {
		return "", err
	}
	if err := a.disk.CreateFile(a.place, a.body); err != nil {
		return "", err
	}
	saved := fmt.Sprintf("Saved %s (%s)", a.display(a.key), size(int64(len(a.body))))
	switch {
	case a.twin == nil:
		return saved + ".", nil
	case !hasTwin:
		return saved + ". It was not saved as Markdown: that name is taken or denied.", nil
	}
	if err := a.disk.CreateFile(twinPath, a.twin); err != nil {
		return saved + ".", err
	}
	return saved + ", and as Markdown in " + a.display(twinKey) + ".", nil
}

// placeTwin finds a free name for the Markdown: tides.md for tides.html, or else tides.html.md.
func (a addition) placeTwin() (key string, place scope.Path, found bool) {
	if a.twin == nil {
		return "", place, false
	}
	for _, key := range []string{strings.TrimSuffix(a.key, path.Ext(a.key)) + ".md", a.key + ".md"} {
		if place, err := a.path(key, scope.KeepSources); err == nil && !strings.EqualFold(key, a.key) && a.isFree(place) {
			return key, place, true
		}
	}
	return "", place, false
}

func (m *manifest) addDownload(key string, content []byte, origin, replaces string) {
	added := download{hashBytes(content), int64(len(content)), origin}
	m.Files[key] = record{SHA256: added.SHA256, Size: added.Size, Changed: time.Now().UTC(), Origin: origin, Replaces: replaces}
	if !slices.Contains(m.Downloads, added) {
		m.Downloads = append(m.Downloads, added)
	}
}

func hashBytes(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
