package commands

import (
	"strings"
	"unicode"
)

// remarkEndings are last words that make a line a remark and not a command, as in "build failed" or "test plan".
var remarkEndings = strings.Fields(`added broke broken conflict conflicts crashed crashes done error errors fail failed
	failing fails failure failures finished fine fixed good hangs log logs ok okay output passed passes passing
	result results running started succeeded succeeds successful updated worked works
	case cases coverage on plan pr question questions source suite system update`)

// isRemark tells whether the line is a remark even if it could be read as a
// command, as "test workflow failed" could.
func (r reader) isRemark() bool {
	if r.addressed || r.row.unmistakable || r.row.isMeant != nil || len(r.args) == 0 || r.isPlainlyStages() {
		return false
	}
	last := r.args[len(r.args)-1]
	return among(last, remarkEndings...) && !among(last, r.vocabulary()...) && !r.isStage(last)
}

// readsAsProse tells whether a line that is not a valid command is a sentence:
// several ordinary words, a question, a heading or code follow the command word.
func (r reader) readsAsProse() bool {
	if (r.name == ping || r.row.saidToPeople) && !r.mentioned {
		// "ping @someone" and "please revert this line" are said to a person.
		return true
	}
	if r.addressed || r.row.unmistakable || r.name == blockHeading || r.isPlainlyStages() {
		return false
	}
	if r.row.isMeant != nil {
		return !r.row.isMeant(r)
	}
	vocabulary := r.vocabulary()
	ordinary := 0
	for i, word := range r.written {
		if r.namesCommit(i) || r.namesCommit(i-1) {
			continue
		}
		if strings.HasSuffix(word, "?") || strings.HasSuffix(word, ":") || strings.HasPrefix(word, "`") {
			return true
		}
		// The items of a list are one typo, however many are wrong.
		inList := r.row.takesList && ordinary > 0 && r.written[i-1] == comma
		if !inList && isOrdinary(word) && !among(strings.TrimLeft(word, "+-"), vocabulary...) {
			ordinary++
		}
		if ordinary >= 2 {
			return true
		}
	}
	return false
}

// namesCommit tells whether word i is "at" and the next could be a commit, whatever its length.
func (r reader) namesCommit(i int) bool {
	return i >= 0 && i+1 < len(r.written) && among(r.written[i], "at") &&
		strings.Trim(r.written[i+1], "`0123456789abcdefABCDEF") == ""
}

// isOrdinary tells a word of a sentence from a number, a reference or a mention.
func isOrdinary(word string) bool {
	return strings.ContainsFunc(word, unicode.IsLetter) && !strings.ContainsAny(word, "#@") && !strings.Contains(word, "/pull/")
}

// vocabulary returns the words that may follow this command.
func (r reader) vocabulary() []string {
	if r.row.vocabulary == nil {
		return nil
	}
	return r.row.vocabulary(r.policy)
}
