package config

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// validatorOf checks YAML as an editor does: read by a plain parser, and then as JSON.
func validatorOf(t *testing.T, text []byte) func(text string) error {
	t.Helper()
	document := must.Get(jsonschema.UnmarshalJSON(bytes.NewReader(text)))
	compiler := jsonschema.NewCompiler()
	must.OK(t, compiler.AddResource("schema.json", document))
	schema := compiler.MustCompile("schema.json")
	return func(text string) error {
		asJSON := must.Get(yaml.YAMLToJSON([]byte(text)))
		value := must.Get(jsonschema.UnmarshalJSON(bytes.NewReader(asJSON)))
		return schema.Validate(value)
	}
}

func TestSchemaTakesEveryExample(t *testing.T) {
	validate := validatorOf(t, Schema())
	paths, err := filepath.Glob("../examples/*/pleasetest.yaml")
	if err != nil || len(paths) < 3 {
		t.Fatal(paths, err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			err = validate(string(text))
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestSchemaAndParserAgree(t *testing.T) {
	validate := validatorOf(t, Schema())
	for lines, valid := range map[string]bool{
		"testers: tester":                            true,
		"testers: [a, [b, c]]":                       true,
		"categories: {core: [a]}":                    true,
		"categories: {core: {vacant: true}}":         true,
		"optional_tests: [slow, fast: [src/]]":       true,
		"merge: {automatic: Yes, method: SQUASH}":    true,
		"release: 15.10":                             true,
		"rules: {push_quiet_time: 0}":                true,
		"storage: {keep_logs: 90 min}":               true,
		"x-shared: &a {automatic: true}\nmerge: *a":  true,
		"tester: [a]":                                false,
		"categories: {core: {singers: [a]}}":         false,
		"categories: [core: {singers: [a]}]":         false,
		"testers: {a: b}":                            false,
		"merge: {automatic: perhaps}":                false,
		"merge: {method: octopus}":                   false,
		"merge: squash":                              false,
		"style: gitlab":                              false,
		"limits: {files_warn: many}":                 false,
		"storage: {keep_logs: 30}":                   false,
		"integration_builds: [{branch: a, cron: b}]": false,
	} {
		text := oneRepository + onePipeline + lines + "\n"
		_, parseErr := Parse("file", []byte(text))
		if schemaErr := validate(text); (schemaErr == nil) != valid || (parseErr == nil) != valid {
			t.Errorf("%q should be valid: %t\nschema: %v\nparser: %v", lines, valid, schemaErr, parseErr)
		}
	}
	must.Fail(t, validate(onePipeline), "repositories")
}
