package investigate

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/culprit"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/baseline"
	"github.com/pleasetest/pleasetest/internal/server/flaky"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// record gives a group's failures the findings of a move, and returns those that got one.
func (b *buildStep) record(tx *store.Tx, m *move) (found []culprit.Case, err error) {
	passAgain := make([]bool, len(m.Failures))
	if slices.ContainsFunc(m.plan.Findings, func(f *culprit.Finding) bool { return f != nil && f.Kind == culprit.Culprit }) {
		if passAgain, err = baseline.PassAgain(tx, b.Queue, b.build, m.group.JobKey, m.Failures); err != nil {
			return nil, err
		}
	}
	for i, finding := range m.plan.Findings {
		if finding == nil {
			continue
		}
		f := &m.group.Failures[slices.IndexFunc(m.group.Failures, func(f culprit.Failure) bool { return f.Test == m.Failures[i].Test })]
		f.Finding, finding.PassesAgain = finding, passAgain[i] && finding.Kind == culprit.Culprit
		found = append(found, culprit.Case{Failure: *f, Group: m.group, Range: &b.Ranges[m.group.Range]})
	}
	if slices.ContainsFunc(found, func(c culprit.Case) bool { return c.Is(culprit.Environment) }) {
		m.group.Changes, err = b.readChanges(tx, m.group)
	}
	return found, errors.Join(err, b.recordFlakes(tx, m, lists.Filter(found, culprit.Case.IsFlake)))
}

// recordFlakes counts the group's trials so far against each.
func (b *buildStep) recordFlakes(tx *store.Tx, m *move, flakes []culprit.Case) (err error) {
	if len(flakes) > triage.MaxFlakes {
		return nil
	}
	trials := lists.Filter(b.trialsOfGroup(m.group), func(t trial) bool { return t.run.Ended() })
	var cardTime time.Duration
	for _, t := range trials {
		cardTime += t.job().CardTime()
	}
	for _, c := range flakes {
		shard, _ := lists.Find(m.Shards, func(shard triage.Result) bool { return shard.ID == c.Job })
		if bad, readErr := b.foundBad(tx, shard.Machine()); bad || readErr != nil {
			err = errors.Join(err, readErr)
			continue
		}
		repositoryID, finding := b.run.Repository.ID, shard.FindingOf(c.Test)
		err = errors.Join(err,
			flaky.RecordFlake(tx, flaky.Flake{RepositoryID: repositoryID, Source: flaky.SourceInvestigation, Job: shard.Job, RunID: b.run.ID, Test: c.Test, Finding: finding}),
			flaky.AddCost(tx, flaky.Cost{RepositoryID: repositoryID, Key: m.group.JobKey, Test: c.Test, Finding: finding, RunID: b.run.ID, Runs: len(trials), CardTime: cardTime}))
	}
	return err
}

// announce passes new findings on to the culprits, the branch's issue and the searches of other architectures.
func (b *buildStep) announce(tx *store.Tx, found []culprit.Case) error {
	siblings, err := b.readSiblings(tx)
	for _, s := range siblings {
		err = errors.Join(err, tx.WakeInvestigation(b.row.RepositoryID, s.build.RunID))
	}
	told := map[string]bool{}
	for _, c := range found {
		if pull, blamed := c.Culprit(); blamed && pull.PullRequest != 0 && !told[pull.SHA] {
			told[pull.SHA], err = true, errors.Join(err, b.tell(tx, pull, siblings, found))
		}
	}
	return errors.Join(err, b.OnFindings(tx, b.build))
}

// tell has a pull request hear of all that it is known to have broken in the builds of this name.
func (b *buildStep) tell(tx *store.Tx, pull culprit.Suspect, siblings []sibling, fresh []culprit.Case) error {
	cfg := b.Config()
	repo, err := tx.Repository(pull.RepositoryID)
	if err != nil || repo.ServedPolicy(cfg) == nil {
		return store.IgnoreNotFound(err)
	}
	if why, err := gate.WhyReadOnly(b.Gate, tx, cfg, repo.ID, repo.Name); why != "" || err != nil {
		return err
	}
	words := wording.Blame{RepositoryID: repo.ID, Private: repo.Private, Links: b.Links}
	var toRevert []culprit.Case
	all := append(slices.Clone(siblings), sibling{b.build, b.Investigation})
	slices.SortFunc(all, func(x, y sibling) int { return cmp.Compare(x.build.ID, y.build.ID) })
	for _, s := range all {
		broken := lists.Filter(s.Cases(), func(c culprit.Case) bool {
			found, blamed := c.Culprit()
			return blamed && found.RepositoryID == pull.RepositoryID && found.SHA == pull.SHA
		})
		if len(broken) == 0 {
			continue
		}
		run, err := b.Queue.RunByID(tx, s.build.RunID)
		if err != nil {
			return err
		}
		words.Builds = append(words.Builds, wording.BrokenBuild{Build: s.build, PrivateSubmodules: len(run.PrivateSubmodules) > 0, Cases: broken})
		if d := s.build.Definition(cfg); d != nil && d.RevertCulprits {
			toRevert = append(toRevert, lists.Filter(broken, func(c culprit.Case) bool { return stillBreaks(run, c) && !c.Old })...)
		}
	}
	words.Reverts = len(toRevert) > 0
	askedBefore := slices.ContainsFunc(toRevert, func(c culprit.Case) bool {
		return !slices.ContainsFunc(fresh, func(f culprit.Case) bool { return f.Finding == c.Finding })
	})
	thread := store.ThreadID{RepositoryID: repo.ID, Number: pull.PullRequest}
	if err := outbox.BlameKind.Enqueue(tx, thread, store.Ordinary, outbox.NewBlame(all[0].build.ID, words.Body())); err != nil || !words.Reverts || askedBefore {
		return err
	}
	return outbox.RevertKind.Enqueue(tx, thread, store.Ordinary, outbox.Revert{Why: words.Why()})
}

// stillBreaks leaves out optional jobs, which fail no build.
func stillBreaks(run ci.Run, c culprit.Case) bool {
	job, _ := lists.Find(run.Jobs, func(job ci.Job) bool { return job.ID == c.Job })
	return run.Decides(job) && !c.Finding.PassesAgain
}

// count logs and counts the findings of each group whose last search has ended.
func (b *buildStep) count(moves []*move) {
	for _, m := range moves {
		if len(m.group.Open()) > 0 {
			continue
		}
		findings := lists.Map(m.group.Failures, func(f culprit.Failure) string { return string(f.Finding.Kind) })
		b.countJob(b.run, m.group.JobKey, slices.Compact(slices.Sorted(slices.Values(findings))), zap.Int("trials", len(m.group.Trials)))
	}
}
