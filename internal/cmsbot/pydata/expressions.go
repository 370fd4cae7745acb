package pydata

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func (r *Reader) evaluate(s *scope, e *expr) Value {
	r.enter(e.at)
	defer r.leave()
	switch e.kind {
	case constantExpr:
		return e.value
	case nameExpr:
		return r.variable(s, e)
	case listExpr:
		return r.newList(e.at, e.list, r.evaluateAll(s, e.parts))
	case dictExpr:
		return r.dictDisplay(s, e)
	case attributeExpr:
		return r.attribute(e.at, r.evaluate(s, e.parts[0]), e.text)
	case indexExpr:
		return r.index(e.at, r.evaluate(s, e.parts[0]), r.evaluate(s, e.parts[1]))
	case sliceExpr:
		return r.slice(e.at, r.evaluate(s, e.parts[0]), r.evaluate(s, e.parts[1]), r.evaluate(s, e.parts[2]))
	case callExpr:
		return r.call(s, e)
	case binaryExpr:
		if e.text == "and" || e.text == "or" {
			return r.shortCircuit(s, e)
		}
		return r.binary(e.at, e.text, r.evaluate(s, e.parts[0]), r.evaluate(s, e.parts[1]))
	case notExpr:
		operand := r.evaluate(s, e.parts[0])
		if isTrue, known := truth(operand); known {
			return Bool{e.at, !isTrue}
		}
		return r.unknownFrom(e.at, "this condition", operand)
	case choiceExpr:
		condition := r.evaluate(s, e.parts[0])
		if isTrue, known := truth(condition); known && isTrue {
			return r.evaluate(s, e.parts[1])
		} else if known {
			return r.evaluate(s, e.parts[2])
		}
		return r.oneOf(s, e.at, condition, e.parts[1:])
	case keywordExpr:
		return &Unknown{e.at, []Value{r.evaluate(s, e.parts[0])}}
	case collectExpr:
		inner := s.child()
		inner.values[collected] = r.evaluate(s, e.parts[0])
		r.statement(inner, e.loop)
		return inner.values[collected]
	}
	return r.unreadable(e.at, "this expression", "", r.evaluate(s, e.parts[0]))
}

func (r *Reader) evaluateAll(s *scope, exprs []*expr) []Value {
	var values []Value
	for _, e := range exprs {
		if e.kind == starExpr {
			values = append(values, r.items(e.at, r.evaluate(s, e.parts[0])).Items...)
		} else {
			values = append(values, r.evaluate(s, e))
		}
	}
	return values
}

func (r *Reader) variable(s *scope, e *expr) Value {
	switch value := s.lookup(e.text); {
	case value != nil:
		return value
	case isBuiltin(e.text):
		return builtin{e.at, e.text}
	case s.module.gap != nil:
		return s.module.gap
	case slices.Contains(reachEverything, e.text):
		r.forgetAll(s, &Unknown{Pos: e.at})
	}
	return r.unreadable(e.at, e.text, "the name is not known")
}

func (r *Reader) shortCircuit(s *scope, e *expr) Value {
	left := r.evaluate(s, e.parts[0])
	if isTrue, known := truth(left); !known {
		return r.oneOf(s, e.at, left, e.parts[1:])
	} else if isTrue == (e.text == "or") {
		return left
	}
	return r.evaluate(s, e.parts[1])
}

// oneOf is the result of a choice by a condition that is not known.
func (r *Reader) oneOf(s *scope, at Pos, condition Value, choices []*expr) Value {
	result := r.unknownFrom(at, "this condition", condition)
	r.perhaps(result.Pos, func() flow {
		result.aliases = append(result.aliases, r.evaluateAll(s, choices)...)
		return onward
	})
	return result
}

func (r *Reader) dictDisplay(s *scope, e *expr) Value {
	dict := &Dict{Pos: e.at}
	for pair := range slices.Chunk(e.parts, 2) {
		key, value := r.evaluate(s, pair[0]), r.evaluate(s, pair[1])
		if text, ok := key.(Str); ok && dict.Get(text.Text) != nil {
			r.Report(dict.Get(text.Text).Where(), fmt.Sprintf("%.80q is given again on line %d, and only the last one counts", text.Text, pair[0].at.Line))
		}
		r.put(dict, key, value)
	}
	return dict
}

func (r *Reader) attribute(at Pos, owner Value, name string) Value {
	switch owner := owner.(type) {
	case *Module:
		if value := owner.Get(name); value != nil {
			return value
		} else if !strings.HasPrefix(name, "__") {
			return &Unknown{Pos: at}
		}
	case builtin:
		return builtin{at, owner.name + "." + name}
	case *Unknown:
		if name == "modules" {
			// sys.modules leads to every name of every file.
			return r.unreadable(at, "sys.modules", "", r.loaded()...)
		}
		return &Unknown{owner.Pos, []Value{owner}}
	}
	return r.unreadable(at, "."+name, "", owner)
}

func (r *Reader) loaded() []Value {
	var modules []Value
	for _, module := range r.modules {
		if module != nil {
			modules = append(modules, module)
		}
	}
	slices.SortFunc(modules, func(a, b Value) int { return strings.Compare(a.Where().File, b.Where().File) })
	return modules
}

func (r *Reader) binary(at Pos, operator string, left, right Value) Value {
	if operator == "in" {
		return r.contains(at, right, left)
	}
	if result := r.onLists(at, operator, left, right); result != nil {
		return result
	}
	if result := r.onScalars(at, operator, left, right); result != nil {
		return result
	}
	return r.unknownFrom(at, "this use of "+operator, left, right)
}

func (r *Reader) onLists(at Pos, operator string, left, right Value) Value {
	a, leftIsList := left.(*List)
	b, rightIsList := right.(*List)
	if !leftIsList && !rightIsList || !leftIsList && firstUnknown(left) == nil || !rightIsList && firstUnknown(right) == nil {
		return nil
	}
	kind := cmp.Or(a, b).kind
	a, b = r.items(at, left), r.items(at, right)
	var result *List
	switch {
	case operator == "+" && kind != setList, operator == "|" && kind == setList:
		result = r.newList(at, kind, slices.Concat(a.Items, b.Items))
	case operator == "-" && kind == setList:
		result = r.newList(at, kind, slices.Clone(a.Items))
		r.discard(at, result, b)
	default:
		return nil
	}
	result.shuffled = result.shuffled || a.shuffled || b.shuffled
	return result
}

func (r *Reader) onScalars(at Pos, operator string, left, right Value) Value {
	if format, ok := left.(Str); ok && operator == "%" {
		return r.percent(at, format.Text, right)
	}
	idLeft, simpleLeft := identity(left)
	idRight, simpleRight := identity(right)
	_, toNone := right.(None)
	switch {
	case operator == "is" && toNone && firstUnknown(left) == nil:
		return Bool{at, idLeft == idRight}
	case !simpleLeft || !simpleRight:
		return nil
	case operator == "==" || operator == "!=" || operator == "<>":
		return Bool{at, idLeft == idRight == (operator == "==")}
	}
	switch a := left.(type) {
	case Str:
		if b, ok := right.(Str); ok && operator == "+" {
			r.spend((len(a.Text) + len(b.Text)) / bytesPerStep)
			return Str{a.Pos, a.Text + b.Text}
		}
	case Int:
		if b, ok := right.(Int); ok {
			return onNumbers(at, operator, a.N, b.N)
		}
	}
	return nil
}

func onNumbers(at Pos, operator string, a, b int) Value {
	const largest = 1 << 40
	switch operator {
	case "+", "-":
		if operator == "-" {
			b = -b
		}
		if sum := a + b; max(sum, -sum) < largest {
			return Int{at, sum}
		}
	case "<", ">", "<=", ">=":
		return Bool{at, a < b && operator[0] == '<' || a > b && operator[0] == '>' || a == b && len(operator) == 2}
	}
	return nil
}
