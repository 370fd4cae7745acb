package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

type rawLogPatterns struct {
	Failed    texts `yaml:"failed" doc:"Lines that name a failed test, in a group called test."`
	Passed    texts `yaml:"passed" doc:"Lines that name a test that passed."`
	Skipped   texts `yaml:"skipped" doc:"Lines that name a skipped test."`
	Headlines texts `yaml:"headlines" doc:"Lines to show first when something fails."`
	Noise     texts `yaml:"noise" doc:"Lines that only look like errors."`
}

type rawComparison struct {
	yamlfile.Pos
	Numbers  texts `yaml:"numbers" doc:"The names of the numbers, in which * stands for any text."`
	Increase text  `yaml:"increase" doc:"The largest rise that is fine, such as 90 or 10%."`
	Decrease text  `yaml:"decrease" doc:"The largest fall that is fine."`
	Mention  texts `yaml:"mention" doc:"People who are told of a larger move."`
	Fail     bool  `yaml:"fail" doc:"A larger move fails the run."`
}

func (l *loader) logPatterns(raw rawLogPatterns) LogPatterns {
	return LogPatterns{
		Failed: l.linePatterns(raw.Failed, true), Passed: l.linePatterns(raw.Passed, true), Skipped: l.linePatterns(raw.Skipped, true),
		Headlines: l.linePatterns(raw.Headlines, false), Noise: l.linePatterns(raw.Noise, false),
	}
}

func (l *loader) linePatterns(list texts, namesTest bool) []string {
	var patterns []string
	for _, written := range list {
		switch expression, err := regexp.Compile(written.V); {
		case err != nil:
			l.Add(written.Pos, fmt.Sprintf("%s is not a valid pattern: %v", quote(written.V), err), "write a regular expression in Go's syntax, in single quotes")
		case expression.MatchString(""):
			l.Add(written.Pos, quote(written.V)+" matches even an empty line", "make it ask for some text")
		case namesTest && expression.SubexpIndex("test") < 0:
			l.Add(written.Pos, quote(written.V)+" does not say where the test's name is", `mark it, as in '^FAIL: (?P<test>\S+)'`)
		}
		patterns = append(patterns, written.V)
	}
	return patterns
}

func (l *loader) comparisons(list []rawComparison) []*Comparison {
	var comparisons []*Comparison
	for _, raw := range list {
		comparison := &Comparison{increase: l.threshold(raw.Increase), decrease: l.threshold(raw.Decrease), Mention: l.people(raw.Mention), Fail: raw.Fail}
		for _, name := range raw.Numbers {
			glob := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(name.V)), `\*`, ".*")
			comparison.names = append(comparison.names, regexp.MustCompile("^"+glob+"$"))
		}
		if len(raw.Numbers) == 0 {
			l.Add(raw.Pos, "the comparison names no number", `add "numbers:" with a name, or "*" for all`)
		}
		if !raw.Increase.Set && !raw.Decrease.Set {
			l.Add(raw.Pos, "the comparison has no threshold", `add "increase:" or "decrease:"`)
		}
		comparisons = append(comparisons, comparison)
	}
	return comparisons
}

var thresholdPattern = regexp.MustCompile(`^\+?(\d{1,18}(?:\.\d+)?|\.\d+) ?(%?)$`)

func (l *loader) threshold(written text) *threshold {
	if !written.Set {
		return nil
	}
	parsed := parseThreshold(written.V)
	if parsed == nil {
		l.Add(written.Pos, quote(written.V)+" is not a threshold", "write an amount in the job's own unit and without a sign, as in 90, or a share, as in 10%")
	}
	return parsed
}

// parseThreshold returns nil for text that is neither an amount nor a share.
func parseThreshold(written string) *threshold {
	parts := thresholdPattern.FindStringSubmatch(strings.TrimSpace(written))
	if parts == nil {
		return nil
	}
	amount, _ := strconv.ParseFloat(parts[1], 64)
	return &threshold{amount: amount, percent: parts[2] != ""}
}
