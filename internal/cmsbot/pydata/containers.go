package pydata

import (
	"slices"
	"strings"
)

func (r *Reader) newList(at Pos, kind listKind, items []Value) *List {
	r.spend(len(items))
	if kind == setList {
		seen := map[string]bool{}
		items = slices.DeleteFunc(items, func(item Value) bool {
			id, simple := r.identify(item)
			repeated := simple && seen[id]
			seen[id] = true
			return repeated
		})
	}
	return &List{Pos: at, Items: items, kind: kind, shuffled: kind == setList}
}

// identify is identity, and counts the steps of reading the text.
func (r *Reader) identify(v Value) (id string, ok bool) {
	id, ok = identity(v)
	r.spend(len(id) / bytesPerStep)
	return id, ok
}

// items returns what a loop over v sees. The result may be v itself.
func (r *Reader) items(at Pos, v Value) *List {
	switch v := v.(type) {
	case *List:
		r.spend(len(v.Items))
		return v
	case *Dict:
		return r.newList(at, plainList, v.keys())
	case Str:
		return r.textList(at, strings.Split(v.Text, ""))
	}
	return &List{Pos: at, Items: []Value{r.unknownFrom(at, "this as a list", v)}}
}

func (r *Reader) contains(at Pos, container, item Value) Value {
	id, simple := r.identify(item)
	switch c := container.(type) {
	case Str:
		if part, ok := item.(Str); ok {
			r.spend(len(c.Text) / bytesPerStep)
			return Bool{at, strings.Contains(c.Text, part.Text)}
		}
	case *List:
		if found := r.find(c, item) >= 0; simple && (found || c.Gap() == nil) {
			return Bool{at, found}
		}
	case *Dict:
		switch entry := c.byKey[id]; {
		case !simple:
		case entry != nil && entry.uncertain:
			return &Unknown{Pos: entry.Value.Where()}
		case entry == nil && len(c.Others) > 0:
			return &Unknown{Pos: c.Others[0].Where()}
		default:
			return Bool{at, entry != nil}
		}
	}
	return r.unknownFrom(at, "this use of in", item, container)
}

func (r *Reader) find(list *List, item Value) int {
	r.spend(len(list.Items) / 4)
	if text, ok := item.(Str); ok {
		r.spend(len(list.Items) * (len(text.Text) / (16 * bytesPerStep)))
		return slices.IndexFunc(list.Items, func(v Value) bool {
			other, ok := v.(Str)
			return ok && other.Text == text.Text
		})
	}
	return slices.IndexFunc(list.Items, func(v Value) bool {
		_, isText := v.(Str)
		return !isText && same(v, item)
	})
}

func (r *Reader) index(at Pos, container, key Value) Value {
	switch c := container.(type) {
	case *Dict:
		id, _ := r.identify(key)
		if entry := c.byKey[id]; entry != nil {
			return entry.Value
		} else if id != "" && len(c.Others) > 0 {
			return &Unknown{c.Others[0].Where(), slices.Clone(c.Others)}
		} else if id != "" {
			return r.unreadable(at, "this look-up", "there is no such key")
		}
	case *List:
		r.spend(len(c.Items) / 4)
		if n, ok := key.(Int); ok && c.Gap() == nil && !c.shuffled && n.N >= -len(c.Items) && n.N < len(c.Items) {
			return c.Items[(n.N+len(c.Items))%len(c.Items)]
		}
	}
	// The result is one of the values, never the container.
	r.spend(len(held(container)))
	result := r.unknownFrom(at, "this look-up", key, container)
	if firstUnknown(container) == nil {
		result.aliases = slices.Clone(held(container))
	}
	return result
}

func (r *Reader) slice(at Pos, container, from, to Value) Value {
	if list, ok := container.(*List); ok {
		r.spend(len(list.Items))
		start, startKnown := position(from, 0, len(list.Items))
		end, endKnown := position(to, len(list.Items), len(list.Items))
		whole := same(from, None{}) && same(to, None{})
		if whole || startKnown && endKnown && list.Gap() == nil && !list.shuffled {
			return &List{at, slices.Clone(list.Items[start:max(start, end)]), list.kind, list.shuffled}
		}
	}
	return r.unknownFrom(at, "this slice", container, from, to)
}

func position(bound Value, omitted, length int) (at int, known bool) {
	switch n := bound.(type) {
	case None:
		return omitted, true
	case Int:
		if n.N < 0 {
			return max(length+n.N, 0), true
		}
		return min(n.N, length), true
	}
	return 0, false
}

func (r *Reader) extend(list, more *List) {
	items := more.Items
	if at, uncertain := r.uncertainAt(); uncertain {
		items = []Value{&Unknown{at, slices.Clone(items)}}
	}
	list.Items, list.shuffled = append(list.Items, items...), list.shuffled || more.shuffled
	if list.kind == setList {
		list.Items = r.newList(list.Pos, setList, list.Items).Items
	}
}

// extendAliases appends to an unknown list. Each list that it may be keeps its items, and gains an Unknown.
func (r *Reader) extendAliases(at Pos, list, more Value) {
	if cause := firstUnknown(list); cause != nil {
		at = cause.Pos
	}
	_, simple := identity(more)
	gap := &Unknown{at, []Value{more}}
	for _, alias := range r.reachable(list) {
		if alias, ok := alias.(*List); ok && (!simple || alias.Gap() == nil) {
			alias.Items = append(alias.Items, gap)
		}
	}
}

// discard takes the first of each unwanted item out of a list.
func (r *Reader) discard(at Pos, list, unwanted *List) {
	for _, item := range slices.Clone(unwanted.Items) {
		if _, simple := identity(item); !simple {
			r.forgetItems(r.unknownFrom(at, "what is removed here", item).Pos, list)
			return
		}
		i := r.find(list, item)
		if cause, uncertain := r.uncertainAt(); i >= 0 && uncertain {
			list.Items[i] = r.weaken(cause, item, nil)
		} else if i >= 0 {
			list.Items = slices.Delete(list.Items, i, i+1)
		}
	}
}

func (r *Reader) setItem(at Pos, container, key, value Value) {
	dict, ok := container.(*Dict)
	if !ok {
		r.invalidate(r.unknownFrom(at, "this assignment", container).Pos, container, value)
		return
	}
	cause, uncertain := r.uncertainAt()
	id, simple := r.identify(key)
	switch entry := dict.byKey[id]; {
	case entry == nil && slices.Contains(r.absent, absentKey{key, dict}):
		dict.Others = append(dict.Others, value)
	case !simple || !uncertain:
		r.put(dict, key, value)
	case entry != nil:
		entry.Value = r.weaken(cause, entry.Value, value)
	default:
		r.put(dict, key, &Unknown{cause, []Value{value}})
		dict.byKey[id].uncertain = true
	}
}

func (r *Reader) put(dict *Dict, key, value Value) {
	id, simple := r.identify(key)
	if !simple {
		// The key may be any of the earlier ones.
		at := r.unknownFrom(key.Where(), "this key", key).Pos
		r.spend(len(dict.Entries))
		for _, entry := range dict.Entries {
			entry.Value = r.weaken(at, entry.Value, value)
		}
		dict.Others = append(dict.Others, &Unknown{at, []Value{value}})
		return
	}
	if dict.byKey == nil {
		dict.byKey = map[string]*Entry{}
	}
	if dict.byKey[id] == nil {
		dict.byKey[id] = &Entry{}
		dict.Entries = append(dict.Entries, dict.byKey[id])
	} else if entry := dict.byKey[id]; entry.uncertain {
		// The key stands here or at the end, so it stays uncertain.
		entry.Value = &Unknown{entry.Value.Where(), []Value{entry.Value, value}}
		return
	}
	*dict.byKey[id] = Entry{Key: key, Value: value}
}

// removeKey deletes an entry. It returns false if the key is not known.
func (r *Reader) removeKey(dict *Dict, key Value) bool {
	id, simple := r.identify(key)
	entry := dict.byKey[id]
	if cause, uncertain := r.uncertainAt(); entry != nil && uncertain {
		entry.Value, entry.uncertain = r.weaken(cause, entry.Value, nil), true
	} else if entry != nil {
		r.spend(len(dict.Entries) / 4)
		dict.Entries = slices.DeleteFunc(dict.Entries, func(e *Entry) bool { return e == entry })
		delete(dict.byKey, id)
	}
	return simple
}

// merge is dict.update.
func (r *Reader) merge(at Pos, dict, more *Dict) {
	r.spend(len(more.Entries) + len(more.Others))
	entries := slices.Clone(more.Entries)
	for _, value := range slices.Clone(more.Others) {
		r.put(dict, &Unknown{Pos: value.Where()}, value)
	}
	for _, entry := range entries {
		set := func() flow {
			r.setItem(at, dict, entry.Key, entry.Value)
			return onward
		}
		if entry.uncertain {
			r.perhaps(entry.Value.Where(), set)
		} else {
			set()
		}
	}
}
