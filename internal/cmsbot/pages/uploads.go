package pages

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/cmsbot/jenkins"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/web"
)

const (
	uploadTimeout = 10 * time.Minute
	// uploadsAtOnce bounds the memory that reading reports takes. Others wait.
	uploadsAtOnce = 4
	// runsSearched is how many of a pull request's latest runs an upload may be for.
	runsSearched = 100
)

// uploads takes the reports and logs that Jenkins sends for its runs.
type uploads struct {
	web.Options
	slots chan struct{}
}

func (s uploads) serve(w http.ResponseWriter, r *http.Request) (answer api.Uploaded, err error) {
	from, err := s.Queue.AuthenticateUploader(r)
	if err != nil {
		return answer, web.TokenError(err, "uploader")
	}
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-r.Context().Done():
		return answer, api.Errorf(http.StatusServiceUnavailable, "the server is busy with other uploads; send it again")
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadTimeout)) // not every writer has one
	var u upload
	if err = s.readUpload(w, r, from, &u); u.log != nil {
		defer u.log.Close()
	}
	if err != nil {
		return answer, err
	}
	var job store.Job
	err = s.Store.Write(r.Context(), func(tx *store.Tx) (err error) {
		answer, job, err = s.storeUpload(tx, from, &u)
		return err
	})
	if errors.Is(err, queue.ErrRunEnded) || errors.Is(err, queue.ErrTooManyJobs) || errors.Is(err, queue.ErrTooManyUploads) {
		return answer, api.Errorf(http.StatusConflict, "run %d takes no more: %v", answer.Run, err)
	} else if err != nil {
		return answer, err
	}
	s.Logger.Info("took an upload", zap.String("token", from.Name), zap.Int64("run", answer.Run), zap.String("stage", u.job.Stage), zap.String("end", u.end))
	if u.log != nil && job.AttemptID != 0 {
		// Whatever the job's outcome is so far, since a commit status may yet change it.
		if err = s.Queue.KeepLog(r.Context(), job.AttemptID, u.logReader()); err == nil && u.ib != "" {
			s.Queue.KeepBaselineLines(job.AttemptID)
		} else if queue.IsNoRoom(err) {
			err = api.Errorf(http.StatusInsufficientStorage, "the results were taken, but the server has no room to keep the log")
		}
	}
	return answer, err
}

// findRun finds the run that an upload is for, and completes the name of its job.
func (s uploads) findRun(tx *store.Tx, from queue.Uploader, u *upload) (ci.Run, error) {
	find := s.findPullRun
	if u.ib != "" {
		find = s.findIBRun
	}
	run, err := find(tx, from, u)
	if err != nil {
		return run, err
	}
	if policy := s.Config().Repository(run.Repository.Name); policy != nil && !u.job.UsesGPU() {
		u.job.Stage, u.job.Flavour = cmsbot.Stage{Name: u.job.Stage}.Split(policy.GPUs)
	}
	return run, nil
}

func (s uploads) storeUpload(tx *store.Tx, from queue.Uploader, u *upload) (answer api.Uploaded, job store.Job, err error) {
	run, err := s.findRun(tx, from, u)
	if err != nil {
		return answer, job, err
	}
	counts := u.results.Counts
	answer = api.Uploaded{Run: run.ID, Tests: counts.Tests(), Failed: counts.Failed + counts.Errored, Problems: u.results.Problems, Outcome: string(run.Outcome)}
	if run.Ended() {
		answer.Job, err = s.repeatedEnd(tx, run, u)
		return answer, job, err
	}
	if u.job.Stage != "" {
		if job, err = s.Queue.AttachUpload(tx, run.ID, u.job, u.results); err != nil {
			return answer, job, err
		}
	}
	if answer.Job = job.ID; u.end == "" {
		return answer, job, nil
	}
	if err := jenkins.EndBuild(tx, s.Queue, run.ID, u.end == string(ci.OutcomePassed), endedByUpload(u)); err != nil {
		return answer, job, err
	}
	ended, err := tx.RunByID(run.ID)
	answer.Outcome = ended.Outcome
	return answer, job, err
}

func endedByUpload(u *upload) string { return "Jenkins reported the build as " + u.end }

// repeatedEnd refuses an upload to a run that has ended, unless it is the one that ended it, sent again.
func (s uploads) repeatedEnd(tx *store.Tx, run ci.Run, u *upload) (jobID int64, err error) {
	refusal := api.Errorf(http.StatusConflict, "run %d has already ended: %s", run.ID, run.Outcome)
	i := slices.IndexFunc(run.Jobs, func(j ci.Job) bool { return j.JobKey == u.job })
	switch {
	case u.end == "" || !strings.HasPrefix(run.Detail, endedByUpload(u)) || u.job.Stage != "" && i < 0:
		return 0, refusal
	case u.job.Stage == "":
		return 0, nil
	}
	kept, err := s.Queue.Results(tx, run.Jobs[i].AttemptID)
	if err == nil && (kept.Counts != u.results.Counts || len(kept.Failures) > 0 && !reflect.DeepEqual(kept.Failures, u.results.Failures)) {
		err = refusal
	}
	return run.Jobs[i].ID, err
}

// findIBRun gives the same answer for a build that does not exist and for one that the token is not for.
func (s uploads) findIBRun(tx *store.Tx, from queue.Uploader, u *upload) (ci.Run, error) {
	builds, err := ib.Named(tx, "", u.ib)
	if err != nil {
		return ci.Run{}, err
	}
	for _, b := range builds {
		if b.RunID == 0 || b.Target.Arch != u.arch || !from.MaySend(b.Commits[0].Repository) {
			continue
		}
		if run, err := s.Queue.RunByID(tx, b.RunID); err != nil || run.External != nil {
			return run, err
		}
	}
	return ci.Run{}, api.Errorf(http.StatusNotFound, "no integration build %q for the architecture %q was handed to Jenkins, or the token is not for its repository", u.ib, u.arch)
}

// findPullRun finds the latest run that fits, which must be on the pull request's present head.
func (s uploads) findPullRun(tx *store.Tx, from queue.Uploader, u *upload) (found ci.Run, err error) {
	repo, err := tx.RepositoryNamed(u.repository)
	var thread store.Thread
	if err == nil {
		thread, err = tx.Thread(store.ThreadID{RepositoryID: repo.ID, Number: u.number})
	}
	switch {
	case errors.Is(err, store.ErrNotFound) || err == nil && !from.MaySend(repo.Name):
		return found, api.Errorf(http.StatusNotFound, "there is no pull request %.150s#%d, or the token is not for its repository", u.repository, u.number)
	case err != nil:
		return found, err
	case !strings.HasPrefix(thread.Head, u.commit):
		return found, api.Errorf(http.StatusConflict, "the pull request's head is %.12s, so reports of %.12s do not count", thread.Head, u.commit)
	}
	rows, err := tx.RunsBefore(store.RunFilter{RepositoryID: repo.ID, PullRequest: u.number}, math.MaxInt64, runsSearched)
	if err != nil {
		return found, err
	}
	var fitting []ci.Run
	for _, row := range rows {
		run, err := s.Queue.RunByID(tx, row.ID)
		if err != nil {
			return found, err
		}
		if u.fits(run) && !slices.ContainsFunc(fitting, func(newer ci.Run) bool { return newer.Target == run.Target }) {
			fitting = append(fitting, run)
		}
	}
	if usual := slices.IndexFunc(fitting, func(r ci.Run) bool { return r.AskedTarget.Release == "" }); usual >= 0 && u.release == "" {
		return fitting[usual], nil
	}
	switch {
	case len(fitting) == 0 && u.arch == "":
		return found, api.Errorf(http.StatusNotFound, "Jenkins was asked for no run of that commit without an architecture; give arch")
	case len(fitting) == 0:
		return found, api.Errorf(http.StatusNotFound, "Jenkins was asked for no run of that commit for the architecture %q and the release %.100q", u.arch, cmp.Or(u.release, "any"))
	case len(fitting) > 1 && u.release == "":
		return found, api.Errorf(http.StatusConflict, "that commit has runs for several releases; give release")
	}
	// One that named its architecture fits better than one that left it to Jenkins.
	return fitting[max(slices.IndexFunc(fitting, func(r ci.Run) bool { return r.Target.Arch == u.arch }), 0)], nil
}

// datedRelease is what follows a queue's name in that of one of its builds.
var datedRelease = regexp.MustCompile(`_\d{4}-\d\d-\d\d-\d{4}(-\d+)?$`)

func (u *upload) fits(run ci.Run) bool {
	kind := ci.KindTest
	if u.buildOnly == "true" {
		kind = ci.KindBuild
	}
	if run.External == nil || run.Kind != kind || !strings.HasPrefix(run.Checkouts[0].Heads[0].SHA, u.commit) {
		return false
	}
	isRelease := u.release != "" && (run.Target.Release == u.release || run.Target.Release == datedRelease.ReplaceAllString(u.release, ""))
	// Where a request names only a release, Jenkins chooses the architecture.
	leftToJenkins := run.Target.Arch == "" || isRelease && run.AskedTarget.Arch == "" && run.AskedTarget.Release != ""
	return (isRelease || u.release == "" || run.Target.Release == "") && (run.Target.Arch == u.arch || leftToJenkins)
}
