package report

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

// xmlProlog is what may stand before a document's first element.
const xmlProlog = `\A\s*((<\?[^>]*>|<!--([^-]|-[^-])*-->|<!DOCTYPE[^>\[]*(\[[^\]]*\]\s*)?>)\s*)*`

// xmlParser is shown the elements of a file in their order. It refuses the file by setting its tally's err.
type xmlParser interface {
	start(*element)
	// end is the first to see the element's text.
	end(*element)
	// finish is called last, also for a file that is not whole.
	finish(whole bool)
}

// xmlFormat is a format whose files start with one of these elements.
func xmlFormat(name string, roots []string, newParser func(*Reader, *tally) xmlParser) format {
	return format{
		name:  name,
		start: regexp.MustCompile(xmlProlog + `<(\w+:)?(` + strings.Join(roots, "|") + `)([\s/>]|\z)`),
		read: func(r *Reader, in *bufio.Reader, t *tally) error {
			w := xmlWalker{parser: newParser(r, t), roots: roots}
			err := w.walk(in, t)
			w.parser.finish(err == nil && t.err == nil)
			return err
		},
	}
}

// element is valid until the parser's end returns.
type element struct {
	name string
	// parent is nameless for a root, whose depth is 0.
	parent     *element
	depth      int
	line       int
	attributes []xml.Attr
	// tagBytes measures its attributes and those of the elements around it.
	tagBytes int
	// rawText starts on textLine of the file, and at textInStack of the walker's texts.
	rawText               []byte
	textLine, textInStack int
}

func (e *element) attribute(name string) string {
	for _, attr := range e.attributes {
		if attr.Name.Local == name {
			return xmlText(attr.Value)
		}
	}
	return ""
}

// number is 0 for an attribute that is missing or no count.
func (e *element) number(name string) int {
	value := strings.TrimSpace(e.attribute(name))
	n, _ := strconv.ParseInt(value[:leading(value, digits)], 10, 30) // Too large a count becomes the largest.
	return int(n)
}

// text is the element's own, without that of its children.
func (e *element) text() string { return xmlText(string(e.rawText)) }

func (e *element) trimmed() string { return strings.TrimSpace(e.text()) }

type xmlWalker struct {
	parser xmlParser
	roots  []string
	// open starts with the parent of the roots, and depth is the index of the innermost.
	open  [maxDepth + 1]element
	depth int
	// texts has those of all open elements, one after the other.
	texts   []byte
	sawRoot bool
}

func (w *xmlWalker) walk(in *bufio.Reader, t *tally) error {
	input, err := newXMLInput(in)
	if err != nil {
		return err
	}
	// The decoder expands no entity that a document defines, and fetches nothing.
	decoder := xml.NewDecoder(input)
	decoder.Entity = xml.HTMLEntity
	for t.err == nil {
		line, _ := decoder.InputPos()
		input.inToken = 0
		token, err := decoder.Token()
		switch token := token.(type) {
		case xml.StartElement:
			err = w.start(token, line)
		case xml.EndElement:
			w.end()
		case xml.CharData:
			err = w.text(token, line)
		}
		if err != nil {
			return w.explain(err, line)
		}
	}
	return nil
}

func (w *xmlWalker) start(token xml.StartElement, line int) error {
	name := token.Name.Local
	if w.depth == maxDepth {
		return fmt.Errorf("elements are nested deeper than the limit of %d", maxDepth)
	}
	if w.depth == 0 && !slices.Contains(w.roots, name) {
		return fmt.Errorf("XML that starts with <%s> is %w", safetext.Cut(name, 100), errUnknownFormat)
	}
	e := element{name: name, parent: &w.open[w.depth], depth: w.depth, line: line, attributes: token.Attr, textLine: line, textInStack: len(w.texts)}
	e.tagBytes = e.parent.tagBytes
	for _, attr := range token.Attr {
		e.tagBytes += len(attr.Name.Local) + len(attr.Value)
	}
	if e.tagBytes > maxTextBytes {
		return errLongText
	}
	w.open[w.depth+1] = e
	w.depth, w.sawRoot = w.depth+1, true
	w.parser.start(&w.open[w.depth])
	return nil
}

func (w *xmlWalker) text(data []byte, line int) error {
	e := &w.open[w.depth]
	if len(w.texts) == e.textInStack {
		// The indentation between a million children is no text.
		if w.depth == 0 || len(bytes.TrimSpace(data)) == 0 {
			return nil
		}
		e.textLine = line
	}
	if w.texts = append(w.texts, data...); len(w.texts) > maxTextBytes {
		return errLongText
	}
	return nil
}

func (w *xmlWalker) end() {
	e := &w.open[w.depth]
	e.rawText = w.texts[e.textInStack:]
	w.parser.end(e)
	w.texts, w.depth = w.texts[:e.textInStack], w.depth-1
	*e = element{}
}

func (w *xmlWalker) explain(err error, line int) error {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case isSyntax && strings.HasPrefix(syntax.Msg, "unexpected EOF"):
		return fmt.Errorf("line %d: the XML is cut short", syntax.Line)
	case isSyntax:
		return fmt.Errorf("line %d: broken XML: %s", syntax.Line, safetext.OneLine(termtext.Plain(syntax.Msg), 200))
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("line %d: %w", line, err)
	case !w.sawRoot:
		return errors.New("the XML has no element")
	}
	return nil
}
