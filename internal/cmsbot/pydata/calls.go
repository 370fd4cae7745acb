package pydata

import (
	"path"
	"slices"
	"strings"
)

// builtins are the names of Python's own that are known to change no argument.
var builtins = strings.Fields(`list set frozenset tuple sorted dict len str print open exec re os os.path json
	int bool range enumerate zip isinstance any all min max sum repr`)

func isBuiltin(name string) bool { return slices.Contains(builtins, name) }

func (r *Reader) call(s *scope, e *expr) Value {
	var callee Value
	method := ""
	if target := e.parts[0]; target.kind != attributeExpr {
		callee = r.evaluate(s, target)
	} else {
		switch callee = r.evaluate(s, target.parts[0]); callee.(type) {
		case *Module, builtin:
			callee = r.attribute(e.at, callee, target.text)
		default:
			method = target.text
		}
	}
	// Only Python's own functions are worked out with keywords or a star, whose values are Unknown.
	args := r.evaluateAll(s, e.parts[1:])
	plain := !slices.ContainsFunc(e.parts[1:], func(arg *expr) bool { return arg.kind == keywordExpr || arg.kind == starExpr })
	var result Value
	switch f := callee.(type) {
	case builtin:
		result = r.callBuiltin(s, e.at, f.name, args)
	case *Function:
		if plain && method == "" {
			result = r.callFunction(e.at, f, args)
		}
	default:
		if plain && method != "" {
			result = r.callMethod(e.at, callee, method, args)
		}
	}
	if result == nil {
		args = append(args, callee)
		what := "this call"
		if target := e.parts[0]; target.kind == nameExpr || target.kind == attributeExpr {
			what += " of " + target.text
		}
		result = r.unreadable(e.at, what, "", args...)
		r.invalidate(e.at, args...)
	}
	return result
}

func (r *Reader) callFunction(at Pos, f *Function, args []Value) Value {
	inner := f.scope.child()
	firstDefault := len(f.def.names) - len(f.defaults)
	for i, parameter := range f.def.names {
		switch {
		case parameter.name == "*":
			inner.values[parameter.as] = r.newList(at, tupleList, args[min(i, len(args)):])
			args = nil
		case parameter.name == "**":
			inner.values[parameter.as] = &Dict{Pos: at}
		case i < len(args):
			inner.values[parameter.as] = args[i]
		case i >= firstDefault:
			inner.values[parameter.as] = f.defaults[i-firstDefault]
		default:
			return r.unreadable(at, "this call", "an argument is missing")
		}
	}
	result := r.block(inner, f.def.body)
	switch {
	case len(inner.results) == 0:
		return None{at}
	case len(inner.results) == 1 && result == returned:
		return inner.results[0]
	}
	return &Unknown{f.Pos, inner.results}
}

// callBuiltin returns nil for a function that may change its arguments.
func (r *Reader) callBuiltin(s *scope, at Pos, name string, args []Value) Value {
	if name == "exec" {
		r.exec(s, at, args)
		return None{at}
	}
	if result := r.construct(at, name, args); result != nil {
		return result
	}
	if texts, ok := textsOf(args); ok && len(texts) > 0 {
		if result := r.onTexts(at, name, texts); result != nil {
			return result
		}
	}
	switch {
	case name == "print":
		return None{at}
	case name == "json.dumps":
		return &Unknown{Pos: at}
	case name == "re.compile" && len(args) == 2:
		source, isText := args[0].(Str)
		if flag, _ := args[1].(builtin); isText && (flag.name == "re.I" || flag.name == "re.IGNORECASE") {
			return Regexp{at, "(?i)" + source.Text}
		}
	case !isBuiltin(name) && !strings.HasPrefix(name, "re.") && !strings.HasPrefix(name, "os.path."):
		return nil
	}
	return r.unknownFrom(at, "this call of "+name, args...)
}

// exec knows only exec(open(path).read()), for a file of the checkout.
func (r *Reader) exec(s *scope, at Pos, args []Value) {
	if len(args) == 1 {
		if source, ok := args[0].(fileText); ok {
			if file, inside := strings.CutPrefix(path.Clean(source.path), Root+"/"); inside {
				text, err := r.ReadFile(file)
				r.include(s, file, text, err)
				return
			}
		}
	}
	r.forgetAll(s, r.unreadable(at, "this exec", "it does not take a file of the checkout"))
}

// construct is list, set and their like.
func (r *Reader) construct(at Pos, name string, args []Value) Value {
	kind, isList := map[string]listKind{"list": plainList, "sorted": plainList, "tuple": tupleList, "set": setList, "frozenset": setList}[name]
	switch {
	case isList && len(args) == 0:
		return r.newList(at, kind, nil)
	case name == "dict" && len(args) == 0:
		return &Dict{Pos: at}
	case len(args) != 1:
		return nil
	case isList:
		source := r.items(at, args[0])
		list := r.newList(at, kind, slices.Clone(source.Items))
		if list.shuffled = list.shuffled || source.shuffled; name == "sorted" {
			r.sort(list)
		}
		return list
	}
	switch arg := args[0].(type) {
	case *Dict:
		if name == "dict" {
			return r.onDict(at, arg, "copy", nil)
		}
	case *List:
		if name == "len" && r.items(at, arg).Gap() == nil {
			return Int{at, len(arg.Items)}
		}
	default:
		if name == "str" {
			return r.percent(at, "%s", arg)
		}
	}
	return nil
}

func (r *Reader) sort(list *List) {
	r.spend(4 * len(list.Items))
	_, allText := textsOf(list.Items)
	_, uncertain := r.uncertainAt()
	if list.shuffled = !allText || uncertain; allText {
		slices.SortStableFunc(list.Items, func(a, b Value) int { return strings.Compare(a.(Str).Text, b.(Str).Text) })
	}
}

// callMethod returns nil for a method that may change anything that it is given.
func (r *Reader) callMethod(at Pos, owner Value, name string, args []Value) Value {
	switch owner := owner.(type) {
	case Str:
		if result := r.onText(at, owner.Text, name, args); result != nil {
			return result
		}
		return r.unknownFrom(at, "this use of "+name, args...)
	case *List:
		return r.onList(at, owner, name, args)
	case *Dict:
		return r.onDict(at, owner, name, args)
	case openFile:
		if name == "read" && len(args) == 0 {
			return fileText(owner)
		}
	case *Unknown:
		if len(args) == 1 && (name == "append" || name == "extend" || name == "add") {
			r.extendAliases(at, owner, args[0])
			return None{at}
		}
		if slices.Contains([]string{"keys", "values", "items", "split", "startswith", "endswith", "lower", "strip"}, name) {
			return &Unknown{owner.Pos, []Value{owner}}
		}
	}
	return nil
}

func (r *Reader) onList(at Pos, list *List, name string, args []Value) Value {
	switch {
	case name == "copy" && len(args) == 0:
		return r.slice(at, list, None{}, None{})
	case name == "sort" && len(args) == 0:
		r.sort(list)
	case name == "insert" && len(args) == 2:
		r.extend(list, &List{Items: args[1:], shuffled: true})
	case len(args) != 1:
		return nil
	case name == "append" || name == "add":
		r.extend(list, &List{Items: args})
	case name == "extend" || name == "update":
		r.extend(list, r.items(at, args[0]))
	case name == "remove" || name == "discard":
		r.discard(at, list, &List{Items: args})
	case name == "union":
		return r.binary(at, "|", list, r.items(at, args[0]))
	case name == "difference":
		return r.binary(at, "-", list, r.items(at, args[0]))
	default:
		return nil
	}
	return None{at}
}

func (r *Reader) onDict(at Pos, dict *Dict, name string, args []Value) Value {
	// Python 2 has iterkeys and its like.
	switch name = strings.TrimPrefix(name, "iter"); {
	case len(args) == 1 && name == "has_key":
		return r.contains(at, dict, args[0])
	case len(args) == 0 && name == "keys":
		return r.items(at, dict)
	case len(args) == 0 && (name == "values" || name == "items"):
		return r.entries(at, dict, name == "items")
	case len(args) == 0 && name == "copy":
		copied := &Dict{Pos: at}
		r.merge(at, copied, dict)
		return copied
	case len(args) == 1 && name == "update":
		if more, ok := args[0].(*Dict); ok {
			r.merge(at, dict, more)
			return None{at}
		}
	case (len(args) == 1 || len(args) == 2) && (name == "get" || name == "setdefault" || name == "pop"):
		return r.lookUp(at, dict, name, args[0], append(args, None{at})[1])
	}
	return nil
}

func (r *Reader) entries(at Pos, dict *Dict, withKeys bool) *List {
	var items []Value
	for _, entry := range dict.Entries {
		if withKeys && !entry.uncertain {
			items = append(items, r.newList(at, tupleList, []Value{entry.Key, entry.Value}))
		} else {
			items = append(items, entry.Value)
		}
	}
	if rest := dict.rest(); rest != nil {
		items = append(items, rest)
	}
	return r.newList(at, plainList, items)
}

// lookUp is get, setdefault or pop.
func (r *Reader) lookUp(at Pos, dict *Dict, method string, key, fallback Value) Value {
	presence := r.contains(at, dict, key)
	present, known := truth(presence)
	result := fallback
	if !known {
		result = either(presence.Where(), r.index(at, dict, key), fallback)
	} else if present {
		result = r.index(at, dict, key)
	}
	switch _, simple := identity(key); {
	case method == "pop" && !r.removeKey(dict, key):
		return nil
	case method == "setdefault" && !simple:
		dict.Others = append(dict.Others, fallback)
	case method == "setdefault" && !present:
		r.setItem(at, dict, key, result)
	}
	return result
}
