package importer

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/cmsbot/pydata"
)

// modules are the files in which a variable is looked for, in turn.
type modules []*pydata.Module

// load returns the first of these modules that exists, and the others in its
// directory: an overlay's own file is not filled in from the top level.
func (m *importer) load(names ...string) modules {
	var found modules
	for _, name := range names {
		if len(found) > 0 && !m.exists(path.Join(path.Dir(found[0].File), name+".py")) {
			continue
		}
		if module := m.py.Import(name); module != nil {
			found = append(found, module)
		}
	}
	return found
}

// get returns nil for a variable that does not exist.
func (m *importer) get(in modules, name string) pydata.Value {
	m.used[name] = true
	for _, module := range in {
		if value := module.Get(name); value != nil {
			return value
		}
	}
	return nil
}

// unreadable reports a value that is not known, or not of the kind that it should be.
func (m *importer) unreadable(v pydata.Value, what, wanted string) {
	if _, unknown := v.(*pydata.Unknown); unknown {
		m.note(v.Where(), "%s depends on what this line does, so only the part that is certain is kept", what)
	} else {
		m.note(v.Where(), "%s should have %s here; it is left out", what, wanted)
	}
}

// valueAs returns v as a T, or reports it. A nil v is a missing variable, and is not reported.
func valueAs[T pydata.Value](m *importer, v pydata.Value, what, wanted string) (T, bool) {
	value, ok := v.(T)
	if !ok && v != nil {
		m.unreadable(v, what, wanted)
	}
	return value, ok
}

func (m *importer) text(in modules, name string) (pydata.Str, bool) {
	return valueAs[pydata.Str](m, m.get(in, name), name, "text")
}

func (m *importer) flag(name string, usual bool) bool {
	if flag, ok := valueAs[pydata.Bool](m, m.get(m.settings, name), name, "True or False"); ok {
		return flag.True
	}
	return usual
}

// texts returns the texts that are surely in a list, and whether they are all. A nil list is empty.
func (m *importer) texts(v pydata.Value, what string) (texts []pydata.Str, complete bool) {
	list, ok := valueAs[*pydata.List](m, v, what, "a list")
	if !ok {
		return nil, v == nil
	}
	for _, item := range list.Items {
		if text, ok := valueAs[pydata.Str](m, item, what, "text"); ok {
			texts = append(texts, text)
		}
	}
	return texts, len(texts) == len(list.Items)
}

type pair struct {
	key   pydata.Str
	value pydata.Value
}

// pairs returns a dictionary's entries under keys of text, and whether they are all, empty lists aside.
func (m *importer) pairs(v pydata.Value, what string) (pairs []pair, complete bool) {
	dict, ok := valueAs[*pydata.Dict](m, v, what, "a dictionary")
	if !ok {
		return nil, v == nil
	}
	for _, entry := range dict.Entries {
		if key, ok := valueAs[pydata.Str](m, entry.Key, what, "text"); ok {
			pairs = append(pairs, pair{key, entry.Value})
		}
	}
	complete = len(pairs) == len(dict.Entries)
	for _, other := range dict.Others {
		if list, ok := other.(*pydata.List); !ok || len(list.Items) > 0 {
			m.unreadable(&pydata.Unknown{Pos: other.Where()}, what, "")
			complete = false
		}
	}
	return pairs, complete
}

// ofRepository opens a dictionary that is kept by the repository's name.
func ofRepository(v pydata.Value, r repository) pydata.Value {
	if dict, ok := v.(*pydata.Dict); ok {
		if inner, ok := dict.Get(r.name).(*pydata.Dict); ok {
			return inner
		}
	}
	return v
}

// To cms-bot "@a", "a,b", "org/team" and "group:g" are nobody. Here they would be somebody.
var loginPattern = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,38}(\[bot\])?$`)

func (m *importer) login(name pydata.Str) (login string, ok bool) {
	if ok = loginPattern.MatchString(name.Text); ok {
		login = strings.ToLower(name.Text)
		m.logins[login] = true
	} else {
		m.note(name.Pos, "%s is not a GitHub login, and is left out", quote(name.Text))
	}
	return login, ok
}

// people returns the logins that are surely in a list, sorted.
func (m *importer) people(v pydata.Value, what string) []string {
	names, _ := m.texts(v, what)
	return converted(names, m.login)
}

// converted returns what convert makes of the texts that it accepts, sorted.
func converted(texts []pydata.Str, convert func(pydata.Str) (string, bool)) []string {
	var results []string
	for _, text := range texts {
		if result, ok := convert(text); ok {
			results = append(results, result)
		}
	}
	return sortedSet(results)
}

func sortedSet(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
