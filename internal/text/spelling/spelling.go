// Package spelling finds the word that someone most likely meant.
package spelling

import (
	"strings"
	"unicode/utf8"
)

// maxWord is the longest word, in bytes, that is compared letter by letter.
const maxWord = 256

// Closest returns the choice nearest to word, ignoring case, if it is near
// enough to be a slip of the fingers. The earlier choice wins a tie.
func Closest(word string, choices []string) (string, bool) {
	if word == "" || len(word) > maxWord {
		return "", false
	}
	length := utf8.RuneCountInString(word)
	best, bestDistance, found := "", 0, false
	for _, choice := range choices {
		choiceLength := utf8.RuneCountInString(choice)
		allowed := slipsAllowed(max(length, choiceLength))
		if max(length-choiceLength, choiceLength-length) > allowed {
			continue
		}
		if d := Distance(word, choice); d <= allowed && (!found || d < bestDistance) {
			best, bestDistance, found = choice, d, true
		}
	}
	return best, found
}

// slipsAllowed grows with the word, since any two short words are near each other.
func slipsAllowed(length int) int {
	switch {
	case length <= 2:
		return 0
	case length <= 5:
		return 1
	case length <= 11:
		return 2
	default:
		return 3
	}
}

// Distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b, ignoring case. Unequal words of over 256
// bytes are not compared: their distance is the greater length.
func Distance(a, b string) int {
	if strings.EqualFold(a, b) {
		return 0
	}
	if len(a) > maxWord || len(b) > maxWord {
		return max(utf8.RuneCountInString(a), utf8.RuneCountInString(b))
	}
	x, y := []rune(strings.ToLower(a)), []rune(strings.ToLower(b))
	twoBack, previous, row := make([]int, len(y)+1), make([]int, len(y)+1), make([]int, len(y)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(x); i++ {
		row[0] = i
		for j := 1; j <= len(y); j++ {
			replace := previous[j-1]
			if x[i-1] != y[j-1] {
				replace++
			}
			row[j] = min(previous[j]+1, row[j-1]+1, replace)
			if i > 1 && j > 1 && x[i-1] == y[j-2] && x[i-2] == y[j-1] {
				row[j] = min(row[j], twoBack[j-2]+1)
			}
		}
		twoBack, previous, row = previous, row, twoBack
	}
	return previous[len(y)]
}
