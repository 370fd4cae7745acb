package queue

import (
	"math/rand/v2"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

const (
	// maxHandBacks is how often in one round a bad card costs a job no try.
	maxHandBacks = 10
	// maxShutdowns is the same for runners that were stopped. It is bounded because a job without a sandbox can signal its runner.
	maxShutdowns = 20

	// The pause after a failed fetch doubles from firstPause to lastPause. Jitter takes up to half off it.
	firstPause = 4 * time.Second
	lastPause  = 2 * time.Minute
	// maxBlockedStep bounds what one attempt adds to handBacks.Blocked. The rest was a wait for a free runner.
	maxBlockedStep = 10 * time.Minute

	// detailStopping marks a live attempt whose runner was told to stop.
	detailStopping = "the runner is stopping"
)

// handBacks is what a job's round has met so far. Its JSON form is stored data.
type handBacks struct {
	Shutdowns int `json:"shutdowns,omitempty"`
	// FilledDiskOf is the first runner whose disk filled up under the job.
	FilledDiskOf string `json:"filled_disk_of,omitempty"`
	// Blocked is the time that went on attempts that cost time, and on the waits for them.
	Blocked time.Duration `json:"blocked,omitempty"`
	// Pause is the last one after a failed fetch, before jitter.
	Pause time.Duration `json:"pause,omitempty"`
}

// cost is what a job pays for being handed back.
type cost int

const (
	costsATry cost = iota
	costsNothing
	// costsTime is free for as long as the job may wait in the queue.
	costsTime
	failsTheJob
)

// reasonOf also reads the results of runners that give no reason.
func reasonOf(result protocol.Result) protocol.Reason {
	switch {
	case result.Reason != "":
		return result.Reason
	case result.Returned:
		return protocol.ReasonUnfitCard
	case strings.HasPrefix(result.Detail, "the runner was shut down"):
		// A detail starts with the runner's own words, never with a job's.
		return protocol.ReasonShutdown
	case strings.HasPrefix(result.Detail, "checking out ") && strings.Contains(result.Detail, " could not be fetched"):
		if protocol.IsOutage(result.Detail) {
			return protocol.ReasonOutage
		}
		return protocol.ReasonFetchFailed
	}
	return ""
}

// charge is the one place that says what each reason costs.
func (h *handBacks) charge(j *job, reason protocol.Reason, runner string) cost {
	switch reason {
	case protocol.ReasonUnfitCard, protocol.ReasonNotPrepared, protocol.ReasonCrowdedOut:
		return freeUpTo(maxHandBacks, &j.HandedBack)
	case protocol.ReasonShutdown:
		return freeUpTo(maxShutdowns, &h.Shutdowns)
	case protocol.ReasonOutage, protocol.ReasonDiskWasFull:
		return costsTime
	case protocol.ReasonDiskFilled:
		if h.FilledDiskOf == "" {
			h.FilledDiskOf = runner
			return costsNothing
		}
		// The same runner counts too: it had removed all that it could, and says this only of a job that took the room.
		return failsTheJob
	}
	return costsATry
}

func freeUpTo(limit int, count *int) cost {
	if *count >= limit {
		return costsATry
	}
	*count++
	return costsNothing
}

// handBack ends an attempt that met an infrastructure error, and queues its job again if the reason allows.
func (p *lockedRun) handBack(j *job, attempt store.Attempt, reason protocol.Reason, detail string, result jobResult) error {
	earlier, err := decode[jobResult](j.Result)
	if err != nil {
		return err
	}
	h, now := earlier.HandBacks, p.tx.Now()
	price := h.charge(j, reason, attempt.Runner)
	if price == costsTime {
		h.Blocked += min(max(now.Sub(attempt.QueuedAt), 0), maxBlockedStep)
	}
	if price == costsNothing || price == costsTime {
		j.Tries--
	}
	outcome, avoid := ci.OutcomeInfraError, attempt.RunnerID
	j.Result = encode(result)
	switch {
	case price == failsTheJob:
		outcome, detail = ci.OutcomeFailed, "the job filled the disk of runner "+h.FilledDiskOf+", and then of "+attempt.Runner+": "+detail
		j.end(outcome, detail, now)
	case price == costsTime && h.Blocked >= j.spec.QueueDeadline:
		j.end(outcome, "the job could not start within "+shortDuration(j.spec.QueueDeadline)+": "+detail, now)
	case j.Tries >= MaxTries:
		j.end(outcome, detail, now)
	default:
		if reason == protocol.ReasonShutdown {
			// Nothing is wrong with the runner, and its cards are free once it is back.
			avoid = 0
		}
		if err := p.retry(j, avoid, detail); err != nil {
			return err
		}
		if reason == protocol.ReasonOutage || reason == protocol.ReasonFetchFailed {
			h.backOff(j, now)
		}
		j.Result = encode(jobResult{HandBacks: h})
	}
	if err := p.closeAttempt(attempt, outcome, detail); err != nil {
		return err
	}
	return p.save()
}

// backOff keeps a queued job from every runner for a while. Those that have just tried it then wait as long again, if
// there are others. So runners with a broken network cannot keep it, nor does it wait for a busy one once GitHub is back.
func (h *handBacks) backOff(j *job, now time.Time) {
	h.Pause = min(max(2*h.Pause, firstPause), lastPause)
	pause := h.Pause/2 + rand.N(h.Pause/2)
	j.RetryAt, j.DeadlineAt = now.Add(pause), j.DeadlineAt.Add(2*pause)
	if j.AvoidRunnerID != 0 {
		j.AvoidRunnerID, j.RetrySameAt = 0, j.RetryAt.Add(pause)
	}
}

// endLost ends an attempt whose runner is gone. Whatever stops a runner kills it if it takes too long, which is a shutdown too.
func (p *lockedRun) endLost(attempt store.Attempt, detail string) error {
	if attempt.Detail == detailStopping {
		detail = "runner " + attempt.Runner + " was shut down before the job had ended"
		if j := p.jobOf(attempt); j != nil {
			return p.handBack(j, attempt, protocol.ReasonShutdown, detail, jobResult{})
		}
	}
	return p.endAttempt(attempt, ci.OutcomeInfraError, detail, jobResult{})
}
