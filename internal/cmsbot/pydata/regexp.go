package pydata

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
)

const maxPattern = 1000

var (
	// patternPiece is an escape, a class, a repeat without a minimum, or the start of a special group.
	patternPiece = regexp.MustCompile(`(?s)\\u[[:xdigit:]]{4}|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{,\d*\}|\(\?[a-zA-Z-]*<?`)
	classPiece   = regexp.MustCompile(`(?s)\\u[[:xdigit:]]{4}|\\.|\[`)
	sharedGroup  = regexp.MustCompile(`^\(\?(?:P<|[ims-]*)$`)
)

// GoRegexp rewrites a regular expression of Python's to mean the same in Go, for text in ASCII.
func GoRegexp(python string) (string, error) {
	if len(python) > maxPattern {
		return "", fmt.Errorf("it is longer than %d bytes", maxPattern)
	}
	unknown := ""
	escape := func(piece string) string {
		switch letter := piece[1:]; {
		case len(letter) == len("u0000"):
			return `\x{` + letter[1:] + `}`
		case letter == "Z":
			return `\z`
		case strings.ContainsAny(letter, "123456789CEPQpz"):
			unknown = piece
		}
		return piece
	}
	source := patternPiece.ReplaceAllStringFunc(python, func(piece string) string {
		switch piece[0] {
		case '\\':
			return escape(piece)
		case '{':
			return "{0" + piece[1:]
		case '[':
			// To Go, [[:alpha:]] would be one class.
			return "[" + classPiece.ReplaceAllStringFunc(piece[1:], func(inner string) string {
				if inner == "[" {
					return `\[`
				}
				return escape(inner)
			})
		}
		if !sharedGroup.MatchString(piece) {
			unknown = piece
		}
		return piece
	})
	if unknown != "" {
		return "", fmt.Errorf("there is nothing in Go's syntax for Python's %s", unknown)
	}
	_, err := syntax.Parse(source, syntax.Perl)
	if reason, ok := errors.AsType[*syntax.Error](err); ok {
		return "", fmt.Errorf("in Go's syntax it has an error: %s", reason.Code)
	}
	return source, err
}

// CompilePrefix returns an expression that matches where Python's re.match does.
func CompilePrefix(python string) (*regexp.Regexp, error) {
	source, err := GoRegexp(python)
	if err != nil {
		return nil, err
	}
	return regexp.Compile(`^(?:` + source + `)`)
}
