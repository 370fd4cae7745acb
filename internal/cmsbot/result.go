package cmsbot

import (
	"regexp"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/textfile"
)

// Result is what a result comment or a result text says.
type Result struct {
	// Precheck marks "+code-checks" and "-code-checks", which name no commit.
	Precheck bool
	Passed   bool
	// Commit is the one that the text says was tested, in lower case and perhaps cut short. It may be empty.
	Commit string
	// Standalone marks a result with "Tested at:", whose job may post no statuses.
	Standalone bool
}

var commitLine = regexp.MustCompile("(?m)^[ \t*_]*(Tested at|COMMIT)[*_]*:[ \t*_`]*([0-9a-fA-F]{7,64})\\b")

// ReadResult tells whether a text of the reporting account's is a result, and what it says.
// Commit is read even from one that has no verdict on its first line.
func ReadResult(text string) (result Result, isResult bool) {
	text = strings.TrimSpace(textfile.Normalize(text))
	if match := commitLine.FindStringSubmatch(text); match != nil {
		result.Commit, result.Standalone = strings.ToLower(match[2]), match[1] == "Tested at"
	}
	first, _, _ := strings.Cut(text, "\n")
	switch verdict := strings.ToLower(strings.TrimSpace(first)); verdict {
	case "+1", "-1", "+" + precheckContext, "-" + precheckContext:
		result.Passed, result.Precheck = verdict[0] == '+', verdict[1:] == precheckContext
		return result, true
	}
	return result, false
}

// Contradicts tells whether the result names another commit than head.
func (r Result) Contradicts(head string) bool { return !strings.HasPrefix(head, r.Commit) }
