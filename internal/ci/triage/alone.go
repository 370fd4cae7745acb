package triage

import "github.com/pleasetest/pleasetest/config"

// Alone returns what a job's own results say, for one that has no stored triage:
// its failures have no class, and its numbers no baseline.
func Alone(result Result) Job {
	return Classify(Evidence{Policy: &config.Repository{}, Jobs: []Result{result}}).Jobs[0]
}
