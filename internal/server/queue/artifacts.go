package queue

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// unpackRatio is how many times the limit on an archive its contents may be.
const unpackRatio = 10

// attemptInputs are the archives that an attempt may fetch. Their JSON form is stored data.
type attemptInputs struct {
	Needed   []protocol.Input   `json:"needed,omitempty"`
	Baseline *protocol.Baseline `json:"baseline,omitempty"`
	// LogChecked is the ChecksLog of the claim that won the attempt.
	LogChecked bool `json:"log_checked,omitempty"`
	// NoRoom is noted here, where every replica sees it when the attempt ends.
	NoRoom shortage `json:"no_room,omitzero"`
	// Retry is set once the attempt has failed, if its job was then queued again.
	Retry *retryNote `json:"retry,omitempty"`
}

func (i attemptInputs) all() []protocol.Input {
	if i.Baseline == nil {
		return i.Needed
	}
	return slices.Concat(i.Needed, i.Baseline.Inputs)
}

func (q *Queue) artifactsPath(attemptID int64) string {
	return q.attemptPath("artifacts", attemptID, ".archive")
}

// OpenArtifacts opens the archive that an attempt uploaded, for package archive to
// read. It returns store.ErrNotFound if there is none, or if it has been pruned.
func (q *Queue) OpenArtifacts(attemptID int64) (*os.File, error) {
	return openStored(q.artifactsPath(attemptID), "the artifacts", attemptID)
}

func (q *Queue) serveArtifacts(w http.ResponseWriter, r *http.Request, from caller, lease protocol.Lease) error {
	if err := q.mayUpload(r.Context(), from, lease); err != nil {
		return err
	}
	if err := q.storeArtifacts(r.Context(), from, lease, r.Body, r.ContentLength); IsNoRoom(err) {
		return q.refuseArtifacts(r.Context(), from, lease, err)
	} else if err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func artifactsTooLarge(limit int64) error {
	return fmt.Errorf("%w: the artifacts are over the limit of %d bytes (storage.max_artifacts)", protocol.ErrTooLarge, limit)
}

func (q *Queue) mayUpload(ctx context.Context, from caller, lease protocol.Lease) error {
	if q.options.DataDir == "" {
		return errNoDataDir
	}
	return q.store.Read(ctx, func(tx *store.Tx) error {
		attempt, err := heldAttempt(tx.AttemptByID, from, lease)
		if err != nil {
			return err
		}
		run, err := q.RunWithoutJobs(tx, attempt.RunID)
		if err == nil && run.Unasked() {
			return fmt.Errorf("%w: a pre-check has no artifacts", protocol.ErrBadRequest)
		}
		return err
	})
}

func (q *Queue) storeArtifacts(ctx context.Context, from caller, lease protocol.Lease, body io.Reader, stated int64) error {
	file, err := q.newPartialFile(ctx, lease.Attempt, needOfArtifacts)
	if err != nil {
		return err
	}
	defer file.discard()
	digest, limit := sha256.New(), q.storage().MaxArtifactBytes
	if err := file.receive(io.TeeReader(body, digest), stated, limit, artifactsTooLarge(limit)); err != nil {
		return err
	}
	// Under the attempt's lock, so that nothing is replaced once a later job can rely on it.
	return q.store.Write(ctx, func(tx *store.Tx) error {
		attempt, err := heldAttempt(tx.LockAttempt, from, lease)
		if err != nil {
			return err
		}
		attempt.ArtifactBytes, attempt.ArtifactSHA256 = file.size, hex.EncodeToString(digest.Sum(nil))
		if err := errors.Join(tx.SaveAttempt(attempt), noteShortage(tx, attempt, func(s *shortage) { s.Artifacts = "" })); err != nil {
			return err
		}
		return errors.Join(file.moveTo(q.artifactsPath(attempt.ID)), q.remove(q.gzipPath(attempt.ID)))
	})
}

func (q *Queue) serveInput(w http.ResponseWriter, r *http.Request, from caller, lease protocol.Lease) error {
	attempt, err := q.readHeldAttempt(r.Context(), from, lease)
	if err != nil {
		return err
	}
	granted, err := decode[attemptInputs](attempt.Inputs)
	if err != nil {
		return err
	}
	return q.serveArchive(w, r, from, attempt.JobID, granted.all())
}

// serveArchive sends the one of the inputs that the request names.
func (q *Queue) serveArchive(w http.ResponseWriter, r *http.Request, from caller, jobID int64, inputs []protocol.Input) error {
	asked := r.PathValue(protocol.ParamInput)
	i := slices.IndexFunc(inputs, func(input protocol.Input) bool { return strconv.FormatInt(input.Attempt, 10) == asked })
	if i < 0 {
		return fmt.Errorf("%w: %.40q is not an input of this attempt", protocol.ErrBadRequest, asked)
	}
	if err := q.admitInput(r.Context(), from, jobID, inputs[i]); err != nil {
		return err
	}
	file, err := q.openInput(r.Context(), inputs[i], r.URL.Query().Get(protocol.ParamSHA256))
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("%w: the server no longer has the artifacts of %s; a retest makes them again", protocol.ErrBadRequest, inputs[i].Stage)
	} else if err != nil {
		return err
	}
	defer file.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}

// openInput opens the stored archive for a runner that names its digest, and otherwise gzip.
func (q *Queue) openInput(ctx context.Context, input protocol.Input, digest string) (*os.File, error) {
	if digest != input.SHA256 && q.isZstd(input.Attempt) {
		return q.openCopy(ctx, input.Attempt, forRunner)
	}
	return q.OpenArtifacts(input.Attempt)
}

// inputsOf lists the artifacts of the passed or excused jobs that j needs, directly or not,
// each after those that it was built on. A GPU job gets none of another flavour.
func inputsOf(tx *store.Tx, j store.Job, spec jobSpec) ([]protocol.Input, error) {
	if len(spec.Needs) == 0 {
		return spec.Reused, nil
	}
	rows, err := tx.JobsOfRun(j.RunID)
	jobs, err := store.Convert(rows, err, decodeJob)
	if err != nil {
		return nil, err
	}
	inputs := spec.Reused
	for _, need := range allNeeds(jobs, spec.Needs) {
		if !need.meetsNeeds() || !need.Feeds(j.JobKey) {
			continue
		}
		attempt, err := tx.AttemptByID(need.AttemptID)
		if err != nil {
			return nil, err
		}
		if attempt.ArtifactBytes > 0 {
			inputs = append(inputs, inputOf(need.JobKey, attempt))
		}
	}
	return inputs, nil
}

func inputOf(key ci.JobKey, attempt store.Attempt) protocol.Input {
	return protocol.Input{
		Attempt: attempt.ID, Stage: key.Stage, Flavour: key.Flavour, Part: key.Part(), Size: attempt.ArtifactBytes, SHA256: attempt.ArtifactSHA256,
	}
}

// allNeeds returns the jobs at those positions and all that they need, in the run's order.
func allNeeds(jobs []*job, positions []int) []*job {
	needed := make([]bool, len(jobs))
	var found []*job
	for _, position := range positions {
		needed[position] = true
	}
	for i, j := range slices.Backward(jobs) {
		if !needed[i] {
			continue
		}
		found = append(found, j)
		for _, position := range j.spec.Needs {
			needed[position] = true
		}
	}
	slices.Reverse(found)
	return found
}

// lostArtifacts tells whether an attempt uploaded some that are no longer there.
func (q *Queue) lostArtifacts(attempt store.Attempt) bool {
	if attempt.ArtifactBytes == 0 {
		return false
	}
	_, err := os.Stat(q.artifactsPath(attempt.ID))
	return attempt.ArtifactsPruned || err != nil
}
