package contract

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	schemaPointer = "#/components/schemas/"
	schemaURL     = "openapi:///schemas/"
)

// description is one OpenAPI file. Its schemas stay text until they are used.
type description struct {
	Paths      map[string]map[string]json.RawMessage `json:"paths"`
	Webhooks   map[string]map[string]json.RawMessage `json:"webhooks"`
	Components struct {
		Schemas    map[string]json.RawMessage `json:"schemas"`
		Parameters map[string]parameter       `json:"parameters"`
		Responses  map[string]message         `json:"responses"`
	} `json:"components"`

	compiler *jsonschema.Compiler
	compiled map[string]*jsonschema.Schema // by text
}

type operation struct {
	Parameters []parameter        `json:"parameters"`
	Request    message            `json:"requestBody"`
	Responses  map[string]message `json:"responses"`
}

type parameter struct {
	Ref      string          `json:"$ref"`
	Name     string          `json:"name"`
	In       string          `json:"in"`
	Required bool            `json:"required"`
	Schema   json.RawMessage `json:"schema"`
}

// message describes the body of a request or an answer.
type message struct {
	Ref      string `json:"$ref"`
	Required bool   `json:"required"`
	Content  struct {
		JSON struct {
			Schema json.RawMessage `json:"schema"`
		} `json:"application/json"`
	} `json:"content"`
}

func readDescription(path string) (*description, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	d := &description{compiler: jsonschema.NewCompiler(), compiled: map[string]*jsonschema.Schema{}}
	if err := json.Unmarshal(text, d); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	d.compiler.UseLoader(d)
	d.compiler.AssertFormat()
	return d, nil
}

// operation decodes one, with its shared parameters and answers in place.
func (d *description) operation(text json.RawMessage) (op operation, err error) {
	if text == nil {
		return op, errors.New("not in GitHub's description")
	}
	err = json.Unmarshal(text, &op)
	for i, p := range op.Parameters {
		if p.Ref != "" {
			op.Parameters[i] = d.Components.Parameters[strings.TrimPrefix(p.Ref, "#/components/parameters/")]
		}
	}
	for status, answer := range op.Responses {
		if answer.Ref != "" {
			op.Responses[status] = d.Components.Responses[strings.TrimPrefix(answer.Ref, "#/components/responses/")]
		}
	}
	return op, err
}

// Load gives the compiler a named schema when it first meets it.
func (d *description) Load(url string) (any, error) {
	return toJSONSchema(d.Components.Schemas[strings.TrimPrefix(url, schemaURL)])
}

func (d *description) compile(text json.RawMessage) (*jsonschema.Schema, error) {
	if schema := d.compiled[string(text)]; schema != nil {
		return schema, nil
	}
	url := fmt.Sprint("openapi:///inline/", len(d.compiled))
	document, err := toJSONSchema(text)
	if err == nil {
		err = d.compiler.AddResource(url, document)
	}
	if err != nil {
		return nil, err
	}
	d.compiled[string(text)], err = d.compiler.Compile(url)
	return d.compiled[string(text)], err
}

func toJSONSchema(text json.RawMessage) (any, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	return translate(document), err
}

// translate turns OpenAPI's dialect into JSON Schema, and drops the prose, which costs time.
func translate(node any) any {
	schema, ok := node.(map[string]any)
	if !ok {
		return node
	}
	for key, value := range schema {
		switch key {
		case "description", "title", "example", "examples", "default":
			delete(schema, key)
		case "format":
			// The validator's own check wrongly refuses the likes of {/name}.
			if value == "uri-template" {
				delete(schema, key)
			}
		case "$ref":
			schema[key] = schemaURL + strings.TrimPrefix(fmt.Sprint(value), schemaPointer)
		case "items", "additionalProperties", "not":
			schema[key] = translate(value)
		case "properties":
			properties, _ := value.(map[string]any)
			for name, property := range properties {
				properties[name] = translate(property)
			}
		case "allOf", "anyOf", "oneOf":
			choices, _ := value.([]any)
			for i, choice := range choices {
				choices[i] = translate(choice)
			}
		}
	}
	if schema["nullable"] == true {
		return map[string]any{"if": map[string]any{"type": "null"}, "else": schema}
	}
	return schema
}
