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

func (m *importer) text(in modules, name string) (pydata.Str, bool) {
	value := m.get(in, name)
	text, ok := value.(pydata.Str)
	if !ok && value != nil {
		m.unreadable(value, name, "text")
	}
	return text, ok
}

func (m *importer) flag(name string, usual bool) bool {
	value := m.get(m.settings, name)
	if flag, ok := value.(pydata.Bool); ok {
		return flag.True
	} else if value != nil {
		m.unreadable(value, name, "True or False")
	}
	return usual
}

// texts returns the texts that are surely in a list, and whether they are all. A nil list is empty.
func (m *importer) texts(v pydata.Value, what string) (texts []pydata.Str, complete bool) {
	list, ok := v.(*pydata.List)
	if !ok {
		if v != nil {
			m.unreadable(v, what, "a list")
		}
		return nil, v == nil
	}
	for _, item := range list.Items {
		if text, ok := item.(pydata.Str); ok {
			texts = append(texts, text)
		} else {
			m.unreadable(item, what, "text")
		}
	}
	return texts, len(texts) == len(list.Items)
}

type pair struct {
	key   pydata.Str
	value pydata.Value
}

// pairs returns a dictionary's entries, and whether nothing stands under another key but empty lists.
func (m *importer) pairs(v pydata.Value, what string) (pairs []pair, complete bool) {
	dict, ok := v.(*pydata.Dict)
	if !ok {
		if v != nil {
			m.unreadable(v, what, "a dictionary")
		}
		return nil, v == nil
	}
	for _, entry := range dict.Entries {
		if key, ok := entry.Key.(pydata.Str); ok {
			pairs = append(pairs, pair{key, entry.Value})
		} else {
			m.unreadable(entry.Key, what, "text")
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
	var logins []string
	for _, name := range names {
		if login, ok := m.login(name); ok {
			logins = append(logins, login)
		}
	}
	return sortedSet(logins)
}

func sortedSet(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
