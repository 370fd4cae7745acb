package pydata

import "slices"

// flow is how a statement ends. Among the uncertain endings, a greater value may skip more code.
type flow int

const (
	onward flow = iota
	mayContinue
	mayBreak
	mayReturn
	continued
	broke
	returned
)

func (f flow) possible() flow {
	if f >= continued {
		return f - continued + mayContinue
	}
	return f
}

func (r *Reader) block(s *scope, block []*stmt) flow {
	for i, st := range block {
		if result := r.statement(s, st); result >= continued {
			return result
		} else if result != onward {
			if st.kind == ifStmt && len(st.body) == 1 && st.body[0].kind == jumpStmt && st.otherwise == nil {
				defer r.assumeFalse(s, st.value)()
			}
			return max(result, r.perhapsBlock(s, st.at, block[i+1:]))
		}
	}
	return onward
}

func (r *Reader) perhapsBlock(s *scope, at Pos, block []*stmt) flow {
	return r.perhaps(at, func() flow { return r.block(s, block) })
}

func (r *Reader) statement(s *scope, st *stmt) flow {
	r.enter(st.at)
	defer r.leave()
	switch st.kind {
	case assignStmt:
		value := r.evaluate(s, st.value)
		for _, target := range st.targets {
			if _, noted := s.assigned[target.text]; target.kind == nameExpr && s.assigned != nil && !noted {
				s.assigned[target.text] = st.at
			}
			r.assign(s, target, value)
		}
	case updateStmt:
		r.update(s, st)
	case deleteStmt:
		r.remove(s, st.targets[0])
	case importStmt:
		r.imports(s, st)
	case globalStmt:
		for _, b := range st.names {
			s.globals = append(s.globals, b.name)
		}
	case jumpStmt:
		if st.jump == returned {
			result := r.evaluate(s, st.value)
			s.results = append(s.results, result)
		}
		return st.jump
	case ifStmt:
		return r.choose(s, st)
	case forStmt:
		return r.loop(s, st)
	case tryStmt:
		return r.try(s, st)
	case defStmt:
		r.bind(s, st.text, &Function{st.at, st, r.evaluateAll(s, st.defaults), s})
	case unreadStmt:
		return r.skip(s, st)
	}
	return onward
}

func (r *Reader) skip(s *scope, st *stmt) flow {
	unknown, words := r.unreadable(st.at, "this statement", ""), st.words()
	r.forgetWords(s, st.at, words)
	holds := func(word string) bool { return slices.Contains(words, word) }
	switch {
	case s.parent != nil && (holds("return") || holds("raise") || holds("yield")):
		s.results = append(s.results, unknown)
		return mayReturn
	case st.lines[0].indent > 0 && (holds("break") || holds("continue")):
		return mayBreak
	}
	return onward
}

func (r *Reader) assign(s *scope, target *expr, value Value) {
	switch target.kind {
	case nameExpr:
		r.bind(s, target.text, value)
	case indexExpr:
		r.setItem(target.at, r.evaluate(s, target.parts[0]), r.evaluate(s, target.parts[1]), value)
	case listExpr:
		list, ok := value.(*List)
		ok = ok && list.Gap() == nil && !list.shuffled && len(list.Items) == len(target.parts)
		for i, part := range target.parts {
			if ok {
				r.assign(s, part, list.Items[i])
			} else {
				r.assign(s, part, r.unknownFrom(target.at, "this unpacking", value))
			}
		}
	case starExpr:
		r.assign(s, target.parts[0], r.unknownFrom(target.at, "this unpacking", value))
	case attributeExpr, sliceExpr:
		owner := r.evaluate(s, target.parts[0])
		if module, ok := owner.(*Module); ok {
			r.bind(module.scope, target.text, value)
			return
		}
		r.invalidate(r.unreadable(target.at, "this assignment", "").Pos, owner, value)
	default:
		r.unreadable(target.at, "this assignment", "")
	}
}

// update is += and its like, which change a list or set in place, for all its names.
func (r *Reader) update(s *scope, st *stmt) {
	before, operand := r.evaluate(s, st.targets[0]), r.evaluate(s, st.value)
	list, isList := before.(*List)
	_, simple := identity(before)
	grows := st.text == "+" || st.text == "|"
	switch {
	case isList && list.kind != tupleList && grows:
		r.extend(list, r.items(st.at, operand))
	case isList && list.kind == setList && st.text == "-":
		r.discard(st.at, list, r.items(st.at, operand))
	case st.text == "+" && firstUnknown(before) != nil:
		r.extendAliases(st.at, before, operand)
		r.assign(s, st.targets[0], either(before.Where(), before, operand))
	case st.text == "+" || simple:
		r.assign(s, st.targets[0], r.binary(st.at, st.text, before, operand))
	default:
		result := r.unknownFrom(st.at, "this use of "+st.text+"=", before, operand)
		r.invalidate(st.at, before)
		r.assign(s, st.targets[0], result)
	}
}

func (r *Reader) remove(s *scope, target *expr) {
	switch target.kind {
	case listExpr:
		for _, part := range target.parts {
			r.remove(s, part)
		}
	case indexExpr:
		owner, key := r.evaluate(s, target.parts[0]), r.evaluate(s, target.parts[1])
		if dict, ok := owner.(*Dict); !ok || !r.removeKey(dict, key) {
			r.invalidate(r.unknownFrom(target.at, "this del", key, owner).Pos, owner)
		}
	default:
		r.assign(s, target, &Unknown{Pos: target.at})
	}
}

func (r *Reader) choose(s *scope, st *stmt) flow {
	condition := r.evaluate(s, st.value)
	if isTrue, known := truth(condition); known && isTrue {
		return r.block(s, st.body)
	} else if known {
		return r.block(s, st.otherwise)
	}
	at := r.unknownFrom(st.at, "this condition", condition).Pos
	forget := func() {}
	if st.value.kind == notExpr {
		forget = r.assumeFalse(s, st.value.parts[0])
	}
	result := r.perhapsBlock(s, at, st.body)
	forget()
	return max(result, r.perhapsBlock(s, at, st.otherwise))
}

// assumeFalse learns from a test that has failed: after "key in D", D[key] = ... replaces nothing, whatever the key is.
func (r *Reader) assumeFalse(s *scope, test *expr) (forget func()) {
	outer := r.absent
	if test.kind == binaryExpr && test.text == "in" && test.parts[0].kind == nameExpr && test.parts[1].kind == nameExpr {
		r.absent = append(r.absent, absentKey{s.lookup(test.parts[0].text), s.lookup(test.parts[1].text)})
	}
	return func() { r.absent = outer }
}

func (r *Reader) loop(s *scope, st *stmt) flow {
	source := r.evaluate(s, st.value)
	items := r.items(st.at, source)
	round := func(item Value) flow {
		r.spend(1)
		r.assign(s, st.targets[0], item)
		return r.block(s, st.body)
	}
	// Where a loop over a set stops early, nobody can say which items it has seen.
	shuffled := items.shuffled && mayStop(st.body)
	length, worst := len(items.Items), onward
	for _, item := range slices.Clone(items.Items) {
		var result flow
		stable := true
		switch {
		case firstUnknown(item) != nil:
			// It stands for many items, so two loops over it do not hold the same one.
			result, stable = r.repeatedly(item.Where(), func() flow { return round(&Unknown{item.Where(), []Value{item}}) })
		case worst >= mayBreak || shuffled:
			result = r.perhaps(st.at, func() flow { return round(item) })
		default:
			result = round(item)
		}
		switch result {
		case broke:
			return onward
		case returned:
			return returned
		}
		worst = max(worst, result.possible())
		if !stable || len(items.Items) != length && firstUnknown(item) == nil {
			// It changes the list that it walks, or does something new in every round.
			r.invalidate(st.at, s.values[collected])
			return r.skip(s, st)
		}
	}
	if worst < mayBreak {
		return r.block(s, st.otherwise)
	}
	if result := r.perhapsBlock(s, st.at, st.otherwise); worst < mayReturn {
		return result
	}
	return mayReturn
}

func mayStop(block []*stmt) bool {
	return slices.ContainsFunc(block, func(st *stmt) bool {
		return st.jump > continued || mayStop(st.body) || mayStop(st.otherwise)
	})
}

// try is exact around imports, which is its use in such files. Anything else may fail at any point.
func (r *Reader) try(s *scope, st *stmt) flow {
	works, fails := false, false
	result := onward
	if len(st.body) == 1 && st.body[0].kind == importStmt {
		works, fails = r.imports(s, st.body[0])
	} else {
		r.unreadable(st.at, "how far this try gets", "")
		for _, step := range st.body {
			result = max(result, r.perhapsBlock(s, st.at, []*stmt{step}))
		}
	}
	switch {
	case works:
		return r.block(s, slices.Concat(st.otherwise, st.finally))
	case fails && len(st.handlers) == 1:
		return r.block(s, slices.Concat(st.handlers[0], st.finally))
	}
	for _, block := range append(slices.Clone(st.handlers), st.otherwise) {
		result = max(result, r.perhapsBlock(s, st.at, block))
	}
	return max(result, r.block(s, st.finally).possible())
}
