package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol/tarball"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/web/logview"
)

const (
	maxLogLines    = 500
	maxSoughtBytes = 500
	maxSearches    = 4
)

var (
	errLogPruned        = api.Errorf(http.StatusGone, "this log has been removed, as it was older than logs are kept")
	errArtifactsPruned  = api.Errorf(http.StatusGone, "these artifacts have been removed, as they were older than artifacts are kept")
	errLogEvicted       = api.Errorf(http.StatusGone, "this log has been evicted, to make room on the server")
	errArtifactsEvicted = api.Errorf(http.StatusGone, "these artifacts have been evicted, to make room on the server")
	errNoArtifacts      = api.Errorf(http.StatusNotFound, "this job has left no artifacts")
)

// jobFiles is the attempt that a request names. Its ID is 0 if the job has none yet.
type jobFiles struct {
	queue.Attempt
	job    int64
	number int
	// live says that the log may still grow.
	live bool
	// mayRepeat says that the viewer may read the job's script and variables.
	mayRepeat bool
}

func findJobFiles(c Call) (jobFiles, error) {
	run, job, err := c.job()
	if err != nil {
		return jobFiles{}, err
	}
	attempts, err := c.attemptsOf(job)
	if err != nil {
		return jobFiles{}, err
	}
	number, err := c.chosenAttempt(presentAttempt(job, attempts), len(attempts))
	files := jobFiles{job: job.ID, live: job.State != ci.StateEnded && !job.External, mayRepeat: c.mayRepeat(run)}
	if err == nil && number > 0 {
		files.Attempt, files.number, files.live = attempts[number-1], number, attempts[number-1].EndedAt.IsZero()
	}
	return files, err
}

func (s *server) addJobFileRoutes() {
	s.jobFileRoute("log", s.serveLog)
	var indexes logview.Cache
	s.jobFileRoute("log/lines", func(w http.ResponseWriter, r *http.Request, files jobFiles) error {
		return s.serveLogLines(w, r, files, indexes.Index(files.ID))
	})
	// A search reads the whole log, so only a few run at once.
	searches := make(chan struct{}, maxSearches)
	s.jobFileRoute("log/find", func(w http.ResponseWriter, r *http.Request, files jobFiles) error {
		select {
		case searches <- struct{}{}:
			defer func() { <-searches }()
			return s.serveLogMatch(w, r, files)
		default:
			return api.Errorf(http.StatusTooManyRequests, "the server is busy with other searches; try again in a moment")
		}
	})
	s.jobFileRoute("artifacts", s.serveArtifacts)
	s.jobFileRoute("recipe", s.serveRecipe)
}

// jobFileRoute reads files only once the transaction that checked the viewer is over.
func (s *server) jobFileRoute(name string, serve func(http.ResponseWriter, *http.Request, jobFiles) error) {
	s.handle("GET "+api.Prefix+"jobs/{id}/"+name, func(w http.ResponseWriter, r *http.Request) {
		_, files, err := read(s, r, findJobFiles)
		if err == nil {
			err = serve(w, r, files)
		}
		if err != nil && r.Context().Err() == nil {
			s.writeError(w, r, err)
		}
	})
}

// withLog passes on as much of a log as there is now, which may be nothing.
func (s *server) withLog(files jobFiles, use func(*io.SectionReader) error) error {
	if files.LogEvicted {
		return errLogEvicted
	} else if files.LogPruned {
		return errLogPruned
	}
	file, err := s.Queue.OpenLog(files.ID)
	if errors.Is(err, store.ErrNotFound) {
		return use(io.NewSectionReader(nil, 0, 0))
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(file, 0, info.Size()))
}

func (s *server) serveLog(w http.ResponseWriter, r *http.Request, files jobFiles) error {
	offset, err := queryNumber(r, "offset", 0)
	if err != nil {
		return err
	}
	return s.withLog(files, func(log *io.SectionReader) error {
		from := min(int64(offset), log.Size())
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		http.ServeContent(w, r, "", time.Time{}, io.NewSectionReader(log, from, log.Size()-from))
		return nil
	})
}

func (s *server) serveLogLines(w http.ResponseWriter, r *http.Request, files jobFiles, index *logview.Index) error {
	from, err := queryNumber(r, "from", 0)
	if err != nil {
		return err
	}
	limit, err := queryLimit(r, maxLogLines, maxLogLines)
	if err != nil {
		return err
	}
	return s.withLog(files, func(log *io.SectionReader) error {
		lines, err := index.Lines(log, from, limit)
		if lines.Live = files.live; err == nil {
			writeJSON(w, http.StatusOK, lines)
		}
		return err
	})
}

func (s *server) serveLogMatch(w http.ResponseWriter, r *http.Request, files jobFiles) error {
	query := r.URL.Query()
	text, side := query.Get("text"), "after"
	if text == "" || len(text) > maxSoughtBytes {
		return api.Errorf(http.StatusBadRequest, "the text to find must have 1 to %d bytes", maxSoughtBytes)
	}
	if query.Has("before") {
		side = "before"
	}
	from, err := queryNumber(r, side, 0)
	if err != nil {
		return err
	}
	return s.withLog(files, func(log *io.SectionReader) error {
		match, err := logview.Find(r.Context(), log, text, from, side == "before")
		if err == nil {
			writeJSON(w, http.StatusOK, match)
		}
		return err
	})
}

func (s *server) serveArtifacts(w http.ResponseWriter, r *http.Request, files jobFiles) error {
	switch {
	case files.ArtifactsEvicted:
		return errArtifactsEvicted
	case files.ArtifactsPruned:
		return errArtifactsPruned
	case files.ArtifactBytes == 0:
		return errNoArtifacts
	}
	file, err := s.Queue.OpenArtifacts(files.ID)
	if err != nil {
		return notFoundAs(err, errNoArtifacts)
	}
	defer file.Close()
	convert := tarball.FormatOf(file) != tarball.Gzip
	// A whole download starts at once. Only a part of one needs a copy, and gets the whole if there is no room for that.
	if convert && r.Header.Get("Range") != "" {
		if copied, err := s.Queue.OpenGzip(r.Context(), files.ID); err == nil {
			defer copied.Close()
			file, convert = copied, false
		} else if !queue.IsNoRoom(err) {
			return notFoundAs(err, errNoArtifacts)
		}
	}
	w.Header().Set("Content-Type", "application/gzip")
	w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="job-%d-attempt-%d.tar.gz"`, files.job, files.number))
	if !convert {
		http.ServeContent(w, r, "", files.StartedAt, file)
		return nil
	}
	w.Header().Set("Accept-Ranges", "bytes")
	w.Header().Set("Last-Modified", files.StartedAt.UTC().Format(http.TimeFormat))
	if r.Method != http.MethodHead && s.Queue.WriteGzip(r.Context(), w, file) != nil {
		panic(http.ErrAbortHandler) // only a broken connection tells that the body is not whole
	}
	return nil
}
