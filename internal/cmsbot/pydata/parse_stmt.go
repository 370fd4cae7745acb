package pydata

import (
	"slices"
	"strings"
)

type stmtKind int

const (
	assignStmt stmtKind = iota // targets = value; a bare expression has no target
	updateStmt                 // targets[0] text= value
	deleteStmt                 // del targets
	importStmt                 // import names, or: from text import names
	globalStmt                 // global names
	jumpStmt                   // break, continue or return value
	ifStmt                     // if value: body, else: otherwise
	forStmt                    // for targets[0] in value: body, else: otherwise
	tryStmt                    // try: body, else: otherwise, with handlers and finally
	defStmt                    // def text(names, the last ones with defaults): body
	unreadStmt                 // anything else, of which only the words are known
)

type stmt struct {
	kind            stmtKind
	at              Pos
	text            string
	jump            flow
	value           *expr
	targets         []*expr
	defaults        []*expr
	names           []binding
	body, otherwise []*stmt
	handlers        [][]*stmt
	finally         []*stmt
	// lines are its source, with all that is indented under it.
	lines []logicalLine
}

// binding is a name, and what it is called here. A parameter has only its stars as its name.
type binding struct{ name, as string }

// parseBlock never fails: a statement that it cannot read becomes an unreadStmt.
func parseBlock(file string, lines []logicalLine, depth int) []*stmt {
	var block []*stmt
	for len(lines) > 0 {
		end := endOfClause(lines, 0)
		for end < len(lines) && continuesStatement(lines[end]) {
			end = endOfClause(lines, end)
		}
		block = append(block, parseStatement(file, lines[:end], depth)...)
		lines = lines[end:]
	}
	return block
}

// endOfClause skips a line and those indented under it.
func endOfClause(lines []logicalLine, start int) int {
	end := start + 1
	for end < len(lines) && lines[end].indent > lines[start].indent {
		end++
	}
	return end
}

func continuesStatement(line logicalLine) bool {
	return (&parser{tokens: line.tokens}).sees("elif", "else", "except", "finally")
}

func parseStatement(file string, lines []logicalLine, depth int) (statements []*stmt) {
	p := &clauseParser{parser: parser{file: file, depth: depth}, rest: lines}
	p.nextClause()
	at := p.pos()
	defer func() {
		if cause := recover(); cause == (misread{}) {
			statements = []*stmt{{kind: unreadStmt, at: at, lines: lines}}
		} else if cause != nil {
			panic(cause)
		}
	}()
	defer p.deeper()()
	if p.sees("if", "for", "try", "def") {
		statements = []*stmt{p.compound()}
		statements[0].lines = lines
	} else {
		statements = p.simpleLine()
	}
	p.require(len(p.tokens)+len(p.indented)+len(p.rest) == 0)
	return statements
}

// clauseParser reads a statement clause by clause.
type clauseParser struct {
	parser
	indented, rest []logicalLine
}

func (p *clauseParser) nextClause() {
	p.tokens, p.indented = nil, nil
	if len(p.rest) > 0 {
		end := endOfClause(p.rest, 0)
		p.source = p.rest[:1]
		p.tokens, p.indented, p.rest = p.rest[0].tokens, p.rest[1:end], p.rest[end:]
	}
}

// suite reads what follows a clause's colon, and moves to the next clause.
func (p *clauseParser) suite() (body []*stmt) {
	p.expect(":")
	p.require(len(p.tokens) == 0 != (len(p.indented) == 0))
	if len(p.tokens) > 0 {
		body = p.simpleLine()
	} else {
		body = parseBlock(p.file, p.indented, p.depth)
	}
	p.nextClause()
	return body
}

func (p *clauseParser) compound() *stmt {
	s := &stmt{at: p.pos()}
	switch p.take().text {
	case "def":
		p.signature(s)
		s.body = p.suite()
		return s
	case "for":
		s.kind, s.targets = forStmt, []*expr{p.tuple(p.primary)}
		p.expect("in")
		s.value = p.tuple(p.expression)
		s.body = p.suite()
	case "try":
		s.kind, s.body = tryStmt, p.suite()
		for p.accept("except") {
			for !p.sees(":") {
				p.take()
			}
			s.handlers = append(s.handlers, p.suite())
		}
	default:
		s.kind, s.value = ifStmt, p.expression()
		if s.body = p.suite(); p.sees("elif") {
			defer p.deeper()()
			s.otherwise = []*stmt{p.compound()}
			return s
		}
	}
	if p.accept("else") {
		s.otherwise = p.suite()
	}
	if s.kind == tryStmt && p.accept("finally") {
		s.finally = p.suite()
	}
	return s
}

func (p *parser) signature(s *stmt) {
	s.kind, s.text = defStmt, p.name()
	p.expect("(")
	for !p.accept(")") {
		var parameter binding
		if p.sees("*", "**") {
			parameter.name = p.take().text
		}
		parameter.as = p.name()
		s.names = append(s.names, parameter)
		p.skipType(":")
		if p.accept("=") {
			s.defaults = append(s.defaults, p.expression())
		} else if len(s.defaults) > 0 {
			// Defaults are counted from the end, so a starred name takes a place among them.
			p.require(parameter.name != "")
			s.defaults = append(s.defaults, constant(None{s.at}))
		}
		p.require(p.accept(",") || p.sees(")"))
	}
	p.skipType("->")
}

// skipType passes over an annotation, which changes nothing.
func (p *parser) skipType(mark string) {
	if p.accept(mark) {
		p.expression()
	}
}

func (p *parser) simpleLine() (statements []*stmt) {
	for len(p.tokens) > 0 {
		if !p.accept("pass") {
			statements = append(statements, p.simple())
		}
		p.require(p.accept(";") || len(p.tokens) == 0)
	}
	return statements
}

func (p *parser) simple() *stmt {
	s := &stmt{at: p.pos()}
	switch {
	case p.accept("break"):
		s.kind, s.jump = jumpStmt, broke
	case p.accept("continue"):
		s.kind, s.jump = jumpStmt, continued
	case p.accept("return"):
		s.kind, s.jump, s.value = jumpStmt, returned, constant(None{s.at})
		if len(p.tokens) > 0 && !p.sees(";") {
			s.value = p.tuple(p.expression)
		}
	case p.accept("assert"):
		// It held, or the bot would not run.
		s.value = p.tuple(p.expression)
	case p.sees("print") && len(p.tokens) > 1 && (p.tokens[1].kind != markToken || p.tokens[1].text == ">>"):
		// Python 2's statement.
		p.take()
		p.accept(">>")
		s.value = p.tuple(p.expression)
	case p.accept("del"):
		s.kind, s.targets = deleteStmt, []*expr{p.tuple(p.primary)}
	case p.accept("global"):
		s.kind, s.names = globalStmt, p.bindings()
	case p.accept("import"):
		s.kind, s.names = importStmt, p.bindings()
	case p.accept("from"):
		s.kind, s.text = importStmt, p.dottedName()
		p.expect("import")
		if p.accept("(") {
			s.names = p.bindings()
			p.expect(")")
		} else if !p.accept("*") {
			s.names = p.bindings()
		}
	default:
		p.assignment(s)
	}
	return s
}

func (p *parser) assignment(s *stmt) {
	s.value = p.tuple(p.expression)
	p.skipType(":")
	if p.sees("+=", "-=", "|=", "&=", "^=", "*=", "%=") {
		s.kind, s.text, s.targets = updateStmt, p.take().text[:1], []*expr{s.value}
		s.value = p.tuple(p.expression)
		return
	}
	for p.accept("=") {
		s.targets = append(s.targets, s.value)
		s.value = p.tuple(p.expression)
	}
}

func (p *parser) dottedName() string {
	parts := []string{p.name()}
	for p.accept(".") {
		parts = append(parts, p.name())
	}
	return strings.Join(parts, ".")
}

func (p *parser) bindings() (names []binding) {
	for more := true; more; more = p.accept(",") && !p.sees(")") {
		name := p.dottedName()
		if p.accept("as") {
			names = append(names, binding{name, p.name()})
		} else {
			names = append(names, binding{name, name})
		}
	}
	return names
}

// words returns the names that a statement holds, and "*" for an import of everything.
func (s *stmt) words() []string {
	var words []string
	for _, line := range s.lines {
		for i, t := range line.tokens {
			switch {
			case t.kind == nameToken, t.text == "*" && i > 0 && line.tokens[i-1].text == "import":
				words = append(words, t.text)
			case t.kind == formatToken:
				words = append(words, anyWord.FindAllString(t.text, -1)...)
			}
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}
