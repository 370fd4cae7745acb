package yamlfile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	noBreakSpace = '\u00a0'
	blanks       = " \t\u00a0"
	// maxBracketed bounds the search for a closing bracket inside a word.
	maxBracketed = 256
)

// documentMark is a directive, or a line that starts or ends a document.
var documentMark = regexp.MustCompile(`^(%|(---|\.\.\.)([\s\x{a0}]+#|[\s\x{a0}]*$))`)

// scanner follows where values start and end, so that mistakes are corrected only
// between them and a value's own text reaches the caller as written.
type scanner struct {
	// blocks are the block scalars, and open the one that takes the next line.
	blocks []*block
	open   *block
	// parent is the indentation of the last key or dash outside brackets.
	parent int
	// quote and depth are the quote and the number of brackets that are open.
	quote rune
	depth int
	// inPlain means that a value without quotes has run to the end of a line.
	inPlain bool

	line []rune
	at   int
	// start is where the node at hand starts, and hasKey whether one before it was a key.
	start  int
	hasKey bool
}

func isBlank(text string) bool { return strings.Trim(text, blanks) == "" }

func leadingSpaces(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// plainIndent replaces the no-break spaces in a line's indentation.
func plainIndent(line string) string {
	content := strings.TrimLeft(line, blanks)
	return strings.ReplaceAll(line[:len(line)-len(content)], "\u00a0", " ") + content
}

// scan returns a line as the parser should get it. If a tab indents it, it also returns the tab's column.
func (s *scanner) scan(written string) (line string, tabColumn int) {
	if s.open != nil && s.open.add(written) {
		return "", 0
	}
	s.open, line = nil, plainIndent(written)
	spaces := leadingSpaces(line)
	continues := s.quote != 0 || s.inPlain && spaces > s.parent && s.depth == 0
	if continues && leadingSpaces(written) > s.parent {
		line = written
	}
	content := strings.TrimLeft(line, " \t")
	indent := len(line) - len(content)
	switch {
	case content == "":
		return "", 0
	case s.quote == 0 && content[0] == '#':
		s.inPlain = false
		return "#", 0
	case documentMark.MatchString(line):
		s.inPlain = false
		return strings.ReplaceAll(line, "\u00a0", " "), 0
	case spaces < indent && !continues:
		tabColumn = spaces + 1
	}
	s.line, s.at, s.hasKey = []rune(strings.Repeat(" ", indent)+content), indent, continues
	s.start = indent
	if s.quote != 0 {
		s.quoted()
	} else if continues || s.inPlain && s.depth > 0 {
		if s.line[s.at] == '-' {
			s.line[s.at] = maskOf('-')
		}
		s.plain()
	}
	for s.at < len(s.line) {
		s.token()
	}
	if s.open != nil {
		s.open.pasted = plainIndent(written) != written
	}
	if line = string(s.line); s.quote == 0 {
		line = strings.TrimRight(line, " ")
	}
	return line, tabColumn
}

// blankAt also holds past the end of the line.
func (s *scanner) blankAt(at int) bool {
	return at >= len(s.line) || strings.ContainsRune(blanks, s.line[at])
}

func (s *scanner) token() {
	r := s.line[s.at]
	s.inPlain = false
	switch {
	case s.blankAt(s.at):
		s.line[s.at] = ' '
	case r == '#':
		s.line = s.line[:s.at+1]
	case r == '"' || r == '\'':
		s.quote, s.start = r, s.at
		s.at++
		s.quoted()
		return
	case r == '[' || r == '{':
		s.depth, s.hasKey = s.depth+1, false
	case s.depth > 0 && (r == ']' || r == '}'):
		s.depth--
	case s.depth > 0 && r == ',':
		s.hasKey = false
	case r == ':' && (s.blankAt(s.at+1) || s.depth > 0 && !s.hasKey):
		if s.hasKey = true; s.depth == 0 {
			s.parent = s.start
		}
	case s.depth == 0 && !s.hasKey && (r == '-' || r == '?') && s.blankAt(s.at+1):
		s.parent = s.at
	case r == '&' || r == '!':
		for !s.blankAt(s.at+1) && !strings.ContainsRune(",[]{}", s.line[s.at+1]) {
			s.at++
		}
	case s.depth == 0 && (r == '|' || r == '>') && s.startBlock():
	default:
		s.start = s.at
		s.at++
		s.plain()
		return
	}
	s.at++
}

// startBlock puts the number of a block scalar in the place of its header.
func (s *scanner) startBlock() bool {
	// Spares a long line with many such marks a copy of its rest for each.
	after := s.at + 1
	for after < len(s.line) && (s.blankAt(after) || strings.ContainsRune("+-123456789", s.line[after])) {
		after++
	}
	if after < len(s.line) && (s.line[after] != '#' || !s.blankAt(after-1)) {
		return false
	}
	if s.open = parseBlockHeader(string(s.line[s.at:]), s.parent); s.open == nil {
		return false
	}
	s.line = append(s.line[:s.at], []rune(`"`+blockMark+strconv.Itoa(len(s.blocks))+`"`)...)
	s.blocks, s.at = append(s.blocks, s.open), len(s.line)
	return true
}

// quoted passes over text in quotes, to its end or that of the line.
func (s *scanner) quoted() {
	// Blanks before a line break are no part of the text, unless escaped.
	end := s.at
	for ; s.at < len(s.line); s.at++ {
		switch r := s.line[s.at]; {
		case r == '\\' && s.quote == '"':
			if s.at++; s.at < len(s.line) && (s.line[s.at] == ' ' || s.line[s.at] == '\t') {
				s.line[s.at-1], s.line[s.at] = escapeMask, maskOf(s.line[s.at])
			}
		case r == '\'' && s.quote == r && s.at+1 < len(s.line) && s.line[s.at+1] == r:
			s.line[s.at], s.line[s.at+1] = escapeMask, maskOf(r)
			s.at++
		case r == s.quote:
			s.quote = 0
			s.at++
			return
		case r == ' ' || r == '\t':
			s.maskTab()
			continue
		}
		end = min(s.at+1, len(s.line))
	}
	s.line = s.line[:end]
}

// plain passes over text without quotes, to its end or that of the line.
func (s *scanner) plain() {
	for ; s.at < len(s.line); s.at++ {
		switch r := s.line[s.at]; {
		case s.blankAt(s.at):
			if !s.innerBlanks() {
				return
			}
		case r == ':' && s.endsKey():
			return
		case s.depth > 0 && strings.ContainsRune(",[]{}", r) && !s.maskBrackets():
			return
		}
	}
	s.inPlain = true
}

// innerBlanks passes over a run of blanks, unless a comment or a mark follows it.
func (s *scanner) innerBlanks() bool {
	end := s.at
	for end < len(s.line) && s.blankAt(end) {
		end++
	}
	switch {
	case end == len(s.line):
		s.line = s.line[:s.at]
		return true
	case s.line[end] == '#' && (s.line[end-1] != noBreakSpace || s.blankAt(end+1)),
		s.line[end] == ':' && !s.hasKey && s.blankAt(end+1),
		s.depth > 0 && strings.ContainsRune(",]}", s.line[end]):
		return false
	}
	for ; s.at < end; s.at++ {
		s.maskTab()
	}
	s.at--
	return true
}

func (s *scanner) maskTab() {
	if s.line[s.at] == '\t' {
		s.line[s.at] = maskOf('\t')
	}
}

// endsKey tells whether the colon at hand is YAML's. Before a no-break space it is only after a first word.
func (s *scanner) endsKey() bool {
	next := s.at + 1
	if next < len(s.line) && s.line[next] == noBreakSpace {
		return !s.hasKey && s.at-s.start <= maxKeyBytes && !slices.Contains(s.line[s.start:s.at], ' ')
	}
	return s.blankAt(next) || s.depth > 0 && !s.hasKey && strings.ContainsRune(`,[]{}"'`, s.line[next])
}

// maskBrackets keeps a pair of brackets that opens inside a word in that word, as in [pages/[id]/, *.{c,h}].
func (s *scanner) maskBrackets() bool {
	if r := s.line[s.at]; r != '[' && r != '{' || s.at == s.start || s.blankAt(s.at-1) || s.line[s.at-1] == ':' {
		return false
	}
	open := 0
	for end := s.at; !s.blankAt(end) && end < s.at+maxBracketed; end++ {
		switch s.line[end] {
		case '[', '{':
			open++
		case ']', '}':
			open--
		}
		if open == 0 {
			for ; s.at <= end; s.at++ {
				s.line[s.at] = maskOf(s.line[s.at])
			}
			s.at = end
			return true
		}
	}
	return false
}
