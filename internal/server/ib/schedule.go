package ib

import (
	"cmp"
	"slices"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/pleasetest/pleasetest/config"
)

// Schedule gives the instants at which builds are due. A local time is due the
// first time that the zone's clocks show it or a later one. So a repeated time
// comes once, and a skipped one when the gap ends.
type Schedule struct {
	expressions []cron.Schedule
	zone        *time.Location
}

// ScheduleOf returns a build's schedule, which may have no slots.
func ScheduleOf(d *config.IntegrationBuild) Schedule {
	s := Schedule{zone: d.Zone}
	for _, text := range d.Schedule {
		// The configuration has refused what does not parse.
		if expression, err := cron.ParseStandard(text); err == nil {
			s.expressions = append(s.expressions, expression)
		}
	}
	return s
}

// Next returns the first slot after a time, or the zero time if there is none.
func (s Schedule) Next(after time.Time) time.Time {
	// The cron library sees only wall-clock times, written as UTC, and so no clock change.
	_, offset := after.In(s.zone).Zone()
	wall := after.UTC().Add(time.Duration(offset) * time.Second)
	for {
		if wall = s.nextWallTime(wall); wall.IsZero() {
			return wall
		}
		if slot := s.firstShown(wall); slot.After(after) {
			return slot
		}
	}
}

func (s Schedule) nextWallTime(after time.Time) (first time.Time) {
	for _, expression := range s.expressions {
		next := expression.Next(after)
		if next.IsZero() {
			// The library looks five years ahead, and leap days can be eight apart.
			next = expression.Next(after.AddDate(4, 0, 0))
		}
		if !next.IsZero() && (first.IsZero() || next.Before(first)) {
			first = next
		}
	}
	return first
}

// firstShown returns the first instant at which the clocks show wall or later.
func (s Schedule) firstShown(wall time.Time) time.Time {
	// No zone is a day ahead of UTC.
	for from := wall.Add(-24 * time.Hour).In(s.zone); ; {
		_, offset := from.Zone()
		shown := wall.Add(-time.Duration(offset) * time.Second).In(s.zone)
		if shown.Before(from) {
			return from
		}
		_, until := from.ZoneBounds()
		// On the last day of a leap year, the bounds of a zone's open-ended rule can lie behind.
		if !until.IsZero() && !until.After(from) {
			until = from.Add(time.Hour)
		}
		if until.IsZero() || shown.Before(until) {
			return shown
		}
		from = until
	}
}

// Newest returns the last slot that is after one time and not after another, or the zero time.
func (s Schedule) Newest(after, until time.Time) (newest time.Time) {
	if first := s.Next(after); first.IsZero() || first.After(until) {
		return newest
	}
	// Looking back ever further keeps a long downtime cheap.
	for back := time.Minute; newest.IsZero(); back *= 2 {
		for slot := s.Next(until.Add(-back)); !slot.IsZero() && !slot.After(until); slot = s.Next(slot) {
			newest = slot
		}
	}
	return newest
}

// nameAt is the name of the first build that is asked for in some minute.
func nameAt(d *config.IntegrationBuild, at time.Time) string {
	return d.Name + "_" + at.In(d.Zone).Format("2006-01-02-1504")
}

// Slot is a coming build, for all its architectures.
type Slot struct {
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	// Repository is set only if another repository has builds of the same series name.
	Repository string `json:"repository,omitempty"`
}

// Coming returns the first count scheduled builds after a time, in order.
func Coming(cfg *config.Config, after time.Time, count int) []Slot {
	var slots []Slot
	for _, d := range cfg.IntegrationBuilds {
		schedule, repository := ScheduleOf(d), ""
		if HasNamesake(d, cfg.IntegrationBuilds) {
			repository = d.Repository()
		}
		for n, at := 0, schedule.Next(after); n < count && !at.IsZero(); n, at = n+1, schedule.Next(at) {
			slots = append(slots, Slot{Name: nameAt(d, at), Time: at, Repository: repository})
		}
	}
	order := func(a, b Slot) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Repository, b.Repository))
	}
	slices.SortStableFunc(slots, order)
	slots = slices.CompactFunc(slots, func(a, b Slot) bool { return order(a, b) == 0 })
	return slots[:min(len(slots), count)]
}
