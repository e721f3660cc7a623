package tui

import (
	"fmt"
	"math"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/corral/corral/cli/internal/tui/draw"
)

const maxFolds = 30

// fold is the whole of a text of which the feed shows a part.
type fold struct {
	title string // printable
	text  string
	diff  bool
}

func (f fold) rows(page draw.Page, margin string) []string {
	if f.diff {
		return page.Diff(margin, f.text)
	}
	return page.Quote(margin, f.text)
}

// folds keeps the latest. A nil one keeps none.
type folds []fold

func (f *folds) add(whole fold) {
	if f != nil {
		*f = append((*f)[max(len(*f)+1-maxFolds, 0):], whole)
	}
}

// pager shows one fold at a time, on the alternate screen.
type pager struct {
	folds folds
	at    int

	body  []string
	width int // that body was laid out for
	top   int // the first row of body in view
}

func (s *Screen) openPager() {
	all := slices.Clone(*s.feed.folds)
	for _, running := range s.feed.running {
		if len(running.output) > 0 {
			all = append(all, running.whole(""))
		}
	}
	switch {
	case len(s.dialogs) > 0 || s.printing: // rows that are printed now would not reach the scrollback
	case len(all) == 0:
		s.hint = "Nothing has been cut short."
	default:
		s.pager = &pager{folds: all, at: len(all) - 1}
	}
}

func (s *Screen) pressInPager(key string) {
	p, room := s.pager, pagerRoom(s.height)
	scroll := map[string]int{
		"up": -1, "k": -1, "down": 1, "j": 1, "enter": 1,
		"pgup": -room, "b": -room, "pgdown": room, "space": room,
		"home": math.MinInt32, "g": math.MinInt32, "end": len(p.body), "G": len(p.body),
	}
	switch key {
	case "esc", "q", "ctrl+o", "ctrl+c":
		s.pager = nil
	case "left":
		s.pager = &pager{folds: p.folds, at: max(p.at-1, 0)}
	case "right":
		s.pager = &pager{folds: p.folds, at: min(p.at+1, len(p.folds)-1)}
	default:
		p.top += scroll[key]
	}
}

// pagerRoom is what the title and the position leave.
func pagerRoom(height int) int { return max(height-2, 1) }

func (p *pager) view(page draw.Page, height int) tea.View {
	if p.width != page.Width {
		p.body, p.width = p.folds[p.at].rows(page, page.Bar()), page.Width
	}
	room := min(pagerRoom(height), len(p.body))
	p.top = max(min(p.top, len(p.body)-room), 0)
	title := page.Fit(page.Paint(draw.Bold, p.folds[p.at].title))
	position := fmt.Sprintf("Lines %d-%d of %d · ↑ ↓ PgUp PgDn scroll · ← → text %d of %d · q closes", p.top+1, p.top+room, len(p.body), p.at+1, len(p.folds))
	view := tea.NewView(strings.Join(slices.Concat([]string{title}, p.body[p.top:p.top+room], []string{page.Fit(page.Paint(draw.Yellow, position))}), "\n"))
	view.AltScreen = true
	return view
}
