package report

// Limits on Results. Counts and Passed stay whole where Failures is cut.
const (
	MaxFailures     = 1000
	maxNumbers      = 1000
	MaxSummaryBytes = 32 << 10
)

// Results is what the reports, the log and the other files of one job come to.
// Its JSON form is stored data, and part of the runner protocol.
type Results struct {
	Counts Counts `json:"counts"`
	// Failures are the first MaxFailures tests that failed or errored, each name once.
	Failures []Case `json:"failures,omitempty"`
	// Unreported are failures that the log shows under names that the reports lack, where those have
	// failures too. They are not counted, since most are the same failures under other names.
	Unreported []Case `json:"unreported,omitempty"`
	// Passed are the tests that passed, and did not also fail.
	Passed TestSet `json:"passed,omitempty"`
	// FromLog says that the tests were read from the log, so each Line is one of the log.
	FromLog bool `json:"from_log,omitempty"`
	// Log is the log's own first error, which stands for a job that failed outside any test.
	Log Finding `json:"log,omitzero"`
	// Problems say why the tests may not all be here, such as a missing or broken report.
	Problems []string `json:"problems,omitempty"`

	// Numbers and Summary are what the job left for comparisons.
	Numbers map[string]float64 `json:"numbers,omitempty"`
	Summary string             `json:"summary,omitempty"`
}
