// Package codeowners reads a CODEOWNERS file as GitHub does, and restates its
// patterns in the configuration's syntax.
package codeowners

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/text/textfile"
)

// maxBytes is the size past which GitHub ignores the file.
const maxBytes = 3 << 20

// places are in the order in which GitHub looks.
var places = []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"}

var (
	loginOrTeam = regexp.MustCompile(`^@[a-z0-9][a-z0-9_-]{0,38}(/[a-z0-9_.-]{1,100})?$`)
	email       = regexp.MustCompile(`^[^@,;<>]+@[^@,;<>]+\.[a-z]+$`)
	// word is made of escaped characters, and of those that are not white space in Unicode.
	word = regexp.MustCompile(`(?:\\.?|[^\s\v\x{85}\pZ])+`)
)

// File is what a CODEOWNERS file says. The last rule that matches a path wins.
type File struct {
	Name     string
	Rules    []Rule
	Problems []Problem
}

// Rule is one valid line.
type Rule struct {
	// Paths are patterns of the configuration, which together match what the line's does.
	Paths []string
	// Owners are logins and teams: sorted, in lower case and without "@". Any one suffices.
	Owners []string
	// Vacant means that the line has owners, but none who can be carried over.
	Vacant bool
}

// Problem is a line that was not carried over whole, or not as GitHub reads it.
type Problem struct {
	Line int
	Text string
}

// Read finds the file of a checkout that belongs to account. Without one, it returns nil.
func Read(checkout fs.FS, account string) (*File, error) {
	for _, name := range places {
		if info, err := fs.Stat(checkout, name); err != nil && !errors.Is(err, fs.ErrPermission) || err == nil && !info.Mode().IsRegular() {
			continue
		}
		file, err := checkout.Open(name)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		return Parse(name, data, account)
	}
	return nil, nil
}

// Parse reads the text of a file in a repository that belongs to account.
func Parse(name string, data []byte, account string) (*File, error) {
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s is larger than 3 MB, so GitHub ignores it; shorten it", name)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if strings.Contains(text, "\x00") {
		return nil, fmt.Errorf("%s is not text; save it as UTF-8", name)
	}
	file := &File{Name: name}
	for i, line := range strings.Split(text, "\n") {
		words := wordsOf(line)
		if len(words) == 0 {
			continue
		}
		rule, notes, err := parseRule(words, account)
		if err != nil {
			file.Problems = append(file.Problems, Problem{i + 1, err.Error() + "; the line is skipped, as on GitHub"})
			continue
		}
		for _, why := range notes {
			file.Problems = append(file.Problems, Problem{i + 1, why})
		}
		file.Rules = append(file.Rules, rule)
	}
	return file, nil
}

// wordsOf splits a line at the blanks that no backslash escapes, and drops its comment.
func wordsOf(line string) []string {
	words := word.FindAllString(line, -1)
	if comment := slices.IndexFunc(words, func(w string) bool { return w[0] == '#' }); comment >= 0 {
		return words[:comment]
	}
	return words
}

func parseRule(words []string, account string) (rule Rule, notes []string, err error) {
	if pattern := words[0]; !utf8.ValidString(pattern) || strings.ContainsFunc(pattern, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return Rule{}, nil, fmt.Errorf("the pattern %.80q holds an invisible character, or is not UTF-8", pattern)
	}
	if rule.Paths, err = translate(escapeNames(words[0])); err != nil {
		return Rule{}, nil, fmt.Errorf("the pattern %.80q %w", words[0], err)
	}
	for _, written := range words[1:] {
		// Not strings.ToLower, which would turn a look-alike such as the Kelvin sign into a letter.
		owner := strings.Map(lowerASCII, written)
		org, _, isTeam := strings.Cut(strings.TrimPrefix(owner, "@"), "/")
		switch {
		case email.MatchString(owner):
			notes = append(notes, fmt.Sprintf("%.80q is an email address, which cannot sign; add that person's login to the signers", written))
		case !loginOrTeam.MatchString(owner):
			return Rule{}, nil, fmt.Errorf("%.80q is neither @login, @org/team nor an email address", written)
		case isTeam && !strings.EqualFold(org, account):
			notes = append(notes, fmt.Sprintf("%s is not a team of %s, so it owns nothing on GitHub and is left out", written, account))
		default:
			rule.Owners = append(rule.Owners, owner[1:])
		}
	}
	slices.Sort(rule.Owners)
	rule.Owners = slices.Compact(rule.Owners)
	rule.Vacant = len(rule.Owners) == 0 && len(notes) > 0
	if _, err := translate(words[0]); err != nil {
		notes = append(notes, fmt.Sprintf("GitHub skips the pattern %.80q, as its brackets are not escaped; here it owns the name that has them", words[0]))
	}
	return rule, notes, nil
}

func lowerASCII(r rune) rune {
	if r < utf8.RuneSelf {
		return unicode.ToLower(r)
	}
	return r
}
