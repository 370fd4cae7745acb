package config

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

func (l *loader) schedule(list texts) []string {
	const fix = `write minute, hour, day, month and weekday, as in "0 11,23 * * *", and the zone under "time_zone"`
	var expressions []string
	for _, written := range list {
		fields := strings.Fields(written.V)
		shown := quote(strings.Join(fields, " "))
		if len(fields) == 5 {
			fields[4] = withSundayAsZero(fields[4])
		}
		expression := strings.Join(fields, " ")
		// The parser takes a zone and intervals too, and neither has slots that can be named.
		if strings.Contains(expression, "=") || strings.HasPrefix(expression, "@every") {
			l.Add(written.Pos, shown+" is not a schedule", fix)
		} else if parsed, err := cron.ParseStandard(expression); err != nil {
			l.Add(written.Pos, fmt.Sprintf("%s is not a schedule: %s", shown, strings.Replace(err.Error(), "maximum (6)", "maximum (7)", 1)), fix)
		} else if parsed.Next(time.Unix(0, 0).UTC()).IsZero() {
			l.Add(written.Pos, shown+" never comes", "choose a day that the month has")
		}
		expressions = append(expressions, expression)
	}
	return expressions
}

const lateSunday = 7

var (
	weekdayNames = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
	weekdayRange = regexp.MustCompile(`^(\w+)(?:-(\w+))?(?:/(\d{1,9}))?$`)
)

// withSundayAsZero spells out the ranges of weekdays that end on Sunday, which the cron library knows only as 0.
// All else stays as written, since a schedule's text names its clock.
func withSundayAsZero(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		parts := weekdayRange.FindStringSubmatch(item)
		if parts == nil {
			continue
		}
		first, last, step := weekday(parts[1]), weekday(parts[1]), 1
		if parts[2] != "" {
			last = weekday(parts[2])
		}
		if parts[3] != "" {
			step, _ = strconv.Atoi(parts[3]) // the pattern has checked it
		}
		if last == 0 && first > 0 {
			last = lateSunday
		}
		if last != lateSunday || first < 0 || first > last || step == 0 {
			continue
		}
		var days []string
		for day := first; day <= last; day += step {
			days = append(days, strconv.Itoa(day%lateSunday))
		}
		items[i] = strings.Join(days, ",")
	}
	return strings.Join(items, ",")
}

// weekday reads a number or a name, and is -1 for anything else.
func weekday(text string) int {
	if number, err := strconv.Atoi(text); err == nil {
		return number
	}
	return slices.Index(weekdayNames, strings.ToLower(text))
}
