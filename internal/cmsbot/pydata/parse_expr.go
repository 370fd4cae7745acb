package pydata

import (
	"slices"
	"strconv"
	"strings"
)

type exprKind int

const (
	nameExpr      exprKind = iota // text
	constantExpr                  // value
	listExpr                      // parts are the items; list says of what
	dictExpr                      // parts are keys and values in turn
	attributeExpr                 // parts[0].text
	indexExpr                     // parts[0][parts[1]]
	sliceExpr                     // parts[0][parts[1]:parts[2]]
	callExpr                      // parts[0](parts[1:]...)
	keywordExpr                   // name=parts[0]
	starExpr                      // *parts[0]
	binaryExpr                    // parts[0] text parts[1]
	notExpr                       // not parts[0]
	choiceExpr                    // parts[1] if parts[0] else parts[2]
	collectExpr                   // a comprehension: loop fills parts[0]
)

type expr struct {
	kind  exprKind
	at    Pos
	text  string
	value Value
	list  listKind
	parts []*expr
	loop  *stmt
}

// collected is the variable that a comprehension fills. Python has no such name.
const collected = "<collected>"

// misread is the panic with which a parser gives up one statement.
type misread struct{}

// parser reads one logical line.
type parser struct {
	file   string
	tokens []token
	// source is the whole line, of which tokens is the rest.
	source []logicalLine
	line   int
	depth  int
}

var reservedWords = strings.Fields(`and as assert async await break class continue def del elif else except finally
	for from global if import in is lambda nonlocal not or pass raise return try while with yield`)

func (p *parser) pos() Pos {
	if len(p.tokens) > 0 {
		p.line = p.tokens[0].line
	}
	return Pos{p.file, p.line}
}

// sees tells whether one of these marks or words comes next.
func (p *parser) sees(texts ...string) bool {
	return len(p.tokens) > 0 && (p.tokens[0].kind == markToken || p.tokens[0].kind == nameToken) && slices.Contains(texts, p.tokens[0].text)
}

func (p *parser) take() token {
	p.require(len(p.tokens) > 0)
	next := p.tokens[0]
	p.tokens = p.tokens[1:]
	return next
}

func (p *parser) accept(text string) bool {
	if !p.sees(text) {
		return false
	}
	p.take()
	return true
}

func (p *parser) require(ok bool) {
	if !ok {
		panic(misread{})
	}
}

func (p *parser) expect(text string) { p.require(p.accept(text)) }

func (p *parser) name() string {
	next := p.take()
	p.require(next.kind == nameToken && !slices.Contains(reservedWords, next.text))
	return next.text
}

func (p *parser) deeper() (back func()) {
	if p.depth++; p.depth > maxNesting {
		panic(tooDeep(p.pos()))
	}
	return func() { p.depth-- }
}

// tuple reads one item, or several with commas.
func (p *parser) tuple(item func() *expr) *expr {
	first := item()
	if !p.sees(",") {
		return first
	}
	all := &expr{kind: listExpr, list: tupleList, at: first.at, parts: []*expr{first}}
	for p.accept(",") && len(p.tokens) > 0 && !p.sees("=", ";", ":", "in") {
		all.parts = append(all.parts, item())
	}
	return all
}

func (p *parser) expression() *expr {
	defer p.deeper()()
	value := p.operation(0)
	if !p.accept("if") {
		return value
	}
	condition := p.operation(0)
	p.expect("else")
	return &expr{kind: choiceExpr, at: value.at, parts: []*expr{condition, value, p.expression()}}
}

// operators are by precedence, the loosest first.
var operators = [][]string{
	{"or"}, {"and"}, {"==", "!=", "<>", "<", ">", "<=", ">=", "in", "not", "is"}, {"|"}, {"^"}, {"&"}, {"+", "-"}, {"*", "/", "//", "%"},
}

const comparisons = 2

func (p *parser) operation(level int) *expr {
	if level == len(operators) {
		return p.primary()
	}
	if at := p.pos(); level == comparisons && p.accept("not") {
		defer p.deeper()()
		return &expr{kind: notExpr, at: at, parts: []*expr{p.operation(level)}}
	}
	left := p.operation(level + 1)
	for p.sees(operators[level]...) {
		at, operator := p.pos(), p.take().text
		negated := operator == "not" || operator == "is" && p.accept("not")
		if operator == "not" {
			p.expect("in")
			operator = "in"
		}
		left = &expr{kind: binaryExpr, at: at, text: operator, parts: []*expr{left, p.operation(level + 1)}}
		if negated {
			left = &expr{kind: notExpr, at: at, parts: []*expr{left}}
		}
		// a < b < c is not (a < b) < c.
		p.require(level != comparisons || !p.sees(operators[level]...))
	}
	return left
}

func (p *parser) primary() *expr {
	value := p.atom()
	for {
		next := &expr{at: p.pos(), parts: []*expr{value}}
		switch {
		case p.accept("."):
			next.kind, next.text = attributeExpr, p.name()
		case p.accept("("):
			next.kind, next.parts = callExpr, append(next.parts, p.arguments()...)
		case p.accept("["):
			next.kind, next.parts = indexExpr, append(next.parts, p.tuple(p.bound))
			if p.accept(":") {
				next.kind, next.parts = sliceExpr, append(next.parts, p.bound())
			}
			p.expect("]")
		default:
			return value
		}
		value = next
	}
}

func (p *parser) bound() *expr {
	if p.sees(":", "]") {
		return constant(None{p.pos()})
	}
	return p.expression()
}

func (p *parser) arguments() (arguments []*expr) {
	for !p.accept(")") {
		argument := p.item()
		if p.accept("=") {
			p.require(argument.kind == nameExpr)
			argument = &expr{kind: keywordExpr, at: argument.at, parts: []*expr{p.expression()}}
		} else if p.sees("for") {
			argument = p.comprehension(&expr{kind: listExpr, at: argument.at, parts: []*expr{argument}})
		}
		arguments = append(arguments, argument)
		p.require(p.accept(",") || p.sees(")"))
	}
	return arguments
}

func (p *parser) item() *expr {
	if at := p.pos(); p.accept("*") {
		return &expr{kind: starExpr, at: at, parts: []*expr{p.expression()}}
	}
	return p.expression()
}

func constant(v Value) *expr { return &expr{kind: constantExpr, at: v.Where(), value: v} }

func (p *parser) atom() *expr {
	at := p.pos()
	switch {
	case p.accept("("):
		return p.display(&expr{kind: listExpr, list: tupleList, at: at}, ")")
	case p.accept("["):
		return p.display(&expr{kind: listExpr, at: at}, "]")
	case p.accept("{"):
		return p.display(&expr{kind: dictExpr, at: at}, "}")
	case p.sees("True", "False"):
		return constant(Bool{at, p.take().text == "True"})
	case p.accept("None"):
		return constant(None{at})
	case p.accept("-"):
		defer p.deeper()()
		return &expr{kind: binaryExpr, at: at, text: "-", parts: []*expr{constant(Int{at, 0}), p.primary()}}
	case p.seesText():
		return p.text()
	case len(p.tokens) > 0 && p.tokens[0].kind == numberToken:
		if n, err := strconv.ParseInt(p.take().text, 0, 32); err == nil {
			return constant(Int{at, int(n)})
		}
		return constant(&Unknown{Pos: at})
	}
	return &expr{kind: nameExpr, at: at, text: p.name()}
}

// display reads what stands in brackets.
func (p *parser) display(all *expr, closing string) *expr {
	for first := true; !p.accept(closing); first = false {
		all.parts = append(all.parts, p.item())
		if first && all.kind == dictExpr && !p.sees(":") {
			all.kind, all.list = listExpr, setList
		}
		if all.kind == dictExpr {
			p.expect(":")
			all.parts = append(all.parts, p.expression())
		}
		if first && p.sees("for") {
			all = p.comprehension(all)
			p.expect(closing)
			break
		}
		if first && p.accept(")") {
			return all.parts[0]
		}
		p.require(p.accept(",") || p.sees(closing))
	}
	return all
}

// comprehension turns a display of one item into the loop that fills an empty one.
func (p *parser) comprehension(display *expr) *expr {
	result := &expr{kind: nameExpr, at: display.at, text: collected}
	fill := &stmt{kind: assignStmt, at: display.at}
	if display.kind == dictExpr {
		fill.targets = []*expr{{kind: indexExpr, at: display.at, parts: []*expr{result, display.parts[0]}}}
		fill.value = display.parts[1]
	} else {
		add := &expr{kind: attributeExpr, at: display.at, text: "append", parts: []*expr{result}}
		fill.value = &expr{kind: callExpr, at: display.at, parts: []*expr{add, display.parts[0]}}
	}
	empty := &expr{kind: display.kind, at: display.at}
	if display.list == setList {
		empty.list = setList
	}
	return &expr{kind: collectExpr, at: display.at, parts: []*expr{empty}, loop: p.clauses(fill)}
}

func (p *parser) clauses(innermost *stmt) *stmt {
	defer p.deeper()()
	clause := &stmt{at: p.pos(), lines: p.source}
	switch {
	case p.accept("for"):
		clause.kind, clause.targets = forStmt, []*expr{p.tuple(p.primary)}
		p.expect("in")
	case p.accept("if"):
		clause.kind = ifStmt
	default:
		return innermost
	}
	clause.value = p.operation(0)
	clause.body = []*stmt{p.clauses(innermost)}
	return clause
}

func (p *parser) seesText() bool {
	return len(p.tokens) > 0 && (p.tokens[0].kind == stringToken || p.tokens[0].kind == formatToken)
}

// text joins neighbouring strings. An f-string becomes a use of %.
func (p *parser) text() *expr {
	at := p.pos()
	var plain, format strings.Builder
	fields := &expr{kind: listExpr, list: tupleList, at: at}
	for p.seesText() {
		next := p.take()
		if next.kind == stringToken {
			plain.WriteString(next.text)
			format.WriteString(strings.ReplaceAll(next.text, "%", "%%"))
			continue
		}
		converted, names := fromBraces(next.text)
		plain.WriteString(strings.ReplaceAll(converted, "%%", "%"))
		format.WriteString(converted)
		for _, name := range names {
			p.require(name != "" && wordStart.FindString(name) == name)
			fields.parts = append(fields.parts, &expr{kind: nameExpr, at: at, text: name})
		}
	}
	if len(fields.parts) == 0 {
		return constant(Str{at, plain.String()})
	}
	return &expr{kind: binaryExpr, at: at, text: "%", parts: []*expr{constant(Str{at, format.String()}), fields}}
}
