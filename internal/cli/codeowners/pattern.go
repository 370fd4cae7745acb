package codeowners

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

const anyDepth = "**"

var (
	// readsTheSame holds only what means the same in both syntaxes.
	readsTheSame  = regexp.MustCompile(`^[\w./*?+-]+$`)
	bracketedName = regexp.MustCompile(`^\[\[?[\pL\pN_.=-]+\]\]?(\.[\w.]+)?$`)
	brackets      = strings.NewReplacer("[", `\[`, "]", `\]`)
	stars         = regexp.MustCompile(`\*+`)
)

// pattern is anchored at the root. It names a file, the directories whose content it covers, or both.
type pattern struct {
	segments        []string
	file, directory bool
}

// translate restates a pattern as paths and globs or, failing that, as a regular expression.
func translate(written string) ([]string, error) {
	p, err := parsePattern(written)
	if err != nil {
		return nil, err
	}
	expression, err := p.expression()
	if err != nil {
		return nil, err
	}
	if !readsTheSame.MatchString(written) {
		return []string{"re:" + expression}, nil
	}
	return p.globs(), nil
}

// escapeNames takes [id] and [...slug].tsx as names, since CODEOWNERS has no ranges.
func escapeNames(written string) string {
	names := strings.Split(written, "/")
	for i, name := range names {
		if bracketedName.MatchString(name) {
			names[i] = brackets.Replace(name)
		}
	}
	return strings.Join(names, "/")
}

func parsePattern(written string) (pattern, error) {
	switch {
	case strings.HasPrefix(written, "!"):
		return pattern{}, errors.New(`is negated with "!", which CODEOWNERS does not allow`)
	case strings.HasPrefix(written, `\#`):
		return pattern{}, errors.New(`starts with "\#", which CODEOWNERS does not allow`)
	}
	body, directoryOnly := strings.CutSuffix(written, "/")
	p := pattern{segments: strings.Split(strings.TrimPrefix(body, "/"), "/"), file: !directoryOnly, directory: true}
	if slices.ContainsFunc(p.segments, func(s string) bool { return s == "" || s == "." || s == ".." }) {
		return pattern{}, errors.New("matches no path in a repository")
	}
	if !strings.Contains(body, "/") {
		p.segments = slices.Insert(p.segments, 0, anyDepth)
	}
	p.segments = slices.CompactFunc(p.segments, func(a, b string) bool { return a == anyDepth && b == anyDepth })
	switch p.segments[len(p.segments)-1] {
	case anyDepth:
		// A final "**" is one or more levels.
		p.segments, p.directory = append(p.segments, "*"), directoryOnly
	case "*":
		// Unlike in .gitignore, docs/* does not reach into subdirectories.
		p.directory = directoryOnly
	}
	return p, nil
}

func (p pattern) globs() []string {
	segments := slices.Clone(p.segments)
	for i, segment := range segments {
		if segment != anyDepth {
			segments[i] = stars.ReplaceAllString(segment, "*")
		}
	}
	glob := strings.Join(segments, "/")
	switch {
	case !p.directory:
		return []string{glob}
	case !p.file:
		return []string{glob + "/**"}
	case !strings.ContainsAny(glob, "*?"):
		return []string{glob}
	}
	return []string{glob, glob + "/**"}
}

func (p pattern) expression() (string, error) {
	var expression strings.Builder
	expression.WriteString("(?s)")
	for i, segment := range p.segments {
		if segment == anyDepth {
			expression.WriteString("(.*/)?")
			continue
		}
		name, err := nameExpression(segment)
		if err != nil {
			return "", err
		}
		expression.WriteString(name)
		if i < len(p.segments)-1 {
			expression.WriteString("/")
		}
	}
	switch {
	case !p.directory:
		return expression.String() + "$", nil
	case !p.file:
		return expression.String() + "/", nil
	}
	return expression.String() + "(/|$)", nil
}

func nameExpression(segment string) (string, error) {
	var expression strings.Builder
	escaped := false
	for _, r := range segment {
		switch {
		case escaped || !strings.ContainsRune(`\*?[]`, r):
			expression.WriteString(regexp.QuoteMeta(string(r)))
			escaped = false
		case r == '\\':
			escaped = true
		case r == '*':
			expression.WriteString("[^/]*")
		case r == '?':
			expression.WriteString("[^/]")
		default:
			return "", errors.New(`has a range in "[ ]", which CODEOWNERS does not allow`)
		}
	}
	if escaped {
		return "", errors.New(`has a "\" that escapes nothing`)
	}
	return expression.String(), nil
}
