package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pleasetest/pleasetest/internal/text/pathglob"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const (
	regexpMark  = "re:"
	globLetters = `*?[{\`
	// maxBraces bounds a glob's cost, which multiplies with each {a,b}.
	maxBraces = 6
)

// Patterns is a list of path patterns, each anchored at the repository's root.
// A plain path means that file or everything under that directory. So does a
// glob, unless its last name has a wildcard: then it covers what is below a
// directory only when it ends in "/" or "/**". Brackets and braces also stand for
// themselves. After "re:" comes a regular expression, matched from the start of the path.
// The zero value matches nothing.
type Patterns struct {
	written []string
	// places has the position of each in the file.
	places []yamlfile.Pos
	// literals maps a plain path to its place in written; "" is the root.
	literals map[string]int
	matchers []matcher
}

// matcher is a glob or a regular expression.
type matcher struct {
	index int
	// prefix starts every path that matches, and spares most paths the real test.
	prefix string
	match  func(path string) bool
	// ambiguous marks a matcher that reads a word in brackets as a set of letters, although it may be a literal name.
	ambiguous bool
}

// Match tells whether any pattern matches path.
func (p Patterns) Match(path string) bool {
	_, ok := p.Which(path)
	return ok
}

// Which returns a pattern, as written, that matches path: the longest plain
// path, or else the first glob or regular expression.
func (p Patterns) Which(path string) (pattern string, ok bool) { return p.find(path, true) }

// find can leave out the ambiguous matchers.
func (p Patterns) find(path string, ambiguous bool) (pattern string, ok bool) {
	for _, path := range pathglob.Spellings(path) {
		if index, found := p.indexOf(path, ambiguous); found {
			return p.written[index], true
		}
	}
	return "", false
}

func (p Patterns) indexOf(path string, ambiguous bool) (index int, found bool) {
	if len(p.literals) > 0 {
		for at := path; ; at = parentOf(at) {
			if i, found := p.literals[at]; found {
				return i, true
			}
			if at == "" {
				break
			}
		}
	}
	for _, m := range p.matchers {
		if (ambiguous || !m.ambiguous) && strings.HasPrefix(path, m.prefix) && m.match(path) {
			return m.index, true
		}
	}
	return 0, false
}

// prefixes returns texts of which one starts every path that matches.
func (p Patterns) prefixes() []string {
	prefixes := slices.Collect(maps.Keys(p.literals))
	for _, m := range p.matchers {
		prefixes = append(prefixes, m.prefix)
	}
	return prefixes
}

// Empty tells whether there is no pattern.
func (p Patterns) Empty() bool { return len(p.written) == 0 }

// Strings returns the patterns as written.
func (p Patterns) Strings() []string { return slices.Clone(p.written) }

func parentOf(path string) string {
	return path[:max(strings.LastIndexByte(path, '/'), 0)]
}

func (p *Patterns) add(written string) (err error) {
	if source, isRegexp := strings.CutPrefix(written, regexpMark); isRegexp {
		err = p.addRegexp(source)
	} else {
		err = p.addPath(written)
	}
	if err == nil {
		p.written = append(p.written, written)
	}
	return err
}

func (p *Patterns) addRegexp(source string) error {
	for i, source := range pathglob.Spellings(source) {
		re, prefix, err := compileRegexp(source, "")
		if err != nil && i == 0 {
			return err
		} else if err != nil {
			continue
		}
		match := re.MatchString
		if prefix == "" {
			text := requiredText(source)
			match = func(path string) bool { return strings.Contains(path, text) && re.MatchString(path) }
		}
		p.matchers = append(p.matchers, matcher{index: len(p.written), prefix: prefix, match: match})
	}
	return nil
}

// requiredText returns text that every match holds, which spares most paths an expression such as .*/test/.
func requiredText(source string) (longest string) {
	parsed, err := syntax.Parse(strings.TrimSpace(source), syntax.Perl)
	if err != nil || parsed.Op != syntax.OpConcat {
		return ""
	}
	for _, part := range parsed.Sub {
		if text := string(part.Rune); part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0 && pathglob.IsASCII(text) && len(text) > len(longest) {
			longest = text
		}
	}
	return longest
}

// lastHasWildcard finds an unescaped "*" or "?" in a glob's last name.
var lastHasWildcard = regexp.MustCompile(`(^|[^\\])[*?][^/]*$`)

func (p *Patterns) addPath(written string) error {
	path, err := rootedPath(written)
	if err != nil {
		return err
	}
	if strings.ContainsAny(path, globLetters) {
		if err := checkGlob(pathglob.EscapeNames(path)); err != nil {
			return err
		}
	}
	name, isDirectory := strings.CutSuffix(path, "/")
	whole := pathglob.Compile(name)
	if whole.Plain {
		if p.literals == nil {
			p.literals = map[string]int{}
		}
		p.literals[whole.Prefix] = len(p.written)
		if !strings.Contains(name, "[") {
			return nil
		}
	}
	// To doublestar, "a/*/**" also matches the file "a/b".
	globs := []string{name, name + "/**/*"}
	switch {
	case isDirectory:
		globs = globs[1:]
	case strings.HasSuffix(name, "/**"):
		globs = []string{name + "/*"}
	case lastHasWildcard.MatchString(name):
		globs = globs[:1]
	}
	for _, source := range globs {
		if glob := pathglob.Compile(source); !whole.Plain {
			p.matchers = append(p.matchers, matcher{index: len(p.written), prefix: glob.Prefix, match: glob.Match})
		}
		if glob, ok := pathglob.AsSets(source); ok {
			p.matchers = append(p.matchers, matcher{index: len(p.written), prefix: glob.Prefix, match: glob.Match, ambiguous: true})
		}
	}
	return nil
}

// rootedPath writes a path as git does, but keeps a final "/". It refuses what no path in git looks like.
func rootedPath(written string) (string, error) {
	switch {
	case written == "":
		return "", errors.New("it is empty")
	case written[0] == '!':
		return "", errors.New("a pattern cannot be negated")
	case written[0] == '^' || strings.HasSuffix(written, "$"):
		return "", errors.New(`it looks like a regular expression, which must start with "re:"`)
	}
	written, err := pathglob.Slashes(written)
	if err != nil {
		return "", err
	}
	names := strings.Split(written, "/")
	last := names[len(names)-1]
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || name == "." })
	switch {
	case slices.Contains(names, ".."):
		return "", errors.New(`a path in a repository holds no ".."`)
	case len(names) > 1 && strings.HasSuffix(names[0], ":"):
		return "", errors.New("it starts with a drive or an address, and not at the repository's root")
	case len(names) > 0 && (last == "" || last == "."):
		names = append(names, "")
	}
	return strings.Join(names, "/"), nil
}

func checkGlob(glob string) error {
	if !doublestar.ValidatePattern(glob) {
		return errors.New("a bracket or brace is not closed")
	}
	if strings.Count(glob, "{")-strings.Count(strings.ReplaceAll(glob, `\\`, ""), `\{`) > maxBraces {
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
