package yamlfile

import (
	"fmt"

	"github.com/goccy/go-yaml/token"
)

// The limits past which a file is refused.
const (
	MaxBytes = 1 << 20
	MaxDepth = 32
	// MaxTokens counts keys, values and the marks between them.
	MaxTokens = 100_000
	// MaxKeys is for the whole file. An empty list entry counts as a key.
	MaxKeys     = 10_000
	MaxKeyBytes = 1024
	// MaxValues counts a file with its aliases written out.
	MaxValues = 200_000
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
		case len(s.columns)+len(s.brackets)+s.prefixes > MaxDepth:
			reportTooDeep(report, posOf(t))
		case s.keys > MaxKeys:
			report.Add(posOf(t), fmt.Sprintf("the file has more than %d keys", MaxKeys), "shorten it")
		case i >= MaxTokens:
			report.Add(posOf(t), fmt.Sprintf("the file has more than %d keys, values and marks", MaxTokens), "shorten it")
		case t.Type == token.MappingValueType && len(previous.Value) > MaxKeyBytes:
			report.Add(posOf(previous), fmt.Sprintf("a key is longer than %d bytes", MaxKeyBytes), "shorten it")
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
	report.Add(at, fmt.Sprintf("values are nested more than %d deep", MaxDepth), "check for brackets that are not closed")
}
