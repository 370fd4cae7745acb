package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
	"github.com/pleasetest/pleasetest/internal/ci/report"
)

// maxReports bounds the files that one pattern matches.
const maxReports = 20000

// reportFiles finds the reports that a script wrote.
type reportFiles struct {
	view *archive.View
	// dir is the script's, in the workspace.
	dir      string
	patterns []string
	// earlier were there before the script, from the checkout, a cache or another stage.
	earlier map[string]reportFile
	// started is the time that the file system gave just before the script.
	started time.Time
}

type reportFile struct {
	// resolved is its path without links, and linked says that a link was on the way.
	resolved          string
	linked            bool
	size              int64
	modified, changed time.Time
}

// watchReports is called before the script starts. It reads the time off a file that it makes in home.
func watchReports(ctx context.Context, view *archive.View, home, dir string, patterns []string) (*reportFiles, error) {
	f := &reportFiles{view: view, dir: dir, patterns: patterns, earlier: map[string]reportFile{}}
	for _, pattern := range patterns {
		// The script may fix what cannot be searched. If not, read reports it.
		names, _ := archive.Find(ctx, view, dir, pattern, maxReports)
		for _, name := range names {
			if file, err := f.stat(name); err == nil {
				f.earlier[file.resolved] = file
			}
		}
	}
	probe, err := os.CreateTemp(home, "")
	if err != nil {
		return nil, err
	}
	info, err := probe.Stat()
	if err == nil {
		f.started = info.ModTime()
	}
	return f, errors.Join(err, probe.Close(), os.Remove(probe.Name()), ctx.Err())
}

func (f *reportFiles) stat(name string) (reportFile, error) {
	file, resolved, err := f.view.Open(name)
	if err != nil {
		return reportFile{resolved: name}, err
	}
	defer file.Close()
	var info unix.Stat_t
	err = unix.Fstat(int(file.Fd()), &info)
	return reportFile{
		resolved: resolved, linked: resolved != f.view.Path(name),
		size: info.Size, modified: time.Unix(info.Mtim.Unix()), changed: time.Unix(info.Ctim.Unix()),
	}, err
}

// read adds each report once, however many names it has. Every pattern must match one that the script wrote.
func (f *reportFiles) read(ctx context.Context, into *report.Collector) {
	seen := map[string]bool{}
	for _, pattern := range f.patterns {
		names, err := archive.Find(ctx, f.view, f.dir, pattern, maxReports)
		if err != nil {
			into.AddProblem(fmt.Sprintf("the report %s cannot be read: %v", pattern, reason(err)))
			continue
		}
		fresh := false
		for _, name := range names {
			file, err := f.stat(name)
			if err == nil && f.stale(file) {
				continue
			}
			if fresh = true; !seen[file.resolved] {
				seen[file.resolved] = true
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

// readLastTests adds the logs that ctest has left of the script's runs. A job need not have any.
func (f *reportFiles) readLastTests(ctx context.Context, into *report.Collector) {
	names, _ := archive.Find(ctx, f.view, f.dir, "**/Testing/Temporary/LastTest*.log", maxReports)
	for _, name := range names {
		if file, err := f.stat(name); err == nil && !file.modified.Before(f.started) {
			_ = readJobFile(ctx, f.view, name, into.AddLastTest)
		}
	}
}

func (f *reportFiles) stale(file reportFile) bool {
	if before, was := f.earlier[file.resolved]; was {
		return file.modified.Equal(before.modified) && file.size == before.size
	}
	// A link that the script made can lead to an old file, such as one in a cache.
	return file.linked && file.modified.Before(f.started) && !file.changed.After(f.started)
}

func (f *reportFiles) readOne(ctx context.Context, name string, into *report.Collector) {
	shown, _ := filepath.Rel(f.dir, name) // both lie in the workspace
	if err := readJobFile(ctx, f.view, name, func(r io.Reader) { into.AddReport(shown, r) }); err != nil {
		into.AddProblem(fmt.Sprintf("the report %s cannot be read: %v", shown, err))
	}
}

// readJobFile reads what a job left. No link leads it out of the job's own directories, and no pipe holds it up.
func readJobFile(ctx context.Context, view *archive.View, name string, read func(io.Reader)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	file, _, err := view.Open(name)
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
