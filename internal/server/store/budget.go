package store

import "time"

// WritesSent counts the writes of the last while, for each installation that has a served repository.
func (tx *Tx) WritesSent(within time.Duration) (map[int64]int, error) {
	sent := map[int64]int{}
	_, err := collect(tx, func(row scanner) (id int64, err error) {
		var count int
		err = row.Scan(&id, &count)
		sent[id] = count
		return id, err
	}, `SELECT id, (SELECT COUNT(*) FROM sent_writes WHERE installation_id = served.id AND at > $1)
		FROM (SELECT DISTINCT installation_id AS id FROM repositories WHERE served_since > 0) AS served`, millis(tx.Now().Add(-within)))
	return sent, err
}
