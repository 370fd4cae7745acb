package yamlfile

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/text/textfile"
)

// Characters that YAML reserves, but that people write unquoted, pass through
// the parser as Unicode noncharacters. One rune stands for one, so columns hold.
const (
	atMask   = "\uFDD0"
	starMask = "\uFDD1"
	// colonMask keeps the parser from ending a key inside {a: group:core}.
	colonMask = "\uFDD2"
	// badByte stands for bytes that are not UTF-8, which do no harm in a comment.
	badByte = "\uFDD3"
	// blockMark comes before the number that stands for a block scalar.
	blockMark = "\uFDD4"
	// escapeMask is for what escapes a blank or a single quote, which the parser misreads next to a line break.
	escapeMask = '\uFDD5'
	// inWords are masked, from firstInWord on, where the parser would drop them or take them for marks.
	inWords     = " \t'-,[]{}"
	firstInWord = '\uFDD6'
)

var (
	// globStar is a "*" that cannot start an alias.
	globStar = regexp.MustCompile(`\*(?:[^\pL\pN_]|$)`)
	// innerColon is a ":" within a word.
	innerColon = regexp.MustCompile(`([^\s"'\]}:]):([^\s"',\[\]{}])`)
)

// cleanText turns a file as it was saved into text that the parser reads as it
// looks. Its block scalars are left out of that text, and returned by their numbers.
func cleanText(report *Report, data []byte) (text string, blocks []*block, ok bool) {
	if len(data) > MaxBytes {
		report.Add(Pos{}, fmt.Sprintf("the file is larger than %d MiB", MaxBytes>>20), "check that it is the right file, or shorten it")
		return "", nil, false
	}
	text, err := textfile.Decode(data)
	if err != nil {
		cause, fix, _ := strings.Cut(err.Error(), "; ")
		report.Add(Pos{}, cause, fix)
		return "", nil, false
	}
	lines := dropFence(strings.Split(strings.TrimSuffix(text, "\n"), "\n"))
	isJSON := strings.HasPrefix(strings.TrimLeft(strings.Join(lines, "\n"), " \t\n"), "{")
	ok = true
	s := scanner{parent: -1}
	for i, line := range lines {
		if at := strings.IndexFunc(line, isForbidden); at >= 0 {
			r, _ := utf8.DecodeRuneInString(line[at:])
			report.Add(Pos{i + 1, utf8.RuneCountInString(line[:at]) + 1}, fmt.Sprintf("the file holds the control character %U", r), "remove it, and save the file as plain UTF-8 text")
			return "", nil, false
		}
		line, tabColumn := s.scan(strings.ToValidUTF8(line, badByte))
		if tabColumn > 0 && !isJSON {
			report.Add(Pos{i + 1, tabColumn}, "the line is indented with a tab", "YAML takes only spaces for indentation, so replace each tab with spaces")
			ok = false
		}
		lines[i] = mask(line)
	}
	return strings.TrimRight(strings.Join(lines, "\n"), "\n") + "\n", s.blocks, ok
}

// dropFence removes the Markdown fence around a file that was copied from a page or a chat.
func dropFence(lines []string) []string {
	first, last := 0, len(lines)-1
	for first < last && strings.TrimSpace(lines[first]) == "" {
		first++
	}
	for first < last && strings.TrimSpace(lines[last]) == "" {
		last--
	}
	if first < last && strings.HasPrefix(lines[first], "```") && strings.TrimSpace(lines[last]) == "```" {
		lines[first] = ""
		return lines[:last]
	}
	return lines
}

// maskOf returns the mask of one of inWords, and any other rune as it is.
func maskOf(r rune) rune {
	if at := strings.IndexRune(inWords, r); at >= 0 {
		return firstInWord + rune(at)
	}
	return r
}

var unmask = func() *strings.Replacer {
	pairs := []string{atMask, "@", starMask, "*", colonMask, ":", string(escapeMask), ""}
	for _, r := range inWords {
		pairs = append(pairs, string(maskOf(r)), string(r))
	}
	return strings.NewReplacer(pairs...)
}()

func mask(line string) string {
	line = strings.ReplaceAll(line, "@", atMask)
	// Twice, because in "a:b:c" the matches overlap.
	for range 2 {
		if strings.Contains(line, ":") {
			line = innerColon.ReplaceAllString(line, "${1}"+colonMask+"${2}")
		}
	}
	if !strings.Contains(line, "*") {
		return line
	}
	return globStar.ReplaceAllStringFunc(line, func(match string) string { return starMask + match[1:] })
}

func isForbidden(r rune) bool {
	return r != '\t' && unicode.IsControl(r) || r >= '\uFDD0' && r < firstInWord+rune(len(inWords))
}
