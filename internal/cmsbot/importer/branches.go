package importer

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/cmsbot/pydata"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// branch is an entry of a repository's branches.
type branch struct {
	name, milestone, retarget string
	target                    *buildLine
	// managers are those beside the ones of every branch.
	managers         []string
	closed, precheck bool
}

// branches returns the exact names first, then the patterns, since the first match wins.
func (m *importer) branches(r repository, p releasePolicy, builds []buildLine) []branch {
	managed, others := regexp.MustCompile(""), "**"
	if r.dist && r.external {
		managed, others = m.distBranches()
	}
	var branches []branch
	for _, name := range namedBranches(r, p, builds) {
		b := m.branch(r, p, builds, name)
		if managed.MatchString(name) && (!p.closedUnknown || b.closed || name == trunk) {
			branches = append(branches, b)
		}
	}
	// Under an expression for whole names, as cmsdist has, only rules that stay inside it can be written.
	within, _ := regexp.MustCompile(strings.TrimPrefix(strings.TrimPrefix(others, "**"), "re:")).LiteralPrefix()
	closed := p.closed.patterns()
	for i, rule := range slices.Concat(closed, p.managers.patterns()) {
		b := branch{name: wholeName(rule.source), closed: i < len(closed), managers: rule.managers}
		start, _ := regexp.MustCompile(rule.source).LiteralPrefix()
		switch {
		case slices.ContainsFunc(branches, func(other branch) bool { return other.name == b.name }):
		case b.closed && (strings.HasPrefix(start, within) || strings.HasPrefix(within, start)):
			branches = append(branches, b)
		case b.closed || p.closedUnknown:
		case others == "**":
			branches = append(branches, b)
		default:
			m.note(rule.key.Pos, "in %s these managers are carried over only for the branches of config.map", r)
		}
	}
	if !p.closedUnknown && others != "" {
		branches = append(branches, branch{name: others})
	}
	if len(branches) == 0 {
		branches = []branch{{name: "no-branch-is-managed"}}
	}
	return branches
}

// wholeName turns an expression for the start of a name into a pattern for all of it.
func wholeName(source string) string {
	switch open := strings.TrimSuffix(source, "$"); {
	case strings.ContainsAny(source, `|( \`):
		return "re:(?:" + source + ").*"
	case open != source || strings.HasSuffix(source, ".+") || strings.HasSuffix(source, ".*"):
		return expression(open)
	}
	return "re:" + source + ".*"
}

// distBranches returns the branches of cmsdist that the bot manages, as an expression and as a pattern.
func (m *importer) distBranches() (managed *regexp.Regexp, pattern string) {
	source := "IB/CMSSW_.+"
	if written, ok := m.text(m.static, "VALID_CMSDIST_BRANCHES"); ok || m.get(m.static, "VALID_CMSDIST_BRANCHES") != nil {
		var err error
		if source, err = pydata.GoRegexp(strings.TrimPrefix(written.Text, "^")); !ok || err != nil {
			m.note(m.get(m.static, "VALID_CMSDIST_BRANCHES").Where(), "cannot read this pattern, so no branch of cmsdist is managed")
			return regexp.MustCompile(`^\z.`), ""
		}
	}
	return regexp.MustCompile("^(?:" + source + ")"), wholeName(source)
}

func namedBranches(r repository, p releasePolicy, builds []buildLine) []string {
	names := slices.Concat(p.closed.names(), p.managers.names())
	if r.main {
		names = slices.AppendSeq(append(names, trunk), maps.Keys(p.milestones))
	}
	if r.main && r.official {
		names = append(names, p.development)
	}
	if p.closedUnknown {
		names = append(names, trunk)
	}
	for _, b := range builds {
		if r.main {
			names = append(names, b.branch)
		} else if r.dist {
			names = append(names, b.distBranch)
		}
	}
	names = slices.DeleteFunc(sortedSet(names), func(name string) bool { return name == "" })
	if at := slices.Index(names, trunk); at >= 0 {
		names = append([]string{trunk}, slices.Delete(names, at, at+1)...)
	}
	return names
}

func (m *importer) branch(r repository, p releasePolicy, builds []buildLine, name string) branch {
	b := branch{name: name, closed: p.closed.find(name) != nil, managers: p.managers.managersOf(name)}
	var candidates []buildLine
	switch {
	case r.main && r.official && name == p.development && name != trunk && p.closed.find(trunk) == nil:
		return branch{name: name, retarget: trunk}
	case r.main:
		queue := name
		if b.milestone, b.precheck = p.milestones[name], name == trunk; name == trunk {
			queue, b.milestone = p.development, cmp.Or(b.milestone, p.milestones[p.development])
		}
		if candidates = where(builds, func(line buildLine) bool { return line.queue == queue }); len(candidates) == 0 {
			candidates = where(builds, func(line buildLine) bool { return line.branch == name })
		}
	case r.dist:
		candidates = where(builds, func(line buildLine) bool { return line.distBranch == name })
		if r.external {
			b.managers = sortedSet(b.managers, p.managers.managersOf(releaseOf(name)))
		}
	}
	if b.closed {
		return b
	}
	switch b.target = testedOn(candidates); {
	case b.target == nil && len(candidates) > 0:
		m.note(candidates[0].Pos, "no single line is the default for %s of %s, so a request there must name its target", name, r)
	case b.target != nil && r.main && b.target.values["REQUIRED_TEST"] != "true":
		m.note(b.target.Pos, "the line lacks REQUIRED_TEST, but as the default for %s its test is the required one", name)
	}
	return b
}

// releaseOf returns CMSSW_1_2_X for the cmsdist branch IB/CMSSW_1_2_ROOT_X/master.
func releaseOf(distBranch string) string {
	parts := strings.Split(distBranch, "/")
	words := strings.Split(parts[min(len(parts), 2)-1], "_")
	return strings.Join(words[:min(len(words), 3)], "_") + "_X"
}

// noteOptional lists the required tests that are not required here, where a branch has only its default.
func (m *importer) noteOptional(builds []buildLine, branches []branch) {
	for _, line := range builds {
		isDefault := func(b branch) bool { return b.target != nil && b.target.Pos == line.Pos }
		if line.values["REQUIRED_TEST"] == "true" && !slices.ContainsFunc(branches, isDefault) {
			m.note(line.Pos, "REQUIRED_TEST is not carried over: only the default target of a branch is required")
		}
	}
}

func (b branch) write(doc *document, everywhere []string) {
	var keys []string
	add := func(key, value string, wanted bool) {
		if wanted {
			keys = append(keys, key+": "+value)
		}
	}
	if b.target != nil {
		keys = []string{"release: " + yamlfile.Text(b.target.queue), "arch: " + yamlfile.Text(b.target.arch)}
	}
	add("milestone", b.milestone, b.milestone != "")
	add("release_managers", yamlfile.List(sortedSet(b.managers, everywhere)), len(b.managers) > 0)
	add("require_precheck", "true", b.precheck)
	add("closed", "true", b.closed)
	add("retarget", b.retarget, b.retarget != "")
	doc.add(3, "%s: {%s}", yamlfile.Text(b.name), strings.Join(keys, ", "))
}
