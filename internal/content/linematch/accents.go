package linematch

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxListedLetters is the most characters beyond ASCII that a class may have and still count as a list
// of letters. A larger one, such as \w or [^a], takes a letter and an accent one by one.
const maxListedLetters = 256

// eitherForm makes each accented letter of a pattern match both its composed and its decomposed form.
// It changes the tree in place, and reports whether it did.
func eitherForm(tree *syntax.Regexp) (changed bool) {
	switch tree.Op {
	case syntax.OpLiteral:
		return literalInEitherForm(tree)
	case syntax.OpCharClass:
		return classInEitherForm(tree)
	}
	for _, sub := range tree.Sub {
		changed = eitherForm(sub) || changed
	}
	return changed
}

func literalInEitherForm(tree *syntax.Regexp) (changed bool) {
	var pieces []*syntax.Regexp
	for rest := string(tree.Rune); rest != ""; {
		letter := rest[:norm.NFC.NextBoundaryInString(rest, true)]
		rest = rest[len(letter):]
		forms := []string{norm.NFD.String(letter), norm.NFC.String(letter), letter}
		slices.Sort(forms)
		piece := &syntax.Regexp{Op: syntax.OpAlternate}
		for _, form := range slices.Compact(forms) {
			piece.Sub = append(piece.Sub, &syntax.Regexp{Op: syntax.OpLiteral, Flags: tree.Flags, Rune: []rune(form)})
		}
		if len(piece.Sub) == 1 {
			piece = piece.Sub[0]
		}
		pieces, changed = append(pieces, piece), changed || piece.Op == syntax.OpAlternate
	}
	if changed {
		*tree = syntax.Regexp{Op: syntax.OpConcat, Sub: pieces}
	}
	return changed
}

func classInEitherForm(tree *syntax.Regexp) bool {
	var forms []*syntax.Regexp
	listed := 0
	for i := 0; i < len(tree.Rune); i += 2 {
		for r := max(tree.Rune[i], utf8.RuneSelf); r <= tree.Rune[i+1]; r++ {
			if listed++; listed > maxListedLetters {
				return false
			}
			if decomposed := norm.NFD.String(string(r)); decomposed != string(r) {
				forms = append(forms, &syntax.Regexp{Op: syntax.OpLiteral, Rune: []rune(decomposed)})
			}
		}
	}
	if forms != nil {
		class := syntax.Regexp{Op: syntax.OpCharClass, Rune: slices.Clone(tree.Rune)} // the runes may lie in the node itself
		*tree = syntax.Regexp{Op: syntax.OpAlternate, Sub: append(forms, &class)}
	}
	return forms != nil
}
