package commands

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/spelling"
)

// lookalikes are real words that are one typo away from a command, and so are never corrected.
var lookalikes = strings.Fields(`about clone hello improve improved lose pong reset resent rest revere reverts sigh sighed sing singed states stats statue text`)

// courtesies need no answer, even when said to the bot.
var courtesies = strings.Fields(`thanks thank thx cheers sorry`)

// guess looks for the command that a line which is none was meant to be.
func (p parser) guess(line words) Command {
	p.guessing = true
	if guess, ok := p.guessPlease(line); ok {
		return guess
	}
	if guess, ok := p.guessFirstWord(line); ok {
		return guess
	}
	// "+ core" is a typo, but "- core" starts a list.
	if len(line) == 2 && line[0] == "+" {
		if meant := p.read(words{"+" + line[1]}); meant.valid() {
			return guessed(line.String(), meant)
		}
	}
	if p.mentioned && !among(line[0], courtesies...) {
		mistake := problem("There is no command %s.", quote(line.String())).suggesting(string(Help))
		mistake.Guess = true
		return Command{Kind: Help, Mistake: mistake}
	}
	return Command{}
}

// guessed reports a misspelt word, given what the line is once that is put right.
func guessed(word string, meant Command) Command {
	mistake := problem("%s looks like a misspelling, so nothing was done.", quote(word))
	mistake.Guess = true
	switch {
	case meant.Kind == TestParameters:
		mistake.Suggestion = blockHeading
	case meant.Mistake != nil:
		mistake.Suggestion = meant.Mistake.Suggestion
	default:
		mistake.Suggestion = meant.Line("")
	}
	return Command{Kind: meant.Kind, Mistake: mistake}
}

func (c Command) valid() bool { return c.Kind != "" && c.Mistake == nil }

// guessPlease catches "plese test".
func (p parser) guessPlease(line words) (Command, bool) {
	word, rest := line[0], line[1:].trim()
	nearPlease := spelling.Distance(word, please) == 1 && !among(word, "lease", "pleased", "pleases")
	if len(rest) == 0 || !nearPlease && !among(word, "pls", "plz") {
		return Command{}, false
	}
	p.addressed = true
	if meant := p.read(rest); meant.Kind != "" {
		return guessed(word, meant), true
	}
	return p.guessFirstWord(rest)
}

// guessSecondWord catches "test paramaters", which would otherwise be a bad `test`.
func (p parser) guessSecondWord(line words) (Command, bool) {
	if len(line) < 2 {
		return Command{}, false
	}
	p.guessing = true
	word := strings.TrimSuffix(line[1], ":")
	for i := range table {
		first, second, _ := strings.Cut(string(table[i].Kind), " ")
		if second == "" || !strings.EqualFold(line[0], first) || strings.EqualFold(word, second) {
			continue
		}
		_, near := spelling.Closest(word, []string{second})
		shortened := len(word) >= 5 && strings.HasPrefix(second, strings.TrimSuffix(strings.ToLower(word), "s"))
		if (near || shortened) && !p.read(line).valid() {
			meant := p.read(slices.Concat(words{first, second}, line[2:]))
			return guessed(word, meant), meant.Kind != ""
		}
	}
	return Command{}, false
}

// guessFirstWord catches "unhlod" and "code checks", if the rest of the line then fits.
func (p parser) guessFirstWord(line words) (Command, bool) {
	for i := range table {
		for _, name := range table[i].names {
			name, _, _ = strings.Cut(name, " ")
			wrong := 0
			if p.misspells(strings.ToLower(line[0]), name) {
				wrong = 1
			} else if len(line) > 1 && strings.EqualFold(line[0]+"-"+line[1], name) {
				wrong = 2
			}
			if wrong == 0 {
				continue
			}
			if meant := p.read(slices.Concat(words{name}, line[wrong:])); meant.valid() {
				return guessed(line[:wrong].String(), meant), true
			}
		}
	}
	return Command{}, false
}

// misspells tells whether word is likely to be a typo for name. Most words of
// four letters are one edit from a real word, so on a line that is not
// addressed to the bot only the edits count that seldom make one.
func (p parser) misspells(word, name string) bool {
	if len(name) < 4 || word == name || slices.Contains(lookalikes, word) || spelling.Distance(word, name) > 1 {
		return false
	}
	switch {
	case p.addressed:
		return true
	case word[0] != name[0] && !sameLetters(word, name), strings.Trim(word, "+-abcdefghijklmnopqrstuvwxyz") != "":
		return false
	case len(word) > len(name):
		// "tesst" and "re-test", but not "tests" or "merged".
		doubled := string(slices.Compact([]byte(word))) == string(slices.Compact([]byte(name)))
		return doubled || !strings.HasPrefix(word, name) && len(name) >= 6
	case len(word) < len(name):
		return len(name) >= 5
	}
	return sameLetters(word, name) || len(name) >= 7 && word[len(word)-1] == name[len(name)-1]
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}
