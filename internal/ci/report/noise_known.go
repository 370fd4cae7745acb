package report

import (
	"slices"
	"strings"
)

// knownNoise spots the causes that thousands of threads or ranks print, without the slow removal of noise.
// It learns which numbers of a text are noise from two that differ in them and have the same signature.
type knownNoise map[string]*repeated

// repeated is the first cause that had some words around its numbers.
type repeated struct {
	signature
	numbers []string
	isNoise []bool
}

// splitNumbers returns a text without the words that start with a digit, and those words.
func splitNumbers(text string) (words string, numbers []string) {
	const numberCharacters = digits + "abcdefx"
	var rest strings.Builder
	for {
		at := strings.IndexAny(text, digits)
		if at < 0 {
			return rest.String() + text, numbers
		}
		end := at + leading(text[at:], numberCharacters)
		rest.WriteString(text[:at])
		rest.WriteByte(0)
		numbers, text = append(numbers, text[at:end]), text[end:]
	}
}

// has tells whether a text differs from an earlier one only in numbers that are known to be noise.
func (r knownNoise) has(text string) bool {
	words, numbers := splitNumbers(text)
	first := r[words]
	if first == nil {
		return false
	}
	for i, number := range numbers {
		// Whether a hexadecimal number is an address depends on its length.
		isLike := !strings.HasPrefix(number, "0x") || len(number) == len(first.numbers[i])
		if number != first.numbers[i] && (!first.isNoise[i] || !isLike) {
			return false
		}
	}
	return true
}

func (r knownNoise) learn(text string, s signature) {
	words, numbers := splitNumbers(text)
	switch first := r[words]; {
	case first == nil:
		r[words] = &repeated{s, numbers, make([]bool, len(numbers))}
	case s.shape == first.shape && slices.Equal(s.values, first.values) && slices.Equal(s.lines, first.lines):
		for i, number := range numbers {
			first.isNoise[i] = first.isNoise[i] || number != first.numbers[i]
		}
	}
}
