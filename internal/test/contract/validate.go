package contract

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// validate lists what is wrong with a JSON text.
func (d *description) validate(schemaText json.RawMessage, body []byte) []string {
	schema, err := d.compile(schemaText)
	if err != nil {
		return []string{err.Error()}
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return []string{"not JSON: " + err.Error()}
	}
	problems := undescribed([]*jsonschema.Schema{schema}, value, "")
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(value)); ok {
		problems = append(problems, causes(invalid)...)
	}
	return problems
}

func causes(err *jsonschema.ValidationError) (found []string) {
	if len(err.Causes) == 0 {
		return []string{err.Error()}
	}
	for _, cause := range err.Causes {
		found = append(found, causes(cause)...)
	}
	return found
}

// undescribed finds fields that no schema names. The schemas allow them, but
// GitHub would ignore one in a request, and nothing may rely on one in an answer.
func undescribed(schemas []*jsonschema.Schema, value any, at string) (problems []string) {
	schemas = withParts(schemas)
	switch value := value.(type) {
	case []any:
		items := pick(schemas, func(s *jsonschema.Schema) *jsonschema.Schema { return s.Items2020 })
		for _, item := range value {
			problems = append(problems, undescribed(items, item, at+"/*")...)
		}
	case map[string]any:
		listed := slices.ContainsFunc(schemas, func(s *jsonschema.Schema) bool { return len(s.Properties) > 0 })
		open := slices.ContainsFunc(schemas, func(s *jsonschema.Schema) bool {
			return s.AdditionalProperties != nil && s.AdditionalProperties != false
		})
		for name, field := range value {
			described := pick(schemas, func(s *jsonschema.Schema) *jsonschema.Schema { return s.Properties[name] })
			if len(described) == 0 && listed && !open {
				problems = append(problems, fmt.Sprintf("at '%s/%s': not described", at, name))
			}
			problems = append(problems, undescribed(described, field, at+"/"+name)...)
		}
	}
	return problems
}

// withParts adds the schemas that some schemas are made of.
func withParts(schemas []*jsonschema.Schema) (all []*jsonschema.Schema) {
	for _, s := range schemas {
		if s != nil {
			parts := slices.Concat([]*jsonschema.Schema{s.Ref, s.Else}, s.AllOf, s.AnyOf, s.OneOf)
			all = append(append(all, s), withParts(parts)...)
		}
	}
	return all
}

func pick(schemas []*jsonschema.Schema, part func(*jsonschema.Schema) *jsonschema.Schema) (parts []*jsonschema.Schema) {
	for _, s := range schemas {
		if p := part(s); p != nil {
			parts = append(parts, p)
		}
	}
	return parts
}

// validateText checks a parameter, which may stand for a string or for a JSON number or boolean.
func (d *description) validateText(p parameter, text string) []string {
	quoted, _ := json.Marshal(text) // strings always encode
	problems := d.validate(p.Schema, quoted)
	if len(problems) == 0 || len(d.validate(p.Schema, []byte(text))) == 0 {
		return nil
	}
	return []string{"parameter " + p.Name + ": " + strings.Join(problems, "; ")}
}
