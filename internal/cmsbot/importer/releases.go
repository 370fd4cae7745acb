package importer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/cmsbot/pydata"
)

const (
	// trunk is the branch that takes the development release's pull requests.
	trunk = "master"
	// Each rule is tried on each branch, in Python too.
	maxBranchRules = 200
	maxBranches    = 2000
)

// branchRule is a closed branch, or an entry of RELEASE_MANAGERS.
type branchRule struct {
	key pydata.Str
	// source is key in Go's syntax, and re matches it from the start of a name.
	source   string
	re       *regexp.Regexp
	managers []string
}

// literal tells whether the rule is a branch's name, and not only an expression.
func (b branchRule) literal() bool {
	return !strings.Contains(b.key.Text, "+") && branchName.MatchString(b.key.Text)
}

// branchRules are tried as cms-bot does: first by the exact name, then in turn as expressions.
type branchRules struct {
	rules []branchRule
	// byPrefix has a plain name match all that start with it too.
	byPrefix bool
	// exactOnly is set where a rule that is not known may come before the expressions.
	exactOnly bool
}

func (b branchRules) patterns() []branchRule {
	return slices.DeleteFunc(slices.Clone(b.rules), func(rule branchRule) bool { return b.exactOnly || rule.literal() && !b.byPrefix })
}

// find returns the rule for a branch, or nil.
func (b branchRules) find(name string) *branchRule {
	at := slices.IndexFunc(b.rules, func(rule branchRule) bool { return rule.key.Text == name })
	if at < 0 && !b.exactOnly {
		at = slices.IndexFunc(b.rules, func(rule branchRule) bool { return (b.byPrefix || !rule.literal()) && rule.re.MatchString(name) })
	}
	if at < 0 {
		return nil
	}
	return &b.rules[at]
}

func (b branchRules) managersOf(name string) []string {
	if rule := b.find(name); rule != nil {
		return rule.managers
	}
	return nil
}

func (b branchRules) names() (names []string) {
	for _, rule := range b.rules {
		if rule.literal() {
			names = append(names, rule.key.Text)
		}
	}
	return names
}

// addRule tells whether the key is one that Go can match.
func (m *importer) addRule(to *branchRules, key pydata.Str, managers []string) bool {
	re, err := pydata.CompilePrefix(key.Text)
	source, _ := pydata.GoRegexp(key.Text)
	switch {
	case m.leftOut(key, source, err):
	case len(to.rules) == maxBranchRules:
		m.err = fmt.Errorf("%s: there are more than %d rules for branches", key.Pos, maxBranchRules)
	default:
		to.rules = append(to.rules, branchRule{key, source, re, managers})
		return true
	}
	return false
}

// releasePolicy is what milestones.py and releases.py say.
type releasePolicy struct {
	development      string
	milestones       map[string]string
	closed, managers branchRules
	// closedUnknown is set if any branch may be closed.
	closedUnknown bool
	// everywhere are the managers of every branch.
	everywhere []string
}

func (m *importer) releasePolicy(builds []buildLine) releasePolicy {
	p := releasePolicy{milestones: map[string]string{}}
	if development, ok := m.text(m.releases, "CMSSW_DEVEL_BRANCH"); ok && branchName.MatchString(development.Text) {
		p.development = development.Text
	} else if ok {
		m.note(development.Pos, "%s is not the name of a branch", quote(development.Text))
	}
	coordinators := m.get(m.categories, "CMSSW_ORP")
	if coordinators == nil {
		coordinators = m.get(m.categories, "CMSSW_L1") // its earlier name
	}
	p.everywhere = m.people(coordinators, "CMSSW_ORP")

	milestones, _ := m.pairs(m.get(m.releases, "RELEASE_BRANCH_MILESTONE"), "RELEASE_BRANCH_MILESTONE")
	for _, entry := range milestones {
		if number, ok := entry.value.(pydata.Int); !ok || number.N < 1 {
			m.unreadable(entry.value, "RELEASE_BRANCH_MILESTONE", "a milestone's number")
		} else if !branchName.MatchString(entry.key.Text) {
			m.note(entry.key.Pos, "%s is not the name of a branch", quote(entry.key.Text))
		} else if p.milestones[entry.key.Text] = strconv.Itoa(number.N); len(p.milestones) > maxBranches {
			m.err = fmt.Errorf("%s: there are more than %d milestones", entry.key.Pos, maxBranches)
			return releasePolicy{}
		}
	}
	known := slices.AppendSeq([]string{trunk, "another-branch"}, maps.Keys(p.milestones))
	for _, b := range builds {
		known = append(known, b.branch, b.distBranch)
	}
	m.readClosed(&p, known)
	// The development release's branch takes no pull requests either.
	if development := m.get(m.releases, "CMSSW_DEVEL_BRANCH"); development != nil && p.development == "" {
		m.closedUnknown(&p, development)
	}
	m.readManagers(&p, known)
	return p
}

func (m *importer) readClosed(p *releasePolicy, known []string) {
	list := m.get(m.releases, "RELEASE_BRANCH_CLOSED")
	keys, complete := m.texts(list, "RELEASE_BRANCH_CLOSED")
	for _, key := range keys {
		complete = m.addRule(&p.closed, key, nil) && complete
	}
	if function := m.get(m.releases, "is_closed_branch"); function != nil && !complete {
		p.closed.byPrefix = true // as in every cms-bot that has the function
	} else if function != nil {
		list = function
		complete = m.follow(function, &p.closed, known, func(answer pydata.Value, rule *branchRule) bool {
			isClosed, ok := answer.(pydata.Bool)
			return ok && isClosed.True == (rule != nil)
		})
	}
	if !complete {
		m.closedUnknown(p, list)
	}
}

func (m *importer) closedUnknown(p *releasePolicy, cause pydata.Value) {
	p.closedUnknown = true
	m.alarm(cause.Where(), "not all closed branches are known, so no open branch but %s is managed, and nothing merges by itself; mend the lines and import again", trunk)
}

func (m *importer) readManagers(p *releasePolicy, known []string) {
	dict := m.get(m.releases, "RELEASE_MANAGERS")
	entries, complete := m.pairs(dict, "RELEASE_MANAGERS")
	if all, ok := dict.(*pydata.Dict); ok && len(all.Others) > 0 {
		complete = false
	}
	for _, entry := range entries {
		complete = m.addRule(&p.managers, entry.key, m.people(entry.value, "RELEASE_MANAGERS")) && complete
	}
	if p.managers.exactOnly = !complete; p.managers.exactOnly {
		m.note(dict.Where(), "the first rule that matches decides, and not all are known, so only those for exact branches give managers")
	}
	function := m.get(m.releases, "get_release_managers")
	agrees := func(answer pydata.Value, rule *branchRule) bool {
		named := m.people(answer, "RELEASE_MANAGERS")
		if rule == nil {
			return len(named) == 0 || p.managers.exactOnly
		}
		return slices.Equal(named, rule.managers)
	}
	if function != nil && !m.follow(function, &p.managers, known, agrees) {
		m.note(function.Where(), "this function does not answer as RELEASE_MANAGERS says, so those managers are left out")
		p.managers = branchRules{}
	}
}

// follow sets rules to match as the checkout's function does, which differs between versions. It tells
// whether the two then agree on every known branch, and on names that start like a rule's.
func (m *importer) follow(function pydata.Value, rules *branchRules, known []string, agrees func(answer pydata.Value, rule *branchRule) bool) bool {
	names := slices.Concat(known, rules.names())
	for _, name := range rules.names() {
		names = append(names, name+"_more")
	}
	answers := map[string]pydata.Value{}
	for _, name := range sortedSet(names) {
		answers[name] = m.py.Call(function, pydata.Str{Pos: function.Where(), Text: name})
	}
	for _, rules.byPrefix = range []bool{true, false} {
		differing := 0
		for name, answer := range answers {
			if !agrees(answer, rules.find(name)) {
				differing++
			}
		}
		if differing == 0 {
			return true
		}
	}
	return false
}
