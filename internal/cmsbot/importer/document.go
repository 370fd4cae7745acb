package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot/pydata"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const lineWidth = 120

// document is YAML that is being written.
type document struct {
	lines []line
	// heading waits for its first line, so that no section is empty.
	heading string
	source  *pydata.Str
}

type line struct {
	text string
	// source is set if the line belongs to an entry that may be left out.
	source *pydata.Str
}

// section starts a paragraph, under a top-level key if one is given.
func (d *document) section(heading string) {
	if d.heading = heading; heading == "" {
		d.lines = append(d.lines, line{})
	}
}

func (d *document) add(depth int, format string, args ...any) {
	if d.heading != "" && depth > 0 {
		d.lines = append(d.lines, line{}, line{text: d.heading})
	}
	d.heading = ""
	for text := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		d.lines = append(d.lines, line{strings.Repeat("  ", depth) + text, d.source})
	}
}

// list writes nothing if there is no item.
func (d *document) list(depth int, key string, items []string) {
	key = yamlfile.Text(key)
	if oneLine := yamlfile.List(items); len(items) > 0 && 2*depth+len(key)+2+len(oneLine) <= lineWidth {
		d.add(depth, "%s: %s", key, oneLine)
	} else if len(items) > 0 {
		d.add(depth, "%s:", key)
		for _, item := range items {
			d.add(depth+1, "- %s", yamlfile.Text(item))
		}
	}
}

// optional writes an entry whose absence gives nobody a right, so that it can go if the loader refuses it.
func (d *document) optional(source pydata.Str, write func()) {
	d.source = &source
	write()
	d.source = nil
}

func (d *document) bytes() []byte {
	var text []byte
	for _, l := range d.lines {
		text = append(append(text, l.text...), '\n')
	}
	return text
}

// checked returns the document without the optional entries that the loader refuses.
func (m *importer) checked(doc *document) ([]byte, error) {
	const rounds = 10
	for round := 1; ; round++ {
		text := doc.bytes()
		_, err := config.Parse("configuration", text)
		if err == nil {
			return text, nil
		}
		refused := map[*pydata.Str]bool{}
		problems, _ := errors.AsType[config.Problems](err)
		for _, problem := range problems {
			if problem.Line > 0 && problem.Line <= len(doc.lines) && doc.lines[problem.Line-1].source != nil {
				source := doc.lines[problem.Line-1].source
				refused[source] = true
				m.note(source.Pos, "%s is left out: %s", quote(source.Text), problem.Cause)
			}
		}
		if len(refused) == 0 || round == rounds {
			return nil, fmt.Errorf("the checkout makes no valid configuration: %w", err)
		}
		doc.lines = slices.DeleteFunc(doc.lines, func(l line) bool { return refused[l.source] })
	}
}
