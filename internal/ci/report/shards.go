package report

import (
	"bufio"
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// gtestShardNote is what a GoogleTest program prints when it runs only its shard's part.
const gtestShardNote = "Note: This is test shard "

// ForShard lets a report be without tests, since there may be too few to give each shard one.
func (c *Collector) ForShard() { c.shard = true }

var lastTestEntry = regexp.MustCompile(`^\d+/\d+ Test: (.*)`)

// AddLastTest reads ctest's LastTest.log, which alone has the output of every entry, for those that ran only a part of their tests.
func (c *Collector) AddLastTest(file io.Reader) {
	entry, found := "", c.results.PartlyRun.digests()
	// What cannot be read shows nothing.
	_ = eachLine(bufio.NewReaderSize(file, maxLineBytes), func(line string, _ int) error {
		if strings.HasPrefix(line, gtestShardNote) && entry != "" && len(found) < maxTests {
			entry, found = "", append(found, digest(entry))
		} else if named := lastTestEntry.FindStringSubmatch(line); named != nil {
			entry = named[1]
		}
		return nil
	})
	c.results.PartlyRun = setOf(found)
}

// ShardsFault says why shards that have each passed did not run all the tests between them, or is empty.
func ShardsFault(shards []Results) string {
	// Each shard runs all such entries, but one that repeats its failures shows only those.
	most := slices.MaxFunc(shards, func(a, b Results) int { return a.PartlyRun.Len() - b.PartlyRun.Len() }).PartlyRun
	switch {
	case !slices.ContainsFunc(shards, func(r Results) bool { return !r.EmptyReport }):
		return "every shard has a report with no tests"
	case most.Len() > 0 && slices.ContainsFunc(shards, func(r Results) bool { return r.PartlyRun.Len() == 0 || !r.PartlyRun.Within(most) }):
		return "some tests ran in no shard: the script gave each shard its own ctest entries, and GoogleTest then ran only a part of each; " +
			"put `unset GTEST_SHARD_INDEX GTEST_TOTAL_SHARDS` before ctest"
	}
	return ""
}

// Merge returns the results of shards as if one job had run all their tests. A test that several of them ran,
// such as a ctest entry, counts once, and has failed if it did in any. A number that several give is their mean.
func Merge(shards []Results) Results {
	all := new(Reader).Collect()
	merged := &all.results
	givers := map[string]float64{}
	merged.Numbers, merged.FromLog = map[string]float64{}, true
	for _, r := range shards {
		merged.Counts = Counts{
			merged.Counts.Passed + r.Counts.Passed, merged.Counts.Failed + r.Counts.Failed,
			merged.Counts.Errored + r.Counts.Errored, merged.Counts.Skipped + r.Counts.Skipped,
		}
		all.passed = append(all.passed, r.Passed.digests()...)
		for _, c := range r.Failures {
			if i, again := all.listed[c.Test]; again {
				merged.Failures[i].CasesRun += c.CasesRun
				merged.Counts.Failed--
			}
			all.failed, all.passedWithin[c.Test] = append(all.failed, digest(c.Test)), append(all.passedWithin[c.Test], c.CasesPassed.digests()...)
			all.addFailure(c)
		}
		merged.Log = merged.Log.or(r.Log).with(r.Log.Causes)
		merged.Unreported, merged.Retried = append(merged.Unreported, r.Unreported...), append(merged.Retried, r.Retried...)
		merged.Problems, merged.LacksCauses = append(merged.Problems, r.Problems...), merged.LacksCauses || r.LacksCauses
		for name, value := range r.Numbers {
			givers[name]++
			merged.Numbers[name] += (value - merged.Numbers[name]) / givers[name]
		}
	}
	results := all.Results()
	results.Counts.Passed -= len(all.passed) - results.Passed.Len()
	results.Repeats = 0
	for _, r := range shards {
		results.Repeats += r.Repeats
	}
	results.FromLog = cmp.Or(lists.Map(shards, func(r Results) bool { return r.FromLog })...)
	return results
}
