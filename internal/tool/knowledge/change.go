package knowledge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"time"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

// draft is a change to one page that has not been written yet.
type draft struct {
	id       string
	path     scope.Path
	doc      *document
	fresh    bool
	rewrites bool // none of the old body stays
	oldBody  string
}

// drafter works out a change from the wiki as it is.
type drafter[In any] func(*view, In) (*draft, error)

// writer completes the definition of a tool that changes one page. The verb says what it did.
func writer[In any](w *Wiki, verb string, prepare drafter[In], def tool.Def[In]) tool.Def[In] {
	def.Preview = func(ctx context.Context, call *tool.Call, in In) (string, error) {
		v, err := w.look(ctx, call)
		if err != nil {
			return "", err
		}
		d, text, err := prepare.finish(v, in)
		if err != nil {
			return "", err
		}
		return call.Files.Diff(d.path, []byte(text)), nil
	}
	def.Run = func(ctx context.Context, call *tool.Call, in In) (tool.Result, error) {
		unlock, err := call.Files.Lock(ctx, call.Paths[0])
		if err != nil {
			return tool.Result{}, err
		}
		defer unlock()
		v, err := w.look(ctx, call)
		if err != nil {
			return tool.Result{}, err
		}
		d, text, err := prepare.finish(v, in)
		if err == nil {
			err = d.save(call.Files, []byte(text))
		}
		if err != nil {
			return tool.Result{}, err
		}
		v.generate(verb, d)
		return tool.Result{Text: fmt.Sprintf("%s %s.", verb, d.id)}, nil
	}
	return def
}

// finish prepares a draft, adds what every change sets, and returns the file's new text.
func (prepare drafter[In]) finish(v *view, in In) (*draft, string, error) {
	d, err := prepare(v, in)
	if err == nil {
		err = v.checkLinks(d.id, d.oldBody, d.doc.body)
	}
	if err != nil {
		return nil, "", err
	}
	d.doc.set(versionField, bare(strconv.Itoa(version)))
	d.doc.set(updatedField, bare(today()))
	// No tool takes the mark away: some of the old text, if only the title, always stays.
	if v.call.Exposed {
		d.doc.set(untrustedField, bare("true"))
	}
	text, err := d.doc.render()
	return d, text, err
}

func today() string { return time.Now().Format(time.DateOnly) }

// revise starts a draft from the page that the call claimed.
func (v *view) revise(written string) (*draft, error) {
	p, _, doc, err := v.open(written)
	if err != nil {
		return nil, err
	}
	if p.retired {
		return nil, fmt.Errorf("%s is retired, and only the user can bring it back", p.id)
	}
	d := &draft{id: p.id, path: v.call.Paths[0], doc: doc, oldBody: doc.body}
	if d.path.Named != p.path.Named { // the file's name is in other letter case
		d.path, err = v.call.Files.Resolve(p.path.Named, scope.WriteKnowledge)
	}
	if err == nil && d.path.Real != p.path.Real {
		err = fmt.Errorf("%s was moved after the call was checked", p.id)
	}
	return d, err
}

func (d *draft) save(files *tool.Files, text []byte) error {
	switch {
	case d.rewrites:
		_, err := files.ReplaceFile(d.path, text)
		return err
	case !d.fresh:
		return files.WriteFile(d.path, text)
	}
	err := files.CreateFile(d.path, text)
	if errors.Is(err, fs.ErrExist) {
		return errTaken(d.id)
	}
	return err
}

func errTaken(id string) error {
	return fmt.Errorf("%s exists already: change it with knowledge_edit or knowledge_rewrite, or choose another slug", id)
}
