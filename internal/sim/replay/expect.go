package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// expectation is what a step should end with. A key that is absent is not compared.
type expectation struct {
	Labels      []string                        `yaml:"labels"`
	Has         []string                        `yaml:"has"`
	Lacks       []string                        `yaml:"lacks"`
	State       text                            `yaml:"state"`
	Reaction    text                            `yaml:"reaction"`
	Run         yamlfile.Value[*runExpectation] `yaml:"run"`
	Abort       *bool                           `yaml:"abort"`
	Precheck    *bool                           `yaml:"precheck"`
	Announce    []text                          `yaml:"announce"`
	Says        []string                        `yaml:"says"`
	NeverSays   []string                        `yaml:"never_says"`
	GPUJobs     []string                        `yaml:"gpu_jobs"`
	Triage      map[string]map[string]string    `yaml:"triage"`
	Culprits    map[string]text                 `yaml:"culprits"`
	Check       text                            `yaml:"check"`
	MergeMethod text                            `yaml:"merge_method"`
	Milestone   text                            `yaml:"milestone"`
}

type runExpectation struct {
	Enable    []string          `yaml:"enable"`
	GPUs      []string          `yaml:"gpus"`
	With      []string          `yaml:"with"`
	Release   text              `yaml:"release"`
	Arch      text              `yaml:"arch"`
	Workflows []string          `yaml:"workflows"`
	BuildOnly *bool             `yaml:"build_only"`
	Params    map[string]string `yaml:"params"`
}

func (e *expectation) check(c *checker, s *step) {
	c.choice(&e.State, "state", stateOpen, stateClosed, stateMerged)
	c.choice(&e.Reaction, "reaction", "+1", "-1", "eyes", "confused", none)
	c.choice(&e.Check, "check result", pending, success, failure, none)
	c.choice(&e.MergeMethod, "merge method", "merge", "squash", "rebase", none)
	for i := range e.Announce {
		c.choice(&e.Announce[i], "announcement", announcements...)
	}
	e.checkCulprits(c)
	if e.Reaction.V != "" && e.Reaction.V != none && !s.Comment.Set {
		c.Add(e.Reaction.Pos, `"reaction" is for comment steps only`, "remove it, or move it to the step of the comment")
	}
}

// mismatches describe the unmet expectations.
type mismatches []string

func (m *mismatches) add(key, wanted, got string) {
	*m = append(*m, fmt.Sprintf("%s: wanted %s, got %s", key, wanted, got))
}

// equal compares two values as they print, if the expectation is given.
func equal[T any](m *mismatches, key string, given bool, wanted, got T) {
	if given && toJSON(wanted) != toJSON(got) {
		m.add(key, toJSON(wanted), toJSON(got))
	}
}

func (e *expectation) compare(o *observation) mismatches {
	m := &mismatches{}
	e.compareLabels(m, o.Labels)
	equal(m, "state", e.State.Set, e.State.V, o.State)
	e.compareReaction(m, o.Reaction)
	if e.Run.Set {
		e.Run.V.compare(m, o.Run)
	}
	equal(m, "abort", e.Abort != nil, e.Abort, &o.Abort)
	equal(m, "precheck", e.Precheck != nil, e.Precheck, &o.Precheck)
	announce := lists.Map(e.Announce, func(kind text) string { return kind.V })
	equal(m, "announce", e.Announce != nil, sortedSet(announce), o.Announce)
	e.compareText(m, o.Text)
	equal(m, "gpu_jobs", e.GPUJobs != nil, sortedSet(lowerSorted(e.GPUJobs)), lowerSorted(o.GPUJobs))
	equal(m, "triage", e.Triage != nil, e.Triage, o.Triage)
	equal(m, "culprits", e.Culprits != nil, e.culprits(), o.Culprits)
	equal(m, "check", e.Check.Set, cmp.Or(e.Check.V, none), o.check)
	equal(m, "merge_method", e.MergeMethod.Set, cmp.Or(e.MergeMethod.V, none), o.mergeMethod)
	equal(m, "milestone", e.Milestone.Set, cmp.Or(e.Milestone.V, none), o.milestone)
	return *m
}

func (e *expectation) compareLabels(m *mismatches, labels []string) {
	equal(m, "labels", e.Labels != nil, sortedSet(e.Labels), labels)
	for _, label := range e.Has {
		if !slices.Contains(labels, label) {
			m.add("has", toJSON(label), toJSON(labels))
		}
	}
	for _, label := range e.Lacks {
		if slices.Contains(labels, label) {
			m.add("lacks", "no "+toJSON(label), toJSON(labels))
		}
	}
}

func (e *expectation) compareReaction(m *mismatches, reaction *string) {
	got := none
	if reaction != nil {
		got = *reaction
	}
	if e.Reaction.V != "" {
		equal(m, "reaction", true, e.Reaction.V, got)
	} else if e.Reaction.Set && got == "+1" {
		m.add("reaction", `anything but "+1"`, toJSON(got))
	}
}

func (e *expectation) compareText(m *mismatches, written string) {
	for _, words := range e.Says {
		if written == "" {
			m.add("says", toJSON(words), "no comment")
		} else if !strings.Contains(written, words) {
			m.add("says", toJSON(words), "comments without it (--verbose shows them)")
		}
	}
	for _, words := range e.NeverSays {
		if strings.Contains(written, words) {
			m.add("never_says", "no "+toJSON(words), "a comment with it")
		}
	}
}

// compare takes a nil expectation to mean that no run is wanted.
func (e *runExpectation) compare(m *mismatches, run *observedRun) {
	switch {
	case e == nil && run == nil:
	case e == nil:
		m.add("run", none, run.String())
	case run == nil:
		m.add("run", "a run", none)
	default:
		equal(m, "run.enable", e.Enable != nil, lowerSorted(e.Enable), run.Enable)
		equal(m, "run.gpus", e.GPUs != nil, lowerSorted(e.GPUs), run.GPUs)
		equal(m, "run.with", e.With != nil, e.With, run.With)
		equal(m, "run.release", e.Release.Set, e.Release.V, run.Release)
		equal(m, "run.arch", e.Arch.Set, e.Arch.V, run.Arch)
		equal(m, "run.workflows", e.Workflows != nil, lowerSorted(e.Workflows), run.Workflows)
		equal(m, "run.build_only", e.BuildOnly != nil, e.BuildOnly, &run.BuildOnly)
		equal(m, "run.params", e.Params != nil, e.Params, run.Params)
	}
}
