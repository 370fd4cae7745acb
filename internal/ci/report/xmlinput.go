package report

import (
	"bufio"
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

// escapeSymbol carries the escape character, which XML forbids, through the decoder.
const escapeSymbol = "␛"

var (
	errLongText = fmt.Errorf("a tag or a text is longer than the limit of %d MiB", maxTextBytes>>20)

	xmlDeclaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*\?>`)
	xmlEncoding    = regexp.MustCompile(`encoding\s*=\s*["']([^"']+)`)
)

// xmlInput feeds the decoder valid UTF-8 without the characters that test programs print and XML
// forbids. The decoder holds each token whole, so this also bounds a token's size.
type xmlInput struct {
	// Reader makes it the io.Reader that the decoder asks for, though that calls only ReadByte.
	*bufio.Reader
	pending string
	// inToken counts the bytes read since the parser last reset it.
	inToken int
}

// newXMLInput obeys and removes the declaration, so that the decoder minds neither its encoding nor its version.
func newXMLInput(in *bufio.Reader) (*xmlInput, error) {
	head, _ := in.Peek(1024) // An error comes again with the next read.
	declaration := xmlDeclaration.Find(head)
	charset := unicode.UTF8
	// UTF-16 has been decoded by now, or was never true.
	if match := xmlEncoding.FindSubmatch(declaration); match != nil && !bytes.HasPrefix(bytes.ToLower(match[1]), []byte("utf")) {
		var err error
		if charset, err = htmlindex.Get(string(match[1])); err != nil {
			return nil, fmt.Errorf("the encoding %q is unknown; write the report in UTF-8", match[1])
		}
	}
	lines := strings.Repeat("\n", bytes.Count(declaration, []byte("\n")))
	_, _ = in.Discard(len(declaration)) // It is buffered.
	return &xmlInput{Reader: bufio.NewReader(charset.NewDecoder().Reader(in)), pending: lines}, nil
}

func forbidden(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xfffe || r == 0xffff
}

// ReadByte skips forbidden characters, whether written out or as references.
func (x *xmlInput) ReadByte() (byte, error) {
	for x.pending == "" {
		if x.inToken++; x.inToken > maxTextBytes {
			return 0, errLongText
		}
		c, err := x.Reader.ReadByte()
		if err != nil || c >= ' ' && c != '&' && c != 0xef {
			return c, err
		}
		r, rest := x.character(c)
		if !forbidden(r) {
			return c, nil
		}
		_, _ = x.Discard(rest) // It is buffered.
		if r == '\x1b' {
			x.pending = escapeSymbol
		}
	}
	c := x.pending[0]
	x.pending = x.pending[1:]
	return c, nil
}

// character returns the character or reference that starts with c, and how many more bytes it has.
func (x *xmlInput) character(c byte) (rune, int) {
	if c < ' ' {
		return rune(c), 0
	}
	next, _ := x.Peek(len("#x0000ffff;")) // Fewer bytes will do.
	if c != '&' {
		r, size := utf8.DecodeRune(append([]byte{c}, next...))
		return r, size - 1
	}
	end := bytes.IndexByte(next, ';')
	if end < 0 || next[0] != '#' {
		return '&', 0
	}
	number, base := next[1:end], 10
	if hex, ok := bytes.CutPrefix(number, []byte("x")); ok {
		number, base = hex, 16
	}
	code, err := strconv.ParseUint(string(number), base, 16)
	if err != nil {
		return '&', 0
	}
	return rune(code), end + 1
}

// xmlText restores the escape character, also where ctest, Catch2, doctest or pytest has spelled it out.
func xmlText(text string) string {
	for _, spelled := range [][2]string{{escapeSymbol, "\x1b"}, {"[NON-XML-CHAR-0x1B]", "\x1b"}, {`\x1B[`, "\x1b["}, {"#x1B[", "\x1b["}} {
		text = strings.ReplaceAll(text, spelled[0], spelled[1])
	}
	return text
}
