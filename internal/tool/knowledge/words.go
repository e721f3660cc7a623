package knowledge

import (
	"hash/fnv"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/spanish"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const maxStemmed = 32 // bytes; a longer run of letters is no word of either language

// fold drops letter case and accents. Marks that make another letter, as in Hindi or Japanese, stay.
func fold(text string) string {
	if utf8.RuneCountInString(text) == len(text) {
		return strings.ToLower(text)
	}
	return norm.NFC.String(strings.Map(func(r rune) rune {
		switch r {
		case 'ø':
			return 'o'
		case 'ł':
			return 'l'
		case 'đ':
			return 'd'
		case 'ı':
			return 'i'
		}
		// The accents of Latin, Greek and Cyrillic, and the vowel signs of Hebrew and Arabic.
		if r >= 0x300 && r < 0x700 && unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKD.String(text))))
}

// unspaced reports whether a letter is of a script in which spaces do not mark off words.
func unspaced(r rune) bool {
	return r >= 0xE00 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// runs splits text at all but letters and digits, and where unspaced script starts or ends.
func runs(text string) iter.Seq2[string, bool] {
	return func(yield func(run string, isUnspaced bool) bool) {
		start, kind := 0, false
		for i, r := range text + " " {
			letter := unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)
			if letter && unspaced(r) == kind {
				continue
			}
			if i > start && !yield(text[start:i], kind) {
				return
			}
			if start, kind = i, unspaced(r); !letter {
				start += utf8.RuneLen(r)
			}
		}
	}
}

// words returns the hash of each form of each word. In unspaced script a word is a pair of neighbours, or a letter
// that stands alone. With singles, every such letter is a word too, so that a query of one finds it.
func words(text string, singles bool) []uint64 {
	var hashes []uint64
	hasher := fnv.New64a()
	add := func(word string) {
		hasher.Reset()
		hasher.Write([]byte(word))
		hashes = append(hashes, hasher.Sum64())
	}
	for run, isUnspaced := range runs(fold(strings.ToValidUTF8(text, " "))) {
		if !isUnspaced {
			for _, form := range forms(run) {
				add(form)
			}
			continue
		}
		previous := 0
		for i, r := range run {
			end := i + utf8.RuneLen(r)
			if singles || end-i == len(run) {
				add(run[i:end])
			}
			if i > 0 {
				add(run[previous:end])
			}
			previous = i
		}
	}
	return hashes
}

// forms returns a word and its stems. A page does not say which language it is in, so each word
// gets its English stem, and one that could be a Spanish plural its Spanish stem too.
func forms(word string) []string {
	all := []string{root(word)}
	if len(word) <= 3 || len(word) > maxStemmed {
		return all
	}
	all = append(all, root(stem(english.Stem, word)))
	if strings.HasSuffix(word, "es") {
		all = append(all, root(stem(spanish.Stem, word)))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func stem(stemmer func(*snowballstem.Env) bool, word string) string {
	env := snowballstem.NewEnv(word)
	stemmer(env)
	return env.Current()
}

// root joins what the stemmers leave apart: "PDFs" and "PDF", or "luces" and "luz".
func root(word string) string {
	if len(word) > 3 && !strings.HasSuffix(word, "ss") {
		word = strings.TrimSuffix(word, "s")
	}
	if start, found := strings.CutSuffix(word, "z"); found && len(start) > 1 {
		return start + "c"
	}
	return word
}

// terms says how often each word occurs in a text.
type terms struct {
	hashes []uint64 // sorted
	counts []uint32
	total  int
}

func count(text string) terms {
	all := words(text, true)
	slices.Sort(all)
	var counts []uint32
	for i, hash := range all {
		if i == 0 || hash != all[i-1] {
			counts = append(counts, 0)
		}
		counts[len(counts)-1]++
	}
	return terms{total: len(all), hashes: slices.Clone(slices.Compact(all)), counts: slices.Clone(counts)}
}

func (t terms) of(word uint64) int {
	if i, found := slices.BinarySearch(t.hashes, word); found {
		return int(t.counts[i])
	}
	return 0
}
