package culprit

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/fault"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	// maxLost is how many trials in a row may end without a word on their commit.
	maxLost = 3
	// minUnbuilt is how often the last good commit must fail to build, since a download can fail once.
	minUnbuilt = 2
)

// Evidence is all that has been run for the open failures of a group.
type Evidence struct {
	Range    Range
	Failures []Failure
	// Shards are the bad build's jobs that the group is about.
	Shards []triage.Result
	// InService says, by the id of each of those, whether its machine can still take it.
	InService map[int64]bool
	// Runs are oldest first.
	Runs []Run
	// Hints give, by test, the position of the culprit that the search of another job has found.
	Hints map[string]int
}

// Plan is what a group's evidence comes to.
type Plan struct {
	// Findings has one for each failure, which is nil if its search goes on. Standing is then what is known so far.
	Findings []*Finding
	Standing []Answer
	// Next is nil once no search goes on.
	Next *Request
}

// Request is a trial to start.
type Request struct {
	// Job is the build's job that it repeats.
	Job      ci.Job
	Position int
	// Scope has Tests only if it is fault.NamedTests.
	Scope fault.Scope
	Tests []string
	// On is a machine with which the run is to be compared. If it is zero or out of service, Avoid applies.
	On ci.Machine
	// Avoid is a machine on which the test has failed. A second one tells a bad card from a bad commit.
	Avoid ci.Machine
}

// Stop ends the searches that go on.
func (p *Plan) Stop(limit Limit, of string) {
	for i, found := range p.Findings {
		if found == nil {
			p.Findings[i] = &Finding{Answer: p.Standing[i], Limit: limit, LimitOf: of}
		}
	}
	p.Next = nil
}

// Plan decides on each failure, and on the one trial that serves the others best.
func (e Evidence) Plan() (p Plan) {
	var open []*reading
	var check *Request
	for _, r := range e.readings() {
		found, missing := r.conclude(e.Range)
		if found == nil {
			open = append(open, r)
		}
		if check == nil {
			check = missing
		}
		p.Findings, p.Standing = append(p.Findings, found), append(p.Standing, r.standing())
	}
	switch {
	case len(open) == 0:
	case len(e.Runs) >= MaxRuns:
		p.Stop(LimitRuns, "")
	case len(e.Runs) >= maxLost && !slices.ContainsFunc(e.Runs[len(e.Runs)-maxLost:], func(r Run) bool { return !r.lost() }):
		p.Stop(LimitNoResult, "")
	case check != nil && check.Position == e.Range.Last() && !check.On.IsZero():
		// A bad card fails many tests, and they share the runs on it.
		p.Next = request(lists.Filter(open, func(r *reading) bool { return r.Job == check.Job.ID }), check.Position)
		p.Next.On = check.On
	case check != nil:
		p.Next = check
	default:
		p.Next = e.next(open)
	}
	return p
}

func (e Evidence) readings() []*reading {
	known, failed := map[string]bool{}, map[string]triage.Failure{}
	for _, shard := range e.Shards {
		for _, f := range shard.Failures() {
			known[f.Test], failed[f.Test] = true, f
		}
	}
	var outsideTests triage.Result
	readings := lists.Map(e.Failures, func(f Failure) *reading {
		r := &reading{Search: Search{Suspects: e.Range.Last(), History: f.History}, Failure: f, failure: failed[f.Test], known: known}
		r.first, _ = lists.Find(e.Shards, func(shard triage.Result) bool { return shard.ID == f.Job })
		r.inService = e.InService[f.Job]
		if r.failure.Test = f.Test; f.Test == "" {
			outsideTests, r.failure.Finding = r.first, r.first.FindingOf("")
		}
		return r
	})
	failures := lists.Map(readings, func(r *reading) triage.Failure { return r.failure })
	for _, run := range e.Runs {
		for i, observed := range run.Observe(outsideTests, failures) {
			readings[i].runs = append(readings[i].runs, seen{&run, observed})
		}
	}
	for _, r := range readings {
		r.read()
	}
	return readings
}

// conclude returns the finding, or the run that is missing before the search's answer can stand, or neither.
func (r *reading) conclude(between Range) (*Finding, *Request) {
	if len(r.unbuilt) > 0 && !r.everPassed() {
		if len(r.unbuilt) < minUnbuilt {
			return nil, request([]*reading{r}, 0)
		}
		return &Finding{Answer: Answer{Kind: Environment, At: Count{Failed: len(r.unbuilt)}}, Unbuilt: true}, nil
	}
	answer, done := r.Answer()
	switch {
	case !done:
		return nil, nil
	case answer.Kind == None && !r.repeatedBuild():
		// A test that fails only after others passes alone.
		return nil, &Request{Job: r.first.Job, Position: r.Suspects, Scope: r.ownScope(), Avoid: r.failedOn(r.Suspects)}
	case answer.Kind == None:
		return r.flakeOrMachine(answer)
	case answer.Kind == Environment:
		return r.finding(answer, 0), nil
	case answer.Kind == Undecided && len(r.untestable) == 0:
		return &Finding{Answer: answer, Limit: LimitRuns}, nil
	case answer.Kind == Undecided:
		return &Finding{Answer: answer, Limit: LimitUntestable}, nil
	case between.Unlisted:
		return &Finding{Answer: Answer{Kind: Undecided}, Limit: LimitUnlisted}, nil
	}
	if position := r.whereCauseChanges(answer.Suspect); position != nothingMissing {
		return nil, request([]*reading{r}, position)
	}
	if position := r.whereCompanionsLand(between, answer.Suspect); position != nothingMissing {
		return nil, request([]*reading{r}, position)
	}
	found, parent := r.finding(answer, answer.Suspect), r.at(answer.Suspect-1)
	found.ParentLogs, found.Absent = logsOf(parent), !slices.ContainsFunc(parent, seen.hasResult)
	return found, nil
}

// flakeOrMachine concludes a search without a culprit. A flake also passes on the build's machine, or fails on another.
func (r *reading) flakeOrMachine(answer Answer) (*Finding, *Request) {
	found, machine := r.finding(answer, r.Suspects), r.first.Machine()
	tries := lists.Filter(r.runs, func(s seen) bool { return s.Position == r.Suspects && machine.Overlaps(s.Machine()) })
	switch {
	case slices.ContainsFunc(r.counted, func(s seen) bool { return s.hasResult() && s.Fails() != machine.Overlaps(s.Machine()) }):
	case answer.At.Failed >= minFailures:
		found.OnlyOn = machine
	case r.inService && len(tries) < minFailures:
		return nil, &Request{Job: r.first.Job, Position: r.Suspects, On: machine}
	}
	return found, nil
}

func (r *reading) finding(answer Answer, position int) *Finding {
	var machines []ci.Machine
	for _, s := range r.at(position) {
		if s.Fails() && !slices.ContainsFunc(machines, s.Machine().Overlaps) {
			machines = append(machines, s.Machine())
		}
	}
	return &Finding{Answer: answer, Logs: logsOf(r.at(position)), Machines: len(machines)}
}

func logsOf(runs []seen) []int64 { return lists.Map(runs, func(s seen) int64 { return s.ID }) }

// standing names the suspects that remain. An answer that still lacks a run rules out none, unless that run is only about the machine.
func (r *reading) standing() Answer {
	if answer, _ := r.Answer(); answer.Kind == Undecided || answer.Kind == None && r.repeatedBuild() {
		return answer
	}
	return Answer{Kind: Undecided, First: min(1, r.Suspects), Last: r.Suspects}
}

func (e Evidence) next(open []*reading) *Request {
	if lead, found := lists.Find(open, func(r *reading) bool { return r.needsBuilds }); found {
		// No run of another shard would count.
		open = lists.Filter(open, func(r *reading) bool { return r.Job == lead.Job })
	}
	for _, r := range open {
		if position := r.towards(e.Hints[r.Test]); position != nothingMissing {
			return request(open, position)
		}
	}
	return request(open, Next(lists.Map(open, func(r *reading) Search { return r.Search })))
}

// request asks for the cheapest run of a position that says something of all of some failures.
func request(open []*reading, position int) *Request {
	lead, inOwnShard := lists.Find(open, func(r *reading) bool { return r.needsBuilds })
	if !inOwnShard {
		lead = open[0]
	}
	next := &Request{Job: lead.first.Job, Position: position, Scope: lead.scopeAt(position), Avoid: lead.failedOn(position)}
	for _, r := range open {
		if scope := r.scopeAt(position); !inOwnShard && (scope != next.Scope || scope == fault.SameShard && r.Job != lead.Job) {
			next.Scope = fault.Whole
		}
		if slices.ContainsFunc(r.at(position), seen.Fails) {
			next.Avoid = r.failedOn(position)
			if next.On.IsZero() {
				next.On = r.whereParentPassed(position)
			}
		}
	}
	if next.Scope == fault.NamedTests {
		if next.Tests = fault.TestNames(lists.Map(open, func(r *reading) triage.Failure { return r.failure })); next.Tests == nil {
			next.Scope = fault.Whole
		}
	}
	return next
}
