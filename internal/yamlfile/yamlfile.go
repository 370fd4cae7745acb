// Package yamlfile reads YAML that people write into plain structs, strictly,
// and reports every problem with its line and a likely fix.
//
// A struct field is read from the key that its tag names: `yaml:"name"`. The
// option ",inline" spreads a struct's keys into its parent, and ",short" marks
// the field that a value fills when it stands in place of the whole mapping.
// A Map with the option ",others" takes the keys that no field names.
// Fields may be strings, booleans, integers, durations, pointers, slices,
// maps with string keys, structs, Value and Map. The field's type decides how
// text is read, so 15.10 stays "15.10" in a string.
//
// A slice or Map is nil only if its key is absent. A pointer is nil if its key
// is absent or null; Value[*T] tells the two apart.
package yamlfile

import (
	"io"
	"os"
	"reflect"
)

// Value is a T that knows whether it was given, and where.
type Value[T any] struct {
	Pos
	V   T
	Set bool
}

// Or returns the value, or fallback if it was not given.
func (v Value[T]) Or(fallback T) T {
	if v.Set {
		return v.V
	}
	return fallback
}

func (v *Value[T]) locate(at Pos) reflect.Value {
	v.Pos, v.Set = at, true
	return reflect.ValueOf(&v.V).Elem()
}

type locator interface {
	locate(at Pos) reflect.Value
}

// Unread stands for a value of any shape, which is not looked at.
type Unread struct{}

// Map is a mapping in the order written. Names alone, or a list of names,
// stand for keys with empty values.
type Map[T any] []Entry[T]

// Entry is one key of a Map.
type Entry[T any] struct {
	Pos
	Key   string
	Value T
}

func (m *Map[T]) add(at Pos, key string) reflect.Value {
	*m = append(*m, Entry[T]{Pos: at, Key: key})
	return reflect.ValueOf(&(*m)[len(*m)-1].Value).Elem()
}

type adder interface {
	add(at Pos, key string) reflect.Value
}

// Read returns a file's content, but no more of it than Decode needs to refuse it.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxBytes+1))
}

// Decode fills the struct that into points to, and adds what is wrong to the
// report. It returns false if the file could not be read at all. Otherwise
// into holds all that was readable, so that the caller can add its own checks.
func Decode(report *Report, data []byte, into any) bool {
	text, blocks, ok := cleanText(report, data)
	if !ok {
		return false
	}
	syntax := parse(report, text)
	if syntax == nil {
		return false
	}
	builder := treeBuilder{report: report, anchors: map[string]*node{}, blocks: blocks}
	root := builder.build(syntax)
	if builder.refused {
		return false
	}
	return decoder{report}.value(root, reflect.ValueOf(into).Elem(), place{root.Pos, "the file"})
}

// Overlay returns base with each field that over gives laid over it.
// Nested structs are overlaid field by field; all else is replaced whole.
func Overlay[T any](base, over T) T {
	overlay(reflect.ValueOf(&base).Elem(), reflect.ValueOf(over))
	return base
}

func overlay(base, over reflect.Value) {
	_, isValue := base.Addr().Interface().(locator)
	switch {
	case over.IsZero():
	case base.Kind() == reflect.Struct && !isValue:
		for i := range base.NumField() {
			overlay(base.Field(i), over.Field(i))
		}
	default:
		base.Set(over)
	}
}
