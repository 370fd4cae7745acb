package commands

import (
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	// A report's names have at most maxTestBytes.
	maxTestBytes = 500
	maxReason    = 200

	quarantineForm = "quarantine `<test>` until <YYYY-MM-DD> because <reason>"
)

// asWritten returns the arguments with the spaces around their commas as they were.
func (r reader) asWritten() string {
	line := r.line
	if all := wordsOf(line); len(all) > 0 && among(all[len(all)-1], please) {
		line = strings.TrimSuffix(strings.TrimRight(line, " "), all[len(all)-1])
	}
	before := line
	for _, word := range slices.Backward(r.written) {
		var found bool
		if before, found = strings.CutSuffix(strings.TrimRight(before, " "), word); !found {
			return r.written.String()
		}
	}
	return strings.Trim(line[len(before):], ", ")
}

// cutTest takes a test's name from the start: a code span of Markdown, or else one word.
func cutTest(text string) (test, rest string, quoted bool) {
	inside := strings.TrimLeft(text, "`")
	fence := len(text) - len(inside)
	if fence == 0 {
		test, rest, _ = strings.Cut(text, " ")
		return test, rest, false
	}
	for rest = inside; strings.Contains(rest, "`"); {
		ticks := rest[strings.IndexByte(rest, '`'):]
		if rest = strings.TrimLeft(ticks, "`"); len(ticks)-len(rest) == fence {
			return strings.TrimSpace(inside[:len(inside)-len(ticks)]), strings.TrimLeft(rest, ", "), true
		}
	}
	return "", "", true
}

// codeSpan is the reverse of cutTest.
func codeSpan(test string) string {
	fence := "`"
	for strings.Contains(test, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		test = " " + test + " "
	}
	return fence + test + fence
}

// cutWord removes a word from the start, whatever its case.
func cutWord(text, word string) (rest string, found bool) {
	if first, rest, _ := strings.Cut(text, " "); among(strings.TrimSuffix(first, ":"), word) {
		return rest, true
	}
	return text, false
}

// namesTest tells an attempt at the command from a sentence that starts with its name.
func namesTest(r reader) bool {
	text := r.asWritten()
	test, rest, quoted := cutTest(text)
	next, after, _ := strings.Cut(rest, " ")
	dated := among(next, "until") && after != "" && unicode.IsDigit(rune(after[0]))
	plainWord := !quoted && !strings.ContainsAny(test, "._/:-[0123456789")
	switch {
	case strings.HasSuffix(text, "?") && !dated:
		return false
	case plainWord:
		return dated || rest == "" && !among(test, remarkEndings...) && !among(test, "it", "this", "that", "them", "these", "those")
	}
	return rest == "" || among(next, "until", "till", "because", "for")
}

func readTest(r reader) (test, rest string, _ *Mistake) {
	test, rest, _ = cutTest(r.asWritten())
	switch {
	case test == "":
		return "", "", problem("No test is named. Put its name between backticks, as the page of flaky tests shows it.")
	case len(test) > maxTestBytes:
		return "", "", problem("No test has a name of over %d bytes.", maxTestBytes)
	}
	return test, rest, nil
}

func readQuarantine(r reader) (Command, *Mistake) {
	test, rest, mistake := readTest(r)
	if mistake != nil {
		return Command{}, mistake
	}
	rest, dated := cutWord(rest, "until")
	date, rest, _ := strings.Cut(rest, " ")
	until, err := time.Parse(time.DateOnly, strings.TrimRight(date, ",:"))
	reason, explained := cutWord(rest, "because")
	switch reason = withoutEnding(reason); {
	case !dated || date == "":
		return Command{}, problem("A quarantine needs an end date after the test's name. Write: %s", quarantineForm)
	case err != nil:
		return Command{}, problem("%s is not a date of the form YYYY-MM-DD.", quote(date))
	case !explained || reason == "":
		return Command{}, problem("A quarantine needs a reason after its end date. Write: %s", quarantineForm)
	case utf8.RuneCountInString(reason) > maxReason:
		return Command{}, problem("A reason may have at most %d characters. Say more on the lines below it.", maxReason)
	}
	return Command{Test: test, Until: until, Reason: reason}, nil
}

// withoutEnding removes all that Parse would take off the end of a line, so that a reason reads back the same.
func withoutEnding(reason string) string {
	for {
		reason = strings.TrimRight(reason, ".!, ")
		last := strings.LastIndexAny(reason, ", ") + 1
		if !among(reason[last:], please) {
			return reason
		}
		reason = reason[:last]
	}
}

func readUnquarantine(r reader) (Command, *Mistake) {
	test, rest, mistake := readTest(r)
	if _, explained := cutWord(rest, "because"); mistake == nil && (rest != "" && !explained || !r.addressed && !namesTest(r)) {
		mistake = problem("Only one test may follow %s. Put its name between backticks.", quote(r.name))
	}
	return Command{Test: test}, mistake
}

func writeQuarantine(c Command) string {
	return c.named(codeSpan(c.Test) + " until " + c.Until.Format(time.DateOnly) + " because " + c.Reason)
}

func writeUnquarantine(c Command) string { return c.named(codeSpan(c.Test)) }
