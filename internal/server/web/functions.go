package web

import (
	"cmp"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// templateFunctions return plain strings and never markup, so all that they give is escaped.
func (s *server) templateFunctions() template.FuncMap {
	return template.FuncMap{
		"hasSignIn":  func() bool { return s.SignIn != nil },
		"publicURL":  func() string { return cmp.Or(s.PublicURL, "URL") },
		"executor":   func() string { return ci.Executor },
		"path":       func(format string, values ...any) string { return s.root + fmt.Sprintf(format, values...) },
		"short":      func(sha string) string { return sha[:min(len(sha), 7)] },
		"words":      func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
		"tone":       func(state any) string { return toneOf(fmt.Sprint(state)) },
		"spans":      spansOf,
		"join":       strings.Join,
		"count":      wording.Plural,
		"statusText": http.StatusText,
		"size":       byteSize,
		"duration":   duration,
		"seconds":    func(n int64) string { return duration(time.Unix(0, 0), time.Unix(n, 0)) },
		"machine":    func(m ci.Machine) string { return wording.Machine(m, unquoted) },
	}
}

// toneOf names the colour and sign of a state, an outcome, a label or a class of failure.
func toneOf(state string) string {
	switch state[strings.LastIndexByte(state, '-')+1:] {
	case "passed", "approved", "fixed", "signed", "done", "ready", "merged", "live":
		return "good"
	case "failed", "rejected", "new", "refused", "timed_out", "conflict", "errored", "culprit":
		return "bad"
	case "running", "started", "searching":
		return "busy"
	case "no_runner", "infrastructure_error", "unknown", "flaky", "ib", "base", "machine", "environment", "hold", "paused", "drained", "stopping", "disk_full", "failure", "urgent":
		return "warn"
	}
	return "idle"
}

// span is a stretch of a sentence. The bot's sentences put names between backticks.
type span struct {
	Text string
	Code bool
}

func spansOf(sentence string) []span {
	var spans []span
	for i, text := range strings.Split(sentence, "`") {
		spans = append(spans, span{Text: text, Code: i%2 == 1})
	}
	return spans
}

func byteSize(n int64) string {
	size, units := float64(n), []string{"B", "kB", "MB", "GB", "TB"}
	for size >= 1000 && len(units) > 1 {
		size, units = size/1000, units[1:]
	}
	if units[0] == "B" {
		return fmt.Sprint(n, " B")
	}
	return fmt.Sprintf("%.1f %s", size, units[0])
}

func duration(from, to time.Time) string {
	switch d := to.Sub(from).Round(time.Second); {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	default:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	}
}
