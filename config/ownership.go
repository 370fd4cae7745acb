package config

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/pathglob"
)

// ownershipIndex finds a path's categories without trying each category in turn.
type ownershipIndex struct {
	byLiteral map[string][]string
	// byMatcher are the categories that have globs or regular expressions.
	byMatcher []*Category
	signers   People
}

func indexOwnership(categories []*Category) ownershipIndex {
	index := ownershipIndex{byLiteral: map[string][]string{}}
	signers := make([]People, len(categories))
	for i, category := range categories {
		signers[i] = category.Signers
		for path := range category.paths.literals {
			index.byLiteral[path] = append(index.byLiteral[path], category.Name)
		}
		if len(category.paths.matchers) > 0 {
			index.byMatcher = append(index.byMatcher, category)
		}
	}
	index.signers = People{}.Union(signers...)
	return index
}

func (x ownershipIndex) empty() bool { return len(x.byLiteral) == 0 && len(x.byMatcher) == 0 }

func (x ownershipIndex) owners(path string) []string {
	var names []string
	// Plain paths are kept composed, which is the last spelling.
	spellings := pathglob.Spellings(path)
	for at := spellings[len(spellings)-1]; ; at = parentOf(at) {
		names = append(names, x.byLiteral[at]...)
		if at == "" {
			break
		}
	}
	for _, category := range x.byMatcher {
		if category.paths.Match(path) {
			names = append(names, category.Name)
		}
	}
	return sortedSet(names)
}

// OwnersOf returns the sorted names of the categories that own path.
// There is none if the path is unowned.
func (r *Repository) OwnersOf(path string) []string {
	if len(r.ownerRules) == 0 {
		return r.ownership.owners(path)
	}
	var names []string
	for _, rule := range slices.Backward(r.ownerRules) {
		if !rule.paths.Match(path) {
			continue
		}
		names = append(names, rule.categories...)
		// pages/[user]/ may be a literal name, so matching pages/u/ adds owners but does not override earlier rules.
		if _, sure := rule.paths.find(path, false); sure {
			break
		}
	}
	return sortedSet(names)
}

// OwnersOfPackage returns the sorted names of the categories that own a whole
// directory, for `assign from A/B`. It goes by the categories' own paths, even
// where owner rules decide the repository's files. Only if no category has
// paths does it go by those rules.
func (r *Repository) OwnersOfPackage(pkg string) []string {
	// A name that no pattern spells out stands for any file in the directory.
	anyFile := strings.Trim(pkg, "/") + "/\x00"
	if r.ownership.empty() {
		return r.OwnersOf(anyFile)
	}
	return r.ownership.owners(anyFile)
}

// sortedSet sorts list in place and drops repeats.
func sortedSet(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}
