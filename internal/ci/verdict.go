package ci

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
)

// Verdict says whether a round of a run passed. Labels, comments, checks, pages and exit codes all read it.
// The zero value has not passed.
type Verdict struct {
	// Outcome is what the jobs came to, by Run.Conclude or by Jenkins's word. It is empty until they have ended.
	Outcome Outcome `json:"outcome,omitempty"`
	// FailedFlavours are those of the GPU jobs that went wrong or were rejected, optional ones included.
	FailedFlavours []string `json:"failed_flavours,omitempty"`
	// Rejected are the ids of the jobs with a number that fails the run. They are stored with the run's triage.
	Rejected []int64 `json:"-"`
	// Quarantined says that the run failed by quarantined tests alone, which its triage shows too.
	Quarantined bool `json:"-"`
}

// The states of a verdict that are not outcomes.
const (
	VerdictRunning = "running"
	// VerdictRejected is a pass, but for a number that is over its threshold or could not be compared.
	VerdictRejected = "rejected"
)

// Passed is the one test of whether a run is good.
func (v Verdict) Passed() bool {
	return (v.Outcome == OutcomePassed || v.Quarantined) && len(v.Rejected) == 0
}

// Cancelled tells whether the run was stopped, which counts neither for nor against it.
func (v Verdict) Cancelled() bool { return v.Outcome == OutcomeCancelled }

// State is the verdict in a word: VerdictRunning, VerdictRejected or the outcome.
func (v Verdict) State() string {
	switch {
	case v.Outcome == "":
		return VerdictRunning
	case v.Passed():
		return string(OutcomePassed)
	case v.Outcome == OutcomePassed:
		return VerdictRejected
	}
	return string(v.Outcome)
}

// Reject returns the verdict with a job that fails the run whatever its outcome.
func (v Verdict) Reject(id int64, key JobKey) Verdict {
	v.Rejected = append(slices.Clip(v.Rejected), id)
	return v.withFailure(key)
}

func (v Verdict) withFailure(key JobKey) Verdict {
	if key.UsesGPU() && !slices.Contains(v.FailedFlavours, key.Flavour) {
		v.FailedFlavours = append(slices.Clip(v.FailedFlavours), key.Flavour)
	}
	return v
}

// Verdict is that of the run's jobs. It is final for a run that is compared with no baseline.
// A pull request's goes on through triage.Report.Apply, which holds its numbers to their thresholds and heeds quarantines.
func (r Run) Verdict() Verdict {
	v := Verdict{Outcome: r.Outcome}
	for _, job := range r.Jobs {
		if job.WentWrong() {
			v = v.withFailure(job.JobKey)
		}
	}
	return v
}

// WentWrong tells whether the job has ended badly by itself, and was not just skipped for another.
func (j Job) WentWrong() bool {
	return j.State == StateEnded && j.Outcome != OutcomePassed && j.Outcome != OutcomeSkipped
}

// Decides tells whether a job's failure fails the run. If all jobs are optional they all decide,
// or such a run could not fail.
func (r Run) Decides(job Job) bool { return !job.Optional || r.onlyOptional() }

func (r Run) onlyOptional() bool {
	return !slices.ContainsFunc(r.Jobs, func(j Job) bool { return !j.Optional })
}

// severity ranks the outcomes: a run has the first that one of its deciding jobs has.
var severity = []Outcome{
	OutcomeConflict, OutcomeFailed, OutcomeTimedOut, OutcomeInfraError, OutcomeNoRunner, OutcomeCancelled, OutcomeSkipped,
}

// Conclude computes the outcome of a run whose jobs have all ended. The detail of a pass says what it does not prove.
func (r Run) Conclude() (_ Outcome, detail string) {
	for _, outcome := range severity {
		if slices.ContainsFunc(r.Jobs, func(j Job) bool { return j.Outcome == outcome && r.Decides(j) }) {
			return outcome, ""
		}
	}
	return OutcomePassed, strings.Join(r.caveats(), "; ")
}

func (r Run) caveats() (caveats []string) {
	if r.onlyOptional() {
		caveats = append(caveats, "only optional stages ran")
	}
	if r.Kind != KindTest || r.Owner.Investigated() != 0 {
		return caveats
	}
	var untested []string
	for _, flavour := range r.Flavours {
		if !slices.ContainsFunc(r.Jobs, func(j Job) bool { return j.Flavour == flavour.Name && j.Outcome == OutcomePassed }) {
			untested = append(untested, flavour.Name)
		}
	}
	isGPUTest := func(test string) bool { return strings.EqualFold(test, config.GPUTest) }
	if len(untested) > 0 {
		caveats = append(caveats, "no GPU job passed on "+strings.Join(untested, ", "))
	} else if len(r.Flavours) == 0 && slices.ContainsFunc(r.Enabled, isGPUTest) {
		caveats = append(caveats, "GPU tests are enabled, but for no flavour")
	}
	return caveats
}

// Outcome is why a job or a run ended. It is empty until then. The values are stored data.
type Outcome string

// The outcomes. Only OutcomePassed is good news.
const (
	OutcomePassed     Outcome = "passed"
	OutcomeFailed     Outcome = "failed"
	OutcomeTimedOut   Outcome = "timed_out"
	OutcomeCancelled  Outcome = "cancelled"
	OutcomeConflict   Outcome = "conflict"
	OutcomeInfraError Outcome = "infrastructure_error"
	OutcomeNoRunner   Outcome = "no_runner"
	// OutcomeSkipped is a job whose needs were not met, or a run with no job to do.
	OutcomeSkipped Outcome = "skipped"
)

// ConclusiveOutcomes say something about the code, and not about the machines or the request.
var ConclusiveOutcomes = []Outcome{OutcomePassed, OutcomeFailed, OutcomeTimedOut}

// Conclusive is the one test of whether a job has a usable result, which others can be compared with.
func (o Outcome) Conclusive() bool { return slices.Contains(ConclusiveOutcomes, o) }

// Complete is Conclusive for a job whose script also came to its end, so that its reports and artifacts are whole.
func (o Outcome) Complete() bool { return o.Conclusive() && o != OutcomeTimedOut }
