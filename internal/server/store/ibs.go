package store

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// BuildLane is the work on one series of integration builds.
const BuildLane LaneKind = "builds"

// Series names the builds of one repository whose names start alike.
type Series struct{ Repository, Name string }

// IB is one integration build for one architecture.
type IB struct {
	ID     int64
	Series Series
	// PolicyName is the name under which its repository is configured, if the App has seen that.
	PolicyName                 string
	Name, Release, Arch, Cause string
	Requester, Detail, Recipe  string
	Slot, CreatedAt, SkippedAt time.Time
	RunID                      int64
	// Outcome, RunDetail and EndedAt are those of its run.
	Outcome, RunDetail string
	EndedAt            time.Time
}

// IBCommit is the commit that a build pinned in one repository.
type IBCommit struct {
	RepositoryID, InstallationID int64
	Repository                   string
	Private                      bool
	CloneURL, Branch, SHA        string
	Tag, TagProblem              string
}

const (
	selectIBs = `SELECT b.id, COALESCE(p.name, b.repository), b.series, COALESCE(p.policy_name, ''),
		b.name, b.release_name, b.arch, b.cause, b.requester, b.detail, b.recipe, b.slot,
		b.created_at, b.skipped_at, b.run_id, COALESCE(r.outcome, ''), COALESCE(r.detail, ''), r.ended_at
		FROM ibs b LEFT JOIN runs r ON r.id = b.run_id LEFT JOIN repositories p ON p.id = b.repository_id `
	// ibInRepository takes the repository's name as $1. It goes by the id where it can, which outlasts a rename.
	ibInRepository = `(b.repository_id = (SELECT id ` + repositoryNamed + `) OR b.repository_id = 0 AND LOWER(b.repository) IN (LOWER($1), ''))`
	// ibInSeries takes the fields of a Series as $1 and $2.
	ibInSeries = ibInRepository + ` AND b.series = $2`
	ibPending  = `(b.unreviewed OR (b.run_id = 0 AND b.skipped_at = 0))`
)

// ibFinished holds once a run has ended uncancelled, and some job of it has a usable result.
var ibFinished = func() string {
	outcomes := lists.Map(ci.ConclusiveOutcomes, func(outcome ci.Outcome) string { return "'" + string(outcome) + "'" })
	return `r.outcome NOT IN ('', 'cancelled')
		AND EXISTS (SELECT 1 FROM jobs j WHERE j.run_id = r.id AND j.outcome IN (` + strings.Join(outcomes, ", ") + `))`
}()

func ibFields(b *IB) []any {
	return []any{&b.ID, &b.Series.Repository, &b.Series.Name, &b.PolicyName,
		&b.Name, &b.Release, &b.Arch, &b.Cause, &b.Requester, &b.Detail, &b.Recipe, instant{&b.Slot},
		instant{&b.CreatedAt}, instant{&b.SkippedAt}, &b.RunID, &b.Outcome, &b.RunDetail, instant{&b.EndedAt}}
}

// laneOf returns the lane of a series' last build, so that a series keeps its lane when its repository is renamed.
func (tx *Tx) laneOf(s Series) (int, error) {
	lane, err := value[int](tx, `SELECT b.lane FROM ibs b WHERE `+ibInSeries+` ORDER BY b.id DESC LIMIT 1`, s.Repository, s.Name)
	if !errors.Is(err, ErrNotFound) {
		return lane, err
	}
	return value[int](tx, `INSERT INTO ib_series (name) VALUES ($1)
		ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING id`, s.Repository+":"+s.Name)
}

// WakeSeries makes a series' lane due, and locks it. Whoever adds or starts a build holds that lock.
func (tx *Tx) WakeSeries(s Series) error {
	lane, err := tx.laneOf(s)
	if err != nil {
		return err
	}
	return tx.wakeBuilds(lane)
}

func (tx *Tx) wakeBuilds(lane int) error {
	return tx.wake(Lane{Kind: BuildLane, Series: lane}, tx.Now(), Essential)
}

// AddIB returns the new build's id, or ErrExists if its name or its slot is taken in its repository.
func (tx *Tx) AddIB(b IB) (int64, error) {
	lane, err := tx.laneOf(b.Series)
	if err != nil {
		return 0, err
	}
	return tx.insertUnique(`INSERT INTO ibs (repository, repository_id, series, lane, name, release_name, arch, cause, requester, slot, created_at)
		VALUES ($1, COALESCE((SELECT id `+repositoryNamed+`), 0), $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING RETURNING id`,
		b.Series.Repository, b.Series.Name, lane, b.Name, b.Release, b.Arch, b.Cause, b.Requester, millis(b.Slot), millis(tx.Now()))
}

// AssignIBs gives the repository of a series to its builds that have none.
func (tx *Tx) AssignIBs(s Series, arch string) error {
	return tx.do(`UPDATE ibs SET repository = $1, repository_id = COALESCE((SELECT id `+repositoryNamed+`), 0)
		WHERE series = $2 AND arch = $3 AND repository = '' AND repository_id = 0`, s.Repository, s.Name, arch)
}

// SaveWaitingIB stores what has become of a build that was waiting.
func (tx *Tx) SaveWaitingIB(b IB) error {
	return tx.do(`UPDATE ibs SET skipped_at = $2, run_id = $3, detail = $4, recipe = $5 WHERE id = $1 AND run_id = 0 AND skipped_at = 0`,
		b.ID, millis(b.SkippedAt), b.RunID, b.Detail, b.Recipe)
}

// IBRunEnded has a build reviewed, and its series go on.
func (tx *Tx) IBRunEnded(id int64) error {
	lane, err := value[int](tx, `SELECT lane FROM ibs WHERE id = $1`, id)
	if err != nil {
		return err
	}
	if err := tx.wakeBuilds(lane); err != nil {
		return err
	}
	return tx.do(`UPDATE ibs SET unreviewed = TRUE WHERE id = $1`, id)
}

// MarkIBReviewed undoes IBRunEnded.
func (tx *Tx) MarkIBReviewed(id int64) error {
	return tx.do(`UPDATE ibs SET unreviewed = FALSE WHERE id = $1`, id)
}

// IB returns a build, or ErrNotFound.
func (tx *Tx) IB(id int64) (IB, error) { return first(tx, ibFields, selectIBs+`WHERE b.id = $1`, id) }

// IBOfRun returns the build that a run belongs to, or ErrNotFound.
func (tx *Tx) IBOfRun(runID int64) (IB, error) {
	return first(tx, ibFields, selectIBs+`WHERE b.run_id = $1`, runID)
}

// IBsNamed returns the builds of a name, one for each repository and architecture. An empty repository stands for all.
func (tx *Tx) IBsNamed(repository, name string) ([]IB, error) {
	return collect(tx, ibFields, selectIBs+`WHERE ($1 = '' OR `+ibInRepository+`) AND b.name = $2 ORDER BY b.id`, repository, name)
}

// IBsBefore lists the builds with a lower id, newest first. An empty field of the series stands for all.
func (tx *Tx) IBsBefore(s Series, id int64, limit int) ([]IB, error) {
	return collect(tx, ibFields, selectIBs+`WHERE ($1 = '' OR `+ibInRepository+`) AND ($2 = '' OR b.series = $2) AND b.id < $3
		ORDER BY b.id DESC LIMIT $4`, s.Repository, s.Name, id, limit)
}

// PendingIBs lists a series' builds that wait to start or to be reviewed, oldest first.
func (tx *Tx) PendingIBs(s Series) ([]IB, error) {
	return collect(tx, ibFields, selectIBs+`WHERE `+ibInSeries+` AND `+ibPending+` ORDER BY b.id`, s.Repository, s.Name)
}

// PendingIBsOf is PendingIBs for a BuildLane.
func (tx *Tx) PendingIBsOf(l Lane) ([]IB, error) {
	return collect(tx, ibFields, selectIBs+`WHERE b.lane = $1 AND `+ibPending+` ORDER BY b.id`, l.Series)
}

// LastStartedIB returns the last build of a series and an architecture that got a run, or ErrNotFound.
func (tx *Tx) LastStartedIB(s Series, arch string) (IB, error) {
	return first(tx, ibFields, selectIBs+`WHERE `+ibInSeries+` AND b.arch = $3 AND b.run_id > 0 ORDER BY b.run_id DESC LIMIT 1`, s.Repository, s.Name, arch)
}

// FinishedIB is a build with results, and the commit that it took from one branch.
type FinishedIB struct {
	ID, RunID int64
	SHA       string
	CreatedAt time.Time
}

// IBFilter selects the builds of one series and target that took in a branch.
type IBFilter struct {
	Series        Series
	Release, Arch string
	RepositoryID  int64
	Branch        string
	// These narrow it to one commit and to a range of runs, unless they are zero.
	SHA                 string
	AfterRun, BeforeRun int64
}

// FinishedIBs lists the builds that have results, last pinned first.
func (tx *Tx) FinishedIBs(f IBFilter, limit int) ([]FinishedIB, error) {
	fields := func(b *FinishedIB) []any { return []any{&b.ID, &b.RunID, &b.SHA, instant{&b.CreatedAt}} }
	return collect(tx, fields, `SELECT b.id, b.run_id, c.sha, b.created_at FROM ibs b JOIN runs r ON r.id = b.run_id JOIN ib_commits c ON c.ib_id = b.id
		WHERE `+ibInSeries+` AND b.release_name = $3 AND b.arch = $4 AND c.repository_id = $5 AND c.branch = $6
			AND ($7 = '' OR c.sha = $7) AND b.run_id > $8 AND b.run_id < $9 AND `+ibFinished+`
		ORDER BY b.run_id DESC LIMIT $10`,
		f.Series.Repository, f.Series.Name, f.Release, f.Arch, f.RepositoryID, f.Branch, f.SHA, f.AfterRun, cmp.Or(f.BeforeRun, math.MaxInt64), limit)
}

// LastIBEnd is when a series last finished a build for an architecture or skipped one
// as unchanged, which only a pinned build can be. It is zero if it never has.
func (tx *Tx) LastIBEnd(s Series, arch string) (time.Time, error) {
	b, err := first(tx, ibFields, selectIBs+`WHERE `+ibInSeries+` AND b.arch = $3 AND (b.skipped_at > 0 AND b.recipe <> '' OR `+ibFinished+`)
		ORDER BY b.id DESC LIMIT 1`, s.Repository, s.Name, arch)
	if b.RunID == 0 {
		return b.SkippedAt, IgnoreNotFound(err)
	}
	return b.EndedAt, err
}

// AddIBCommits pins a build, which from then on belongs to the repository of the first.
func (tx *Tx) AddIBCommits(id int64, commits []IBCommit) error {
	for position, c := range commits {
		tx.step(`INSERT INTO ib_commits (ib_id, position, repository_id, installation_id, repository, private, clone_url, branch, sha, tag)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
			id, position, c.RepositoryID, c.InstallationID, c.Repository, c.Private, c.CloneURL, c.Branch, c.SHA, c.Tag)
	}
	return tx.do(`UPDATE ibs SET repository_id = $2 WHERE id = $1`, id, commits[0].RepositoryID)
}

// IBCommits returns a build's commits in order. A repository that has since turned private counts as such.
func (tx *Tx) IBCommits(id int64) ([]IBCommit, error) {
	fields := func(c *IBCommit) []any {
		return []any{&c.RepositoryID, &c.InstallationID, &c.Repository, &c.Private, &c.CloneURL, &c.Branch, &c.SHA, &c.Tag, &c.TagProblem}
	}
	return collect(tx, fields, `SELECT c.repository_id, c.installation_id, c.repository, c.private OR COALESCE(r.private, FALSE), c.clone_url, c.branch, c.sha, c.tag, c.tag_problem
		FROM ib_commits c LEFT JOIN repositories r ON r.id = c.repository_id WHERE c.ib_id = $1 ORDER BY c.position`, id)
}

// SetIBTag records how tagging one of a build's commits went.
func (tx *Tx) SetIBTag(id, repositoryID int64, tag, problem string) error {
	return tx.do(`UPDATE ib_commits SET tag = $3, tag_problem = $4 WHERE ib_id = $1 AND repository_id = $2`, id, repositoryID, tag, problem)
}

// IBClocks tells up to when each schedule has been served.
func (tx *Tx) IBClocks() (map[string]time.Time, error) {
	stored, err := collectMap[string, int64](tx, `SELECT schedule, served_until FROM ib_clocks`)
	clocks := map[string]time.Time{}
	for schedule, until := range stored {
		clocks[schedule] = fromMillis(until)
	}
	return clocks, err
}

// AdvanceIBClock records that a schedule has been served up to now. A clock never goes back.
func (tx *Tx) AdvanceIBClock(schedule string) error {
	return tx.do(`INSERT INTO ib_clocks (schedule, served_until) VALUES ($1, $2)
		ON CONFLICT (schedule) DO UPDATE SET served_until = excluded.served_until WHERE ib_clocks.served_until < excluded.served_until`,
		schedule, millis(tx.Now()))
}

// LastIBSlot returns the newest slot up to now that a series has fired, or the zero time.
func (tx *Tx) LastIBSlot(s Series, arch string) (time.Time, error) {
	return tx.queryTime(`SELECT MAX(b.slot) FROM ibs b WHERE `+ibInSeries+` AND b.arch = $3 AND b.slot <= $4`, s.Repository, s.Name, arch, millis(tx.Now()))
}

// FreeFutureIBSlots lets the slots that fired early fire again at their time.
func (tx *Tx) FreeFutureIBSlots() error {
	return tx.do(`UPDATE ibs SET slot = 0 WHERE slot > $1`, millis(tx.Now()))
}

// DropIBClock forgets a schedule.
func (tx *Tx) DropIBClock(schedule string) error {
	return tx.do(`DELETE FROM ib_clocks WHERE schedule = $1`, schedule)
}

// Breakage returns what is stored of a branch's failures, with version 0 if nothing is.
func (tx *Tx) Breakage(repositoryID int64, branch string) (state string, version int64, err error) {
	err = tx.queryRow(`SELECT state, version FROM ib_breakages WHERE repository_id = $1 AND branch = $2`+tx.forUpdate(),
		repositoryID, branch).Scan(&state, &version)
	return state, version, IgnoreNotFound(err)
}

// SaveBreakage replaces the version that was read, and tells whether that was still the newest.
func (tx *Tx) SaveBreakage(repositoryID int64, branch, state string, version int64) (bool, error) {
	return tx.changes(`INSERT INTO ib_breakages (repository_id, branch, state, version) VALUES ($1, $2, $3, $4)
		ON CONFLICT (repository_id, branch) DO UPDATE SET state = excluded.state, version = excluded.version
		WHERE ib_breakages.version = excluded.version - 1`, repositoryID, branch, state, version+1)
}
