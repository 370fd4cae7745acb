package store

import "time"

// SeenRunner is what is known of a runner before its claim is looked at.
type SeenRunner struct {
	ID                 int64
	Ability, Equipment string
}

// SeeRunner records a sign of life and locks the runner, so that it claims one job at a time.
func (tx *Tx) SeeRunner(tokenID int64, name, report string, leaving bool) (r SeenRunner, err error) {
	err = tx.queryRow(`INSERT INTO runners (token_id, name, report, leaving, seen_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (token_id, name) DO UPDATE SET report = excluded.report, leaving = excluded.leaving, seen_at = excluded.seen_at
		RETURNING id, ability, equipment`, tokenID, name, report, leaving, millis(tx.Now())).Scan(&r.ID, &r.Ability, &r.Equipment)
	return r, err
}

// SetRunnerEquipment records what a runner has of each flavour.
func (tx *Tx) SetRunnerEquipment(id int64, equipment string) error {
	return tx.do(`UPDATE runners SET equipment = $1 WHERE id = $2`, equipment, id)
}

// EquipmentSeenSince counts the runners that are at work, by their equipment: seen, not leaving and not drained.
func (tx *Tx) EquipmentSeenSince(since time.Time) (map[string]int, error) {
	return collectMap[string, int](tx, `SELECT equipment, COUNT(*) FROM runners JOIN tokens ON tokens.id = token_id
		WHERE seen_at >= $1 AND NOT leaving AND revoked_at = 0 AND runners.name NOT IN (SELECT runner FROM drains)
		GROUP BY equipment`, millis(since))
}

// SeeSession reports whether this is the first time that the runner has that session.
func (tx *Tx) SeeSession(runnerID int64, session string) (first bool, err error) {
	return tx.changes(`INSERT INTO runner_sessions (runner_id, session, started_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, runnerID, session, millis(tx.Now()))
}

// SetRunnerAbility records which jobs a runner can serve.
func (tx *Tx) SetRunnerAbility(id int64, ability string) error {
	return tx.do(`UPDATE runners SET ability = $1 WHERE id = $2`, ability, id)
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
	fields := func(g *RunnerGroup) []any { return []any{&g.Ability, &g.Count, &g.AnyID} }
	return collect(tx, fields, `SELECT ability, COUNT(*), MIN(id) FROM runners
		WHERE seen_at >= $1 AND name NOT IN (SELECT runner FROM drains) GROUP BY ability`, millis(since))
}

// Runner is a runner as it was last seen.
type Runner struct {
	ID     int64
	Name   string
	Token  string
	Report string
	SeenAt time.Time
	// DrainReason is empty unless the runner is drained.
	DrainReason string
}

const selectRunners = `SELECT runners.id, runners.name, tokens.name, report, seen_at, COALESCE(drains.reason, '')
	FROM runners JOIN tokens ON tokens.id = token_id LEFT JOIN drains ON drains.runner = runners.name`

func runnerFields(r *Runner) []any {
	return []any{&r.ID, &r.Name, &r.Token, &r.Report, instant{&r.SeenAt}, &r.DrainReason}
}

// Runners lists, by name, the runners whose token is in use.
func (tx *Tx) Runners() ([]Runner, error) {
	return collect(tx, runnerFields, selectRunners+` WHERE revoked_at = 0 ORDER BY runners.name, runners.id`)
}

// SomeRunners is a page of the Runners whose equipment holds a text, which may be
// empty. Those that were seen since a time and are not leaving come first.
func (tx *Tx) SomeRunners(equipped string, since time.Time, skip, limit int) ([]Runner, error) {
	const order = ` ORDER BY (seen_at < $2 OR leaving), runners.name, runners.id`
	return collect(tx, runnerFields, selectRunners+` WHERE runners.id IN (
		SELECT runners.id FROM runners JOIN tokens ON tokens.id = token_id
		WHERE revoked_at = 0 AND ($1 = '' OR REPLACE(equipment, $1, '') <> equipment)`+order+` LIMIT $3 OFFSET $4)`+order,
		equipped, millis(since), limit, skip)
}

// LastingRunner is one that takes job after job.
type LastingRunner struct {
	Name, Report, Ability string
	SeenAt                time.Time
}

// LastingRunners lists those at work whose equipment holds a text, and that were seen within a time of the last runner that was.
func (tx *Tx) LastingRunners(equipped string, within time.Duration) ([]LastingRunner, error) {
	return collect(tx, func(r *LastingRunner) []any { return []any{&r.Name, &r.Report, &r.Ability, instant{&r.SeenAt}} },
		`SELECT runners.name, report, ability, seen_at FROM runners JOIN tokens ON tokens.id = token_id
		WHERE seen_at + $2 >= (SELECT MAX(seen_at) FROM runners) AND NOT leaving AND revoked_at = 0 AND launcher_id = 0 AND REPLACE(equipment, $1, '') <> equipment
		AND runners.name NOT IN (SELECT runner FROM drains)`, equipped, within.Milliseconds())
}

// SetDrain drains the runners of that name, or returns ErrNotFound if there is none.
func (tx *Tx) SetDrain(name, reason string) error {
	if _, err := value[int64](tx, `SELECT id FROM runners WHERE name = $1 LIMIT 1`, name); err != nil {
		return err
	}
	tx.Notify(RecordTopic)
	return tx.do(`INSERT INTO drains (runner, reason) VALUES ($1, $2)
		ON CONFLICT (runner) DO UPDATE SET reason = excluded.reason`, name, reason)
}

// DeleteDrain returns ErrNotFound if no runner of that name is drained.
func (tx *Tx) DeleteDrain(name string) error {
	tx.Notify(RecordTopic)
	return tx.queryRow(`DELETE FROM drains WHERE runner = $1 RETURNING runner`, name).Scan(new(string))
}

// IsDrained tells whether the runners of that name are.
func (tx *Tx) IsDrained(name string) (bool, error) {
	return value[bool](tx, `SELECT COUNT(*) > 0 FROM drains WHERE runner = $1`, name)
}
