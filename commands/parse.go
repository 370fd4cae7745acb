package commands

import (
	"regexp"
	"strings"

	"github.com/pleasetest/pleasetest/config"
)

// Parse returns the command in a comment or a description, or the zero Command
// if there is none. It judges no rights and knows nothing of the thread. Its
// time is linear in the length of body.
func Parse(body string, policy *config.Repository) Command {
	p := parser{policy: policy, below: linesOf(body)}
	p.line = withoutStop(p.below.first())
	line := p.withoutAddress(wordsOf(p.line))
	if len(line) == 0 || strings.HasPrefix(line[0], "`") {
		return Command{}
	}
	if guess, ok := p.guessSecondWord(line); ok {
		return guess
	}
	if command := p.read(line); command.Kind != "" {
		return command
	}
	return p.guess(line)
}

const (
	please = "please"
	ping   = "ping"
)

// parser is what is known of a comment apart from the words of its command.
type parser struct {
	policy *config.Repository
	// line is the first line, and below holds those after it.
	line  string
	below lines
	// addressed is true if the line has "please" or the bot's name.
	addressed bool
	// mentioned is true if the bot's name came with "@".
	mentioned bool
	// guessing is true for a line that nobody wrote so. Only the policy's stages count there.
	guessing bool
	// corrections counts the spelling corrections that led to this line.
	corrections int
}

// withoutAddress removes the bot's name and "please", and notes that they were there.
func (p *parser) withoutAddress(line words) words {
	for len(line) > 0 {
		if p.isBot(line[0]) {
			p.mentioned = p.mentioned || line[0][0] == '@'
		} else if !strings.EqualFold(line[0], please) {
			break
		}
		p.addressed = true
		line = line[1:].trim()
	}
	if last := len(line) - 1; last > 0 && strings.EqualFold(line[last], please) {
		p.addressed = true
		line = line[:last]
	}
	return line
}

func (p parser) isBot(word string) bool {
	name := strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(word, "@"), ":"))
	name = strings.TrimSuffix(name, "[bot]")
	return among(name, p.policy.BotNames...) || among(name+"[bot]", p.policy.BotNames...)
}

// read returns the command that line spells out, its mistake, or prose.
func (p parser) read(line words) Command {
	row, name, args := p.find(line)
	if row == nil {
		return Command{}
	}
	r := reader{parser: p, row: row, name: name, written: args, args: args.trim()}
	if r.isRemark() {
		return Command{}
	}
	command, mistake := r.command()
	switch {
	case mistake == nil:
		command.Kind = row.Kind
		return command
	case r.readsAsProse():
		return Command{}
	case row.Kind != TestParameters:
		mistake.Suggestion = p.validSuggestion(mistake.Suggestion)
	}
	return Command{Kind: row.Kind, Mistake: mistake}
}

// find returns the row with the longest name that starts the line.
func (p parser) find(line words) (found *row, name string, args words) {
	for i := range table {
		for _, candidate := range table[i].names {
			if rest, ok := line.cut(candidate); ok && len(candidate) > len(name) {
				found, name, args = &table[i], candidate, rest
			}
		}
	}
	if found == nil && len(line) > 0 && p.looksLikeSignature(line[0]) {
		if line[0][0] == '+' {
			return rowOf(Approve), line[0], line[1:]
		}
		return rowOf(Reject), line[0], line[1:]
	}
	return found, name, args
}

// maxCorrections bounds the typos that one suggestion puts right.
const maxCorrections = 3

// validSuggestion returns a suggestion as a line that is sure to parse, or "".
func (p parser) validSuggestion(suggestion string) string {
	if suggestion == "" || p.corrections >= maxCorrections {
		return ""
	}
	p.corrections++
	p.addressed, p.guessing = true, true
	command := p.read(wordsOf(suggestion))
	if command.Mistake != nil {
		return command.Mistake.Suggestion
	}
	return command.Line("")
}

var commitName = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// command reads the arguments, and the commit that may end them.
func (r reader) command() (Command, *Mistake) {
	if n := len(r.args); r.row.takesCommit && n >= 2 && strings.EqualFold(r.args[n-2], "at") {
		r.at = strings.ToLower(withoutBackticks(r.args[n-1]))
		if !commitName.MatchString(r.at) {
			return Command{}, problem("A commit is named by 7 to 64 hexadecimal digits, and %s is not that.", quote(r.args[n-1]))
		}
		r.args = r.args[:n-2].trim()
	}
	command, mistake := r.row.read(r)
	command.At = r.at
	return command, mistake
}
