package queue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// MaxUploads bounds the logs that one stage of an external run can be sent.
const MaxUploads = 20

// ErrTooManyUploads means that a stage has had MaxUploads.
var ErrTooManyUploads = fmt.Errorf("the stage has been sent its limit of %d logs", MaxUploads)

// Uploader is the token behind an upload.
type Uploader struct {
	Name  string
	scope Scope
}

// MaySend tells whether the token is for a repository.
func (u Uploader) MaySend(repository string) bool {
	return len(u.scope.Repositories) == 0 || containsFold(u.scope.Repositories, repository)
}

// AuthenticateUploader returns the upload token that a request bears.
// Without one, the error wraps protocol.ErrUnauthorized.
func (q *Queue) AuthenticateUploader(r *http.Request) (Uploader, error) {
	from, err := q.authenticateRequest(r, RoleUploader)
	return Uploader{Name: from.name, scope: from.scope}, err
}

// SpoolLog keeps an uploaded log, cut as a runner's is, in a file that is gone once it is closed.
func (q *Queue) SpoolLog(ctx context.Context, log io.Reader) (*os.File, error) {
	if q.options.DataDir == "" {
		return nil, errNoDataDir
	}
	if err := os.MkdirAll(q.options.DataDir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(q.options.DataDir, "upload")
	if err != nil {
		return nil, err
	}
	limit, beyond := q.storage().MaxLogBytes, int64(0)
	if err = os.Remove(file.Name()); err == nil {
		_, err = copyInBlocks(writerFunc(func(p []byte) (int, error) {
			// It counts against the reserve, but only its copy does against the quota.
			n, err := q.writeInRoom(ctx, file, p, needOfLog, func() {})
			q.room.unshared.Add(-int64(n))
			return n, err
		}), io.LimitReader(log, limit))
		q.noteRefusal(ctx, "log", err)
	}
	if err == nil {
		beyond, err = io.Copy(io.Discard, log)
	}
	if err == nil && beyond > 0 {
		_, err = fmt.Fprintf(file, logCut, limit)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// AttachUpload is AttachResults for results that may come with a log. A log never
// changes under its readers, so one that replaces another belongs to a new attempt.
func (q *Queue) AttachUpload(tx *store.Tx, runID int64, key ci.JobKey, results report.Results) (store.Job, error) {
	p, err := q.lockExternal(tx, runID)
	if err != nil {
		return store.Job{}, err
	}
	if j := p.jobNamed(key); j != nil && j.AttemptID != 0 && q.hasLog(j.AttemptID) {
		if j.Epoch >= MaxUploads {
			return store.Job{}, ErrTooManyUploads
		}
		j.AttemptID = 0
		if err := p.storeChanges(); err != nil {
			return store.Job{}, err
		}
	}
	jobID, err := q.AttachResults(tx, runID, key, results)
	if err != nil {
		return store.Job{}, err
	}
	job, err := tx.JobByID(jobID)
	return job, errors.Join(err, q.changed(tx, p.run, false))
}

// UploadedLogs lists, as attempts, the uploads to a job that came with a log which is still kept.
func (q *Queue) UploadedLogs(tx *store.Tx, job ci.Job) (logs []Attempt, err error) {
	attempts, err := q.Attempts(tx, job.ID)
	for _, a := range attempts {
		if q.hasLog(a.ID) {
			a.Runner, a.StartedAt, a.Outcome = ci.Executor, a.EndedAt, job.Outcome
			logs = append(logs, a)
		}
	}
	return logs, err
}

func (q *Queue) hasLog(attemptID int64) bool {
	_, err := os.Stat(q.logPath(attemptID))
	return err == nil
}

// KeepLog gives the attempt of an upload its log, whole or not at all.
func (q *Queue) KeepLog(ctx context.Context, attemptID int64, log io.Reader) error {
	err := q.keepWhole(ctx, attemptID, q.logPath(attemptID), log)
	q.noteRefusal(ctx, "log", err)
	return err
}

// keepWhole writes a log, or what is made of one, so that no reader sees a part of it.
func (q *Queue) keepWhole(ctx context.Context, attemptID int64, path string, content io.Reader) error {
	file, err := q.newPartialFile(ctx, attemptID, needOfLog)
	if err != nil {
		return err
	}
	defer file.discard()
	if _, err := copyInBlocks(file, content); err != nil {
		return err
	}
	return file.moveTo(path)
}
