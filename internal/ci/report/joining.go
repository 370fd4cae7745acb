package report

import "strings"

// gtest takes five lines to compare two values, and the test's message follows them.
const (
	maxJoinedLines  = 5
	maxMessageLines = 7
)

// joining is the state of a headline that says that something failed, and leaves what to the next lines.
type joining struct {
	open bool
	// ofGtest says that a message of the test's own may follow, and custom that it is all of the test's own.
	ofGtest, custom bool
	// announced takes the first line whatever it looks like.
	announced bool
	// marked says that the lines start with pytest's E.
	marked bool
	lines  int
}

func joiningAfter(line string) joining {
	headline, marked := withoutPytestMark(line)
	j := joining{marked: marked, ofGtest: strings.HasSuffix(headline, ": Failure")}
	j.announced = j.ofGtest || strings.HasSuffix(headline, ":") || hasAnyPrefix(headline, "terminate called after", "Failed test")
	// These are CppUnit's and doctest's.
	j.open = j.announced || strings.HasSuffix(headline, "assertion failed") || strings.HasSuffix(headline, "is NOT correct!") ||
		hasAnyPrefix(headline, "forced failure", "uncaught exception of type")
	return j
}

// absorbs tells whether a line of that rank is a part of the headline, and no rival.
func (j joining) absorbs(rank rank) bool { return j.open && j.announced && rank == rankError }

// next returns what a line adds to the headline.
func (j *joining) next(text, trimmed string, rank rank) string {
	if !j.open {
		return ""
	}
	indented := hasAnyPrefix(text, " ", "\t")
	if j.marked {
		trimmed, j.open = withoutPytestMark(trimmed)
	}
	if j.lines++; j.lines == 1 {
		j.custom = j.ofGtest && !hasAnyPrefix(trimmed, "Value of:", "Expected", "The difference")
	}
	// Old versions of gtest do not mark where a message ends.
	isMessage := j.ofGtest && (j.custom || rank > rankNone && rank < rankCrash) && !hasAnyPrefix(trimmed, "[", "Stack trace:", "Google Test trace:")
	j.open = j.open && trimmed != "" && (j.lines <= maxJoinedLines || isMessage && j.lines <= maxMessageLines) && !strings.HasSuffix(trimmed, ": Failure") &&
		(j.announced && j.lines == 1 || indented || isMessage ||
			hasAnyPrefix(trimmed, "Expected", "Which is", "Actual", "with expansion", "with message", "due to", "got:", "expected:", "- "))
	if !j.open {
		return ""
	}
	return trimmed
}

func withoutPytestMark(text string) (_ string, marked bool) {
	if text == "E" || strings.HasPrefix(text, "E ") {
		return strings.TrimSpace(text[1:]), true
	}
	return text, false
}
