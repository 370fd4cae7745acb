package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/cmsbot/pydata"
	"github.com/pleasetest/pleasetest/internal/text/textfile"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

func (m *importer) exists(name string) bool {
	_, err := m.root.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// readFile follows no link out of the checkout. A link that leads nowhere is not a missing file.
func (m *importer) readFile(name string) (string, error) {
	if !m.exists(name) {
		return "", fs.ErrNotExist
	}
	m.opened[name] = true
	// Opening a pipe would wait for ever.
	if info, err := m.root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return "", errors.New("it is not a plain file inside the checkout")
	}
	file, err := m.root.Open(name)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, yamlfile.MaxBytes+1))
	if err == nil && len(data) > yamlfile.MaxBytes {
		err = fmt.Errorf("%s is larger than %d MiB", name, yamlfile.MaxBytes>>20)
		m.err = cmp.Or(m.err, err)
	}
	if err != nil {
		return "", err
	}
	return textfile.Decode(data)
}

// dataFile returns nothing for a file that is missing, or that has been reported.
func (m *importer) dataFile(name string) string {
	text, err := m.readFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		m.note(top(name), "cannot read the whole file: %v", err)
	}
	return text
}

// listing is a key of a YAML file that maps names to lists.
type listing struct {
	key   pydata.Str
	items []pydata.Str
}

func (m *importer) listings(name string) []listing {
	name = path.Join(m.dataDir, name)
	text := m.dataFile(name)
	blank := func(line string) bool {
		line = strings.TrimSpace(line)
		return line == "" || line[0] == '#' || line == "---"
	}
	if !slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return !blank(line) }) {
		return nil
	}
	report := &yamlfile.Report{File: name}
	var entries yamlfile.Map[[]yamlfile.Value[string]]
	readable := yamlfile.Decode(report, []byte(text), &entries)
	problems, _ := errors.AsType[yamlfile.Problems](report.Err())
	for _, problem := range problems {
		if !readable {
			problem.Cause = "cannot read the whole file: " + problem.Cause
		}
		m.note(pydata.Pos{File: name, Line: max(problem.Line, 1)}, "%s", problem.Cause)
	}
	var listings []listing
	for _, entry := range entries {
		next := listing{key: pydata.Str{Pos: pydata.Pos{File: name, Line: entry.Line}, Text: entry.Key}}
		for _, item := range entry.Value {
			if item.Set {
				next.items = append(next.items, pydata.Str{Pos: pydata.Pos{File: name, Line: item.Line}, Text: item.V})
			}
		}
		listings = append(listings, next)
	}
	return listings
}
