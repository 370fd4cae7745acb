package commands_test

import (
	"fmt"
	"log"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
)

func ExampleParse() {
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

	command := commands.Parse("assign core", policy)
	fmt.Println(command.Kind, command.Categories)

	mistake := commands.Parse("assign cor", policy).Mistake
	fmt.Println(mistake.Problem)
	fmt.Println(mistake.Suggestion)

	fmt.Printf("%q\n", commands.Parse("Thanks, this looks good.", policy).Kind)
	// Output:
	// assign [core]
	// There is no category named "cor".
	// assign core
	// ""
}
