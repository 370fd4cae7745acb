package yamlfile

import (
	"fmt"

	"github.com/goccy/go-yaml/token"
)

// The limits past which a file is refused.
const (
	MaxBytes = 1 << 20
	maxDepth = 32
	// maxTokens counts keys, values and the marks between them.
	maxTokens = 100_000
	// maxKeys is for the whole file. An empty list entry counts as a key.
	maxKeys     = 10_000
	maxKeyBytes = 1024
	// maxValues counts a file with its aliases written out.
	maxValues = 200_000
	// bytesPerValue makes long text count as several values.
	bytesPerValue = 64
)

// shape follows the nesting of a stream of tokens.
type shape struct {
	// columns are those of the open block mappings and lists.
	columns []int
	// brackets are the open flow mappings and lists.
	brackets []token.Type
	// prefixes counts the anchors and tags in a row.
	prefixes int
	keys     int
}

// withinLimits runs before the parser, whose time grows with the square of
// the depth, of the number of keys and of the number of empty values.
func withinLimits(report *Report, tokens token.Tokens) bool {
	var s shape
	previous := tokens[0]
	for i, t := range tokens {
		s.follow(previous, t)
		switch {
		case len(s.columns)+len(s.brackets)+s.prefixes > maxDepth:
			reportTooDeep(report, posOf(t))
		case s.keys > maxKeys:
			report.Add(posOf(t), fmt.Sprintf("the file has more than %d keys", maxKeys), "shorten it")
		case i >= maxTokens:
			report.Add(posOf(t), fmt.Sprintf("the file has more than %d keys, values and marks", maxTokens), "shorten it")
		case t.Type == token.MappingValueType && len(previous.Value) > maxKeyBytes:
			report.Add(posOf(previous), fmt.Sprintf("a key is longer than %d bytes", maxKeyBytes), "shorten it")
		default:
			previous = t
			continue
		}
		return false
	}
	return true
}

func (s *shape) follow(previous, t *token.Token) {
	if t.Type == token.AnchorType || t.Type == token.TagType {
		s.prefixes++
	} else if previous.Type != token.AnchorType {
		s.prefixes = 0
	}
	switch t.Type {
	case token.MappingStartType:
		s.keys++
		s.brackets = append(s.brackets, t.Type)
	case token.SequenceStartType:
		s.brackets = append(s.brackets, t.Type)
	case token.SequenceEndType, token.MappingEndType:
		s.brackets = s.brackets[:max(len(s.brackets)-1, 0)]
	case token.CollectEntryType:
		if previous.Type == t.Type || len(s.brackets) > 0 && s.brackets[len(s.brackets)-1] == token.MappingStartType {
			s.keys++
		}
	case token.SequenceEntryType, token.MappingKeyType:
		s.enter(t.Position.Column)
		if previous.Type == t.Type {
			s.keys++
		}
	case token.MappingValueType:
		if len(s.brackets) == 0 {
			s.keys++
			s.enter(previous.Position.Column)
		}
	}
}

func (s *shape) enter(column int) {
	for len(s.columns) > 0 && s.columns[len(s.columns)-1] >= column {
		s.columns = s.columns[:len(s.columns)-1]
	}
	s.columns = append(s.columns, column)
}

func reportTooDeep(report *Report, at Pos) {
	report.Add(at, fmt.Sprintf("values are nested more than %d deep", maxDepth), "check for brackets that are not closed")
}
