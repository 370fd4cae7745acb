package wording

import "strings"

// The kinds of comment that are not announcements. The others are labels.Topic values.
const (
	KindStatus = "status"
	KindReply  = "reply"
)

const (
	keyStart = "<!-- pleasetest:"
	keyEnd   = " -->"
)

// WithKey ends a comment with a hidden key, by which it can be found again.
func WithKey(body, kind, id string) string {
	return body + "\n\n" + keyStart + kind + ":" + id + keyEnd
}

// KeyOf returns the hidden key that ends a comment, or "".
func KeyOf(body string) string {
	body, closed := strings.CutSuffix(strings.TrimSpace(body), keyEnd)
	start := strings.LastIndex(body, keyStart)
	if !closed || start < 0 {
		return ""
	}
	return body[start+len(keyStart):]
}

// KindOf returns the kind of one of the bot's comments, or "".
func KindOf(body string) string {
	kind, _, _ := strings.Cut(KeyOf(body), ":")
	return kind
}
