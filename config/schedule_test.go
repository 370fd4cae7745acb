package config

import (
	"fmt"
	"testing"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func scheduleOn(weekdays string) (*Config, error) {
	return Parse("f", fmt.Appendf(nil, "%s%sintegration_builds: {branch: main, schedule: %q}", oneRepository, onePipeline, "0 3 * * "+weekdays))
}

func TestWeekdaySevenIsSunday(t *testing.T) {
	for weekdays, want := range map[string]string{
		"7": "Su", "07": "Su", "7-7": "Su", "7/2": "Su", "0,7": "Su", "3,7": "WeSu", "5-7": "FrSaSu", "FRI-7": "FrSaSu", "sat-sun": "SaSu",
		"0-7": "MoTuWeThFrSaSu", "1-7": "MoTuWeThFrSaSu", "1-7/2": "MoWeFrSu", "2-7/2": "TuThSa", "1,6-7": "MoSaSu", "*/7": "Su", "1-5/7": "Mo",
	} {
		schedule := must.Get(cron.ParseStandard(must.Get(scheduleOn(weekdays)).IntegrationBuilds[0].Schedule[0]))
		monday, got := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC), ""
		for at := schedule.Next(monday); at.Before(monday.AddDate(0, 0, 7)); at = schedule.Next(at) {
			got += at.Weekday().String()[:2]
		}
		if got != want {
			t.Errorf("%s comes on %s, want %s", weekdays, got, want)
		}
	}
	for weekdays, want := range map[string]string{
		"8": "above maximum (7)", "5-8": "above maximum (7)", "7-1": "beyond end", "8-7": "8-7", "1-7/0": "1-7/0", "x-7": "x-7",
	} {
		_, err := scheduleOn(weekdays)
		must.Contain(t, fmt.Sprint(err), want)
	}
}

func FuzzWeekdaysThatParseStayAsWritten(f *testing.F) {
	for _, seed := range []string{"*", "0-6/2", "mon,fri", "5-7", "sun-0", "1/7"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, field string) {
		rewritten := withSundayAsZero(field)
		if _, err := cron.ParseStandard("0 0 * * " + field); err == nil && rewritten != field {
			t.Errorf("%q became %q", field, rewritten)
		}
	})
}
