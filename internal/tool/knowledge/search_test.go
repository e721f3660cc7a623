package knowledge

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestSearchRanks(t *testing.T) {
	s := newSession(t)
	filler := strings.Repeat("the water moves. ", 100)
	s.create("concept/a", "Harbours", filler+"A tide comes in. "+filler)
	s.create("concept/b", "Tides", "The water moves.")
	s.create("concept/c", "Beaches", "The tide moves the sand.")
	s.create("concept/d", "Rivers", filler)
	var order string
	for line := range strings.Lines(s.search("tide")) {
		if slug, ok := strings.CutPrefix(line, "concept/"); ok {
			order += slug[:1]
		}
	}
	if order != "bca" {
		t.Errorf("order %q", order)
	}
	has(t, s.search("tide"), "A tide comes in.")
	has(t, s.text("search", args{"query": "water sand", "limit": 1}), "concept/c", "3 more pages")
	has(t, s.search("?!"), "no words")
}

func TestSearchAcrossScripts(t *testing.T) {
	s := newSession(t)
	s.create("concept/a", "A", "Marée à Łódź, Straße, ΠΑΛΊΡΡΟΙΑΣ, İzmir, cafe\u0301. 東京湾の潮位はｶﾞｲﾄﾞにある。고양이는 잔다. ज्वार भाटा")
	s.create("concept/b", "B", "京都の東にカイト。जवर")
	for _, query := range []string{"MAREE", "lodz", "strasse", "παλιρροιας", "izmir", "café", "東京", "潮", "ガイド", "고양이", "ज्वार"} {
		has(t, s.search(query), "concept/a")
		lacks(t, s.search(query), "concept/b")
	}
}

func TestSearchJoinsSingularAndPlural(t *testing.T) {
	pairs := [][2]string{
		{"fracción", "fracciones"}, {"examen", "exámenes"}, {"país", "países"}, {"mes", "meses"}, {"luz", "luces"}, {"ley", "leyes"},
		{"actividad", "actividades"}, {"día", "días"}, {"menú", "menús"}, {"clase", "clases"}, {"animal", "animales"},
		{"study", "studies"}, {"box", "boxes"}, {"tide", "tides"}, {"PDF", "PDFs"}, {"address", "addresses"},
	}
	for written := range 2 {
		s := newSession(t)
		for i, pair := range pairs {
			s.put(fmt.Sprintf("concept/p%d.md", i), pair[written])
		}
		for i, pair := range pairs {
			if got, want := s.search(pair[1-written]), fmt.Sprintf("concept/p%d: p%[1]d\n  %s\n", i, pair[written]); got != want {
				t.Errorf("%s gave %q", pair[1-written], got)
			}
		}
	}
}

func TestSearchPrefersTheVeryWord(t *testing.T) {
	s := newSession(t)
	s.put("concept/a.md", "plan it")
	s.put("concept/b.md", "planned")
	has(t, s.text("search", args{"query": "planned", "limit": 1}), "concept/b", "1 more")
	has(t, s.search("plane"), "No page matches.")
}

// BenchmarkSearch includes the check of every file for changes.
func BenchmarkSearch(b *testing.B) {
	for _, pages := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(pages), func(b *testing.B) {
			s := newSession(b)
			vocabulary := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 50_000)
			for i := range pages {
				var text strings.Builder
				fmt.Fprintf(&text, "---\ncorral: 1\ntitle: Page %d\n---\n[[concept/page-1]]", i)
				for range 200 {
					fmt.Fprintf(&text, " w%d", vocabulary.Uint64())
				}
				s.put(fmt.Sprintf("%s/page-%d.md", types[i%len(types)], i), text.String())
			}
			before, began := heapInUse(), time.Now()
			has(b, s.search("w1 w70 w4000"), "more pages match")
			loading, held := time.Since(began), heapInUse()-before
			b.ReportAllocs()
			for b.Loop() {
				s.search("w1 w70 w4000")
			}
			b.ReportMetric(loading.Seconds(), "load-s")
			b.ReportMetric(held/1e6, "held-MB")
		})
	}
}

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
