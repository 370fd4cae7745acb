package config_test

import (
	"fmt"
	"log"

	"github.com/pleasetest/pleasetest/config"
)

func ExampleConfig_Repository() {
	cfg, err := config.Parse("pleasetest.yaml", []byte(`
repositories: [example/project]
categories:
  core: {signers: [maintainer], paths: [src/]}
pipelines: {default: {stages: {test: make test}}}
`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cfg.Repository("example/project") != nil)
	fmt.Println(cfg.Repository("example/other") != nil)
	// Output:
	// true
	// false
}

func ExampleParse() {
	_, err := config.Parse("pleasetest.yaml", []byte(`repositories: [example/project]
categories:
  core: {singers: [maintainer], paths: [src/]}
pipelines: {default: {stages: {test: make test}}}
`))
	fmt.Println(err)
	// Output: pleasetest.yaml:3:10: unknown key "singers"; did you mean "signers"?
}
