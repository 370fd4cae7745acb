package store

import "time"

// SeeRunner records a sign of life and locks the runner, so that its claims take turns.
func (tx *Tx) SeeRunner(tokenID int64, name, report string) (id int64, ability string, err error) {
	err = tx.queryRow(`INSERT INTO runners (token_id, name, report, seen_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (token_id, name) DO UPDATE SET report = excluded.report, seen_at = excluded.seen_at
		RETURNING id, ability`, tokenID, name, report, millis(tx.Now())).Scan(&id, &ability)
	return id, ability, err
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

// RunnersSeenSince groups the runners that have shown a sign of life.
func (tx *Tx) RunnersSeenSince(since time.Time) ([]RunnerGroup, error) {
	return collect(tx, func(row scanner) (g RunnerGroup, err error) {
		err = row.Scan(&g.Ability, &g.Count, &g.AnyID)
		return g, err
	}, `SELECT ability, COUNT(*), MIN(id) FROM runners WHERE seen_at >= $1 GROUP BY ability`, millis(since))
}
