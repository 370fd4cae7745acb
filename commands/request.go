package commands

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/spelling"
)

// clauseWords start the clauses of Test and Build.
var clauseWords = []string{"workflows", "workflow", "with", "for", "using"}

// isReserved tells the words that cannot be values in a request.
func isReserved(word string) bool { return among(word, clauseWords...) || among(word, "at", please) }

func requestVocabulary(policy *config.Repository) []string {
	vocabulary := slices.Concat(clauseWords, targetNames(policy))
	for _, phrase := range usingPhrases(policy) {
		vocabulary = append(vocabulary, strings.Fields(phrase)...)
	}
	return vocabulary
}

// readRequest reads the clauses of Test and Build, each at most once and in any order.
func readRequest(r reader) (Command, *Mistake) {
	var options Options
	var using string
	seen := map[string]bool{}
	for rest := r.args; len(rest) > 0; {
		clause := strings.TrimSuffix(strings.ToLower(rest[0]), "s")
		value, after := untilReserved(rest[1:])
		switch {
		case among(rest[0], clauseWords...):
			// Stages that follow another clause say what they are.
			if at := slices.IndexFunc(value, startsStages); at > 0 && r.row.takesStages {
				value, after = value[:at].trim(), slices.Concat(value[at:], after)
			}
		case r.row.takesStages && startsStages(rest[0]), len(seen) == 0 && r.mayBeStage(rest[0]):
			clause = only
			value, after = untilReserved(rest)
		default:
			return Command{}, r.strayWord(rest)
		}
		if seen[clause] {
			return Command{}, problem("%s can be given only once.", quote(rest[0]))
		}
		seen[clause] = true
		var mistake *Mistake
		switch clause {
		case only:
			mistake = r.setStages(&options, value)
		case "workflow":
			mistake = r.setWorkflows(&options, value)
		case "with":
			mistake = r.setCompanions(&options, value)
		case "for":
			mistake = r.setTarget(&options, value)
		case "using":
			using, after, mistake = r.setUsing(&options, rest[1:])
		}
		if mistake != nil {
			return Command{}, mistake
		}
		rest = after
	}
	return Command{Options: options, Wording: requestWording(options, r.policy.Name, using)}, nil
}

func untilReserved(line words) (value, rest words) {
	if at := slices.IndexFunc(line, isReserved); at >= 0 {
		return line[:at].trim(), line[at:]
	}
	return line.trim(), nil
}

// strayWord reports the start of rest, which is no clause.
func (r reader) strayWord(rest words) *Mistake {
	word := rest[0]
	if strings.EqualFold(word, "at") {
		return problem(`"at" and one commit must end the line.`)
	}
	mistake := problem("%s is not an option of %s.", quote(word), quote(r.name)).offering([]string{"workflows", "with", "for", "using"})
	if nearest, ok := spelling.Closest(word, clauseWords); ok {
		return mistake.suggesting(r.replacing(word, nearest))
	}
	switch {
	case among(word, targetNames(r.policy)...):
		return mistake.suggesting(r.replacing(word, "for "+word))
	case strings.Contains(word, "#"), strings.Contains(word, "/pull/"):
		return mistake.suggesting(r.replacing(word, "with "+word))
	case len(rest) == 1:
		return mistake.suggesting(r.replacing(word, ""))
	}
	return mistake
}

var workflowName = regexp.MustCompile(`^(?:[1-9]\d{0,11}(?:\.\d{1,12})?|[a-z][a-z0-9_-]{0,63})$`)

func (r reader) setWorkflows(o *Options, list words) *Mistake {
	items, mistake := listOf(list, "workflow", nil)
	for i, item := range items {
		items[i] = strings.ToLower(item)
		if workflowName.MatchString(items[i]) {
			continue
		}
		mistake = problem("%s is not a workflow: each is a number or a word, with commas between them.", quote(item))
		if separated := strings.NewReplacer("|", comma, ";", comma, " ", comma).Replace(item); separated != item && !strings.Contains(item, " and ") {
			mistake.Suggestion = r.replacing(item, separated)
		}
		return mistake
	}
	o.Workflows = sortedSet(items)
	return mistake
}

func targetNames(policy *config.Repository) []string {
	return slices.Concat(policy.Targets.Releases, policy.Targets.Archs)
}

// setTarget reads a release, an architecture, or both with "/" between them.
func (r reader) setTarget(o *Options, value words) *Mistake {
	targets, text := r.policy.Targets, value.String()
	if text == "" {
		return problem("No release or architecture is named.").offering(targetNames(r.policy))
	}
	if release, ok := findName(text, targets.Releases); ok {
		o.Target.Release = release
		return nil
	}
	if arch, ok := findName(text, targets.Archs); ok {
		o.Target.Arch = arch
		return nil
	}
	// Either name may itself hold a "/".
	for _, release := range targets.Releases {
		if n := len(release); len(text) > n && text[n] == '/' && strings.EqualFold(text[:n], release) {
			if arch, ok := findName(text[n+1:], targets.Archs); ok {
				o.Target = config.Target{Release: release, Arch: arch}
				return nil
			}
		}
	}
	return r.unknownTarget(text)
}

func (r reader) unknownTarget(text string) *Mistake {
	names := targetNames(r.policy)
	parts := strings.FieldsFunc(text, func(c rune) bool { return c == '/' || c == ' ' })
	wrong := slices.IndexFunc(parts, func(part string) bool { return !among(part, names...) })
	if wrong < 0 {
		mistake := problem(`A target is a release, an architecture, or "release/architecture".`).offering(names)
		if len(parts) == 2 {
			if among(parts[0], r.policy.Targets.Archs...) {
				slices.Reverse(parts)
			}
			mistake.Suggestion = r.replacing(text, strings.Join(parts, "/"))
		}
		return mistake
	}
	mistake := problem("There is no release or architecture named %s.", quote(parts[wrong])).offering(names)
	if nearest, ok := spelling.Closest(parts[wrong], names); ok {
		parts[wrong] = nearest
		mistake.Suggestion = r.replacing(text, strings.Join(parts, "/"))
	}
	return mistake
}

func usingPhrases(policy *config.Repository) []string {
	var phrases []string
	for _, parameter := range policy.Parameters {
		for _, phrase := range parameter.Using {
			phrases = append(phrases, phrase.Words)
		}
	}
	return phrases
}

// setUsing reads the longest phrase that starts line, and its value. It returns
// the policy's first way to say the same, and what follows on the line.
func (r reader) setUsing(o *Options, line words) (wording string, rest words, mistake *Mistake) {
	var parameter *config.Parameter
	var phrase config.UsingPhrase
	for _, p := range r.policy.Parameters {
		for _, candidate := range p.Using {
			if after, ok := line.cut(candidate.Words); ok && len(candidate.Words) > len(phrase.Words) {
				parameter, phrase, rest = p, candidate, after.trim()
			}
		}
	}
	if parameter == nil {
		written, _ := untilReserved(line)
		if len(written) == 0 {
			return "", nil, problem(`Nothing follows "using".`).offering(usingPhrases(r.policy))
		}
		return "", nil, r.unknown(`"using" option`, written.String(), usingPhrases(r.policy))
	}
	text := phrase.Value
	if text == "" {
		var written words
		written, rest = untilReserved(rest)
		text = written.String()
	}
	value, err := parameter.Value(text)
	if err != nil {
		return "", nil, problem("%s cannot be used as written. %v", quote(phrase.Words), err)
	}
	o.Variables = map[string]string{parameter.Variable: value}
	return usingWording(parameter, value), rest, nil
}

func usingWording(parameter *config.Parameter, value string) string {
	for _, phrase := range parameter.Using {
		if phrase.Value == "" {
			// The comma keeps the value's last character from reading as a full stop.
			if withoutStop(value) != value {
				value += comma
			}
			return phrase.Words + " " + value
		}
		if own, err := parameter.Value(phrase.Value); err == nil && own == value {
			return phrase.Words
		}
	}
	return ""
}
