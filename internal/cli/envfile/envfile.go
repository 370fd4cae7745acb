// Package envfile reads and writes NAME=value lines, in a form that systemd and Compose read too.
package envfile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/textfile"
)

const maxBytes = 64 << 10

var (
	assignment = regexp.MustCompile(`^(?:export\s+)?(\w+)\s*=\s*(?:("(?:[^"\\]|\\.)*")|'([^']*)'|([^"'].*?|))(?:\s+#.*)?$`)
	plain      = regexp.MustCompile(`^[\w./:@+-]*$`)
)

// Setting is one line of a file.
type Setting struct {
	Line        int
	Name, Value string
}

// Variable is the one that stands for a flag.
func Variable(flag string) string {
	return "PLEASETEST_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Line writes one setting.
func Line(name, value string) string {
	if !plain.MatchString(value) {
		value = strconv.Quote(value)
	}
	return name + "=" + value + "\n"
}

// Read returns a file's settings in order. Its errors quote no value, which may be a password.
func Read(path string) ([]Setting, error) {
	text, err := textfile.Read(path, maxBytes)
	if err != nil {
		return nil, err
	}
	var settings []Setting
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		match := assignment.FindStringSubmatch(line)
		if match != nil && match[2] != "" {
			match[2], err = strconv.Unquote(match[2])
		}
		if match == nil || err != nil {
			return nil, fmt.Errorf("%s:%d: write NAME=value, and close any quotes", path, i+1)
		}
		settings = append(settings, Setting{i + 1, match[1], match[2] + match[3] + match[4]})
	}
	return settings, nil
}
