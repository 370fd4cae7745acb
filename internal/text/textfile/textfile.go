// Package textfile turns the bytes of a file into text: UTF-8, or UTF-16 with a byte order mark.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// wideStart is two ASCII characters in UTF-16, of either byte order.
var wideStart = regexp.MustCompile(`^((\x00[^\x00]){2}|([^\x00]\x00){2})`)

var errNoMark = errors.New("the file looks like UTF-16 without a byte order mark; save it as UTF-8")

// NewReader returns a file as UTF-8 without its byte order mark. Invalid bytes pass unchanged.
// UTF-16 without a mark is refused, because read as UTF-8 it would match nothing, not even a failure.
func NewReader(file io.Reader) (io.Reader, error) {
	in := bufio.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	head, err := in.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if wideStart.Match(head) {
		return nil, errNoMark
	}
	return in, nil
}

// Decode is NewReader and Normalize for a file in memory.
func Decode(data []byte) (string, error) {
	in, err := NewReader(bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	data, err = io.ReadAll(in)
	return Normalize(string(data)), err
}

// Read decodes a file of at most limit bytes. Its errors name the file.
func Read(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(data) > limit {
		return "", fmt.Errorf("%s is over the limit of %d bytes", path, limit)
	}
	text, err := Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Normalize ends the lines of a text with "\n", and drops what Windows tools
// leave around it: a byte order mark at the start, and Ctrl-Z at the end.
func Normalize(text string) string {
	return strings.TrimRight(strings.TrimLeft(lineEnds.Replace(text), "\ufeff"), "\x1a")
}
