package commands

import (
	"flag"
	"os"
	"strings"
	"testing"
	"text/template"

	"github.com/google/go-cmp/cmp"

	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

var update = flag.Bool("update", false, "rewrite docs/using/commands.md")

func TestEveryExampleParses(t *testing.T) {
	for _, example := range []string{"cms", "minimal"} {
		policy := examplePolicy(t, example)
		for _, spec := range Table() {
			bodies := Examples(spec.Kind, policy)
			if example == "cms" && len(bodies) == 0 {
				t.Errorf("%s has no example for the reference page", spec.Kind)
			}
			for _, body := range bodies {
				command := Parse(body, policy)
				if command.Kind != spec.Kind || command.Mistake != nil {
					t.Errorf("%s: the example %q of %s is %q", example, body, spec.Kind, command)
				}
				checkReadsBack(t, command, policy)
			}
		}
	}
}

func TestCommandWithoutMeaningHasNoExample(t *testing.T) {
	policy := *examplePolicy(t, "cms")
	policy.OverrideReasons = nil
	if got := Examples(Override, &policy); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestCallersCannotChangeRights(t *testing.T) {
	Lookup(Merge).Who[0] = Anyone
	must.Equal(t, Lookup(Merge).Who, []Role{ReleaseManager})
}

func rolesText(roles []Role) string {
	if len(roles) == 0 {
		return "–"
	}
	return joined(lists.Map(roles, func(role Role) string { return string(role) }))
}

func TestReferencePageIsCurrent(t *testing.T) {
	const path = "../docs/using/commands.md"
	policy := examplePolicy(t, "cms")
	page := template.Must(template.New("commands.md.tmpl").Funcs(template.FuncMap{
		"roles":    rolesText,
		"examples": func(kind Kind) []string { return Examples(kind, policy) },
		"anchor":   func(kind Kind) string { return strings.NewReplacer(" ", "-", "+", "").Replace(string(kind)) },
	}).ParseFiles("testdata/commands.md.tmpl"))
	var want strings.Builder
	err := page.Execute(&want, struct {
		Bot                                  string
		Commands                             []Spec
		MaxItems, MaxCompanions, MaxSettings int
	}{policy.BotNames[0], Table(), maxItems, maxCompanions, maxSettings})
	must.OK(t, err)
	if *update {
		must.OK(t, os.WriteFile(path, []byte(want.String()), 0o644))
	}
	got := must.Get(os.ReadFile(path))
	if diff := cmp.Diff(want.String(), string(got)); diff != "" {
		t.Errorf("%s is stale; run `go test ./commands -update` (-want +got):\n%s", path, diff)
	}
}
