package ib

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Due returns the builds of a lane that have work to be done, oldest first:
// those that are Waiting can start, and the others have ended and need a review.
func Due(tx *store.Tx, lane store.Lane) ([]Build, error) {
	pending, err := tx.PendingIBsOf(lane)
	if err != nil {
		return nil, err
	}
	return dueAmong(tx, pending)
}

// dueAmong leaves out a build after a merge while the one before it runs, so that a burst of merges shares one build.
func dueAmong(tx *store.Tx, pending []store.IB) (due []Build, _ error) {
	for _, row := range pending {
		b, err := buildOf(tx, row)
		var last Build
		if err == nil && b.State == Waiting && b.Cause == Merged {
			last, err = LastStarted(tx, b.Series, b.Target.Arch)
		}
		if err != nil {
			return nil, err
		}
		if last.State != Running {
			due = append(due, b)
		}
	}
	return due, nil
}

// Skip ends a build that is waiting.
func Skip(tx *store.Tx, id int64, reason string) error {
	return tx.SaveWaitingIB(store.IB{ID: id, SkippedAt: tx.Now(), Detail: reason})
}

// Delay shows why a build is still waiting.
func Delay(tx *store.Tx, id int64, reason string) error {
	return tx.SaveWaitingIB(store.IB{ID: id, Detail: reason})
}

// Source is the code of a build that is about to start.
type Source struct {
	// Commits are those that Pins returned.
	Commits []Commit
	// File is the pipeline file in the first of them, if its repository has one.
	File ci.FileVersion
}

var errPinnedMeanwhile = errors.New("a build of the same name has just pinned other commits")

// Start pins a waiting build to its commits, and queues its run or
// skips it. The caller holds the series' lane. It returns the build as it then
// stands, or the zero Build if it no longer waited or is no longer configured.
func Start(tx *store.Tx, q *queue.Queue, cfg *config.Config, id int64, source Source) (Build, error) {
	b, err := ByID(tx, id)
	d := b.Definition(cfg)
	if err != nil || b.State != Waiting || d == nil {
		return Build{}, err
	}
	b.Series = SeriesOf(d)
	if b.Commits, err = Pins(tx, b, source.Commits); err != nil {
		return Build{}, err
	}
	d, file := withOwnPipeline(cfg, *d, source.File)
	if file.Path != "" && b.Commits[0].SHA != source.Commits[0].SHA {
		return Build{}, errPinnedMeanwhile
	}
	spec := runSpec(b, d, cfg)
	spec.PipelineFile = file
	if b.recipe, err = recipeOf(d, file.Problems...); err != nil {
		return Build{}, err
	}
	same, err := sameAs(tx, q, b)
	if err != nil {
		return Build{}, err
	}
	row := store.IB{ID: id, Recipe: b.recipe}
	if same != "" {
		row.SkippedAt, row.Detail = tx.Now(), "nothing has changed since "+same
	} else if row.RunID, err = q.Start(tx, spec); err != nil {
		return Build{}, err
	}
	for i := range b.Commits {
		if d.Tag && same == "" && i < len(d.Branches) {
			b.Commits[i].Tag = TagPending
		}
	}
	if err := cmp.Or(tx.AddIBCommits(id, b.Commits), tx.SaveWaitingIB(row)); err != nil {
		return Build{}, err
	}
	return ByID(tx, id)
}

// withOwnPipeline returns the definition with the stages that its repository's file gives it.
func withOwnPipeline(cfg *config.Config, d config.IntegrationBuild, version ci.FileVersion) (_ *config.IntegrationBuild, file ci.PipelineFile) {
	d.Pipeline, file = plan.FromFile(cfg.Repository(d.Repository()).PipelineFile, version, d.Pipeline)
	return &d, file
}

// Pins returns the tips, but for the commits that another architecture has pinned under the same name.
// That may be of another repository's series, if they were asked for together: the name is the tag of both.
func Pins(tx *store.Tx, b Build, tips []Commit) ([]Commit, error) {
	others, err := Named(tx, "", b.Name)
	commits := slices.Clone(tips)
	for _, other := range others {
		for i, c := range commits {
			if pinned, ok := other.Commit(c.RepositoryID); ok && pinned.Branch == c.Branch && other.CreatedAt.Equal(b.CreatedAt) {
				commits[i].SHA = pinned.SHA
			}
		}
	}
	return commits, err
}

// recipeOf lets a change of pipeline, tests or flavours count as a change, and one of what is wrong with a pipeline file.
func recipeOf(d *config.IntegrationBuild, problems ...string) (string, error) {
	text, err := json.Marshal(struct {
		Pipeline          *config.Pipeline
		Enabled, Flavours []string
		Parameters        map[string]string `json:",omitempty"`
		Problems          []string          `json:",omitempty"`
	}{d.Pipeline, d.Enabled, d.Flavours, d.Parameters, problems})
	return fmt.Sprintf("%x", sha256.Sum256(text)), err
}

// sameAs names the last build if b could only repeat its verdict.
func sameAs(tx *store.Tx, q *queue.Queue, b Build) (string, error) {
	last, err := LastStarted(tx, b.Series, b.Target.Arch)
	unchanged := last.recipe == b.recipe && slices.EqualFunc(last.Commits, b.Commits, func(x, y Commit) bool {
		return x.RepositoryID == y.RepositoryID && x.Branch == y.Branch && x.SHA == y.SHA
	})
	if err != nil || b.Cause == Triggered || !unchanged {
		return "", err
	}
	run, err := q.RunByID(tx, last.RunID)
	// A failed run may hide a job that found no runner, and that deserves another try.
	open := slices.ContainsFunc(run.Jobs, func(j ci.Job) bool { return !j.Outcome.Conclusive() && j.Outcome != ci.OutcomeSkipped })
	if err != nil || open || !run.Outcome.Conclusive() {
		return "", err
	}
	// Pull requests may be waiting for its artifacts to be made again.
	if evicted, err := tx.EvictedJobs(run.ID); err != nil || len(evicted) > 0 {
		return "", err
	}
	return last.Name, nil
}

func runSpec(b Build, d *config.IntegrationBuild, cfg *config.Config) ci.RunSpec {
	var checkouts []ci.Checkout
	for _, c := range b.Commits {
		checkouts = append(checkouts, ci.Checkout{
			Repository: ci.Repository{ID: c.RepositoryID, Name: c.Repository, InstallationID: c.InstallationID},
			CloneURL:   c.CloneURL, Private: c.Private, BaseBranch: c.Branch, BaseSHA: c.SHA,
		})
	}
	spec := ci.NewRunSpec(ci.Owner{Origin: ci.OriginIB, Number: int(b.ID)}, ci.KindTest, d.Pipeline, checkouts...)
	spec.Target, spec.Enabled, spec.Requester = b.Target, d.Enabled, b.Requester
	spec.Variables = map[string]string{ci.VariableIB: b.Name}
	spec.AddFlavours(cfg.GPUs, d.Flavours)
	return spec
}
