package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
	"github.com/pleasetest/pleasetest/internal/ci/report"
)

// maxReports bounds the files that one pattern matches.
const maxReports = 20000

// reportFiles finds the reports that a script wrote.
type reportFiles struct {
	root *os.Root
	// dir is the script's, in root.
	dir      string
	patterns []string
	// earlier were there before the script, from the checkout or another stage.
	earlier map[string]fs.FileInfo
}

// watchReports is called before the script starts.
func watchReports(ctx context.Context, root *os.Root, dir string, patterns []string) (*reportFiles, error) {
	f := &reportFiles{root: root, dir: dir, patterns: patterns, earlier: map[string]fs.FileInfo{}}
	for _, pattern := range patterns {
		// The script may fix what cannot be searched. If not, read reports it.
		names, _ := archive.Find(ctx, root, dir, pattern, maxReports)
		for _, name := range names {
			if info, err := root.Stat(name); err == nil {
				f.earlier[name] = info
			}
		}
	}
	return f, ctx.Err()
}

// read adds each report once. Every pattern must match one that the script wrote.
func (f *reportFiles) read(ctx context.Context, into *report.Collector) {
	seen := map[string]bool{}
	for _, pattern := range f.patterns {
		names, err := archive.Find(ctx, f.root, f.dir, pattern, maxReports)
		if err != nil {
			into.AddProblem(fmt.Sprintf("the report %s cannot be read: %v", pattern, reason(err)))
			continue
		}
		fresh := false
		for _, name := range names {
			if f.stale(name) {
				continue
			}
			if fresh = true; !seen[name] {
				seen[name] = true
				f.readOne(ctx, name, into)
			}
		}
		switch {
		case len(names) == 0:
			into.AddProblem(fmt.Sprintf("the report %s is missing", pattern))
		case !fresh:
			into.AddProblem(fmt.Sprintf("the report %s is stale: it was there before the script, which did not write it", pattern))
		}
	}
}

func (f *reportFiles) stale(name string) bool {
	before, was := f.earlier[name]
	if !was {
		return false
	}
	now, err := f.root.Stat(name)
	return err == nil && now.ModTime().Equal(before.ModTime()) && now.Size() == before.Size()
}

func (f *reportFiles) readOne(ctx context.Context, name string, into *report.Collector) {
	shown, _ := filepath.Rel(f.dir, name) // both lie below the root
	if err := readJobFile(ctx, f.root, name, func(r io.Reader) { into.AddReport(shown, r) }); err != nil {
		into.AddProblem(fmt.Sprintf("the report %s cannot be read: %v", shown, err))
	}
}

// readJobFile reads what a job left. No link leads it out of root, and no pipe holds it up.
func readJobFile(ctx context.Context, root *os.Root, name string, read func(io.Reader)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return reason(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil {
		return reason(err)
	} else if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	defer context.AfterFunc(ctx, func() { file.Close() })()
	read(file)
	return ctx.Err()
}

// reason leaves out the path, which the message has already.
func reason(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
