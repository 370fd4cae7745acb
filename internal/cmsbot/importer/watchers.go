package importer

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/cmsbot/pydata"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// expression writes a regular expression as a pattern, whose outer spaces would be dropped.
func expression(source string) string {
	if source == "" || source != strings.TrimSpace(source) {
		source = "(?:" + source + ")"
	}
	return "re:" + source
}

// prefixPattern returns the pattern for what Python's re.match finds at the start of a path.
func (m *importer) prefixPattern(python pydata.Str) (pattern string, ok bool) {
	source, err := pydata.GoRegexp(python.Text)
	switch {
	case m.leftOut(python, source, err):
		return "", false
	case plainPath.MatchString(source) && strings.HasSuffix(source, "/") && regexp.QuoteMeta(source) == source:
		return source, true
	}
	return expression(source), true
}

// leftOut notes a pattern that has no equivalent in Go, or that cannot be written in the configuration.
func (m *importer) leftOut(python pydata.Str, source string, err error) bool {
	if err == nil && safetext.Printable(source) != source {
		err = errors.New("it holds an invisible character")
	}
	if err != nil {
		m.note(python.Pos, "the pattern %s is left out: %v", quote(python.Text), err)
	}
	return err != nil
}

// audience is who is mentioned, by the names that the configuration gives them.
type audience struct {
	// groups are by their names in cms-bot.
	groups map[string]group
	paths  map[string][]string
}

type group struct {
	name    string
	members []string
}

var (
	teamPattern = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,38}/[\w.-]{1,100}$`)
	notInWord   = regexp.MustCompile(`[^a-z0-9]+`)
)

// mentioned takes a team too, since cms-bot writes any name after an "@".
func (m *importer) mentioned(name pydata.Str) (string, bool) {
	if teamPattern.MatchString(name.Text) {
		return strings.ToLower(name.Text), true
	}
	return m.login(name)
}

// audience comes after all other lists of people, so that no group gets the name of a login.
func (m *importer) audience(o *ownership, labels []pathLabel) audience {
	a := audience{groups: map[string]group{}, paths: map[string][]string{}}
	byPath, byCategory := m.listings("watchers.yaml"), m.listings("category-watchers.yaml")
	m.readGroups(a.groups, slices.Concat(byPath, byCategory))
	for _, l := range byPath {
		who, ok := m.watcher(a, l)
		if patterns := converted(l.items, m.prefixPattern); ok {
			a.paths[who] = append(a.paths[who], patterns...)
		}
	}
	for _, l := range byCategory {
		who, ok := m.watcher(a, l)
		if !ok {
			continue
		}
		for _, item := range l.items {
			c := o.categories[item.Text]
			if c != nil {
				c.watchers = append(c.watchers, who)
			}
			if at := slices.IndexFunc(labels, func(label pathLabel) bool { return label.name.Text == item.Text }); at >= 0 {
				a.paths[who] = append(a.paths[who], labels[at].patterns...)
			} else if c == nil {
				m.note(item.Pos, "%s is neither a category nor a path label, so nobody watches it", quote(item.Text))
			}
		}
	}
	return a
}

func (m *importer) readGroups(groups map[string]group, watchers []listing) {
	listings := m.listings("groups.yaml")
	for _, l := range listings {
		groups[l.key.Text] = group{members: converted(l.items, m.mentioned)}
	}
	taken := maps.Clone(m.logins)
	for _, l := range watchers {
		if _, isGroup := groups[l.key.Text]; !isGroup {
			taken[strings.ToLower(l.key.Text)] = true
		}
	}
	for _, l := range listings {
		name := notInWord.ReplaceAllString(strings.ToLower(l.key.Text), "-")
		name = strings.Trim(name[:min(len(name), 60)], "-")
		for name == "" || taken[name] {
			name = strings.TrimPrefix(name+"-group", "-")
		}
		taken[name] = true
		groups[l.key.Text] = group{name, groups[l.key.Text].members}
	}
}

func (m *importer) watcher(a audience, l listing) (who string, ok bool) {
	if len(l.items) == 0 {
		m.note(l.key.Pos, "%s watches nothing, and is left out", quote(l.key.Text))
	}
	if g, isGroup := a.groups[l.key.Text]; isGroup {
		return "group:" + g.name, true
	}
	return m.mentioned(l.key)
}

func (a audience) write(doc *document) {
	doc.section("groups:")
	for _, key := range slices.Sorted(maps.Keys(a.groups)) {
		doc.add(1, "%s: %s", yamlfile.Text(a.groups[key].name), yamlfile.List(a.groups[key].members))
	}
	doc.section("watchers:")
	for _, who := range slices.Sorted(maps.Keys(a.paths)) {
		doc.list(1, who, sortedSet(a.paths[who]))
	}
}
