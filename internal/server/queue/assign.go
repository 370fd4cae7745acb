package queue

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// assign prepares the answer to a claim. If it fails the runner asks again with
// the same key, until the lease runs out and the job is retried. A job that no
// runner could do is ended or queued again here, and there is then no assignment.
func (q *Queue) assign(ctx context.Context, from caller, h *claimedJob) (*protocol.Assignment, error) {
	run, runErr := runWithoutJobs(h.run)
	spec, specErr := decode[jobSpec](h.job.Spec)
	cards, cardsErr := decode[[]string](h.attempt.Cards)
	earlier, earlierErr := decode[jobResult](h.job.Result)
	if err := errors.Join(runErr, specErr, cardsErr, earlierErr); err != nil {
		return nil, err
	}
	if !h.again {
		q.removeStaleFiles(h.attempt.ID)
	}
	if !h.again && run.Owner.Investigated() == 0 {
		q.waits.WithLabelValues(flavourLabel(h.job.Flavour)).Observe(h.attempt.StartedAt.Sub(h.attempt.QueuedAt).Seconds())
	}
	secrets, err := q.secretsFor(run.RunSpec, spec.Secrets)
	if err != nil {
		return nil, q.failJob(ctx, h.attempt, err.Error())
	}
	inputs, err := q.withBaseline(ctx, h, run.RunSpec, spec.Baseline)
	if err != nil && h.again {
		return nil, q.handBackUnsent(ctx, from, h.attempt, err)
	} else if err != nil {
		return nil, err
	}
	assignment, err := q.describe(ctx, h.job, run, spec, inputs)
	if err != nil {
		return nil, err
	}
	if lost, err := q.lostBaseline(ctx, run, h.job.JobKey, inputs); err != nil {
		return nil, err
	} else if lost {
		return nil, q.failJob(ctx, h.attempt, "the baseline's artifacts of "+strings.Join(spec.Baseline, ", ")+" were removed to make room on the server; "+
			"ask for a new test after the next integration build, which an admin can start with `pleasetest ib trigger`")
	}
	// A runner drops its request whenever its offer changes, which must not keep a stalled GitHub from being noticed.
	detached := context.WithoutCancel(ctx)
	if err := q.addCloneTokens(detached, run.RunSpec, assignment); err != nil {
		return nil, q.handBackUnsent(detached, from, h.attempt, err)
	}
	assignment.Lease, assignment.Cards = protocol.Lease{Attempt: h.attempt.ID, Epoch: h.attempt.Epoch}, cards
	assignment.FilledDisk = earlier.HandBacks.FilledDiskOf != ""
	if assignment.ReportOnly = h.job.UsesGPU() && len(cards) == 0; !assignment.ReportOnly {
		assignment.Secrets, assignment.BaselineLines = secrets, q.BaselineLines(ctx, h.run.ID, run.RunSpec, h.job.JobKey)
	}
	if h.again {
		// Not ErrLeaseLost, which would tell the runner never to send this claim again.
		if _, err := q.extendLease(ctx, from, assignment.Lease); err != nil {
			return nil, errors.New("handing a job out again: " + err.Error())
		}
	}
	return assignment, nil
}

// describe returns what every attempt at a job is told. It has no token or secret.
func (q *Queue) describe(ctx context.Context, j store.Job, run ci.Run, spec jobSpec, inputs attemptInputs) (*protocol.Assignment, error) {
	limit := q.storage().MaxArtifactBytes
	assignment := &protocol.Assignment{
		Run: j.RunID, Job: j.ID, Stage: j.Stage, Flavour: j.Flavour, Kind: protocol.Kind(run.Kind), Part: j.Part(), Sharded: j.Shards > 1,
		Script: spec.Script, Env: plan.Environment(run, ci.Job{ID: j.ID, JobKey: j.JobKey}, spec.Env), Untrusted: run.Untrusted,
		TimeLimit: protocol.Duration(spec.TimeLimit), Grace: protocol.Duration(spec.Grace), LeaseDuration: protocol.Duration(q.options.Lease),
		Image: spec.Image, CacheScope: run.CacheScope(), Inputs: inputs.Needed, Artifacts: spec.Artifacts,
		MaxArtifactBytes: limit, MaxUnpackedBytes: q.maxUnpackedBytes(), Zstd: true,
		Reports: spec.Reports, LogPatterns: report.Patterns(q.config().LogPatterns), Baseline: inputs.Baseline,
		IgnoreLogFailures: spec.IgnoreLogFailures, Cache: q.cacheFor(q.cachingJob(run, j.JobKey, spec)),
	}
	for _, checkout := range run.Checkouts {
		wire, err := q.wireCheckout(ctx, run.RunSpec, checkout)
		if err != nil {
			return nil, err
		}
		assignment.Checkouts = append(assignment.Checkouts, wire)
	}
	return assignment, nil
}

// failJob ends an attempt and its job for a fault of the server's, which another try would meet too.
func (q *Queue) failJob(ctx context.Context, attempt store.Attempt, detail string) error {
	return q.store.Write(ctx, func(tx *store.Tx) error {
		p, attempt, err := q.lockWithRun(tx, attempt)
		if err != nil || !attempt.EndedAt.IsZero() {
			return err
		}
		if j := p.jobOf(attempt); j != nil {
			j.end(ci.OutcomeInfraError, detail, tx.Now())
		}
		if err := p.endAttempt(attempt, ci.OutcomeInfraError, detail, jobResult{}); err != nil {
			return err
		}
		return p.save()
	})
}

// describeMachine adds an attempt's cards to what its runner says of the machine.
func describeMachine(machine map[string]string, cards []protocol.Card) map[string]string {
	description := map[string]string{}
	maps.Copy(description, machine)
	for _, card := range cards {
		facts := []string{card.Flavour}
		if card.Architecture != "" {
			facts = append(facts, card.Architecture)
		}
		if card.MemoryMiB > 0 {
			facts = append(facts, fmt.Sprint(card.MemoryMiB, " MiB"))
		}
		description["card "+card.ID] = strings.Join(facts, ", ")
	}
	return description
}
