package labels

import (
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// MaxQuarantineDays is how far ahead a quarantine may end.
const MaxQuarantineDays = 90

// NeedFlakyTest asks what the repository knows of a test.
type NeedFlakyTest struct{ Test string }

// FlakyTest answers NeedFlakyTest.
type FlakyTest struct {
	NeedFlakyTest
	// Flaky says that merged code has shown it to be so.
	Flaky, Quarantined bool
	// Near are the flaky or quarantined tests that may have been meant, and that the thread's readers may see.
	Near []string
	// SetAt and SetBy are the time and the id of the last comment, on any thread, that began or ended its quarantine.
	SetAt time.Time
	SetBy int64
}

// SetQuarantine begins, replaces or ends a test's quarantine in the whole repository.
type SetQuarantine struct {
	Test, By, Reason string
	// EndsAt is zero for `unquarantine`.
	EndsAt time.Time
	// At and Comment are the time and the id of the command.
	At      time.Time
	Comment int64
}

// WithdrawQuarantine ends a test's quarantine, if that is the one which a comment of this thread asked for.
type WithdrawQuarantine struct {
	Test    string
	Comment int64
}

func (NeedFlakyTest) need()        {}
func (SetQuarantine) effect()      {}
func (WithdrawQuarantine) effect() {}

// flakyTest is a FlakyTest that a command has waited for. It is stored data.
type flakyTest struct {
	Flaky       bool     `json:"flaky,omitempty"`
	Quarantined bool     `json:"quarantined,omitempty"`
	Near        []string `json:"near,omitempty"`
	Set         stamp    `json:"set,omitzero"`
}

// quarantine is one that was asked for on this thread. It is stored data.
type quarantine struct {
	Test   string `json:"test"`
	Stamp  stamp  `json:"stamp"`
	EndsAt int64  `json:"ends_at"`
}

func (f FlakyTest) apply(st *step) {
	known := flakyTest{Flaky: f.Flaky, Quarantined: f.Quarantined, Near: f.Near}
	if !f.SetAt.IsZero() {
		known.Set = stamp{At: f.SetAt.Unix(), ID: f.SetBy}
	}
	for _, p := range st.awaitingLookups() {
		p.Tests = withEntry(p.Tests, f.Test, known)
	}
}

// flakyTest returns what is known of the command's test, unless a later command has spoken of it.
func (j *judging) flakyTest() (flakyTest, *outcome) {
	known, ok := j.pending.Tests[j.command.Test]
	switch given := j.stamp(); {
	case !ok:
		return known, &outcome{need: NeedFlakyTest{Test: j.command.Test}}
	case (stamp{At: given.At, ID: given.ID}).before(known.Set):
		return known, refuse(whyQuarantineSetSince)
	}
	return known, nil
}

func (j *judging) quarantine() *outcome {
	today := time.Unix(j.now, 0).UTC().Truncate(24 * time.Hour)
	if last := today.AddDate(0, 0, MaxQuarantineDays); j.command.Until.Before(today) || j.command.Until.After(last) {
		return refuse(whyQuarantineDate(today, last))
	}
	known, stop := j.flakyTest()
	switch {
	case stop != nil:
		return stop
	case !known.Flaky:
		return refuse(whyNotFlaky(j.command.Test, known.Near))
	}
	endsAt := j.command.Until.AddDate(0, 0, 1)
	j.setQuarantine(endsAt)
	j.Quarantines = append(j.Quarantines, quarantine{Test: j.command.Test, Stamp: j.stamp(), EndsAt: endsAt.Unix()})
	return &outcome{verdict: Done, reply: true}
}

func (j *judging) unquarantine() *outcome {
	known, stop := j.flakyTest()
	switch {
	case stop != nil:
		return stop
	case !known.Quarantined:
		return refuse(whyNotQuarantined(j.command.Test, known.Near))
	}
	j.setQuarantine(time.Time{})
	return done()
}

func (j *judging) setQuarantine(endsAt time.Time) {
	test, given := j.command.Test, j.stamp()
	j.Quarantines = without(j.Quarantines, func(q quarantine) bool { return q.Test == test || q.EndsAt <= j.now })
	j.emit(SetQuarantine{Test: test, By: j.by().Login, Reason: j.command.Reason, EndsAt: endsAt, At: time.Unix(given.At, 0).UTC(), Comment: given.ID})
}

func (st *step) withdrawQuarantines(source Source) {
	givenThere := func(q quarantine) bool { return q.Stamp.source() == source }
	for _, q := range lists.Filter(st.Quarantines, givenThere) {
		st.emit(WithdrawQuarantine{Test: q.Test, Comment: source.ID})
	}
	st.Quarantines = without(st.Quarantines, givenThere)
}

// losesQuarantine tells whether a comment that began a quarantine no longer asks for it.
func (r *reading) losesQuarantine(source Source, now commands.Command) bool {
	return slices.ContainsFunc(r.Quarantines, func(q quarantine) bool {
		return q.Stamp.source() == source && (now.Kind != commands.Quarantine || now.Test != q.Test)
	})
}
