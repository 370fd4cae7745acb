package commands

import (
	"cmp"
	"maps"
	"regexp"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/spelling"
)

const blockHeading = string(TestParameters) + ":"

// block collects the lines of TestParameters. Where two set the same thing, the later wins.
type block struct {
	reader
	options Options
	// gpus are those of the GPU key; options.GPUs are those that the enable key names.
	gpus []string
}

func readBlock(r reader) (Command, *Mistake) {
	if len(r.args) > 0 && r.args.String() != ":" {
		return Command{}, problem("The settings go on the lines below %s, one on each.", quote(blockHeading))
	}
	settings, mistake := r.settingLines()
	if mistake != nil {
		return Command{}, mistake
	}
	b := block{reader: r}
	for _, line := range settings {
		if mistake := b.set(line); mistake != nil {
			if mistake.Suggestion != "" && (&block{reader: r}).set(mistake.Suggestion) != nil {
				mistake.Suggestion = ""
			}
			return Command{}, mistake
		}
	}
	b.options.GPUs = sortedSet(append(b.options.GPUs, b.gpus...))
	return Command{Options: b.options, Wording: blockWording(b.options, r.policy)}, nil
}

var (
	// mailTail starts a signature or the message being answered.
	mailTail = regexp.MustCompile(`^(?:>|--$|[-_]{3,}$|—$|-+ ?Original Message|Sent from |Get Outlook |From: |On [^=]*(?:wrote:|\d{4}[^=]*)$)`)
	fence    = regexp.MustCompile("^(?:```|~~~)[`~]* ?[\\w-]*$")
)

// settingLines returns the lines that have to be settings, without their bullets. Prose after a blank line is
// ignored, provided that no setting follows it.
func (r reader) settingLines() ([]string, *Mistake) {
	var settings []string
	var closing string
	gap := false
	for {
		line, ok := r.below.next()
		switch {
		case !ok, mailTail.MatchString(line) && (len(settings) > 0 || !strings.HasPrefix(line, "---")):
			return settings, nil
		case line == "", fence.MatchString(line), line == "---":
			gap = len(settings) > 0
		case gap && !looksLikeSetting(line) && (closing != "" || !r.startsWithKey(line)):
			closing = cmp.Or(closing, line)
		case closing != "":
			return nil, notASetting(closing)
		case len(settings) == maxSettings:
			return nil, problem("A block may have at most %d settings.", maxSettings)
		default:
			settings, gap = append(settings, withoutBullet(line)), false
		}
	}
}

func withoutBullet(line string) string {
	for _, bullet := range []string{"-", "*", "+", "•"} {
		if rest, ok := strings.CutPrefix(line, bullet); ok {
			return withoutBackticks(strings.TrimSpace(rest))
		}
	}
	return withoutBackticks(line)
}

var assignment = regexp.MustCompile("^`?[\\w/-]+`? ?=")

func looksLikeSetting(line string) bool {
	return strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "* ") || assignment.MatchString(withoutBullet(line))
}

// startsWithKey finds a setting that lacks its "=".
func (r reader) startsWithKey(line string) bool {
	key, _, _ := strings.Cut(withoutBullet(line), " ")
	parameter, _ := r.policy.Parameter(strings.TrimSuffix(key, ":"))
	return parameter != nil
}

func notASetting(line string) *Mistake {
	return problem(`The line %s is not of the form "key = value".`, quote(line))
}

// set reads one line. A suggestion is that line, put right.
func (b *block) set(line string) *Mistake {
	key, text, ok := strings.Cut(line, "=")
	if !ok {
		return notASetting(line).suggesting(strings.Replace(line, ":", " =", 1))
	}
	key, text = withoutBackticks(strings.TrimSpace(key)), withoutBackticks(strings.TrimSpace(text))
	parameter, variable := b.policy.Parameter(key)
	if parameter == nil {
		mistake := problem("There is no parameter named %s.", quote(key)).offering(mainKeys(b.policy))
		if nearest, ok := spelling.Closest(key, b.policy.ParameterKeys()); ok {
			mistake.Suggestion = nearest + " = " + text
		}
		return mistake
	}
	mistake := b.setField(parameter, variable, key, text)
	if mistake != nil {
		mistake.Problem = "The value of " + quote(key) + " is wrong. " + mistake.Problem
	}
	return mistake
}

func (b *block) setField(parameter *config.Parameter, variable, key, text string) (mistake *Mistake) {
	r := b.reader
	r.name, r.args = key+" =", wordsOf(withoutStop(text)).trim()
	switch parameter.Sets {
	case config.FieldEnable:
		mistake = r.setEnable(&b.options, r.args)
	case config.FieldGPUs:
		b.gpus, mistake = r.gpusOf(r.args)
	case config.FieldWith:
		mistake = r.setCompanions(&b.options, r.args)
	case config.FieldTarget:
		mistake = r.setTarget(&b.options, r.args)
	case config.FieldWorkflows:
		mistake = r.setWorkflows(&b.options, r.args)
	case config.FieldVariable:
		value, err := parameter.Value(text)
		if err != nil {
			return problem("%v", err)
		}
		if b.options.Variables == nil {
			b.options.Variables = map[string]string{}
		}
		b.options.Variables[variable] = value
	}
	return mistake
}

// mainKeys returns one spelling of each key, with each of its suffixes.
func mainKeys(policy *config.Repository) []string {
	var keys []string
	for _, parameter := range policy.Parameters {
		if !parameter.SuffixRequired {
			keys = append(keys, parameter.Keys[0])
		}
		for _, suffix := range parameter.Suffixes {
			keys = append(keys, parameter.Keys[0]+"_"+suffix)
		}
	}
	return keys
}

// blockWording writes options as settings, in the policy's order and first spellings.
func blockWording(o Options, policy *config.Repository) string {
	fields := map[config.Field]string{
		config.FieldGPUs:      joined(o.GPUs),
		config.FieldWith:      refsFrom(policy.Name, o.With),
		config.FieldTarget:    o.Target.String(),
		config.FieldWorkflows: joined(o.Workflows),
	}
	if o.SetsEnable {
		fields[config.FieldEnable] = joinedOrNone(o.Enable)
		if keyOf(policy, config.FieldGPUs) == "" {
			fields[config.FieldEnable] = enableWording(o)
		}
	}
	variables := maps.Clone(o.Variables)
	var settings []string
	for _, key := range mainKeys(policy) {
		parameter, variable := policy.Parameter(key)
		value := fields[parameter.Sets]
		delete(fields, parameter.Sets)
		if parameter.Sets == config.FieldVariable {
			value = variables[variable]
			delete(variables, variable)
		}
		if value != "" {
			settings = append(settings, "- "+key+" = "+value)
		}
	}
	return strings.Join(settings, "\n")
}
