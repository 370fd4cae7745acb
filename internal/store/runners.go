package store

import "time"

// SeeRunner records a sign of life and locks the runner, so that its claims take turns.
func (tx *Tx) SeeRunner(tokenID int64, name, report string) (id int64, ability string, err error) {
	err = tx.queryRow(`INSERT INTO runners (token_id, name, report, seen_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (token_id, name) DO UPDATE SET report = excluded.report, seen_at = excluded.seen_at
		RETURNING id, ability`, tokenID, name, report, millis(tx.Now())).Scan(&id, &ability)
	return id, ability, err
}

// SeeSession reports whether this is the first time that the runner has that session.
func (tx *Tx) SeeSession(runnerID int64, session string) (first bool, err error) {
	added, err := tx.exec(`INSERT INTO runner_sessions (runner_id, session) VALUES ($1, $2) ON CONFLICT DO NOTHING`, runnerID, session)
	return added > 0, err
}

// SetRunnerAbility records which jobs a runner can serve.
func (tx *Tx) SetRunnerAbility(id int64, ability string) error {
	_, err := tx.exec(`UPDATE runners SET ability = $1 WHERE id = $2`, ability, id)
	return err
}

// RunnerGroup is the runners that share an ability.
type RunnerGroup struct {
	Ability string
	Count   int
	// AnyID is one of them.
	AnyID int64
}

// RunnersSeenSince groups the runners that have shown a sign of life and are not drained.
func (tx *Tx) RunnersSeenSince(since time.Time) ([]RunnerGroup, error) {
	return collect(tx, func(row scanner) (g RunnerGroup, err error) {
		err = row.Scan(&g.Ability, &g.Count, &g.AnyID)
		return g, err
	}, `SELECT ability, COUNT(*), MIN(id) FROM runners
		WHERE seen_at >= $1 AND name NOT IN (SELECT runner FROM drains) GROUP BY ability`, millis(since))
}

// Runner is a runner as it was last seen.
type Runner struct {
	ID     int64
	Name   string
	Token  string
	Report string
	// Ability is what SetRunnerAbility was given.
	Ability string
	SeenAt  time.Time
	// DrainReason is empty unless the runner is drained.
	DrainReason string
}

// Runners lists, by name, the runners whose token is in use.
func (tx *Tx) Runners() ([]Runner, error) {
	return collect(tx, func(row scanner) (r Runner, err error) {
		err = row.Scan(&r.ID, &r.Name, &r.Token, &r.Report, &r.Ability, instant{&r.SeenAt}, &r.DrainReason)
		return r, err
	}, `SELECT runners.id, runners.name, tokens.name, report, ability, seen_at, COALESCE(drains.reason, '')
		FROM runners JOIN tokens ON tokens.id = token_id LEFT JOIN drains ON drains.runner = runners.name
		WHERE revoked_at = 0 ORDER BY runners.name, runners.id`)
}

// SetDrain drains the runners of that name, or returns ErrNotFound if there is none.
func (tx *Tx) SetDrain(name, reason string) error {
	if _, err := scanValue[int64](tx.queryRow(`SELECT id FROM runners WHERE name = $1 LIMIT 1`, name)); err != nil {
		return err
	}
	_, err := tx.exec(`INSERT INTO drains (runner, reason) VALUES ($1, $2)
		ON CONFLICT (runner) DO UPDATE SET reason = excluded.reason`, name, reason)
	return err
}

// DeleteDrain returns ErrNotFound if no runner of that name is drained.
func (tx *Tx) DeleteDrain(name string) error {
	_, err := scanValue[string](tx.queryRow(`DELETE FROM drains WHERE runner = $1 RETURNING runner`, name))
	return err
}

// IsDrained tells whether the runners of that name are.
func (tx *Tx) IsDrained(name string) (bool, error) {
	count, err := scanValue[int](tx.queryRow(`SELECT COUNT(*) FROM drains WHERE runner = $1`, name))
	return count > 0, err
}
