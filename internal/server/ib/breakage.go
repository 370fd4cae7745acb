package ib

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// Breakage is what is newly failing on one branch, and the issue that says so.
// Its JSON form is stored data.
type Breakage struct {
	// Key ends the issue's text, and Since is when that was chosen.
	Key   string    `json:"key,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Issue is 0 until the issue is known to exist.
	Issue int `json:"issue,omitempty"`
	// Shown is a digest of the text that was last sent.
	Shown  string  `json:"shown,omitempty"`
	Breaks []Break `json:"breaks,omitempty"`

	repositoryID int64
	branch       string
	version      int64
}

// Break is the failures that came in between the same two builds of one target.
type Break struct {
	Target config.Target `json:"target"`
	// Good is the last build in which they passed, and Bad the first in which they failed.
	Good     int64     `json:"good"`
	Bad      int64     `json:"bad"`
	Failures []Failure `json:"failures"`
	// Changes are nil until GitHub has been asked, and then one for each repository of Bad.
	Changes []Change `json:"changes"`
}

// Failure is a test that fails in one job or, without a Test, a job that fails outside any.
type Failure struct {
	ci.JobKey
	Test     string `json:"test,omitempty"`
	Headline string `json:"headline,omitempty"`
	// Job is the one that Headline comes from.
	Job int64 `json:"job"`
	// Added says that the test is not known to have passed: Good ran the job without it.
	Added bool `json:"added,omitempty"`
	// NotRun says that the newest build has no result for it.
	NotRun bool `json:"not_run,omitempty"`
}

// Change is what one repository gained between two builds.
type Change struct {
	RepositoryID int64         `json:"repository_id"`
	Commits      int           `json:"commits"`
	PullRequests []PullRequest `json:"pull_requests,omitempty"`
	// Incomplete says that GitHub would not, or not fully, list them.
	Incomplete bool `json:"incomplete,omitempty"`
}

// PullRequest is one that was merged.
type PullRequest struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	Author string `json:"author"`
}

// LoadBreakage returns a branch's breakage, which is empty if nothing is broken.
func LoadBreakage(tx *store.Tx, repositoryID int64, branch string) (*Breakage, error) {
	state, version, err := tx.Breakage(repositoryID, branch)
	k := &Breakage{repositoryID: repositoryID, branch: branch, version: version}
	if err == nil && version > 0 {
		err = json.Unmarshal([]byte(state), k)
	}
	return k, err
}

// ErrBreakageChanged means that a Breakage was saved by another since it was loaded.
var ErrBreakageChanged = errors.New("the branch's failures were updated meanwhile")

// Save stores a breakage, and gives a new one its key.
func (k Breakage) Save(tx *store.Tx) error {
	if k.Key == "" && len(k.Breaks) > 0 {
		k.Key, k.Since = rand.Text(), tx.Now()
	}
	state, err := json.Marshal(k)
	if err != nil {
		return err
	}
	saved, err := tx.SaveBreakage(k.repositoryID, k.branch, string(state), k.version)
	if err == nil && !saved {
		return ErrBreakageChanged
	}
	return err
}

// Forget leaves the issue behind. The next failure gets a new one.
func (k *Breakage) Forget() {
	*k = Breakage{repositoryID: k.repositoryID, branch: k.branch, version: k.version}
}

// Add lists a failure that came in between two builds.
func (k *Breakage) Add(target config.Target, good, bad int64, f Failure) {
	i := slices.IndexFunc(k.Breaks, func(b Break) bool { return b.Good == good && b.Bad == bad })
	if i < 0 {
		i, k.Breaks = len(k.Breaks), append(k.Breaks, Break{Target: target, Good: good, Bad: bad})
	}
	k.Breaks[i].Failures = append(k.Breaks[i].Failures, f)
}

// NamedByBreakages returns the builds between which the failures of any branch came in.
func NamedByBreakages(tx *store.Tx) (builds []store.IB, _ error) {
	states, err := tx.Breakages()
	for _, state := range states {
		var k Breakage
		if err := json.Unmarshal([]byte(state), &k); err != nil {
			return nil, err
		}
		for _, b := range k.Breaks {
			named, err := store.Convert([]int64{b.Good, b.Bad}, nil, tx.IB)
			if err != nil {
				return nil, err
			}
			builds = append(builds, named...)
		}
	}
	return builds, err
}
