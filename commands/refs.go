package commands

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// String returns "owner/name#number".
func (r Ref) String() string { return r.Repo + "#" + strconv.Itoa(r.Number) }

// from returns the reference as it is written in the repository home.
func (r Ref) from(home string) string {
	if strings.EqualFold(r.Repo, home) {
		return "#" + strconv.Itoa(r.Number)
	}
	return r.String()
}

// Each form yields the owner, the repository and the number.
var (
	shortRef = regexp.MustCompile(`^(?:(?:([\w-]{1,39})/)?(\.?[\w-][\w.-]{0,99}))?#([1-9]\d{0,8})$`)
	urlRef   = regexp.MustCompile(`^https?://[^/]+/([\w-]{1,39})/(\.?[\w-][\w.-]{0,99})/pull/([1-9]\d{0,8})(?:[/?#].*)?$`)
)

func (r reader) refOf(word string) (Ref, *Mistake) {
	text := strings.ToLower(word)
	if strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">") {
		text = text[1 : len(text)-1]
	}
	parts := shortRef.FindStringSubmatch(text)
	if parts == nil {
		parts = urlRef.FindStringSubmatch(text)
	}
	if parts == nil {
		mistake := problem("%s is not a pull request such as #12, owner/repository#12 or its address.", quote(word))
		if shortRef.MatchString("#" + text) {
			mistake.Suggestion = r.replacing(word, "#"+text)
		}
		return Ref{}, mistake
	}
	home := strings.ToLower(r.policy.Name)
	owner, name, _ := strings.Cut(home, "/")
	owner, name = cmp.Or(parts[1], owner), cmp.Or(parts[2], name)
	// The patterns allow nine digits at most.
	number, _ := strconv.Atoi(parts[3])
	ref := Ref{Repo: owner + "/" + name, Number: number}
	if ref.Repo != home && !slices.Contains(r.policy.LinkableOwners, owner) && !r.isBuiltWith(ref.Repo) {
		return Ref{}, problem("Pull requests of %s cannot be named here.", quote(owner)).offering(r.policy.LinkableOwners)
	}
	return ref, nil
}

// isBuiltWith tells whether some branch has a repository in its standing `with`.
func (r reader) isBuiltWith(repo string) bool {
	return slices.ContainsFunc(r.policy.Branches, func(b *config.Branch) bool {
		return slices.ContainsFunc(b.With, func(with config.RepositoryBranch) bool { return strings.EqualFold(with.Repository, repo) })
	})
}

// setCompanions reads pull requests separated by commas or spaces.
func (r reader) setCompanions(o *Options, list words) *Mistake {
	list = slices.DeleteFunc(slices.Clone(list), func(word string) bool { return word == comma })
	switch {
	case len(list) == 0:
		return problem("No pull request is named.")
	case len(list) > maxCompanions:
		return problem("At most %d other pull requests can be named.", maxCompanions)
	}
	o.With = nil
	for _, word := range list {
		if strings.EqualFold(word, "and") {
			return problem("Pull requests are separated by commas.").suggesting(r.replacing(word, comma))
		}
		ref, mistake := r.refOf(word)
		if mistake != nil {
			return mistake
		}
		if !slices.Contains(o.With, ref) {
			o.With = append(o.With, ref)
		}
	}
	return nil
}

func refsFrom(home string, refs []Ref) string {
	return joined(lists.Map(refs, func(ref Ref) string { return ref.from(home) }))
}
