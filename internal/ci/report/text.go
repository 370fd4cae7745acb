package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

// asHeadline makes one line of a program's output.
func asHeadline(text string) string { return safetext.OneLine(termtext.Plain(text), maxHeadlineBytes) }

// testName keeps names apart that differ only past the limit.
func testName(name string) string {
	name = safetext.OneLine(termtext.Plain(name), len(name)*utf8.UTFMax)
	if name == "" {
		return "(unnamed)"
	}
	if len(name) <= maxTestBytes {
		return name
	}
	suffix := fmt.Sprintf("%016x", digest(name))
	return safetext.Cut(name, maxTestBytes-len(suffix)) + suffix
}

// leading is the length of the run of these characters with which text starts.
func leading(text, characters string) int {
	n := 0
	for n < len(text) && strings.IndexByte(characters, text[n]) >= 0 {
		n++
	}
	return n
}

const digits = "0123456789"

// withoutPrefixes drops the times and labels that launchers put before a program's line.
// The source is the label, such as an MPI rank or ctest's number of the test.
func withoutPrefixes(line string) (text, source string) {
	for range 4 {
		if n := timeLength(line); n > 0 {
			line = line[n:]
		} else if n := labelLength(line); n > 0 {
			line, source = line[n:], innerSource(source, strings.Trim(strings.SplitN(line[:n], "<", 2)[0], " :"))
		} else {
			break
		}
		line = strings.TrimPrefix(line, " ")
	}
	return line, source
}

// innerSource is the source of lines that carry one more label. A source is a prefix of all those inside it.
func innerSource(source, label string) string { return source + label + " " }

func parentSource(source string) string {
	return source[:strings.LastIndexByte(source[:len(source)-1], ' ')+1]
}

// timeLength measures a leading 12:00:01 or 2025-10-09T12:00:01.5Z, in brackets or not.
func timeLength(line string) int {
	const timeCharacters = digits + "-/:.,+TZ"
	rest, bracketed := strings.CutPrefix(line, "[")
	if leading(rest, digits) < 2 {
		return 0
	}
	n := leading(rest, timeCharacters)
	if n == len("2025-10-09") && strings.HasPrefix(rest[n:], " ") && !strings.Contains(rest[:n], ":") {
		rest = rest[n+1:]
		n = leading(rest, timeCharacters)
	}
	if strings.Count(rest[:n], ":") < 2 {
		return 0
	}
	rest, closed := strings.CutPrefix(rest[n:], "]")
	if closed != bracketed || !closed && rest != "" && rest[0] != ' ' {
		return 0
	}
	return len(line) - len(rest)
}

// labelLength measures a leading "3:", "[3]", "[rank3]:" or "[1,3]<stderr>:".
func labelLength(line string) int {
	rest, bracketed := strings.CutPrefix(line, "[")
	if !bracketed {
		rest = strings.TrimLeft(line, " ")
		// Rust pads the numbers of its frames and of an error's causes to four places or more.
		n, padding := leading(rest, digits), len(line)-len(rest)
		if n > 0 && (padding == 0 || padding+n < 4) && (rest[n:] == ":" || strings.HasPrefix(rest[n:], ": ")) {
			return len(line) - len(rest) + n + 1
		}
		return 0
	}
	rest = strings.TrimPrefix(rest, "rank")
	n := leading(rest, digits+",")
	rest, closed := strings.CutPrefix(rest[n:], "]")
	if n == 0 || !closed {
		return 0
	}
	for _, tail := range []string{"<stdout>", "<stderr>", ":"} {
		rest = strings.TrimPrefix(rest, tail)
	}
	return len(line) - len(rest)
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
