package yamlfile

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const syntaxFix = "check the indentation and the space after each colon, here and on the line above, and put text that holds any of : # [ ] { } in quotes"

// parse returns the file's one document, or nil after reporting why there is none.
func parse(report *Report, text string) (body ast.Node) {
	// A reload must not take a running server down, whatever the parser makes of a file.
	defer func() {
		if recover() != nil {
			report.Add(Pos{}, "the file is not valid YAML", "check it for stray characters")
			body = nil
		}
	}()
	tokens, ok := oneDocument(report, lexer.Tokenize(text))
	if !ok || !withinLimits(report, tokens) {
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
	return file.Docs[0].Body
}

// oneDocument drops comments and the marks around a document, and refuses a
// second document, which the parser sometimes drops without an error.
func oneDocument(report *Report, all token.Tokens) (token.Tokens, bool) {
	var tokens token.Tokens
	var end *token.Token
	directiveLine := 0
	for _, t := range all {
		switch {
		case t.Type == token.CommentType || t.Position.Line == directiveLine:
		case t.Type == token.DirectiveType && len(tokens) == 0:
			directiveLine = t.Position.Line
		case t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType:
			if len(tokens) > 0 {
				end = t
			}
		case end != nil:
			report.Add(posOf(end), "a second document starts here", "remove this line to join the two")
			return nil, false
		default:
			tokens = append(tokens, t)
		}
	}
	if len(tokens) == 0 {
		report.Add(Pos{}, "the file is empty", "check that it is the right file, and that it was saved")
	}
	return tokens, len(tokens) > 0
}

func posOf(t *token.Token) Pos {
	if t == nil || t.Position == nil {
		return Pos{}
	}
	return Pos{t.Position.Line, t.Position.Column}
}
