package store

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// SaveClockEvery is how often a running server calls SaveClock.
	SaveClockEvery = time.Minute
	// downAfter is how old the saved time is once no server runs.
	downAfter = 2 * SaveClockEvery
	// smallestJump is well below a lease, and above what two machines' clocks drift between two readings.
	smallestJump = 3 * time.Second
)

// Clock is the servers' time. It follows the clock of the database's machine, but not through a jump.
type Clock struct {
	Now time.Time
	// Machine is what that machine's clock shows.
	Machine time.Time
	// GapStart and GapEnd enclose time that no server saw pass, until ConfirmGap. It may be downtime, or a wrong clock.
	GapStart, GapEnd time.Time

	// correction is in milliseconds.
	correction, version int64
	latest              time.Time
}

// Jump is how far the machine's clock has jumped since the last SaveClock.
func (c Clock) Jump() time.Duration { return c.corrected().Sub(c.Now) }

// Unsaved tells whether SaveClock is due.
func (c Clock) Unsaved() bool { return c.Jump() != 0 || c.Now.Sub(c.latest) >= SaveClockEvery }

func (c Clock) corrected() time.Time {
	return c.Machine.Add(time.Duration(c.correction) * time.Millisecond)
}

// atStart is the time for a process that has none to go on from: the earliest that is not before the saved one.
func (c Clock) atStart() time.Time {
	corrected, floor := c.corrected(), c.latest.Add(-smallestJump)
	switch inUse := corrected.After(floor) && corrected.Sub(c.latest) <= downAfter; {
	case inUse:
		return corrected
	case c.Machine.After(floor) && (c.Machine.Before(corrected) || corrected.Before(floor)):
		return c.Machine
	case corrected.After(floor):
		return corrected
	}
	return c.latest
}

// Clock reads the time, once per transaction. If it cannot be read the transaction fails.
func (tx *Tx) Clock() Clock {
	c, steady := &tx.clock, tx.store.steady
	switch {
	case !c.Now.IsZero():
	case steady == nil:
		c.Machine = tx.machineTime()
		c.Now, c.latest = c.Machine, c.Machine
	default:
		before := steady.elapsed()
		query, fields := `SELECT correction, version, latest, gap_start, gap_end`, []any{&c.correction, &c.version, instant{&c.latest}, instant{&c.GapStart}, instant{&c.GapEnd}}
		if tx.store.isFile || tx.store.clock != nil {
			c.Machine = tx.machineTime()
		} else {
			query, fields = query+`, CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)`, append(fields, instant{&c.Machine})
		}
		if tx.fail(tx.queryRow(query+` FROM clock`).Scan(fields...)) == nil {
			c.Now = steady.timeOf(*c, before, steady.elapsed())
		}
	}
	return *c
}

func (tx *Tx) machineTime() time.Time {
	if tx.store.clock != nil {
		return fromMillis(millis(tx.store.clock()))
	}
	return fromMillis(millis(time.Now()))
}

// Now is the servers' time, to the millisecond.
func (tx *Tx) Now() time.Time { return tx.Clock().Now }

// OlderThan returns the time before which things are surely of that age, for deleting them.
func (tx *Tx) OlderThan(age time.Duration) time.Time {
	c := tx.Clock()
	c.noteDowntime()
	return c.Now.Add(-c.GapEnd.Sub(c.GapStart)).Add(-age)
}

// noteDowntime adds to the gap the time since the last save, if no server can have run in it.
func (c *Clock) noteDowntime() (wasDown bool) {
	if wasDown = !c.latest.IsZero() && c.Now.Sub(c.latest) > downAfter; wasDown {
		c.GapStart, c.GapEnd = cmp.Or(c.GapStart, c.latest), c.Now
	}
	return wasDown
}

// steadyClock finds jumps, by comparing each reading with the last and with the time that has passed between them.
type steadyClock struct {
	// elapsed never jumps.
	elapsed func() time.Duration

	mu      sync.Mutex
	version int64
	// The time was between these when elapsed was 0. A reading takes a while, so it gives no single instant.
	earliest, latest time.Time
}

// timeOf returns the time of a reading that was taken between two values of elapsed.
func (s *steadyClock) timeOf(c Clock, before, after time.Duration) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := c.corrected()
	switch {
	case s.latest.IsZero():
		now = c.atStart()
	case c.version < s.version:
		// This transaction began before the change.
		return now
	case c.version > s.version:
	case c.latest.Sub(s.latest.Add(after)) > smallestJump:
		// Another server has seen more time pass, so this process was suspended.
	case now.Sub(s.latest.Add(after)) > smallestJump, s.earliest.Add(before).Sub(now) > smallestJump:
		return fromMillis(millis(s.earliest.Add(after)))
	case after-before > s.latest.Sub(s.earliest)+time.Second:
		// A slow reading would hide the next jump.
		return now
	}
	s.version, s.earliest, s.latest = c.version, now.Add(-after), now.Add(-before)
	return now
}

// lockClock must come before anything else in the transaction reads the time.
func (tx *Tx) lockClock() Clock {
	_ = tx.queryRow(`SELECT id FROM clock` + tx.forUpdate()).Scan(new(int))
	return tx.Clock()
}

// SaveClock stores the time for other processes and for the next start, and returns the clock as it was found.
// Time in which no server ran counts towards no job's deadline.
func (tx *Tx) SaveClock() (Clock, error) {
	found := tx.lockClock()
	return found, tx.saveClock(tx.skipDowntime(found))
}

func (tx *Tx) skipDowntime(c Clock) Clock {
	if c.noteDowntime() {
		tx.shift(deadlines, c.latest, c.Now)
	}
	return c
}

// SetClock sets the time to the machine's plus a correction, unless either has changed since an earlier reading.
// Leases and deadlines keep what they had left.
func (tx *Tx) SetClock(read Clock, correction time.Duration) (moved time.Duration, err error) {
	c := tx.lockClock()
	if c.version != read.version || c.Jump() != 0 {
		return 0, nil
	}
	c = tx.skipDowntime(c)
	now := fromMillis(millis(c.Machine.Add(correction)))
	moved = now.Sub(c.Now)
	tx.shift(slices.Concat(deadlines, leases), c.Now, now)
	switch {
	case moved > downAfter:
		c.GapStart, c.GapEnd = cmp.Or(c.GapStart, c.Now), now
	case !now.After(c.GapStart):
		c.GapStart, c.GapEnd = time.Time{}, time.Time{}
	case now.Before(c.GapEnd):
		c.GapEnd = now
	}
	if moved < -downAfter {
		err = tx.endFutureTimes(c.Now, now)
	}
	c.Now = now
	return moved, errors.Join(err, tx.saveClock(c))
}

// ConfirmGap lets the gap that ended at the given time count towards the age of things.
func (tx *Tx) ConfirmGap(end time.Time) error {
	return tx.do(`UPDATE clock SET gap_start = 0, gap_end = 0 WHERE gap_end = $1`, millis(end))
}

func (tx *Tx) saveClock(c Clock) error {
	if c.Jump() != 0 {
		c.version++
	}
	return tx.do(`UPDATE clock SET correction = $1, version = $2, latest = $3, gap_start = $4, gap_end = $5`,
		c.Now.Sub(c.Machine).Milliseconds(), c.version, millis(c.Now), millis(c.GapStart), millis(c.GapEnd))
}
