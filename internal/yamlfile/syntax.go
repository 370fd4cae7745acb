package yamlfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const syntaxFix = "check the indentation here and on the line above, and put text that holds any of : # [ ] { } in quotes"

// parse returns the file's one document, or nil after reporting why there is none.
func parse(report *Report, text string) (body ast.Node) {
	// A reload must not take a running server down, whatever the parser makes of a file.
	defer func() {
		if recover() != nil {
			report.Add(Pos{}, "the file is not valid YAML", "check it for stray characters")
			body = nil
		}
	}()
	tokens := lexer.Tokenize(text)
	if !withinLimits(report, tokens) {
		return nil
	}
	// Duplicate keys are reported later, all at once.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		at, message := Pos{}, err.Error()
		if syntax, ok := errors.AsType[yaml.Error](err); ok {
			at, message = posOf(syntax.GetToken()), syntax.GetMessage()
		}
		report.Add(at, "this is not valid YAML: "+strings.Trim(Quote(unmask.Replace(message)), `"`), syntaxFix)
		return nil
	}
	for _, document := range file.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); directive || document.Body == nil {
			continue
		}
		if body != nil {
			report.Add(posOf(document.Start), "a second document starts here", `remove the "---" and join the two`)
			return nil
		}
		body = document.Body
	}
	if body == nil {
		report.Add(Pos{}, "the file is empty", "check that it is the right file, and that it was saved")
	}
	return body
}

// level is an open block mapping or list: the column of its entries, and their number so far.
type level struct {
	column, entries int
}

// withinLimits runs before the parser, whose time grows with the square of
// the depth and of the length of a mapping.
func withinLimits(report *Report, tokens token.Tokens) bool {
	var blocks []level
	brackets := 0
	for i, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.SequenceEntryType, token.MappingKeyType:
			blocks = enter(blocks, t.Position.Column, 0)
		case token.MappingValueType:
			if brackets == 0 && i > 0 {
				blocks = enter(blocks, tokens[i-1].Position.Column, 1)
			}
		}
		switch {
		case len(blocks)+brackets > MaxDepth:
			reportTooDeep(report, posOf(t))
			return false
		case len(blocks) > 0 && blocks[len(blocks)-1].entries > MaxKeys:
			report.Add(posOf(t), fmt.Sprintf("a mapping has more than %d keys", MaxKeys), "shorten it")
			return false
		}
	}
	return true
}

func enter(blocks []level, column, entries int) []level {
	for len(blocks) > 0 && blocks[len(blocks)-1].column > column {
		blocks = blocks[:len(blocks)-1]
	}
	if len(blocks) == 0 || blocks[len(blocks)-1].column < column {
		blocks = append(blocks, level{column: column})
	}
	blocks[len(blocks)-1].entries += entries
	return blocks
}

func reportTooDeep(report *Report, at Pos) {
	report.Add(at, fmt.Sprintf("values are nested more than %d deep", MaxDepth), "check for brackets that are not closed")
}

func posOf(t *token.Token) Pos {
	if t == nil || t.Position == nil {
		return Pos{}
	}
	return Pos{t.Position.Line, t.Position.Column}
}
