package store

import (
	"fmt"
	"regexp"
	"slices"
	"time"
)

// timeColumn is a column of times, in the rows that a condition selects.
type timeColumn struct{ table, name, where string }

var (
	// deadlines measure how long work has taken or waited. A turn is a time too.
	deadlines = []timeColumn{
		{"attempts", "limit_at", "ended_at = 0"},
		{"jobs", "deadline_at", "state = 'queued'"},
		{"jobs", "retry_at", "state = 'queued' AND retry_at > 0"},
		{"jobs", "retry_same_at", "state = 'queued' AND retry_same_at > 0"},
		{"jobs", "turn", "run_id IN (SELECT id FROM runs WHERE ended_at = 0)"},
		{"runs", "turn", "ended_at = 0"},
		{"external_runs", "deadline_at", "deadline_at > 0"},
		{"handovers", "created_at", "due_at > 0"},
	}
	// leases are held by processes that go on working while the time is set.
	leases = []timeColumn{
		{"attempts", "expires_at", "ended_at = 0"},
		{"lanes", "expires_at", "expires_at > 0"},
		{"checks", "green_lands_by", "green"},
		{"checks", "merging_until", "green"},
	}
	// unmoved are the threads' timers, which their states remember, the schedules, which go back by
	// themselves, and the check for a restore, which would find one.
	unmoved = []timeColumn{{"inbox", "due_at", ""}, {"ib_clocks", "served_until", ""}, {"restore_check", "checked_at", ""}}

	timeName = regexp.MustCompile(`(^|_)(at|by|for|since|until)$`)
)

// shift moves times as the clock has moved. The next statement returns its error.
func (tx *Tx) shift(columns []timeColumn, from, to time.Time) {
	var after int64
	if to.Before(from) {
		// A time that is nearer to the right clock was not written by the wrong one.
		after = (millis(from) + millis(to)) / 2
	}
	for _, c := range columns {
		tx.step(fmt.Sprintf(`UPDATE %s SET %[2]s = %[2]s + $1 WHERE %[2]s > $2 AND %s`, c.table, c.name, c.where), millis(to)-millis(from), after)
	}
}

// endFutureTimes follows a clock that was ahead: what it dated happened by now, and what it put off is due.
// It finds the columns by their names, so that a new one cannot be forgotten.
func (tx *Tx) endFutureTimes(wrong, now time.Time) error {
	tx.step(`UPDATE inbox SET due_at = $1 WHERE due_at > $1 AND due_at <= $2`, millis(now), millis(wrong))
	query := `SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = current_schema() AND data_type = 'bigint'`
	if tx.store.isFile {
		query = `SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type = 'BIGINT'`
	}
	columns, err := collect(tx, func(c *timeColumn) []any { return []any{&c.table, &c.name} }, query)
	for _, c := range columns {
		spared := slices.ContainsFunc(slices.Concat(deadlines, leases, unmoved), func(s timeColumn) bool { return s.table == c.table && s.name == c.name })
		if timeName.MatchString(c.name) && !spared {
			err = tx.do(fmt.Sprintf(`UPDATE %s SET %[2]s = $1 WHERE %[2]s > $1`, c.table, c.name), millis(now))
		}
	}
	return err
}
