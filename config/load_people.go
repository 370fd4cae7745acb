package config

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const groupMark = "group:"

var (
	loginPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,38}(\[bot\])?$`)
	teamPattern  = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,38}/[a-z0-9_.-]{1,100}$`)
)

// groups are the file's named lists of people, which may name one another.
type groups struct {
	names   []string
	members map[string]texts
	// open are the groups being expanded, outermost first.
	open []string
}

func (l *loader) defineGroups(entries yamlfile.Map[texts]) {
	l.groups.members = map[string]texts{}
	seen := l.unique("group")
	for _, entry := range entries {
		if name := lower(keyOf(entry)); seen.add(name) {
			l.groups.names = append(l.groups.names, l.word("group", name))
			l.groups.members[name.V] = entry.Value
		}
	}
	// A group that nothing uses is checked too.
	for _, name := range l.groups.names {
		l.group(text{V: name})
	}
}

func (l *loader) group(name text) People {
	members, defined := l.groups.members[name.V]
	if !defined {
		l.Unknown(name.Pos, "group", name.V, l.groups.names)
		return People{}
	}
	if start := slices.Index(l.groups.open, name.V); start >= 0 {
		cycle := append(slices.Clone(l.groups.open[start:]), name.V)
		l.Add(name.Pos, "groups contain each other: "+strings.Join(cycle, " -> "), "take one out of the other")
		return People{}
	}
	l.groups.open = append(l.groups.open, name.V)
	people := l.people(members)
	l.groups.open = l.groups.open[:len(l.groups.open)-1]
	return people
}

func (l *loader) people(list texts) People {
	if len(list) == 0 {
		return People{}
	}
	if people, done := l.expanded[&list[0]]; done {
		return people
	}
	var named People
	var groups []People
	for _, name := range accountNames(list) {
		group, isGroup := strings.CutPrefix(name.V, groupMark)
		_, shadowsGroup := l.groups.members[name.V]
		switch {
		case isGroup:
			groups = append(groups, l.group(text{Pos: name.Pos, V: group}))
		case shadowsGroup:
			l.Add(name.Pos, quote(name.V)+" is a group, but here it would be a GitHub login", "write "+groupMark+name.V+", or rename the group if the login is meant")
		case loginPattern.MatchString(name.V):
			named.Logins = append(named.Logins, name.V)
		case teamPattern.MatchString(name.V):
			named.Teams = append(named.Teams, name.V)
		default:
			l.Add(name.Pos, quote(name.V)+" is not a GitHub login", "write a login, a team as org/slug, or a group as group:name")
		}
	}
	l.expanded[&list[0]] = named.Union(groups...)
	return l.expanded[&list[0]]
}

// accountNames drops case and "@", and splits "a,b" and "@a @b". It leaves
// "First Last" whole, to be refused: read as two logins it would give rights to strangers.
func accountNames(list texts) texts {
	var names texts
	for _, item := range list {
		spaced := strings.ReplaceAll(lower(item).V, " @", ",@")
		for name := range strings.SplitSeq(strings.TrimRight(spaced, ","), ",") {
			name = strings.TrimPrefix(strings.TrimFunc(name, unicode.IsSpace), "@")
			names = append(names, text{Pos: item.Pos, V: name, Set: true})
		}
	}
	return names
}

// accounts resolves a list that takes neither teams nor groups.
func (l *loader) accounts(list texts) []string {
	var accounts []string
	for _, name := range accountNames(list) {
		if !loginPattern.MatchString(name.V) {
			l.Add(name.Pos, quote(name.V)+" is not the name of a GitHub account", `use up to 39 letters, digits and "-"`)
		}
		if !slices.Contains(accounts, name.V) {
			accounts = append(accounts, name.V)
		}
	}
	return accounts
}
