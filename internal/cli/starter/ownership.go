package starter

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cli/codeowners"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// maxNameStem leaves room in a label for a number and "-approved".
const maxNameStem = 34

// ownership has one category for each set of owners, since any one signer of a
// category suffices, while all the categories of a path must sign.
type ownership struct {
	Categories []category
	Rules      []ownerRule
}

type category struct {
	Name    string
	Signers []string
}

type ownerRule struct {
	Paths, Categories []string
}

func ownershipOf(rules []codeowners.Rule) ownership {
	var o ownership
	nameOf, taken := map[string]string{}, map[string]bool{}
	for i, rule := range rules {
		var names []string
		if len(rule.Owners) > 0 || rule.Vacant {
			key := strings.Join(rule.Owners, " ")
			if rule.Vacant {
				// Each has owners of its own, still to be named.
				key = fmt.Sprint("#", i)
			}
			if nameOf[key] == "" {
				name := categoryName(rule.Owners, taken)
				nameOf[key], taken[name] = name, true
				o.Categories = append(o.Categories, category{name, rule.Owners})
			}
			names = []string{nameOf[key]}
		}
		if last := len(o.Rules) - 1; last >= 0 && slices.Equal(o.Rules[last].Categories, names) {
			o.Rules[last].Paths = append(o.Rules[last].Paths, rule.Paths...)
		} else {
			o.Rules = append(o.Rules, ownerRule{slices.Clone(rule.Paths), names})
		}
	}
	return o
}

func categoryName(owners []string, taken map[string]bool) string {
	stem := "vacant"
	if len(owners) > 0 {
		stem = strings.Join(lists.Map(owners, path.Base), "-")
		stem = strings.Trim(stem[:min(len(stem), maxNameStem)], "-_.")
	}
	if !isCategoryName(stem) {
		stem = strings.TrimPrefix(stem+"-owners", "-")
	}
	name := stem
	for number := 2; taken[name]; number++ {
		name = fmt.Sprint(stem[:min(len(stem), maxNameStem)], "-", number)
	}
	return name
}

// isCategoryName asks the configuration, which reserves some names.
func isCategoryName(name string) bool {
	_, err := config.Parse("", fmt.Appendf(nil, "repositories: a/b\npipelines: {p: {stages: {s: make}}}\ncategories: {%q: [a]}", name))
	return err == nil
}
