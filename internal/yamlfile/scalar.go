package yamlfile

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

func (d decoder) scalar(n *node, target reflect.Value, under place) bool {
	switch {
	case target.Type() == reflect.TypeFor[time.Duration]():
		duration, ok := parseDuration(n.text)
		target.SetInt(int64(duration))
		return ok || d.wrongShape(n, under, "a length of time", "write a number and a unit, as in 30s, 10m, 1h30m or 2d")
	case target.Kind() == reflect.Bool:
		truth, ok := Bool(n.text)
		target.SetBool(truth)
		return ok || d.wrongShape(n, under, "true or false", "write one of the two")
	case target.CanInt():
		number, ok := parseInt(n.text)
		target.SetInt(number)
		return ok && !target.OverflowInt(number) || d.wrongShape(n, under, "a whole number", "write digits only, as in 150")
	case target.Kind() != reflect.String:
		panic("yamlfile: cannot decode into " + target.Type().String())
	case n.kind == listKind:
		return d.wrongShape(n, under, "one value", `give only one, or put the text in quotes; for several lines, write "|" and indent them`)
	case n.kind == mappingKind:
		return d.wrongShape(n, under, "text", "check the indentation, remove the space after the colon, or put the text in quotes")
	default:
		target.SetString(n.text)
		return true
	}
}

// Bool reads true, yes and on, and false, no and off, in any case.
func Bool(text string) (truth, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

var thousands = regexp.MustCompile(`^-?\d{1,3}([,_ ]\d{3})+$`)

func parseInt(text string) (int64, bool) {
	text = strings.TrimSpace(text)
	if thousands.MatchString(text) {
		text = strings.NewReplacer(",", "", "_", "", " ", "").Replace(text)
	}
	number, err := strconv.ParseInt(text, 10, 64)
	return number, err == nil
}

var (
	durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-z]+) *`)
	units        = map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": 24 * time.Hour, "day": 24 * time.Hour, "days": 24 * time.Hour,
	}
)

// parseDuration refuses a number without a unit, other than 0: it could be seconds or minutes.
func parseDuration(text string) (time.Duration, bool) {
	const longest = float64(100 * 365 * 24 * time.Hour)
	rest := strings.ToLower(strings.TrimSpace(text))
	if rest == "" || rest == "0" {
		return 0, rest == "0"
	}
	total := 0.0
	for rest != "" {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil || units[part[2]] == 0 {
			return 0, false
		}
		count, err := strconv.ParseFloat(part[1], 64)
		if total += count * float64(units[part[2]]); err != nil || total > longest {
			return 0, false
		}
		rest = rest[len(part[0]):]
	}
	return time.Duration(total), true
}
