package config

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	regexpMark  = "re:"
	globLetters = `*?[{\`
	// maxBraces bounds a glob's cost, which multiplies with each {a,b}.
	maxBraces = 6
)

// Patterns is a list of path patterns, each anchored at the repository's root.
// A plain path means that file or everything under that directory. A glob
// covers what is below a directory only when it ends in "/" or "/**". After
// "re:" comes a regular expression, matched from the start of the path.
// The zero value matches nothing.
type Patterns struct {
	written []string
	// literals maps a plain path to its place in written; "" is the root.
	literals map[string]int
	matchers []matcher
}

// matcher is a glob or a regular expression.
type matcher struct {
	index int
	// prefix starts every path that matches, and spares most paths the real test.
	prefix string
	glob   string
	re     *regexp.Regexp
}

// Match tells whether any pattern matches path.
func (p Patterns) Match(path string) bool {
	_, ok := p.Which(path)
	return ok
}

// Which returns a pattern, as written, that matches path: the longest plain
// path, or else the first glob or regular expression.
func (p Patterns) Which(path string) (pattern string, ok bool) {
	if len(p.literals) > 0 {
		for at := path; ; at = parentOf(at) {
			if i, found := p.literals[at]; found {
				return p.written[i], true
			}
			if at == "" {
				break
			}
		}
	}
	for _, m := range p.matchers {
		if m.match(path) {
			return p.written[m.index], true
		}
	}
	return "", false
}

// Empty tells whether there is no pattern.
func (p Patterns) Empty() bool { return len(p.written) == 0 }

// Strings returns the patterns as written.
func (p Patterns) Strings() []string { return slices.Clone(p.written) }

func parentOf(path string) string {
	return path[:max(strings.LastIndexByte(path, '/'), 0)]
}

func (m matcher) match(path string) bool {
	if !strings.HasPrefix(path, m.prefix) {
		return false
	}
	if m.re != nil {
		return m.re.MatchString(path)
	}
	return doublestar.MatchUnvalidated(m.glob, path)
}

func (p *Patterns) add(written string) error {
	index := len(p.written)
	if source, ok := strings.CutPrefix(written, regexpMark); ok {
		re, prefix, err := compileRegexp(source, "")
		if err != nil {
			return err
		}
		p.matchers = append(p.matchers, matcher{index: index, prefix: prefix, re: re})
		p.written = append(p.written, written)
		return nil
	}
	path, err := rootedPath(written)
	if err != nil {
		return err
	}
	if at := strings.IndexAny(path, globLetters); at >= 0 {
		if err := checkGlob(path); err != nil {
			return err
		}
		// To doublestar, "a/*/**" also matches the file "a/b".
		if strings.HasSuffix(path, "/") {
			path += "**/*"
		} else if strings.HasSuffix(path, "/**") {
			path += "/*"
		}
		p.matchers = append(p.matchers, matcher{index: index, prefix: path[:at], glob: path})
	} else {
		if p.literals == nil {
			p.literals = map[string]int{}
		}
		p.literals[strings.TrimSuffix(path, "/")] = index
	}
	p.written = append(p.written, written)
	return nil
}

// rootedPath drops a leading "/" or "./", and refuses what no path in git looks like.
func rootedPath(written string) (string, error) {
	switch {
	case written == "":
		return "", errors.New("it is empty")
	case written == ".":
		return "", nil
	case written[0] == '!':
		return "", errors.New("a pattern cannot be negated")
	case written[0] == '^' || strings.HasSuffix(written, "$"):
		return "", errors.New(`it looks like a regular expression, which must start with "re:"`)
	case backslashPath.MatchString(written):
		return "", errors.New(`directories are separated by "/"`)
	}
	path := strings.TrimPrefix(strings.TrimPrefix(written, "./"), "/")
	if padded := "/" + path; strings.Contains(padded, "//") || strings.Contains(padded+"/", "/../") || strings.Contains(padded+"/", "/./") {
		return "", errors.New(`a path in a repository holds no "//", "." or ".."`)
	}
	return path, nil
}

var backslashPath = regexp.MustCompile(`\\(\w|$)`)

func checkGlob(glob string) error {
	if !doublestar.ValidatePattern(glob) {
		return errors.New("a bracket or brace is not closed")
	}
	if strings.Count(glob, "{") > maxBraces {
		return fmt.Errorf("it has more than %d pairs of braces", maxBraces)
	}
	return nil
}

// compileRegexp anchors source at the start and follows it with end. It also
// returns the text with which every match starts.
func compileRegexp(source, end string) (re *regexp.Regexp, prefix string, err error) {
	source = strings.TrimSpace(source)
	if source == "" {
		return nil, "", errors.New("the regular expression is empty")
	}
	// Compiled alone first, so that "a)|(b" cannot break out of the anchors.
	if re, err = regexp.Compile(source); err == nil {
		prefix, _ = re.LiteralPrefix()
		re, err = regexp.Compile(`^(?:` + source + `)` + end)
	}
	if reason := (*syntax.Error)(nil); errors.As(err, &reason) {
		return nil, "", errors.New(reason.Code.String())
	}
	return re, prefix, err
}

// branchPattern is an exact name, a glob, or a regular expression for the whole name.
type branchPattern struct {
	exact string
	glob  string
	re    *regexp.Regexp
}

func compileBranchPattern(written string) (branchPattern, error) {
	if source, ok := strings.CutPrefix(written, regexpMark); ok {
		re, _, err := compileRegexp(source, "$")
		return branchPattern{re: re}, err
	}
	if strings.ContainsAny(written, globLetters) {
		return branchPattern{glob: written}, checkGlob(written)
	}
	return branchPattern{exact: written}, nil
}

func (p branchPattern) match(name string) bool {
	switch {
	case p.re != nil:
		return p.re.MatchString(name)
	case p.glob != "":
		return doublestar.MatchUnvalidated(p.glob, name)
	default:
		return p.exact == name
	}
}
