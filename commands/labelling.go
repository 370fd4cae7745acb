package commands

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
)

func typeSpellings(policy *config.Repository) []string {
	spellings := policy.LabelNames()
	for _, label := range policy.Types {
		spellings = append(spellings, label.Spellings...)
	}
	return spellings
}

func readType(r reader) (Command, *Mistake) {
	labels := r.policy.LabelNames()
	items, mistake := listOf(r.args, "type", labels)
	var command Command
	for _, item := range items {
		name, remove := strings.CutPrefix(item, "-")
		if !remove {
			name = strings.TrimPrefix(item, "+")
		}
		label, ok := findName(name, labels)
		if at := slices.IndexFunc(r.policy.Types, func(t config.TypeLabel) bool { return among(name, t.Spellings...) }); !ok && at >= 0 {
			label, ok = r.policy.Types[at].Label, true
		}
		if !ok {
			return Command{}, r.unknown("type", name, typeSpellings(r.policy)).offering(labels)
		}
		command.Types = append(command.Types, TypeChange{Label: label, Remove: remove})
	}
	return command, mistake
}

func readBackport(r reader) (Command, *Mistake) {
	list, _ := r.args.cut("of")
	if len(list) != 1 {
		mistake := problem("A backport names one pull request, and nothing else.")
		if len(list) > 1 {
			mistake.Suggestion = "backport of " + list[0]
		}
		return Command{}, mistake
	}
	original, mistake := r.refOf(list[0])
	return Command{Original: original, Wording: "of " + original.from(r.policy.Name)}, mistake
}
