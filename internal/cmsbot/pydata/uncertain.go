package pydata

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// uncertainty is what a Reader knows of code that may or may not run.
type uncertainty struct {
	// branches are the uncertain stretches of code under way, outermost first.
	branches []*branch
	// absent are keys that the ifs under way have found missing from a dictionary.
	absent []absentKey
	// losses counts the known things that became unknown.
	losses int
}

type branch struct {
	at      Pos
	rebound []slot
	before  map[slot]Value
}

type slot struct {
	scope *scope
	name  string
}

type absentKey struct{ key, dict Value }

var anyWord = regexp.MustCompile(`[\pL_][\pL\pN_]*`)

// reachEverything are the words with which a statement can change names that it does not hold.
var reachEverything = []string{"*", "exec", "execfile", "eval", "globals", "locals", "vars", "modules", "__import__", "import_module"}

// unreadable reports a line, and returns the value that stands for it.
func (r *Reader) unreadable(at Pos, what, why string, aliases ...Value) *Unknown {
	if why != "" {
		what += ": " + why
	}
	r.Report(at, "cannot read "+what)
	return &Unknown{at, aliases}
}

// unknownFrom is the result of an operation that cannot be done. It blames an Unknown operand if there is one.
func (r *Reader) unknownFrom(at Pos, what string, operands ...Value) *Unknown {
	for _, operand := range operands {
		if list, ok := operand.(*List); ok && list.Gap() != nil {
			operand = list.Gap()
		}
		if cause := firstUnknown(operand); cause != nil {
			return &Unknown{cause.Pos, operands}
		}
	}
	return r.unreadable(at, what, "", operands...)
}

// either is a value that is a or b. A nil one is a name or key that does not exist.
func either(at Pos, a, b Value) Value {
	if a != nil && b != nil && same(a, b) {
		return a
	}
	return &Unknown{at, []Value{a, b}}
}

// uncertainAt returns the line on which the running code depends, if it may not run.
func (r *Reader) uncertainAt() (at Pos, uncertain bool) {
	if len(r.branches) == 0 {
		return Pos{}, false
	}
	return r.branches[0].at, true
}

// perhaps works through code that may not run, and keeps only what holds either way.
func (r *Reader) perhaps(at Pos, code func() flow) flow {
	b := &branch{at: at, before: map[slot]Value{}}
	r.branches = append(r.branches, b)
	result := code()
	r.branches = r.branches[:len(r.branches)-1]
	for _, where := range b.rebound {
		before, after := b.before[where], where.scope.values[where.name]
		where.scope.values[where.name] = before
		r.bind(where.scope, where.name, r.weaken(at, before, after))
	}
	return result.possible()
}

// weaken is either, and counts a known value that becomes Unknown.
func (r *Reader) weaken(at Pos, before, after Value) Value {
	merged := either(at, before, after)
	if before != nil && firstUnknown(before) == nil && firstUnknown(merged) != nil {
		r.losses++
	}
	return merged
}

// repeatedly works through code that runs any number of times, until a round loses nothing more.
func (r *Reader) repeatedly(at Pos, code func() flow) (result flow, stable bool) {
	const leastRounds, mostRounds = 3, 5
	for round := 1; round <= mostRounds; round++ {
		before := r.losses
		if result = max(result, r.perhaps(at, code)); round >= leastRounds && r.losses == before {
			return result, true
		}
	}
	return result, false
}

func (r *Reader) bind(s *scope, name string, v Value) {
	if slices.Contains(s.globals, name) {
		s = s.module.scope
	}
	if len(r.branches) > 0 {
		b, where := r.branches[len(r.branches)-1], slot{s, name}
		if _, noted := b.before[where]; !noted {
			b.rebound, b.before[where] = append(b.rebound, where), s.values[name]
		}
	}
	s.values[name] = v
}

// reachable returns values and all that they hold or may be, each once.
func (r *Reader) reachable(values ...Value) []Value {
	var found []Value
	seen := map[Value]bool{}
	for queue := slices.Clone(values); len(queue) > 0; queue = queue[1:] {
		r.spend(4)
		switch queue[0].(type) {
		case *List, *Dict, *Unknown, *Function, *Module:
			if !seen[queue[0]] {
				seen[queue[0]] = true
				found, queue = append(found, queue[0]), append(queue, held(queue[0])...)
			}
		}
	}
	return found
}

func held(v Value) []Value {
	switch v := v.(type) {
	case *List:
		return v.Items
	case *Unknown:
		return v.aliases
	case *Dict:
		values := slices.Clone(v.Others)
		for _, entry := range v.Entries {
			values = append(values, entry.Value)
		}
		return values
	}
	return nil
}

// invalidate makes the contents of values Unknown, as the statement at a line may have changed them.
func (r *Reader) invalidate(at Pos, values ...Value) {
	r.enter(at)
	defer r.leave()
	for _, v := range r.reachable(values...) {
		switch v := v.(type) {
		case *List:
			r.forgetItems(at, v)
		case *Dict:
			for _, entry := range v.Entries {
				entry.Value, entry.uncertain = r.weaken(at, entry.Value, nil), true
			}
			v.Others = []Value{&Unknown{at, v.Others}}
		case *Module:
			if v.gap == nil {
				r.forgetAll(v.scope, &Unknown{Pos: at})
			}
		case *Function:
			// Whoever has a function may call it. One that names itself is invalidated once.
			if def := v.def; def != nil {
				v.def = nil
				r.forgetWords(v.scope, at, def.words())
				v.def = def
			}
		}
	}
}

func (r *Reader) forgetItems(at Pos, list *List) {
	if len(list.Items) != 1 || list.Gap() == nil {
		r.losses++
	}
	list.Items = []Value{&Unknown{at, list.Items}}
}

// forgetWords makes each name among the words of an unreadable statement Unknown.
func (r *Reader) forgetWords(s *scope, at Pos, words []string) {
	r.spend(len(words))
	if slices.ContainsFunc(words, func(word string) bool { return slices.Contains(reachEverything, word) }) {
		r.forgetAll(s, &Unknown{Pos: at})
	}
	for _, word := range words {
		before := s.lookup(word)
		if module := r.modules[word]; module != nil && slices.Contains(words, "import") {
			r.invalidate(at, module)
		}
		if _, isPythons := before.(builtin); isPythons || before == nil && isBuiltin(word) {
			continue
		}
		r.invalidate(at, before)
		r.bind(s, word, &Unknown{at, []Value{before}})
		if slices.Contains(words, "global") {
			r.bind(s.module.scope, word, &Unknown{at, []Value{before}})
		}
	}
}

// forgetAll makes every name of a module Unknown, even those that it does not have yet.
func (r *Reader) forgetAll(s *scope, cause *Unknown) {
	s.module.gap = cause
	for ; s != nil; s = s.parent {
		for _, name := range slices.Sorted(maps.Keys(s.values)) {
			if before := s.values[name]; !strings.HasPrefix(name, "__") {
				r.bind(s, name, &Unknown{cause.Pos, []Value{before}})
				r.invalidate(cause.Pos, before)
			}
		}
	}
}
