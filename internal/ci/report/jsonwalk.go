package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

var errLongValue = fmt.Errorf("a value is longer than the limit of %d MiB", maxTextBytes>>20)

// jsonWalker reads a JSON file value by value, without holding it. After an error it reads nothing more.
type jsonWalker struct {
	input   jsonInput
	decoder *json.Decoder
	err     error
}

// jsonInput gives the decoder a line at a time, so as to know where that is, and bounds what it holds.
type jsonInput struct {
	in *bufio.Reader
	// line is that of the last byte read, and inValue counts the bytes since the walker reset it.
	line, inValue int
	atLineStart   bool
}

func (j *jsonInput) Read(p []byte) (int, error) {
	if j.inValue > maxTextBytes {
		return 0, errLongValue
	}
	if _, err := j.in.Peek(1); err != nil {
		return 0, err
	}
	next, _ := j.in.Peek(min(len(p), j.in.Buffered())) // It is buffered.
	if j.atLineStart {
		j.line++
	}
	end := bytes.IndexByte(next, '\n')
	if j.atLineStart = end >= 0; j.atLineStart {
		next = next[:end+1]
	}
	j.inValue += len(next)
	return j.in.Read(p[:len(next)])
}

func newJSONWalker(in *bufio.Reader) *jsonWalker {
	w := &jsonWalker{input: jsonInput{in: in, atLineStart: true}}
	w.decoder = json.NewDecoder(&w.input)
	return w
}

func (w *jsonWalker) line() int { return w.input.line }

// more tells whether the open object, array or file has another value.
func (w *jsonWalker) more() bool { return w.err == nil && w.decoder.More() }

func (w *jsonWalker) token() (token json.Token) {
	if w.input.inValue = 0; w.err == nil {
		token, w.err = w.decoder.Token()
	}
	return token
}

func (w *jsonWalker) value(into any) {
	if w.input.inValue = 0; w.err == nil {
		w.err = w.decoder.Decode(into)
	}
}

func (w *jsonWalker) skip() { w.value(new(json.RawMessage)) }

// object calls member, which must read the value, with each key.
func (w *jsonWalker) object(member func(key string)) {
	w.enclosed('{', func() {
		key, _ := w.token().(string) // Anything else is an error of the decoder's.
		member(key)
	})
}

// array calls item to read each value.
func (w *jsonWalker) array(item func()) { w.enclosed('[', item) }

func (w *jsonWalker) enclosed(opening json.Delim, item func()) {
	if token := w.token(); w.err == nil && token != opening {
		w.err = fmt.Errorf("unexpected JSON: %q should stand here", opening)
	}
	for w.more() {
		item()
	}
	w.token()
}

// end says what is wrong with the file, if anything.
func (w *jsonWalker) end() error {
	if w.err == nil {
		if w.token(); errors.Is(w.err, io.EOF) {
			return nil
		}
	}
	_, isSyntax := errors.AsType[*json.SyntaxError](w.err)
	mistyped, isType := errors.AsType[*json.UnmarshalTypeError](w.err)
	switch {
	case errors.Is(w.err, io.EOF), errors.Is(w.err, io.ErrUnexpectedEOF):
		return fmt.Errorf("line %d: the JSON is cut short", w.line())
	case isSyntax:
		return fmt.Errorf("line %d: broken JSON: %w", w.line(), w.err)
	case isType:
		return fmt.Errorf("line %d: unexpected JSON: no %.100s belongs here", w.line(), mistyped.Value)
	}
	return fmt.Errorf("line %d: %w", w.line(), w.err)
}
