package localrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/digest"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// followedLog is the log of an attempt, of which so much has been shown.
type followedLog struct {
	to    io.WriteCloser
	shown int64
}

// copyLogs shows what is new in each log, and closes those of the attempts that no longer run.
func (t *execution) copyLogs(jobs []ci.Job) error {
	running := map[int64]bool{}
	for _, job := range jobs {
		running[job.AttemptID] = job.State == ci.StateRunning
		// A short attempt may have failed, and the next begun, since the last look.
		for _, id := range append(lists.Map(job.FailedAttempts, func(a ci.FailedAttempt) int64 { return a.ID }), job.AttemptID) {
			if id != 0 && t.logs[id] == nil {
				t.logs[id] = &followedLog{to: t.openLog(job)}
			}
		}
	}
	for _, attempt := range slices.Sorted(maps.Keys(t.logs)) {
		log := t.logs[attempt]
		if log.to == nil {
			continue
		}
		err := useStored(t.queue.OpenLog, attempt, func(file *os.File) error {
			n, err := io.Copy(log.to, io.NewSectionReader(file, log.shown, math.MaxInt64))
			log.shown += n
			return err
		})
		if !running[attempt] {
			err, log.to = errors.Join(err, log.to.Close()), nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// useStored does nothing if the attempt has no such file.
func useStored(open func(int64) (*os.File, error), attempt int64, use func(*os.File) error) error {
	file, err := open(attempt)
	if err != nil {
		return store.IgnoreNotFound(err)
	}
	defer file.Close()
	return use(file)
}

func checkEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case dir == "" || errors.Is(err, fs.ErrNotExist):
		return nil
	case len(entries) > 0:
		return fmt.Errorf("%s is not empty; give --keep a new directory", dir)
	}
	return err
}

// JobName is the stage, with its cell, its shard and its flavour if it has those. It can name a file.
func JobName(job ci.Job) string {
	name := job.Stage
	if job.Cell != "" {
		cell := strings.ReplaceAll(string(job.Cell), ", ", ",")
		if safe := notInFileName.ReplaceAllString(cell, "_"); safe != cell || len(cell) > maxCellInName {
			cell = safe[:min(len(safe), maxCellInName)] + "-" + digest.Of(string(job.Cell))[:6]
		}
		name += "," + cell
	}
	if job.Shards > 1 {
		name += fmt.Sprintf(",%dof%d", job.Shard+1, job.Shards)
	}
	if job.UsesGPU() {
		name += "@" + job.Flavour
	}
	return name
}

const maxCellInName = 80

var notInFileName = regexp.MustCompile(`[^\w=,.+-]`)

// keep writes NAME.log for each job that ran, and unpacks its artifacts in NAME/. A failed attempt leaves only its log.
func (t *execution) keep(ctx context.Context, run ci.Run) error {
	problems := []error{os.MkdirAll(t.Keep, 0o750)}
	for _, job := range run.Jobs {
		path := filepath.Join(t.Keep, JobName(job))
		for _, a := range job.FailedAttempts {
			problems = append(problems, t.keepLog(a.ID, fmt.Sprintf("%s.attempt-%d.log", path, a.Number)))
		}
		problems = append(problems, t.keepLog(job.AttemptID, path+".log"), useStored(t.queue.OpenArtifacts, job.AttemptID, func(packed *os.File) error {
			if err := os.Mkdir(path, 0o750); err != nil {
				return err
			}
			// The runner in this process packed it, within the limits.
			_, err := archive.Unpack(ctx, packed, path, archive.Limits{Bytes: math.MaxInt64, Entries: math.MaxInt})
			return err
		}))
	}
	return errors.Join(problems...)
}

func (t *execution) keepLog(attempt int64, path string) error {
	return useStored(t.queue.OpenLog, attempt, func(log *os.File) error {
		kept, err := os.Create(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(kept, log)
		return errors.Join(err, kept.Close())
	})
}
