package jenkins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"syscall"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/labels"
)

var (
	errTagPending = errors.New("the build's tag has not been made yet")
	errHeadsRead  = errors.New("GitHub does not say whether the head has moved")
)

// handover is one try at a request to Jenkins. It goes by the configuration in force,
// so that a mended address or directory takes effect on what waits.
type handover struct {
	*Executor
	claim *lane.Claim
	row   store.Handover
	notes handoverNotes
	run   ci.Run
	// build is set for the run of an integration build.
	build ib.Build
	// start is, for an abort, what became of the request that it stops.
	start handoverNotes

	// settings are nil if the run's pipeline is no longer one for Jenkins.
	settings *config.Jenkins
	request  Request
	// invalid says why the request cannot be made.
	invalid error
	// overdue says that it has waited as long as it may.
	readOnly, outdated, overdue bool
}

func (h *handover) load(tx *store.Tx) (err error) {
	if h.notes, err = notesOf(h.row); err != nil {
		return err
	}
	if h.run, err = h.Queue.RunByID(tx, h.row.RunID); err != nil {
		return err
	}
	if h.row.Abort && h.run.External.HandedOver {
		start, err := tx.StartOf(h.run.ID)
		if err != nil {
			return err
		}
		if h.start, err = notesOf(start); err != nil {
			return err
		}
	}
	repo, err := tx.Repository(h.run.Repository.ID)
	if err != nil {
		return err
	}
	if h.run.Owner.IB() != 0 {
		err = h.loadBuild(tx, repo)
	} else {
		err = h.loadPull(tx, repo)
	}
	h.overdue = h.settings != nil && tx.Now().Sub(h.row.CreatedAt) > h.settings.Timeout
	if h.row.Abort && !h.row.SentAt.IsZero() {
		h.overdue = tx.Now().Sub(h.row.SentAt) > abortWait
	}
	return err
}

func (h *handover) loadBuild(tx *store.Tx, repo store.Repository) (err error) {
	cfg := h.Config()
	h.readOnly = h.Gate.Repository(repo.PolicyIn(cfg), repo).ReadOnly()
	if h.build, err = ib.ByID(tx, h.run.Owner.IB()); err != nil {
		return err
	}
	if d := h.build.Definition(cfg); d != nil && isForJenkins(d.Pipeline) {
		h.settings = d.Pipeline.Jenkins
		h.request, h.invalid = ibRequest(d, h.build.Name, slices.Index(cfg.IntegrationBuilds, d)+1)
	}
	return nil
}

func (h *handover) loadPull(tx *store.Tx, repo store.Repository) error {
	stored, err := tx.Thread(h.claim.Thread)
	policy := repo.ServedPolicy(h.Config())
	if err != nil || policy == nil {
		return err
	}
	var state labels.State
	if err := state.UnmarshalJSON([]byte(stored.State)); err != nil {
		return err
	}
	h.readOnly = h.Gate.Thread(policy, repo, stored).ReadOnly()
	h.outdated = slices.ContainsFunc(state.View(policy).Runs, func(r labels.Run) bool { return r.Number == h.run.Owner.Sequence && r.Outdated })
	branch := cmp.Or(policy.Branch(h.run.Checkouts[0].BaseBranch), &config.Branch{})
	pipeline := branch.Pipeline
	if h.run.Kind == ci.KindPrecheck {
		pipeline = branch.Precheck
	}
	if !isForJenkins(pipeline) {
		return nil
	}
	h.settings = pipeline.Jenkins
	pull := pullRequest{Run: h.run.RunSpec, Jenkins: h.settings, Policy: policy, Context: h.run.External.Context}
	if !h.run.External.HandedOver {
		pull.Run.AskedTarget = presumedRequest(h.run.RunSpec, branch.Target, policy.Targets)
	}
	if h.request, h.invalid = pull.Start(); h.row.Abort && h.request.Purpose == Test {
		h.request, h.invalid = pull.Abort()
	}
	return nil
}

// presumedRequest is the target that cms-bot was asked for, where only the run's statuses tell.
// An abort without it would stop the branch's usual run.
func presumedRequest(run ci.RunSpec, usual config.Target, known config.Targets) config.Target {
	asked := run.AskedTarget
	if run.Target.Release != usual.Release && slices.Contains(known.Releases, run.Target.Release) {
		asked.Release = run.Target.Release
	}
	if run.Target.Arch != usual.Arch {
		asked.Arch = run.Target.Arch
	}
	return asked
}

func (h *handover) try(ctx context.Context) (progress, error) {
	switch {
	case h.row.Abort && h.run.External.HandedOver && h.start.TriedAt == "":
		// Jenkins was never asked for the run, and might stop another in its place.
		return progress{}, nil
	case h.readOnly:
		return h.endRun(ci.OutcomeCancelled, "cms-bot is in charge of the repository"), nil
	case h.settings == nil && !h.row.SentAt.IsZero() && h.build.ID == 0:
		// Its statuses are still followed.
		return progress{}, nil
	case h.settings == nil:
		return h.endRun(ci.OutcomeInfraError, "the configuration no longer hands this to Jenkins"), nil
	case !h.row.SentAt.IsZero():
		return h.watch(ctx)
	case h.invalid != nil:
		return progress{}, &Refusal{Reason: h.invalid.Error()}
	case h.row.Abort && (h.request.Purpose != Abort || h.settings.URL != "" && h.settings.Jobs.Abort == ""):
		return h.stop(ctx)
	case h.settings.URL != "":
		return h.call(ctx)
	}
	return h.leaveFile(ctx)
}

// isObsolete tells, without asking anyone, that a run must not be started any more.
func (h *handover) isObsolete() bool { return !h.row.Abort && (h.run.Ended() || h.outdated) }

func (h *handover) dropObsolete() progress {
	h.notes.TriedAt = ""
	return h.endRun(ci.OutcomeCancelled, "the pull request has changed before Jenkins could be asked")
}

// lastCheck comes just before a request leaves, because the jobs look up the code themselves.
// It returns nil if the request may go.
func (h *handover) lastCheck(ctx context.Context) (*progress, error) {
	if h.row.Abort {
		return nil, nil
	}
	if h.build.ID != 0 {
		return nil, h.checkTag()
	}
	for i, checkout := range h.run.Checkouts {
		repo := checkout.Repository
		client := h.Repos.Client(store.Repository{ID: repo.ID, InstallationID: repo.InstallationID, Name: repo.Name})
		for j, head := range checkout.Heads {
			pull, err := client.PullRequest(ctx, head.PullRequest)
			switch isOwn := i == 0 && j == 0; {
			case forge.IgnoreNotFound(err) != nil:
				return nil, fmt.Errorf("%w: %w", errHeadsRead, err)
			case isOwn && (pull.HeadSHA != head.SHA || pull.BaseRef != checkout.BaseBranch):
				return new(h.dropObsolete()), nil
			case pull.HeadSHA != head.SHA:
				return nil, &Refusal{Reason: "a pull request that it was to be tested with has changed before Jenkins could be asked"}
			}
		}
	}
	return nil, nil
}

// checkTag holds back a build until its name is a tag, which is how the jobs find its commit.
func (h *handover) checkTag() error {
	switch h.build.Commits[0].Tag {
	case ib.TagPending:
		return errTagPending
	case ib.TagRefused:
		return &Refusal{Reason: "GitHub refused the build's tag, so Jenkins would not find its commit"}
	}
	return nil
}

// markTried commits that the request may be about to leave. It returns queue.ErrRunEnded if it must not.
func (h *handover) markTried(ctx context.Context, where string) error {
	before := h.notes.TriedAt
	h.notes.TriedAt = where
	err := h.save(ctx, func(tx *store.Tx, row *store.Handover) error {
		run, _, err := tx.LockRun(h.run.ID)
		if err == nil && run.Outcome != "" && !row.Abort {
			return queue.ErrRunEnded
		}
		return err
	})
	if errors.Is(err, queue.ErrRunEnded) {
		h.notes.TriedAt = before
	}
	return err
}

// publicProblem words a failure for the run's page, which names no path or address of the server's.
func publicProblem(failure error) string {
	_, unreachable := errors.AsType[*url.Error](failure)
	for _, known := range []error{errTagPending, errHeadsRead, errNoToken, errNoHeader, ErrWebPage, errForgotten} {
		if errors.Is(failure, known) {
			return known.Error()
		}
	}
	if waiting, is := errors.AsType[uncollectedError](failure); is {
		return waiting.Error()
	} else if refusal, is := errors.AsType[*Refusal](failure); is {
		return refusal.Reason
	}
	switch {
	case unreachable || errors.Is(failure, context.DeadlineExceeded):
		return "Jenkins does not answer"
	case errors.Is(failure, fs.ErrNotExist):
		return "the directory for its files is missing"
	case errors.Is(failure, syscall.ENOSPC) || errors.Is(failure, syscall.EDQUOT):
		return "the directory for its files is full"
	case errors.Is(failure, fs.ErrPermission) || errors.Is(failure, syscall.EROFS):
		return "the directory for its files cannot be written"
	}
	return "the last try failed; the server's log says why"
}
