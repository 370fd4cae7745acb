package yamlfile

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

var (
	needsNoQuotes = regexp.MustCompile(`^[A-Za-z][\w./-]*( [\w./&-]+)*$`)
	keyword       = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// Text writes text as a key or a value that any reader of YAML takes for that text.
func Text(text string) string {
	if needsNoQuotes.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text) // YAML's escapes include Go's
}

// List writes a list of texts on one line.
func List(items []string) string {
	return "[" + strings.Join(lists.Map(items, Text), ", ") + "]"
}
