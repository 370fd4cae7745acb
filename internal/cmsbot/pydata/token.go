package pydata

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

type tokenKind int

const (
	nameToken tokenKind = iota
	numberToken
	stringToken
	// formatToken is an f-string.
	formatToken
	markToken
	// oddToken is one that no statement of ours takes, such as bytes.
	oddToken
)

type token struct {
	kind tokenKind
	text string
	line int
}

// logicalLine is a line with its continuations.
type logicalLine struct {
	indent int
	tokens []token
}

// syntaxError is a fault after which nothing in the file can be trusted.
type syntaxError struct {
	line  int
	cause string
}

var (
	wordStart   = regexp.MustCompile(`^[\pL_][\pL\pN_]*`)
	numberStart = regexp.MustCompile(`^\d[\w.]*`)
	markStart   = regexp.MustCompile(`^(?:->|<>|(?:\*\*|//|<<|>>|[-+*/%&|^<>=!:])=?|[()\[\]{},.;])`)
	quoteStart  = regexp.MustCompile(`^(?i:[rubf]|r[bf]|[bfu]r)?("""|'''|"|')`)
)

type tokenizer struct {
	rest    string
	line    int
	lines   []logicalLine
	current logicalLine
	open    []token
}

// tokenize takes text whose lines end in "\n".
func tokenize(text string) ([]logicalLine, *syntaxError) {
	t := &tokenizer{rest: text + "\n", line: 1}
	for t.rest != "" {
		if err := t.next(); err != nil {
			return nil, err
		}
	}
	if len(t.open) > 0 {
		return nil, &syntaxError{t.open[0].line, "a bracket is never closed"}
	}
	t.endLine()
	return t.lines, nil
}

func (t *tokenizer) next() *syntaxError {
	r, size := utf8.DecodeRuneInString(t.rest)
	switch r {
	case '#':
		size = strings.IndexByte(t.rest, '\n')
	case '\n':
		if t.line++; len(t.open) == 0 {
			t.endLine()
		}
	case ' ', '\u00a0', '\t', '\f':
		if len(t.current.tokens) == 0 && r == '\t' {
			t.current.indent += 8 - t.current.indent%8
		} else if len(t.current.tokens) == 0 && r != '\f' {
			t.current.indent++
		}
	case '\\':
		after, continues := strings.CutPrefix(strings.TrimLeft(t.rest[1:], " \t"), "\n")
		if !continues {
			return &syntaxError{t.line, "a backslash stands outside quotes"}
		}
		size = len(t.rest) - len(after)
		t.line++
	default:
		return t.token(size)
	}
	t.rest = t.rest[size:]
	return nil
}

func (t *tokenizer) endLine() {
	if len(t.current.tokens) > 0 {
		t.lines = append(t.lines, t.current)
	}
	t.current = logicalLine{}
}

func (t *tokenizer) token(firstRune int) *syntaxError {
	if match := quoteStart.FindStringSubmatch(t.rest[:min(len(t.rest), 5)]); match != nil {
		return t.quoted(strings.ToLower(strings.TrimSuffix(match[0], match[1])), match[1])
	}
	next := token{oddToken, t.rest[:firstRune], t.line}
	if mark := markStart.FindString(t.rest[:min(len(t.rest), 3)]); mark != "" {
		next.kind, next.text = markToken, mark
	} else if word := wordStart.FindString(t.rest); word != "" {
		next.kind, next.text = nameToken, word
	} else if number := numberStart.FindString(t.rest); number != "" {
		next.kind, next.text = numberToken, number
	}
	t.rest = t.rest[len(next.text):]
	t.current.tokens = append(t.current.tokens, next)
	if strings.ContainsAny(next.text, "([{") {
		t.open = append(t.open, next)
	} else if at := strings.Index(")]}", next.text); at >= 0 {
		if len(t.open) == 0 || t.open[len(t.open)-1].text != "([{"[at:at+1] {
			return &syntaxError{t.line, "a bracket closes that was not opened"}
		}
		t.open = t.open[:len(t.open)-1]
	}
	return nil
}

func (t *tokenizer) quoted(prefix, quote string) *syntaxError {
	body := t.rest[len(prefix)+len(quote):]
	end := 0
	for ; !strings.HasPrefix(body[min(end, len(body)):], quote); end++ {
		if end >= len(body) || body[end] == '\n' && len(quote) == 1 {
			return &syntaxError{t.line, "a quote is never closed"}
		}
		if body[end] == '\\' {
			end++
		}
	}
	next, readable := token{stringToken, body[:end], t.line}, true
	if !strings.Contains(prefix, "r") {
		next.text, readable = unescape(next.text)
	}
	if strings.Contains(prefix, "f") {
		next.kind = formatToken
	} else if !readable || strings.Contains(prefix, "b") {
		next.kind = oddToken
	}
	t.current.tokens = append(t.current.tokens, next)
	t.line += strings.Count(body[:end], "\n")
	t.rest = body[end+len(quote):]
	return nil
}

var escape = regexp.MustCompile(`(?s)\\(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|[0-7]{1,3}|.)`)

// unescape keeps the backslash of an escape that Python does not know, as Python does.
func unescape(text string) (plain string, ok bool) {
	if !strings.Contains(text, `\`) {
		return text, true
	}
	ok = true
	plain = escape.ReplaceAllStringFunc(text, func(written string) string {
		letter, digits, base := written[1], written[2:], 16
		if at := strings.IndexByte(`abfnrtv\'"`, letter); at >= 0 {
			return "\a\b\f\n\r\t\v\\'\""[at : at+1]
		}
		switch {
		case letter == '\n':
			return ""
		case letter >= '0' && letter <= '7':
			digits, base = written[1:], 8
		case !strings.ContainsAny(written[1:2], "xuUN"):
			return written
		}
		code, err := strconv.ParseInt(digits, base, 32)
		ok = ok && err == nil
		return string(rune(code))
	})
	return plain, ok
}
