package knowledge

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/corral/corral/internal/tool"
)

const (
	defaultHits = 10
	maxHits     = 100
	maxQuery    = 1000 // characters
	maxSnippet  = 300  // bytes

	// BM25's usual constants.
	saturation   = 1.2
	lengthWeight = 0.75
)

type searchInput struct {
	Query string `json:"query" jsonschema:"words to look for"`
	Limit int    `json:"limit,omitempty" jsonschema:"the most pages to return; 10 by default"`
}

func (w *Wiki) searchTool() *tool.Tool {
	return tool.New(tool.Def[searchInput]{
		Name:        "knowledge_search",
		Description: "Search your wiki, ignoring letter case, accents and plurals. The best pages come first, each with a snippet.",
		Refine: func(schema *jsonschema.Schema) {
			schema.Properties["query"].MaxLength = new(maxQuery)
			schema.Properties["limit"].Minimum = new(1.0)
		},
		Claim: func(searchInput) (tool.Claims, error) { return w.claimFolder(), nil },
		Run:   w.search,
	})
}

func (w *Wiki) search(ctx context.Context, call *tool.Call, in searchInput) (tool.Result, error) {
	query := slices.Compact(slices.Sorted(slices.Values(words(in.Query, false))))
	if len(query) == 0 {
		return tool.Result{}, errors.New("the query has no words")
	}
	v, err := w.look(ctx, call)
	if err != nil {
		return tool.Result{}, err
	}
	hits := score(v.pages, query)
	limit := min(cmp.Or(in.Limit, defaultHits), maxHits)
	out := &report{call: call}
	for _, hit := range best(hits, limit) {
		if p, _, doc := load(call, hit.id, hit.path); p.listed() {
			out.about(p, "%s\n  %s", p.label(), snippet(call.Mask.String(doc.body), query))
		}
	}
	if len(hits) == 0 {
		out.line("No page matches.")
	} else if len(hits) > limit {
		out.line("%d more pages match less well.", len(hits)-limit)
	}
	out.mentionProblems(v)
	return out.result(0)
}

type hit struct {
	*page
	score float64
}

// score rates pages by BM25, and returns those with any of the words.
func score(all []*page, query []uint64) []hit {
	hits, length := make([]hit, 0, len(all)), 0
	for _, p := range all {
		if p.listed() {
			hits, length = append(hits, hit{page: p}), length+p.terms.total
		}
	}
	pages, counts := float64(len(hits)), make([]float64, len(hits))
	for _, word := range query {
		having := 0.0
		for i, hit := range hits {
			counts[i] = float64(hit.terms.of(word))
			having += min(counts[i], 1)
		}
		rarity := math.Log(1 + (pages-having+0.5)/(having+0.5))
		for i, n := range counts {
			if n == 0 {
				continue
			}
			damping := saturation * (1 - lengthWeight + lengthWeight*float64(hits[i].terms.total)*pages/float64(length))
			gain := rarity * n / (n + damping)
			if hits[i].supersededBy != "" {
				gain /= 2
			}
			hits[i].score += gain
		}
	}
	return slices.DeleteFunc(hits, func(h hit) bool { return h.score == 0 })
}

// best returns the highest hits in order, without sorting the rest. Of equals, the earlier comes first.
func best(hits []hit, limit int) (top []hit) {
	for _, next := range hits {
		if at := sort.Search(len(top), func(i int) bool { return top[i].score < next.score }); at < limit {
			top = slices.Insert(top[:min(len(top), limit-1)], at, next)
		}
	}
	return top
}

// snippet returns the first piece of a text that has the most of the words.
func snippet(text string, query []uint64) string {
	best, most := "", -1
	for text != "" && most < len(query) {
		piece := head(text, maxSnippet)
		text = text[len(piece):]
		has, found := count(piece), 0
		for _, word := range query {
			found += min(has.of(word), 1)
		}
		if found > most {
			best, most = piece, found
		}
	}
	return strings.Join(strings.Fields(best), " ")
}

// head returns at most limit bytes of a text, if possible ending with a line or a word.
func head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for _, boundary := range []byte("\n ") {
		if end := strings.LastIndexByte(text[:limit], boundary); end > limit/2 {
			return text[:end+1]
		}
	}
	for limit > 1 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}
