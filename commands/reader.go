package commands

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/spelling"
)

// Lists longer than these are refused before any item is looked at.
const (
	maxCompanions = 20
	maxItems      = 200
	maxSettings   = 100
)

// reader holds a line whose command is known, for the function that reads its arguments.
type reader struct {
	parser
	row *row
	// name is the spelling of the command that the line starts with.
	name string
	// written is all that follows the name; args is the same without the commit.
	written, args words
	at            string
}

func problem(format string, quoted ...any) *Mistake {
	return &Mistake{Problem: fmt.Sprintf(format, quoted...)}
}

func (m *Mistake) suggesting(line string) *Mistake {
	m.Suggestion = line
	return m
}

func (m *Mistake) offering(choices []string) *Mistake {
	m.Choices = slices.Clone(choices)
	return m
}

// lineOf returns a line with the same commit as the one being read.
func (r reader) lineOf(text string) string {
	if r.at != "" {
		return text + " at " + r.at
	}
	return text
}

// replacing returns the line with one word or item replaced. A sign before it stays.
func (r reader) replacing(wrong, right string) string {
	// Padding lets whole words be found by a plain search.
	text := " " + strings.Join(r.args, " ") + " "
	for _, sign := range []string{"", "+", "-"} {
		text = strings.ReplaceAll(text, " "+sign+wrong+" ", " "+sign+right+" ")
	}
	return r.lineOf(r.name + " " + wordsOf(text).String())
}

// unknown reports a name that the policy lacks, with the nearest one that it has.
func (r reader) unknown(what, name string, choices []string) *Mistake {
	mistake := problem("There is no %s named %s.", what, quote(name)).offering(choices)
	if nearest, ok := spelling.Closest(name, choices); ok {
		return mistake.suggesting(r.replacing(name, nearest))
	}
	if strings.Contains(name, " ") {
		return mistake.suggesting(r.replacing(name, strings.ReplaceAll(name, " ", comma)))
	}
	return mistake
}

// listOf returns the items of a list that is neither empty nor too long.
func listOf(list words, what string, choices []string) ([]string, *Mistake) {
	items := list.items()
	switch {
	case len(items) == 0:
		return nil, problem("No %s is named.", what).offering(choices)
	case len(items) > maxItems:
		return nil, problem("A list may have at most %d items.", maxItems)
	}
	return items, nil
}

// namesOf reads a list whose every item must be one of the choices. lookUp returns the choice that an item stands for.
func (r reader) namesOf(list words, what string, choices []string, lookUp func(string) (string, bool)) ([]string, *Mistake) {
	items, mistake := listOf(list, what, choices)
	for i, item := range items {
		name, ok := lookUp(item)
		if !ok {
			return nil, r.unknown(what, item, choices)
		}
		items[i] = name
	}
	return sortedSet(items), mistake
}

const none = "none"

func isNone(list words) bool {
	list = list.trim()
	return len(list) == 1 && strings.EqualFold(list[0], none)
}

// readNothing reads a command that has no arguments.
func readNothing(r reader) (Command, *Mistake) {
	if len(r.args) > 0 {
		return Command{}, problem("%s cannot be followed by %s.", quote(r.name), quote(r.args.String())).suggesting(r.lineOf(r.name))
	}
	return Command{}, nil
}
