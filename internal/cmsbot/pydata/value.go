// Package pydata works out what the variables of Python files hold, without
// running Python. It knows the part of the language in which people write
// settings, and reaches nothing but the files that it is given.
//
// What it cannot work out is Unknown, and so is all that an unreadable
// statement might have changed. So a known item of a List or Dict is surely
// there, and a List or Dict without an Unknown holds nothing else.
//
// The package is frozen: it gets fixes, not more of the language. What it
// cannot read, the importer lists for a person to write by hand.
package pydata

import (
	"fmt"
	"slices"
	"strconv"
)

// Pos is a line of a file.
type Pos struct {
	File string
	Line int
}

// Where returns p, for the values that embed it.
func (p Pos) Where() Pos { return p }

func (p Pos) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Value is what a variable holds, with the line that made it.
type Value interface{ Where() Pos }

// Str is text.
type Str struct {
	Pos
	Text string
}

// Int is a whole number.
type Int struct {
	Pos
	N int
}

// Bool is True or False.
type Bool struct {
	Pos
	True bool
}

// None is Python's None.
type None struct{ Pos }

// Regexp is the result of re.compile. Source is in Python's syntax.
type Regexp struct {
	Pos
	Source string
}

// Unknown is a value that cannot be worked out. In a List it stands for any number of items.
type Unknown struct {
	Pos
	// aliases are the values that it may be or hold, which change if it is changed.
	aliases []Value
}

type listKind int

const (
	plainList listKind = iota
	tupleList
	setList
)

// List is a list, a tuple or a set.
type List struct {
	Pos
	Items []Value
	kind  listKind
	// shuffled marks an order that came from a set, on which nothing may depend.
	shuffled bool
}

// Dict is a dictionary, in the order of its keys' first appearance.
type Dict struct {
	Pos
	Entries []*Entry
	// Others are values under keys that are not known.
	Others []Value
	byKey  map[string]*Entry
}

// Entry is one key of a Dict. If the key may be absent, the value is Unknown.
type Entry struct {
	Key, Value Value
	uncertain  bool
}

// Function is a def, which Reader.Call works through.
type Function struct {
	Pos
	def      *stmt
	defaults []Value
	scope    *scope
}

// builtin is a function or module of Python's own, by its dotted name.
type builtin struct {
	Pos
	name string
}

// openFile and fileText carry exec(open(path).read()), with which one file includes another.
type (
	openFile struct {
		Pos
		path string
	}
	fileText openFile
)

// Gap returns the first Unknown among the items, or nil.
func (l *List) Gap() *Unknown { return firstUnknown(l.Items...) }

func firstUnknown(values ...Value) *Unknown {
	for _, v := range values {
		if unknown, ok := v.(*Unknown); ok {
			return unknown
		}
	}
	return nil
}

// Get returns the value under a key of text, or nil.
func (d *Dict) Get(key string) Value {
	id, _ := identity(Str{Text: key})
	if entry := d.byKey[id]; entry != nil {
		return entry.Value
	}
	return nil
}

// identity is equal for equal values. Only the simplest values have one.
func identity(v Value) (id string, ok bool) {
	switch v := v.(type) {
	case Str:
		return "s" + v.Text, true
	case Int:
		return "n" + strconv.Itoa(v.N), true
	case Bool:
		if v.True {
			return "n1", true
		}
		return "n0", true
	case None:
		return "none", true
	}
	return "", false
}

func same(a, b Value) bool {
	idA, okA := identity(a)
	idB, okB := identity(b)
	if okA || okB {
		return idA == idB
	}
	return a == b
}

// truth tells how an if takes v, where that is known.
func truth(v Value) (isTrue, known bool) {
	switch v := v.(type) {
	case Str:
		return v.Text != "", true
	case Int:
		return v.N != 0, true
	case Bool:
		return v.True, true
	case None:
		return false, true
	case *List:
		return len(v.Items) > 0, v.Gap() == nil
	case *Dict:
		return len(v.Entries) > 0, v.rest() == nil
	}
	return false, false
}

// keys has an Unknown for each key that may be absent.
func (d *Dict) keys() []Value {
	var keys []Value
	for _, entry := range d.Entries {
		if entry.uncertain {
			keys = append(keys, &Unknown{Pos: entry.Value.Where()})
		} else {
			keys = append(keys, entry.Key)
		}
	}
	if rest := d.rest(); rest != nil {
		keys = append(keys, &Unknown{Pos: rest.Pos})
	}
	return keys
}

// rest stands for the values that may come last: those under unknown keys, and those
// whose keys may have been taken out and put back. It is nil if there is none.
func (d *Dict) rest() *Unknown {
	values := slices.Clone(d.Others)
	for _, entry := range d.Entries {
		if entry.uncertain {
			values = append(values, entry.Value)
		}
	}
	if len(values) == 0 {
		return nil
	}
	return &Unknown{values[0].Where(), values}
}
