package replay

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// ending is how a scenario has a run end.
type ending struct {
	result  string
	results testResults
	numbers jobNumbers
}

// jobEnding is how one job ends. The zero value is a pass.
type jobEnding struct {
	tests map[string]*string
	// log is empty unless the job fails.
	log     string
	numbers map[string]float64
}

func parseNumber(written string) (float64, bool) {
	value, err := strconv.ParseFloat(strings.TrimSpace(written), 64)
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

func checkNumbers(c *checker, numbers jobNumbers) {
	for _, ofJob := range numbers {
		for _, written := range ofJob.Value {
			if _, ok := parseNumber(written.Value); !ok {
				c.Add(written.Pos, yamlfile.Quote(written.Value)+" is not a number", "write it as 12 or 0.5, without a unit")
			}
		}
	}
}

// ofJobs returns the endings of a run's jobs by their ids.
func (e ending) ofJobs(run ci.Run) (map[int64]jobEnding, error) {
	endings, fails := map[int64]jobEnding{}, false
	for _, flavour := range slices.Sorted(maps.Keys(e.results)) {
		onFlavour := func(job ci.Job) bool { return job.UsesGPU() && strings.EqualFold(job.Flavour, flavour) }
		if !slices.ContainsFunc(run.Jobs, onFlavour) {
			return nil, fmt.Errorf("the results name %q, and the run has no job on that flavour", flavour)
		}
		if job, ok := lastUnfinished(run, onFlavour); ok {
			endings[job.ID] = jobEnding{tests: e.results[flavour], log: failureLog(e.results[flavour])}
			fails = fails || endings[job.ID].log != ""
		}
	}
	if e.result == failure && !fails {
		job, ok := lastUnfinished(run, func(job ci.Job) bool { return !job.UsesGPU() })
		if !ok || job.Optional {
			job, _ = lastUnfinished(run, func(ci.Job) bool { return true })
		}
		endings[job.ID] = jobEnding{tests: endings[job.ID].tests, log: "the scenario made this job fail\n"}
	}
	return endings, e.addNumbers(run, endings)
}

func (e ending) addNumbers(run ci.Run, endings map[int64]jobEnding) error {
	for _, ofJob := range e.numbers {
		named := func(job ci.Job) bool { return job.Stage == ofJob.Key || strings.EqualFold(job.Flavour, ofJob.Key) }
		if !slices.ContainsFunc(run.Jobs, named) {
			return fmt.Errorf("the numbers name %q, and the run has no such stage or flavour", ofJob.Key)
		}
		values := map[string]float64{}
		for _, written := range ofJob.Value {
			values[written.Key], _ = parseNumber(written.Value)
		}
		for _, job := range run.Jobs {
			if ended := endings[job.ID]; named(job) {
				ended.numbers = values
				endings[job.ID] = ended
			}
		}
	}
	return nil
}

// lastUnfinished prefers a job that can fail the run. Being last, it holds up the fewest others.
func lastUnfinished(run ci.Run, fits func(ci.Job) bool) (last ci.Job, found bool) {
	for _, job := range run.Jobs {
		if job.State != ci.StateEnded && fits(job) && (!found || last.Optional || !job.Optional) {
			last, found = job, true
		}
	}
	return last, found
}

func failureLog(tests map[string]*string) string {
	var log strings.Builder
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		if message := tests[name]; message != nil {
			fmt.Fprintf(&log, "%s: %s\n", name, *message)
		}
	}
	return log.String()
}

// read writes the job's tests as a JUnit report, and reads that as a runner would.
// A job that is expected to have tests, and is given none, has one that passes.
func (e jobEnding) read(assignment *protocol.Assignment, onGPU bool) (report.Results, error) {
	type testCase struct {
		Name    string  `xml:"name,attr"`
		Failure *string `xml:"failure"`
	}
	var suite struct {
		XMLName xml.Name   `xml:"testsuite"`
		Cases   []testCase `xml:"testcase"`
	}
	for _, name := range slices.Sorted(maps.Keys(e.tests)) {
		suite.Cases = append(suite.Cases, testCase{name, e.tests[name]})
	}
	if len(suite.Cases) == 0 && (onGPU || len(assignment.Reports) > 0) {
		suite.Cases = []testCase{{Name: "replay"}}
	}
	var results report.Results
	if len(suite.Cases) > 0 {
		junit, err := xml.Marshal(suite)
		if err != nil {
			return results, err
		}
		reader, err := report.NewReader(assignment.LogPatterns)
		if err != nil {
			return results, err
		}
		collector := reader.Collect()
		collector.AddReport("replay.xml", bytes.NewReader(junit))
		results = collector.Results()
	}
	results.Numbers = e.numbers
	return results, nil
}
