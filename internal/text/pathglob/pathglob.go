// Package pathglob matches paths against globs as people type them. It is
// doublestar's syntax, in which brackets and braces also stand for themselves,
// because directories such as pages/[id] have them in their names.
package pathglob

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// maxEither bounds the groups that are read both ways, as each can double the cost of a match.
const maxEither = 6

// Glob is a compiled glob or plain path.
type Glob struct {
	// Prefix starts one of the Spellings of every path that matches, with "/" after it.
	Prefix string
	// Plain means that it matches only Prefix.
	Plain bool

	// either has each group as its own text too. Only a path with a bracket or brace needs that.
	glob, either string
}

// Compile reads a glob. One that is not valid is a plain path.
func Compile(written string) Glob {
	written = norm.NFC.String(written)
	glob := EscapeNames(written)
	if !doublestar.ValidatePattern(glob) {
		return Glob{Prefix: written, Plain: true}
	}
	var prefix strings.Builder
	for at := 0; at < len(glob); at++ {
		switch glob[at] {
		case '*', '?', '[', '{':
			return Glob{Prefix: prefix.String(), glob: tighten(glob), either: (&rewriter{left: maxEither}).either(glob)}
		case '\\':
			at++
		}
		prefix.WriteByte(glob[at])
	}
	return Glob{Prefix: prefix.String(), Plain: true}
}

// Match tells whether the glob matches the whole of a path, in this one spelling.
func (g Glob) Match(path string) bool {
	if g.Plain {
		return path == g.Prefix
	}
	return doublestar.MatchUnvalidated(g.glob, path) ||
		g.either != g.glob && strings.ContainsAny(path, "[{") && doublestar.MatchUnvalidated(g.either, path)
}

// Spellings returns a path, and its composed form if that differs. An accented letter can
// be one character or two, which look alike; git and file systems keep whichever they got.
func Spellings(path string) []string {
	if composed := norm.NFC.String(path); composed != path {
		return []string{path, composed}
	}
	return []string{path}
}

// IsASCII tells whether text has only one spelling.
func IsASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

var (
	// bracketedName is all of a name but its extensions: [id], [...slug].tsx, [[lang]] or {{project.name}}.
	bracketedName = regexp.MustCompile(`^(\[\[?(?:\.\.\.)?[\pL\pN_][\pL\pN_=-]*\]\]?|\{\{[^,{}*?\\]*\}\})(?:\.|$)`)
	alternatives  = regexp.MustCompile(`\{[^{}\\]*\}`)
	neverSet      = regexp.MustCompile(`\[\.\.\.|\[\[|\{\{`)
	letterRange   = regexp.MustCompile(`.-.`)
)

// EscapeNames escapes the brackets and braces that look like part of a name.
// As a set of characters, pages/[user]/ would take in pages/u/.
func EscapeNames(glob string) string {
	if !strings.ContainsAny(glob, "[{") {
		return glob
	}
	names := strings.Split(glob, "/")
	for i, name := range names {
		if found := bracketedName.FindStringSubmatch(name); found != nil && !isSet(found[1]) {
			names[i] = escapeMarks(found[1]) + name[len(found[1]):]
		}
	}
	return strings.Join(names, "/")
}

// AsSets compiles a glob with its words in brackets as sets of letters, since nothing proves that [ba] is a
// name as [id] is. ok is false if it has no such word, or has a name that nobody could mean as a set.
func AsSets(written string) (g Glob, ok bool) {
	written = norm.NFC.String(written)
	if EscapeNames(written) == written || neverSet.MatchString(written) || !doublestar.ValidatePattern(written) {
		return Glob{}, false
	}
	glob := tighten(written)
	return Glob{Prefix: glob[:strings.IndexAny(glob, `*?[{\`)], glob: glob, either: glob}, true
}

// isSet tells [abc], [Dd] and [a-z_] from words: a set has its letters once each, in the order of the alphabet.
func isSet(group string) bool {
	members := group[1 : len(group)-1]
	if strings.ContainsAny(members, "[]{.") {
		return false
	}
	members = letterRange.ReplaceAllStringFunc(members, func(span string) string {
		if ends := []rune(span); ends[0] <= ends[2] {
			return ""
		}
		return span
	})
	letters := slices.DeleteFunc([]rune(members), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.IsSortedFunc(letters, func(a, b rune) int { return int(unicode.ToLower(a) - unicode.ToLower(b)) }) &&
		len(slices.Compact(slices.Clone(letters))) == len(letters)
}

// tighten drops the space in {a, b}, which nobody means as part of a name.
func tighten(glob string) string {
	return alternatives.ReplaceAllStringFunc(glob, func(group string) string { return strings.ReplaceAll(group, ", ", ",") })
}

// rewriter gives the groups of a valid glob their own text as one more alternative.
type rewriter struct{ left int }

func (w *rewriter) either(glob string) string {
	var out strings.Builder
	for at := 0; at < len(glob); {
		end := endOfPart(glob, at)
		switch part := glob[at:end]; {
		case part[0] == '{':
			tight := tighten(part)
			out.WriteString("{" + w.either(tight[1:len(tight)-1]) + "," + escapeMarks(part) + "}")
		case part[0] == '[' && w.left > 0:
			w.left--
			out.WriteString("{[" + escapeMarks(part[1:len(part)-1]) + "]," + escapeMarks(part) + "}")
		case part[0] == '[' && at > 0 && glob[at-1] == '/':
			// So many are the names of a deep route.
			out.WriteString(escapeMarks(part))
		default:
			out.WriteString(part)
		}
		at = end
	}
	return out.String()
}

// endOfPart returns the end of the character, escape or group that starts at an index.
func endOfPart(glob string, start int) int {
	at := start + 1
	switch glob[start] {
	case '\\':
		return min(at+1, len(glob))
	case '[':
		for ; at < len(glob) && glob[at] != ']'; at++ {
			if glob[at] == '\\' {
				at++
			}
		}
	case '{':
		for at < len(glob) && glob[at] != '}' {
			at = endOfPart(glob, at)
		}
	default:
		return at
	}
	return min(at+1, len(glob))
}

// escapeMarks escapes the brackets, braces and commas that are not escaped yet.
func escapeMarks(text string) string {
	return unescapedMark.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '\\' {
			return found
		}
		return `\` + found
	})
}

var (
	unescapedMark = regexp.MustCompile(`\\.|[\[\]{},]`)
	// separator is a backslash with nothing to escape.
	separator = regexp.MustCompile(`\\([\pL\pN_]|$)`)
	// escape is a backslash that no name starts after, or a class of a regular expression.
	escape = regexp.MustCompile(`\\([\])}]|[dsw][+*{])`)
	// ambiguous can be either: src\*.c, or app\[id].
	ambiguous = regexp.MustCompile(`^[^/]*[^/\\]\\[*\[{(][^/]*$`)
)

// Slashes rewrites a path from Windows with "/". It refuses one whose backslashes may as well be escapes.
func Slashes(written string) (string, error) {
	if !strings.Contains(written, `\`) {
		return written, nil
	}
	separates, escapes := separator.MatchString(written), escape.MatchString(written)
	switch {
	case separates && !escapes:
		return strings.ReplaceAll(written, `\`, "/"), nil
	case separates, !escapes && ambiguous.MatchString(written):
		return "", errors.New(`its "\" may separate directories or escape a character, so separate directories with "/"`)
	}
	return written, nil
}
