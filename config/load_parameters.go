package config

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

var parameterKey = regexp.MustCompile(`^[a-z0-9][a-z0-9_./-]{0,99}$`)

// standardParameters serve each field of a request that the file gives no keys for.
var standardParameters = []Parameter{
	{Sets: FieldEnable, Keys: []string{"enable"}},
	{Sets: FieldGPUs, Keys: []string{"gpu", "gpus"}},
	{Sets: FieldWith, Keys: []string{"pull_request", "pull_requests"}},
	{Sets: FieldTarget, Keys: []string{"release", "arch"}},
	{Sets: FieldWorkflows, Keys: []string{"workflow", "workflows"}},
}

func (l *loader) parameters(list []rawParameter) []*Parameter {
	var parameters []*Parameter
	keys, variables, phrases := l.unique("key"), l.unique("variable"), l.unique("phrase")
	for _, raw := range list {
		p := l.parameter(raw)
		own := map[string]bool{"": true}
		for key, variable := range p.spellings {
			// One clash is enough to tell: its suffixes would repeat it.
			if !keys.add(text{Pos: raw.Pos, V: key}) {
				break
			}
			if at := (text{Pos: raw.Value.Variable.Pos, V: variable}); !own[variable] {
				own[l.commentVariable(at)] = true
				variables.add(at)
			}
		}
		for _, phrase := range p.Using {
			phrases.add(text{Pos: raw.Pos, V: phrase.Words})
		}
		parameters = append(parameters, p)
	}
	for _, standard := range standardParameters {
		standard.Keys = slices.DeleteFunc(slices.Clone(standard.Keys), func(key string) bool { return keys.lines[key] > 0 })
		if len(standard.Keys) > 0 && !slices.ContainsFunc(parameters, func(p *Parameter) bool { return p.Sets == standard.Sets }) {
			parameters = append(parameters, &standard)
		}
	}
	return parameters
}

func (l *loader) parameter(raw rawParameter) *Parameter {
	p := &Parameter{Sets: FieldVariable}
	if len(raw.Keys) == 0 {
		l.Add(raw.Pos, "the parameter has no key", `add "keys" with what people write before the "="`)
	}
	for _, key := range raw.Keys {
		if key = lower(key); !parameterKey.MatchString(key.V) {
			l.Add(key.Pos, quote(key.V)+" is not a valid key", `use letters, digits, "_", "-", "." and "/"`)
		}
		p.Keys = append(p.Keys, key.V)
	}
	switch {
	case raw.Sets.Set:
		fields := lists.Map(standardParameters, func(standard Parameter) string { return string(standard.Sets) })
		p.Sets = Field(l.oneOf("part of a request", raw.Sets, fields...))
		if !reflect.ValueOf(raw.Value).IsZero() {
			l.Add(raw.Sets.Pos, `a parameter with "sets" takes only "keys" besides`, `remove "sets" to pass the value on in a variable, or remove the other keys`)
		}
	case raw.Value.Variable.V == "":
		l.Add(raw.Pos, "the parameter sets nothing", `add "variable" with the name that jobs get, or "sets"`)
	default:
		p.Variable, p.SuffixRequired = raw.Value.Variable.V, raw.Value.SuffixRequired
		p.Suffixes = l.words("suffix", raw.Value.Suffixes)
		if p.SuffixRequired && len(p.Suffixes) == 0 {
			l.Add(raw.Pos, "a suffix is required, but none is listed", `add "suffixes", or remove "suffix_required"`)
		}
		p.value = l.valueRule(raw.Pos, raw.Value)
		p.Using = l.usingPhrases(p, raw.Value.Using)
	}
	return p
}

func (l *loader) valueRule(at yamlfile.Pos, raw rawValueRule) valueRule {
	rule := valueRule{
		hint: strings.TrimSuffix(strings.TrimSpace(raw.Hint.V), "."),
		list: raw.List, sorted: raw.Sorted, upper: raw.UpperCase, spaces: raw.Spaces,
	}
	if raw.Sorted && !raw.List {
		l.Add(at, "only a list can be sorted", `add "list: true", or remove "sorted"`)
	}
	for _, choice := range raw.Choices {
		if choice.V = strings.TrimSpace(choice.V); choice.V == "" || raw.List && strings.Contains(choice.V, ",") {
			l.Add(choice.Pos, "nobody could choose "+quote(choice.V), "a choice is not empty, and in a list holds no comma")
		}
		rule.choices = append(rule.choices, choice.V)
	}
	if raw.Pattern.Set {
		var err error
		source := strings.TrimPrefix(raw.Pattern.V, regexpMark)
		if rule.pattern, _, err = compileRegexp(source, "$"); err != nil {
			l.Add(raw.Pattern.Pos, fmt.Sprintf("%s is not a valid regular expression: %v", quote(source), err), "use Go's syntax, in single quotes")
		}
		rule.source = source
	}
	return rule
}

func (l *loader) usingPhrases(p *Parameter, entries yamlfile.Map[string]) []UsingPhrase {
	var phrases []UsingPhrase
	for _, entry := range entries {
		words := strings.TrimPrefix(strings.Join(strings.Fields(strings.ToLower(entry.Key)), " "), "using ")
		phrase := UsingPhrase{Words: words}
		for word := range strings.SplitSeq(words, " ") {
			l.word("phrase", text{Pos: entry.Pos, V: word})
		}
		if p.SuffixRequired {
			l.Add(entry.Pos, "a phrase cannot carry the suffix that this parameter requires", `remove "using" or "suffix_required"`)
		}
		if entry.Value != "" {
			var err error
			if phrase.Value, err = p.Value(entry.Value); err != nil {
				l.Add(entry.Pos, "the parameter does not take the value "+quote(entry.Value), "use "+p.value.allowed())
			}
		}
		phrases = append(phrases, phrase)
	}
	return phrases
}
