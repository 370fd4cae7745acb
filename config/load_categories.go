package config

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// reservedCategories would share a label or a command with the bot's own:
// tests-approved, `+commit-count`, `assign from`.
var reservedCategories = []string{
	"tests", "code-checks", "new-package", UnownedCategory, "commit-count", "file-count", "from", "package",
}

func (l *loader) categories(entries yamlfile.Map[rawCategory]) []*Category {
	var categories []*Category
	seen := l.unique("category")
	for _, entry := range entries {
		name, raw := lower(keyOf(entry)), entry.Value
		category := &Category{
			Name:            l.word("category", name),
			Signers:         l.people(raw.Signers),
			Watchers:        l.people(raw.Watchers),
			paths:           l.patterns(raw.Paths),
			ApprovedByTests: raw.ApprovedByTests,
		}
		isNumber := name.V != "" && strings.Trim(name.V, "0123456789") == ""
		if isNumber || slices.Contains(reservedCategories, name.V) {
			l.Add(name.Pos, "the bot's own labels or commands use the name "+quote(name.V), "give the category another name")
		}
		l.checkLabelLength(name.Pos, name.V+"-approved")
		if !raw.ApprovedByTests && !raw.Vacant && l.namesNobody(raw.Signers) {
			l.Add(name.Pos, "category "+quote(name.V)+" has no signer, so its pull requests could never be approved", `add someone under "signers", or set "approved_by_tests: true"`)
		}
		if seen.add(name) {
			categories = append(categories, category)
		}
	}
	slices.SortFunc(categories, func(a, b *Category) int { return strings.Compare(a.Name, b.Name) })
	return categories
}

// namesNobody tells whether list holds only empty groups, if anything. A list
// with a bad name in it has its problem already.
func (l *loader) namesNobody(list texts) bool {
	for _, name := range accountNames(list) {
		group, isGroup := strings.CutPrefix(name.V, groupMark)
		if _, defined := l.groups.members[group]; !isGroup || !defined {
			return false
		}
	}
	return l.people(list).Empty()
}

func (l *loader) categoryNamed(r *Repository, reference text) *Category {
	category := r.Category(strings.TrimSpace(reference.V))
	if category == nil {
		l.Unknown(reference.Pos, "category", reference.V, r.CategoryNames())
	}
	return category
}

func (l *loader) releaseCategory(r *Repository, reference text) string {
	if reference.V == "" {
		return ""
	}
	category := l.categoryNamed(r, reference)
	if category == nil {
		return ""
	}
	if category.ApprovedByTests {
		l.Add(reference.Pos, "the release category cannot be approved by tests", `remove "approved_by_tests" from `+quote(category.Name))
	}
	return category.Name
}

func (l *loader) ownerRules(r *Repository, list []rawOwnerRule) []ownerRule {
	var rules []ownerRule
	for _, raw := range list {
		if len(raw.Paths) == 0 || raw.Categories == nil {
			l.Add(raw.Pos, `an owner rule needs both "paths" and "categories"`, `add what is missing; "categories: []" leaves the paths unowned`)
		}
		var names []string
		for _, reference := range raw.Categories {
			if category := l.categoryNamed(r, reference); category != nil {
				names = append(names, category.Name)
			}
		}
		rules = append(rules, ownerRule{paths: l.patterns(raw.Paths), categories: sortedSet(names)})
	}
	return rules
}

func (l *loader) watchers(entries yamlfile.Map[texts]) []Watcher {
	var watchers []Watcher
	for _, entry := range entries {
		if len(entry.Value) == 0 {
			l.Add(entry.Pos, quote(entry.Key)+" watches no path", `write the paths after the name, as in "login: [src/]"`)
		}
		watchers = append(watchers, Watcher{People: l.people(texts{keyOf(entry)}), Paths: l.patterns(entry.Value)})
	}
	return watchers
}
