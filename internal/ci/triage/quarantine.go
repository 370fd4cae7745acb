package triage

import "time"

// A quarantined test is released once it has passed so many integration builds in a row, over at least so many days.
const (
	RecoveryPasses = 20
	RecoveryDays   = 7
)

// HasRecovered tells whether a quarantined test has passed for long enough.
func HasRecovered(passes int, over time.Duration) bool {
	return passes >= RecoveryPasses && over >= RecoveryDays*24*time.Hour
}

// LastDay is the date, in UTC, of the last day of a quarantine that ends at a time.
func LastDay(endsAt time.Time) string { return endsAt.UTC().Add(-time.Second).Format(time.DateOnly) }
