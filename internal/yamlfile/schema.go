package yamlfile

import (
	"reflect"
	"regexp"
	"strings"
	"time"
)

// Schema is the part of JSON Schema, draft 7, that describes what Decode takes.
type Schema struct {
	Draft       string   `json:"$schema,omitempty"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Ref         string   `json:"$ref,omitempty"`
	Type        []string `json:"type,omitempty"`
	Pattern     string   `json:"pattern,omitempty"`
	Const       *int     `json:"const,omitempty"`
	Examples    []string `json:"examples,omitempty"`
	Items       *Schema  `json:"items,omitempty"`

	Properties        map[string]*Schema `json:"properties,omitempty"`
	PatternProperties map[string]*Schema `json:"patternProperties,omitempty"`
	// Others is a *Schema, or false.
	Others   any      `json:"additionalProperties,omitempty"`
	Required []string `json:"required,omitempty"`

	AllOf       []*Schema          `json:"allOf,omitempty"`
	AnyOf       []*Schema          `json:"anyOf,omitempty"`
	Definitions map[string]*Schema `json:"definitions,omitempty"`
}

// SchemaOf describes the struct T, short forms included. A field's tag `doc` is its
// description, and `choices` lists the words that it takes, in any case.
func SchemaOf[T any]() *Schema {
	definitions := schemas{}
	root := definitions.structure(reflect.TypeFor[T]())
	root.Draft, root.Definitions = "http://json-schema.org/draft-07/schema#", definitions
	return root
}

// schemas are the named definitions.
type schemas map[string]*Schema

func ofType(types ...string) *Schema { return &Schema{Type: types} }

func (d schemas) of(t reflect.Type) *Schema {
	switch reflect.New(t).Interface().(type) {
	case locator:
		return d.of(fieldType(t, "V"))
	case adder:
		// Names alone, and lists of names and mappings, stand for a mapping.
		return d.oneOrMany(nameOf(t), &Schema{Type: []string{"object", "string", "number", "null"}, Others: d.of(fieldType(t.Elem(), "Value"))})
	case *time.Duration:
		return &Schema{Type: []string{"string", "integer"}, Pattern: `^\s*(0|(\d+(\.\d+)? *[A-Za-z]+ *)+)\s*$`, AnyOf: []*Schema{ofType("string"), {Const: new(0)}}}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return &Schema{AnyOf: []*Schema{d.of(t.Elem()), ofType("null")}}
	case reflect.Struct:
		return d.define(nameOf(t), d.structure(t))
	case reflect.Slice:
		return d.oneOrMany(nameOf(t), d.of(t.Elem()))
	case reflect.Map:
		return &Schema{Type: []string{"object", "null"}, Others: d.of(t.Elem())}
	case reflect.Bool:
		return &Schema{Type: []string{"boolean", "string"}, Pattern: anyCase("true", "false", "yes", "no", "on", "off")}
	case reflect.String:
		return ofType("string", "number", "boolean", "null")
	default:
		return &Schema{Type: []string{"integer", "string"}, Pattern: `^-?\d+([,_ ]\d{3})*$`}
	}
}

func fieldType(t reflect.Type, name string) reflect.Type {
	field, _ := t.FieldByName(name)
	return field.Type
}

func nameOf(t reflect.Type) string {
	switch reflect.New(t).Interface().(type) {
	case locator:
		return nameOf(fieldType(t, "V"))
	case adder:
		return nameOf(fieldType(t.Elem(), "Value")) + "-by-name"
	}
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer {
		return nameOf(t.Elem()) + "-list"
	}
	return strings.TrimPrefix(t.Name(), "raw")
}

func (d schemas) define(name string, schema *Schema) *Schema {
	d[name] = schema
	return &Schema{Ref: "#/definitions/" + name}
}

// oneOrMany takes one item, or lists of them to any depth.
func (d schemas) oneOrMany(name string, item *Schema) *Schema {
	list := &Schema{Type: []string{"array", "null"}}
	list.Items = d.define(name, &Schema{AnyOf: []*Schema{list, item}})
	return &Schema{Ref: list.Items.Ref}
}

func (d schemas) structure(t reflect.Type) *Schema {
	mapping := &Schema{
		Type: []string{"object", "null"}, Properties: map[string]*Schema{}, PatternProperties: map[string]*Schema{"^(x-|<<$)": {}}, Others: false,
	}
	if short := d.addFields(mapping, t); short != nil {
		return &Schema{AnyOf: []*Schema{mapping, short}}
	}
	return mapping
}

func (d schemas) addFields(mapping *Schema, t reflect.Type) (short *Schema) {
	for field := range t.Fields() {
		key, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case option == "inline":
			d.addFields(mapping, field.Type)
		case option == "others":
			mapping.Others = d.of(fieldType(field.Type.Elem(), "Value"))
		case key != "" && key != "-":
			property := d.of(field.Type)
			if option == "short" {
				short = d.of(field.Type)
			}
			if property.Ref != "" {
				// Draft 7 ignores what stands beside a reference.
				property = &Schema{AllOf: []*Schema{property}}
			}
			if choices := strings.Fields(field.Tag.Get("choices")); len(choices) > 0 {
				property = &Schema{Type: []string{"string"}, Pattern: anyCase(choices...), Examples: choices}
			}
			property.Description = field.Tag.Get("doc")
			mapping.Properties[key] = property
		}
	}
	return short
}

// anyCase matches one of some plain words. JSON Schema's patterns have no flags.
func anyCase(words ...string) string {
	eitherCase := func(letter string) string { return "[" + letter + strings.ToUpper(letter) + "]" }
	return "^(" + regexp.MustCompile(`[^|]`).ReplaceAllStringFunc(strings.Join(words, "|"), eitherCase) + ")$"
}
