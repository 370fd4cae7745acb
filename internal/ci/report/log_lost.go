package report

import "slices"

// logFailures are those of a job's log, where its tests come from reports.
type logFailures struct {
	counted, uncounted []Case
	// unfinished are the tests that never ended.
	unfinished TestSet
}

// AddLostTests names the tests that crashed or hung before a report had them. Where the reports are
// missing or cut short and name no failure, it takes the log's other failures too. It is for a job
// that has failed anyway, once its reports are read.
func (c *Collector) AddLostTests() {
	results := c.Results()
	crashed := slices.ContainsFunc(c.inLog.counted, func(test Case) bool { return c.inLog.unfinished.Has(test.Test) && !results.Passed.Has(test.Test) })
	all := len(results.Failures) == 0 && (crashed || len(results.Problems) > 0)
	lost := slices.DeleteFunc(slices.Clone(c.inLog.counted), func(test Case) bool {
		reported := results.Passed.Has(test.Test) || slices.ContainsFunc(results.Failures, func(f Case) bool { return f.Test == test.Test })
		return reported || !all && !c.inLog.unfinished.Has(test.Test)
	})
	if len(lost) == 0 {
		return
	}
	// Each Line is then one of the log.
	for i := range c.results.Failures {
		c.results.Failures[i].Line = 0
	}
	c.results.FromLog = true
	for _, test := range lost {
		c.addCase(test)
	}
}
