package labels_test

import (
	"fmt"
	"log"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/labels"
)

// An issue is opened, and a maintainer assigns it to a category.
func ExampleApply() {
	cfg, err := config.Parse("pleasetest.yaml", []byte(`
repositories: [example/project]
categories:
  core: {signers: [maintainer], paths: [src/]}
pipelines: {default: {stages: {test: make test}}}
`))
	if err != nil {
		log.Fatal(err)
	}
	policy := cfg.Repository("example/project")
	now := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	reporter := labels.Person{ID: 1, Login: "reporter", ListedAs: "reporter"}
	maintainer := labels.Person{ID: 2, Login: "maintainer", ListedAs: "maintainer"}

	var state labels.State
	for _, fact := range []labels.Fact{
		labels.Snapshot{Cause: labels.Opened, At: now, Author: reporter, State: labels.Open, CreatedAt: now, UpdatedAt: now},
		labels.Comment{Action: labels.Written, ID: 10, Author: maintainer, Body: "assign core", CreatedAt: now, UpdatedAt: now},
	} {
		result := labels.Apply(state, fact, policy, now)
		if result.Need != nil {
			log.Fatalf("fetch %#v, and apply the answer as the next fact", result.Need)
		}
		state = result.State
		for _, effect := range result.Effects {
			if answer, ok := effect.(labels.Answer); ok {
				fmt.Println(answer.Command.Kind, answer.Verdict)
			}
		}
	}
	for _, label := range state.View(policy).Labels {
		fmt.Println(label.Name+":", label.Why)
	}
	// Output:
	// assign done
	// core-pending: `core` has not signed.
	// pending-signatures: A category has not approved, a path has no owner, or there is a hold.
}
