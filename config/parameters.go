package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// maxValue is the longest value of a parameter, in bytes.
const maxValue = 4096

// plainWord is a value where the configuration gives no choices and no pattern:
// nothing in it means anything to a shell, and it cannot pass for an option.
var plainWord = regexp.MustCompile(`^\w[\w.:/+=@ -]*$`)

// valueRule tells what a parameter takes, and how jobs get it.
type valueRule struct {
	choices []string
	pattern *regexp.Regexp
	// source is pattern as written.
	source string
	// hint says what is allowed, to follow "It takes".
	hint                        string
	list, sorted, upper, spaces bool
}

// Parameter returns the parameter that a key names, in any case, and the
// variable that the key sets. The parameter is nil if the key is unknown.
func (r *Repository) Parameter(key string) (p *Parameter, variable string) {
	key = strings.ToLower(key)
	for _, p := range r.Parameters {
		for spelling, variable := range p.spellings {
			if spelling == key {
				return p, variable
			}
		}
	}
	return nil, ""
}

// ParameterKeys returns every key that Parameter knows, with each suffix, sorted.
func (r *Repository) ParameterKeys() []string {
	var keys []string
	for _, p := range r.Parameters {
		for spelling := range p.spellings {
			keys = append(keys, spelling)
		}
	}
	return sortedSet(keys)
}

// spellings yields each way to name p, with the variable that it sets.
func (p *Parameter) spellings(yield func(key, variable string) bool) {
	for _, key := range p.Keys {
		if !p.SuffixRequired && !yield(key, p.Variable) {
			return
		}
		for _, suffix := range p.Suffixes {
			if !yield(key+"_"+suffix, p.Variable+"_"+strings.ToUpper(suffix)) {
				return
			}
		}
	}
}

// Hint says what a FieldVariable parameter allows, in words that follow "It takes".
func (p *Parameter) Hint() string { return p.value.allowed() }

// Value checks what someone wrote for a FieldVariable parameter and returns
// what jobs get. An error is a sentence for that person. It does not repeat
// their text, so it is safe to show.
func (p *Parameter) Value(text string) (string, error) {
	rule := p.value
	if len(text) > maxValue {
		return "", rule.refuse(fmt.Sprintf("The value is longer than %d characters.", maxValue))
	}
	text = strings.TrimSpace(text)
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return "", rule.refuse("The value holds a control character or an invisible one.")
	}
	items := rule.split(text)
	if len(items) == 0 {
		return "", rule.refuse("The value is missing.")
	}
	var values []string
	for i, item := range items {
		value, ok := rule.accept(item)
		switch {
		case !ok && len(items) > 1:
			return "", rule.refuse(fmt.Sprintf("Item %d of the list is not allowed.", i+1))
		case !ok:
			return "", rule.refuse("That value is not allowed.")
		case !slices.Contains(values, value):
			values = append(values, value)
		}
	}
	if rule.sorted {
		slices.Sort(values)
	}
	return strings.Join(values, ","), nil
}

func (v valueRule) split(text string) []string {
	parts := []string{text}
	if v.list {
		parts = strings.Split(text, ",")
	}
	return slices.DeleteFunc(lists.Map(parts, strings.TrimSpace), func(item string) bool { return item == "" })
}

func (v valueRule) accept(item string) (string, bool) {
	choice := slices.IndexFunc(v.choices, func(choice string) bool { return strings.EqualFold(choice, item) })
	switch {
	case choice >= 0:
		item = v.choices[choice]
	case !v.spaces && strings.Contains(item, " "):
		return "", false
	case v.pattern != nil:
		if !v.pattern.MatchString(item) {
			return "", false
		}
	case len(v.choices) > 0 || !plainWord.MatchString(item):
		return "", false
	}
	if v.upper {
		item = strings.ToUpper(item)
	}
	return item, true
}

func (v valueRule) refuse(why string) error {
	return errors.New(why + " It takes " + v.allowed() + ".")
}

func (v valueRule) allowed() string {
	if v.hint != "" {
		return v.hint
	}
	what := "letters, digits and any of _ . : / + = @ -"
	options := slices.Clone(v.choices)
	if v.pattern != nil {
		options = append(options, "text that matches "+v.source)
	}
	if len(options) > 0 {
		what = strings.Join(options, " or ")
	}
	if v.list {
		return "a list, separated by commas, of " + what
	}
	return what
}
