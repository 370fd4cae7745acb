package web

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

const (
	plottedHours = 24
	// A day with more attempts than cheapWaits is read only once in keepWaits.
	cheapWaits = 500
	keepWaits  = time.Minute

	// The plot's units. It is stretched to its box, so its labels are outside it.
	plotHeight, plotStep = 100.0, 10
	// shortestBar keeps an hour without waiting apart from one without jobs.
	shortestBar = 2.0
)

// waitCache holds the last day's waits. They name no repository, so all viewers share them.
type waitCache struct {
	mu    sync.Mutex
	hours map[string][]api.HourOfWaits
	until time.Time
}

func firstPlottedHour(now time.Time) time.Time {
	return now.UTC().Truncate(time.Hour).Add(-(plottedHours - 1) * time.Hour)
}

func (w *waitCache) byFlavour(c Call) (map[string][]api.HourOfWaits, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := c.tx.Now()
	if now.Before(w.until) {
		return w.hours, nil
	}
	waits, err := c.queue.WaitTimes(c.tx, firstPlottedHour(now))
	if err != nil {
		return nil, err
	}
	type slot struct {
		flavour string
		hour    time.Time
	}
	seconds := map[slot][]float64{}
	for _, wait := range waits {
		s := slot{wait.Flavour, wait.StartedAt.UTC().Truncate(time.Hour)}
		seconds[s] = append(seconds[s], wait.Waited.Seconds())
	}
	w.hours = map[string][]api.HourOfWaits{}
	for _, s := range slices.SortedFunc(maps.Keys(seconds), func(a, b slot) int { return a.hour.Compare(b.hour) }) {
		all, n := seconds[s], len(seconds[s])
		slices.Sort(all)
		w.hours[s.flavour] = append(w.hours[s.flavour], api.HourOfWaits{
			Hour: s.hour, Jobs: n, MedianSeconds: (all[(n-1)/2] + all[n/2]) / 2, LongestSeconds: all[n-1],
		})
	}
	if len(waits) > cheapWaits {
		w.until = now.Add(keepWaits)
	}
	return w.hours, nil
}

// waitPlot is a bar for each hour. It changes only when a job starts or the hour does.
type waitPlot struct {
	// Top is the wait that a bar of full height stands for.
	Top  string
	Bars []waitBar
}

type waitBar struct {
	X, MedianHeight, LongestHeight float64
	Hour, Median, Longest          string
	Jobs                           int
}

func plotWaits(hours []api.HourOfWaits, now time.Time) waitPlot {
	longest := 0.0
	for _, hour := range hours {
		longest = max(longest, hour.LongestSeconds)
	}
	top, label := plotScale(longest)
	height := func(seconds float64) float64 { return max(float64(int(seconds/top*plotHeight)), shortestBar) }
	words := func(seconds float64) string {
		return duration(now, now.Add(time.Duration(seconds*float64(time.Second))))
	}
	plot := waitPlot{Top: label}
	for _, hour := range hours {
		if position := hour.Hour.Sub(firstPlottedHour(now)) / time.Hour; position >= 0 {
			plot.Bars = append(plot.Bars, waitBar{
				X: float64(position*plotStep + 1), MedianHeight: height(hour.MedianSeconds), LongestHeight: height(hour.LongestSeconds),
				Hour: hour.Hour.Format("15:04"), Median: words(hour.MedianSeconds), Longest: words(hour.LongestSeconds), Jobs: hour.Jobs,
			})
		}
	}
	return plot
}

// plotScale returns a round time, in seconds and in words, that is no less than the longest wait.
func plotScale(longest float64) (float64, string) {
	for _, minutes := range []int{1, 2, 5, 10, 20, 30} {
		if top := float64(minutes * 60); longest <= top {
			return top, wording.Plural(minutes, "minute")
		}
	}
	hours := 1
	for float64(hours*3600) < longest {
		hours *= 2
	}
	return float64(hours * 3600), wording.Plural(hours, "hour")
}
