package report

import (
	"errors"
	"io"
)

// Patterns add to the lines that are recognised in a log.
type Patterns struct {
	Failed    []string `json:"failed,omitempty"`
	Passed    []string `json:"passed,omitempty"`
	Skipped   []string `json:"skipped,omitempty"`
	Headlines []string `json:"headlines,omitempty"`
	Noise     []string `json:"noise,omitempty"`
}

// Reader reads reports and logs.
type Reader struct{}

// NewReader returns a reader that knows some more patterns.
func NewReader(Patterns) (*Reader, error) { return &Reader{}, nil }

// Read tells the format by content; anything else is a log.
func (*Reader) Read(io.Reader, func(Case)) (Summary, error) { return Summary{}, errors.ErrUnsupported }

// ReadLog reads a log.
func (*Reader) ReadLog(io.Reader, func(Case)) (Summary, error) { return Summary{}, errors.ErrUnsupported }

// Collector builds one job's Results.
type Collector struct{ results Results }

// Collect starts a job's Results.
func (*Reader) Collect() *Collector { return &Collector{} }

// AddReport reads a report; a nil reader is a missing file.
func (*Collector) AddReport(string, io.Reader) {}

// AddLog reads the log.
func (*Collector) AddLog(io.Reader, bool) {}

// AddNumbers reads the numbers.
func (*Collector) AddNumbers(io.Reader) {}

// AddSummary reads the summary.
func (*Collector) AddSummary(io.Reader) {}

// AddProblem notes a problem.
func (c *Collector) AddProblem(p string) { c.results.Problems = append(c.results.Problems, p) }

// Results is what was added.
func (c *Collector) Results() Results { return c.results }

// Fault says why a script that exited 0 did not pass.
func (Results) Fault(bool) string { return "" }

// Clean enforces the limits.
func (r Results) Clean(func(string) string) Results { return r }

// Signature is a headline without what changes from run to run.
func Signature(headline string) string { return headline }
