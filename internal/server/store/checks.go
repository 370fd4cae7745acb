package store

import "time"

// Check is what is known of the bot's check on one commit, which pull requests may share.
type Check struct {
	RepositoryID int64
	Head         string
	// RunID is the newest check run while it is known to be unfinished, and RunAt its start.
	RunID int64
	RunAt time.Time
	// Green means that GitHub may show the check as green.
	Green bool
	// GreenWrites counts the green writes that were begun.
	GreenWrites int64
	// GreenLandsBy is until when a green write without an answer may still take effect.
	GreenLandsBy time.Time
	// MergingUntil is until when a merge in progress needs the check to stay green.
	MergingUntil time.Time
}

// Check returns that of a commit, or ErrNotFound with an empty one.
func (tx *Tx) Check(repositoryID int64, head string) (Check, error) {
	c := Check{RepositoryID: repositoryID, Head: head}
	err := tx.queryRow(`SELECT run_id, run_at, green, green_writes, green_lands_by, merging_until FROM checks
		WHERE repository_id = $1 AND head = $2`+tx.forUpdate(), repositoryID, head).
		Scan(&c.RunID, instant{&c.RunAt}, &c.Green, &c.GreenWrites, instant{&c.GreenLandsBy}, instant{&c.MergingUntil})
	return c, err
}

// ChangeCheck changes what is known of a commit's check, and returns it as it was before.
func (tx *Tx) ChangeCheck(repositoryID int64, head string, change func(*Check)) (before Check, err error) {
	// The row must exist to be locked.
	tx.step(`INSERT INTO checks (repository_id, head) VALUES ($1, $2) ON CONFLICT DO NOTHING`, repositoryID, head)
	if before, err = tx.Check(repositoryID, head); err != nil {
		return before, err
	}
	c := before
	change(&c)
	err = tx.do(`UPDATE checks SET run_id = $3, run_at = $4, green = $5, green_writes = $6, green_lands_by = $7, merging_until = $8, changed_at = $9
		WHERE repository_id = $1 AND head = $2`,
		repositoryID, head, c.RunID, millis(c.RunAt), c.Green, c.GreenWrites, millis(c.GreenLandsBy), millis(c.MergingUntil), millis(tx.Now()))
	return before, err
}

// MayBeGreen tells whether GitHub may show a green check on a commit.
func (tx *Tx) MayBeGreen(repositoryID int64, head string) (bool, error) {
	c, err := tx.Check(repositoryID, head)
	return c.Green, IgnoreNotFound(err)
}

// assumeChecksGreen allows for the checks that were written after a backup.
func (tx *Tx) assumeChecksGreen() error {
	tx.step(`INSERT INTO checks (repository_id, head) SELECT repository_id, head FROM threads WHERE head <> '' AND is_open ON CONFLICT DO NOTHING`)
	return tx.do(`UPDATE checks SET green = TRUE, run_id = 0`)
}
