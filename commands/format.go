package commands

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
)

// String returns the command in canonical form, which Parse reads back. Under
// one policy, comments that differ only in spelling, order or courtesy have the
// same string. A login is put in lower case. Prose gives "", and a mistake gives
// a description that is no command.
func (c Command) String() string {
	switch {
	case c.Kind == "":
		return ""
	case c.Mistake != nil:
		return strings.TrimSpace("(mistaken " + string(c.Kind) + ") " + c.Mistake.Problem + " " + c.Mistake.Suggestion)
	}
	c.Login = strings.ToLower(c.Login)
	return c.text()
}

// Line returns the command as a person would write it, to paste into a comment.
// Unless at is empty, it names that commit if the command can name one. Prose
// gives "", and a mistake gives its suggestion.
func (c Command) Line(at string) string {
	if c.Mistake != nil {
		return c.Mistake.Suggestion
	}
	c.At = cmp.Or(at, c.At)
	if row := rowOf(c.Kind); row != nil && row.polite {
		return please + " " + c.text()
	}
	return c.text()
}

func (c Command) text() string {
	row := rowOf(c.Kind)
	if row == nil {
		return ""
	}
	text := string(c.Kind)
	if row.write != nil {
		text = strings.TrimSpace(row.write(c))
	}
	if row.takesCommit && c.At != "" {
		text += " at " + c.At
	}
	return text
}

// named returns the command's name, followed by its Wording or else by arguments.
func (c Command) named(arguments string) string {
	return string(c.Kind) + " " + cmp.Or(c.Wording, arguments)
}

func joined(list []string) string { return strings.Join(list, ", ") }

func joinedOrNone(list []string) string {
	if len(list) == 0 {
		return none
	}
	return joined(list)
}

func writeSignature(c Command) string {
	if len(c.Categories) == 0 {
		return signOf(c.Kind) + "1"
	}
	return signOf(c.Kind) + c.Categories[0]
}

func writeAssignment(c Command) string { return c.named(joined(c.Categories)) }
func writeRequest(c Command) string    { return c.named(requestWording(c.Options, "", "")) }
func writeRetest(c Command) string     { return c.named(stagesWording(c.Options.Stages, c.Flavours)) }
func writeEnable(c Command) string     { return c.named(enableWording(c.Options)) }
func writeIgnore(c Command) string     { return c.named(joinedOrNone(c.Options.Ignore)) }
func writeBlock(c Command) string      { return blockHeading + "\n" + c.Wording }
func writeOverride(c Command) string   { return c.named("with " + c.Reason) }
func writeAllow(c Command) string      { return c.named("@" + c.Login + " test rights") }
func writeBackport(c Command) string   { return c.named("of " + c.Original.String()) }

func writeType(c Command) string {
	items := make([]string, len(c.Types))
	for i, change := range c.Types {
		items[i] = change.Label
		if change.Remove {
			items[i] = "-" + change.Label
		}
	}
	return c.named(joined(items))
}

func enableWording(o Options) string {
	names := slices.Concat(o.Enable, o.GPUs)
	if len(o.GPUs) > 0 {
		// Beside a card, "gpu" would add the default ones.
		names = slices.DeleteFunc(names, func(name string) bool { return name == config.GPUTest })
	}
	return joinedOrNone(names)
}

func requestWording(o Options, home, using string) string {
	var clauses []string
	if len(o.Stages) > 0 {
		clauses = append(clauses, stagesWording(o.Stages, o.GPUs))
	}
	for _, clause := range [][2]string{
		{"workflows", joined(o.Workflows)},
		{"with", refsFrom(home, o.With)},
		{"for", o.Target.String()},
		{"using", using},
	} {
		if clause[1] != "" {
			clauses = append(clauses, clause[0]+" "+clause[1])
		}
	}
	return strings.Join(clauses, " ")
}
