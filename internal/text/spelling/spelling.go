// Package spelling finds the word that someone most likely meant.
package spelling

import (
	"strings"
	"unicode/utf8"

	"github.com/hbollon/go-edlib"
)

// maxWord is the longest word, in bytes, that is compared letter by letter.
const maxWord = 256

// Closest returns the choice nearest to word, ignoring case, if it is near
// enough to be a typo. The earlier choice wins a tie.
func Closest(word string, choices []string) (string, bool) {
	if word == "" || len(word) > maxWord {
		return "", false
	}
	length := utf8.RuneCountInString(word)
	best, bestDistance, found := "", 0, false
	for _, choice := range choices {
		choiceLength := utf8.RuneCountInString(choice)
		allowed := typosAllowed(max(length, choiceLength))
		if max(length-choiceLength, choiceLength-length) > allowed {
			continue
		}
		if d := Distance(word, choice); d <= allowed && (!found || d < bestDistance) {
			best, bestDistance, found = choice, d, true
		}
	}
	return best, found
}

// typosAllowed grows with the word, since any two short words are near each other.
func typosAllowed(length int) int {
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
	return edlib.OSADamerauLevenshteinDistance(strings.ToLower(a), strings.ToLower(b))
}
