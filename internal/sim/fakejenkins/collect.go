package fakejenkins

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Collect takes cms-bot's files out of a directory, as a job that starts one build for each would.
func (s *Server) Collect(directory string) (builds []Build, err error) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, "trigger-") && !strings.HasPrefix(name, "properties-") && !strings.HasSuffix(name, ".properties") {
			continue
		}
		text, err := os.ReadFile(filepath.Join(directory, name))
		if err == nil {
			err = os.Remove(filepath.Join(directory, name))
		}
		if err != nil {
			return builds, err
		}
		b := &Build{File: name, Parameters: ReadProperties(text)}
		s.add(b)
		builds = append(builds, *b)
	}
	return builds, nil
}

var (
	lineBreak = regexp.MustCompile(`\r\n|\r|\n`)
	entry     = regexp.MustCompile(`(?s)^((?:\\.|[^\\=: \t\f])*)[ \t\f]*[=:]?[ \t\f]*(.*)$`)
	escape    = regexp.MustCompile(`(?s)\\(u[0-9a-fA-F]{4}|.)`)
)

// ReadProperties reads a file as java.util.Properties does: as Latin-1, with comments,
// escapes, and lines joined by a backslash.
func ReadProperties(file []byte) map[string]string {
	latin := lists.Map(file, func(b byte) rune { return rune(b) })
	values, joined := map[string]string{}, ""
	for _, line := range append(lineBreak.Split(string(latin), -1), "") {
		line = strings.TrimLeft(line, " \t\f")
		if joined == "" && (line == "" || line[0] == '#' || line[0] == '!') {
			continue
		}
		joined += line
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			joined = joined[:len(joined)-1]
			continue
		}
		parts := entry.FindStringSubmatch(joined)
		values[unescape(parts[1])], joined = unescape(parts[2]), ""
	}
	return values
}

func unescape(text string) string {
	return escape.ReplaceAllStringFunc(text, func(escaped string) string {
		if len(escaped) == len(`\u0000`) {
			code, _ := strconv.ParseInt(escaped[2:], 16, 32) // the pattern took only digits
			return string(rune(code))
		}
		if control, known := map[string]string{`\n`: "\n", `\r`: "\r", `\t`: "\t", `\f`: "\f"}[escaped]; known {
			return control
		}
		return escaped[1:]
	})
}
