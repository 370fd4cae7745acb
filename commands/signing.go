package commands

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/spelling"
)

func signableNames(policy *config.Repository) []string {
	if policy.Rules.AnySignerForUnowned {
		return append(policy.CategoryNames(), config.UnownedCategory)
	}
	return policy.CategoryNames()
}

var signedWord = regexp.MustCompile(`^[+-]\pL[\pL\d_-]*$`)

// looksLikeSignature tells "+core" and its typos from "+100" and "-fPIC".
func (p parser) looksLikeSignature(word string) bool {
	if len(word) < 2 || word[0] != '+' && word[0] != '-' {
		return false
	}
	names := signableNames(p.policy)
	if among(word[1:], names...) {
		return true
	}
	if _, other := spelling.Closest(word, []string{string(AllowCommits), string(AllowFiles)}); other || !signedWord.MatchString(word) {
		return false
	}
	_, near := spelling.Closest(word[1:], append(names, "tests", string(Precheck)))
	return near || word[0] == '+' || p.addressed
}

func readSignature(r reader) (Command, *Mistake) {
	names := signableNames(r.policy)
	sign := signOf(r.row.Kind)
	written, named := strings.CutPrefix(r.name, sign)
	if !named || written == "1" {
		if len(r.args) == 1 && among(r.args[0], names...) {
			return Command{}, problem("One category is named straight after %s.", quote(sign)).suggesting(r.lineOf(sign + r.args[0]))
		}
		return readNothing(r)
	}
	category, ok := findName(written, names)
	if !ok {
		mistake := problem("There is no category named %s.", quote(written)).offering(names)
		if nearest, near := spelling.Closest(written, names); near {
			mistake.Suggestion = r.lineOf(sign + nearest)
		}
		return Command{}, mistake
	}
	_, mistake := readNothing(r)
	return Command{Categories: []string{category}}, mistake
}

func signOf(kind Kind) string {
	if kind == Reject {
		return "-"
	}
	return "+"
}

// maxPackageName bounds the search for owners, which visits every parent directory.
const maxPackageName = 255

var packageWords = []string{"from", "package", "packages"}

// readAssignment reads the categories and packages of Assign and Unassign.
func readAssignment(r reader) (Command, *Mistake) {
	list, names := r.args, r.policy.CategoryNames()
	for len(list) > 1 && list[1] != comma && among(list[0], packageWords...) {
		list = list[1:]
	}
	items, mistake := listOf(list, "category", names)
	var command Command
	var labelled []string
	for _, item := range items {
		if category, ok := findName(item, names); ok {
			command.Categories = append(command.Categories, category)
			continue
		}
		if strings.Contains(item, " ") || !strings.Contains(item, "/") && len(list) == len(r.args) {
			return Command{}, r.unknown("category", item, names)
		}
		if len(item) > maxPackageName {
			return Command{}, problem("The name of a package may have at most %d characters.", maxPackageName)
		}
		directory := strings.Trim(item, "/")
		owners := r.policy.OwnersOfPackage(directory)
		if len(owners) == 0 {
			return Command{}, problem("No category owns %s.", quote(item)).offering(names)
		}
		command.Categories = append(command.Categories, owners...)
		if labels := labelsOfPackage(r.policy, directory); r.row.Kind == Assign && len(labels) > 0 {
			command.Labels = append(command.Labels, labels...)
			labelled = append(labelled, directory+"/")
		}
	}
	command.Categories, command.Labels = sortedSet(command.Categories), sortedSet(command.Labels)
	if len(labelled) > 0 {
		// Only a package can bring a label, so these stay in the line.
		command.Wording = joined(slices.Concat(command.Categories, sortedSet(labelled)))
	}
	return command, mistake
}

func labelsOfPackage(policy *config.Repository, directory string) []string {
	matching := lists.Filter(policy.PathLabels, func(l config.PathLabel) bool { return l.Paths.Match(directory + "/\x00") })
	return lists.Map(matching, func(l config.PathLabel) string { return l.Label })
}

var mention = regexp.MustCompile(`^@[A-Za-z0-9][A-Za-z0-9_-]{0,38}(\[bot\])?$`)

func readAllow(r reader) (Command, *Mistake) {
	mistake := problem(`The form is "allow @user test rights".`)
	if len(r.args) == 0 {
		return Command{}, mistake
	}
	login := strings.TrimPrefix(r.args[0], "@")
	rest, ok := r.args[1:].cut("test rights")
	ok = ok && len(rest) == 0
	if mentioned := mention.MatchString(r.args[0]); mentioned && ok {
		return Command{Login: login}, nil
	} else if mentioned || ok {
		mistake.Suggestion = "allow @" + login + " test rights"
	}
	return Command{}, mistake
}
