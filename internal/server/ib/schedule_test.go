package ib

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func definition(zone string, schedule ...string) *config.IntegrationBuild {
	return &config.IntegrationBuild{
		Name: "R", Branches: []config.RepositoryBranch{{Repository: "org/repo"}}, Zone: must.Get(time.LoadLocation(zone)), Schedule: schedule,
	}
}

func TestComingBuilds(t *testing.T) {
	for name, c := range map[string]struct{ zone, cron, from, want string }{
		"twice a day":    {"Europe/Zurich", "0 11,23 * * *", "2026-03-28T10:00:00Z", "R_2026-03-28-2300@22:00 R_2026-03-29-1100@09:00"},
		"a skipped time": {"Europe/Zurich", "30 2 * * *", "2026-03-28T12:00:00Z", "R_2026-03-29-0300@01:00 R_2026-03-30-0230@00:30"},
		"a whole gap":    {"Europe/Zurich", "*/30 * * * *", "2026-03-29T00:30:00Z", "R_2026-03-29-0300@01:00 R_2026-03-29-0330@01:30"},
		"repeated":       {"Europe/Zurich", "30 2 * * *", "2026-10-24T12:00:00Z", "R_2026-10-25-0230@00:30 R_2026-10-26-0230@01:30"},
		"inside repeat":  {"Europe/Zurich", "30 2 * * *", "2026-10-25T01:10:00Z", "R_2026-10-26-0230@01:30 R_2026-10-27-0230@01:30"},
		"a skipped day":  {"Pacific/Apia", "0 12 * * *", "2011-12-29T23:00:00Z", "R_2011-12-31-0000@10:00 R_2011-12-31-1200@22:00"},
		"leap days":      {"UTC", "0 0 29 2 *", "2095-01-01T00:00:00Z", "R_2096-02-29-0000@00:00 R_2104-02-29-0000@00:00"},
	} {
		// The second stands for another architecture.
		cfg := &config.Config{IntegrationBuilds: []*config.IntegrationBuild{definition(c.zone, c.cron), definition(c.zone, c.cron)}}
		var got []string
		for _, slot := range Coming(cfg, must.Get(time.Parse(time.RFC3339, c.from)), 2) {
			got = append(got, slot.Name+slot.Time.UTC().Format("@15:04"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

// modelSlots watches a wall clock minute by minute, and fires whenever it passes a matching time that it has not shown before.
func modelSlots(zone *time.Location, from, until time.Time, matches func(wall time.Time) bool) (slots []time.Time) {
	wallAt := func(t time.Time) time.Time {
		t = t.In(zone)
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), 0, 0, time.UTC)
	}
	start := from.Truncate(time.Minute).Add(-3 * time.Hour)
	for now, shown := start, wallAt(start); !now.After(until); now = now.Add(time.Minute) {
		fires := false
		for wall := wallAt(now); shown.Before(wall); {
			shown = shown.Add(time.Minute)
			fires = fires || matches(shown)
		}
		if fires && now.After(from) {
			slots = append(slots, now)
		}
	}
	return slots
}

func TestScheduleAgreesWithAWatchedClock(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 11))
	for zone, days := range map[string][]string{
		"Europe/Zurich":       {"2026-03-29", "2026-10-25", "2040-12-31", "2041-03-31"},
		"America/Chicago":     {"2026-03-08", "2026-11-01"},
		"America/Havana":      {"2026-03-08", "2026-11-01"}, // at midnight
		"Australia/Lord_Howe": {"2026-04-04", "2026-10-03"}, // by half an hour
		"Antarctica/Troll":    {"2026-03-29", "2026-10-25"}, // by two hours
		"Pacific/Apia":        {"2011-12-30"},               // by a day
		"Asia/Kathmandu":      {"2026-02-28"},
		"UTC":                 {"2028-02-29"},
	} {
		for _, day := range days {
			for range 12 {
				step, weekday := 1+random.IntN(60), random.IntN(7)
				hours := []int{random.IntN(4), random.IntN(4), random.IntN(24)}
				minute, hour := random.IntN(60), random.IntN(4)
				d := definition(zone, fmt.Sprintf("*/%d %d,%d,%d * * *", step, hours[0], hours[1], hours[2]), fmt.Sprintf("%d %d * * %d", minute, hour, weekday))
				from := must.Get(time.Parse(time.DateOnly, day)).Add(time.Duration(random.IntN(36*3600)-24*3600) * time.Second)
				until := from.Add(48 * time.Hour)
				want := modelSlots(d.Zone, from, until, func(wall time.Time) bool {
					return wall.Minute()%step == 0 && slices.Contains(hours, wall.Hour()) ||
						wall.Minute() == minute && wall.Hour() == hour && int(wall.Weekday()) == weekday
				})
				var got []time.Time
				schedule := ScheduleOf(d)
				for at := schedule.Next(from); !at.After(until); at = schedule.Next(at) {
					got = append(got, at.UTC())
				}
				if !slices.EqualFunc(got, want, time.Time.Equal) {
					t.Fatalf("%q in %s after %s:\n got %v\nwant %v", d.Schedule, zone, from, got, want)
				}
				if newest := schedule.Newest(from, until); !newest.Equal(want[len(want)-1]) {
					t.Fatalf("%q in %s: the newest by %s is %s, want %s", d.Schedule, zone, until, newest, want[len(want)-1])
				}
			}
		}
	}
}
