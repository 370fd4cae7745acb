package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/labels"
)

// classOrder puts first what a pull request may have caused.
var classOrder = []triage.Class{"", triage.New, triage.Unknown, triage.Machine, triage.AlsoInIB, triage.AlsoInBase, triage.Flaky}

// findings are a run's jobs and failures, sorted for reading.
type findings struct {
	Thread
	jobs []ci.Job
	// compared is the Report's, and proven says that an investigation has given some class.
	compared, proven bool
	triaged          map[int64]triage.Job
	byClass          map[triage.Class][]failure
}

type failure struct {
	triage.Failure
	job ci.Job
}

func (t Thread) findingsOf(queued ci.Run, r *triage.Report) findings {
	f := findings{Thread: t, jobs: queued.Jobs, compared: r.Compared, triaged: map[int64]triage.Job{}, byClass: map[triage.Class][]failure{}}
	for _, job := range r.Jobs {
		f.triaged[job.ID] = job
	}
	for _, job := range queued.Jobs {
		for _, failed := range f.triaged[job.ID].Failures {
			f.proven = f.proven || failed.Proof != nil && failed.Proof.Class != ""
			f.byClass[failed.Class] = append(f.byClass[failed.Class], failure{failed, job})
		}
		for _, test := range f.triaged[job.ID].Fixed {
			f.byClass[triage.Fixed] = append(f.byClass[triage.Fixed], failure{triage.Failure{Test: test}, job})
		}
	}
	return f
}

func classWords(class triage.Class) string {
	words := map[triage.Class]string{triage.AlsoInIB: "also in the IB", triage.AlsoInBase: "also in the base", triage.Machine: "the machine's fault"}
	return cmp.Or(words[class], string(class))
}

// tally counts the classes, and spells out "IB" for all that follows.
func (f findings) tally() string {
	var counts []string
	for _, class := range append(slices.Clone(classOrder[1:]), triage.Fixed) {
		if n := len(f.byClass[class]); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, classWords(class)))
		}
	}
	against := "the integration build (IB)"
	switch {
	case len(counts) == 0:
		return ""
	case !f.compared:
		against = "this run's base"
	case f.proven:
		against += " and this run's base"
	}
	return "Against " + against + ": " + strings.Join(counts, ", ") + "."
}

func (f findings) addUnexplained(p *page) {
	titles := map[triage.Class]string{
		"": "**Failed**", triage.New: "**New**", triage.Unknown: "**Unknown**, as the IB has no result to compare with",
		triage.Machine: "**The machine's fault**", triage.Flaky: "**Flaky** with this pull request",
	}
	for _, class := range classOrder {
		if lines := f.lines(class, false); len(lines) > 0 {
			p.add(titles[class])
			p.list(lines)
		}
	}
}

func (f findings) addExplained(p *page) {
	for _, class := range []triage.Class{triage.AlsoInIB, triage.AlsoInBase, triage.Flaky, triage.Fixed} {
		lines := f.lines(class, class != triage.Fixed)
		p.foldedList(fmt.Sprintf("%d %s", len(lines), classWords(class)), lines)
	}
}

func (f findings) lines(class triage.Class, known bool) (lines []string) {
	// An entry often differs just as its case does.
	var shown []string
	for _, failed := range f.byClass[class] {
		// An unclassified failure outside any test is already on the job's own line.
		if failed.Known() != known || failed.Test == "" && class == "" {
			continue
		}
		line := f.title(failed)
		if headline := failed.headline(); headline != "" {
			line += "\n  " + Code(headline)
		}
		if table := contrastTable(failed.Contrast); table != "" && len(shown) < maxContrasts && !slices.Contains(shown, table) {
			line, shown = line+"\n\n  "+strings.ReplaceAll(table, "\n", "\n  ")+"\n", append(shown, table)
		}
		lines = append(lines, line)
	}
	return lines
}

func (f failure) headline() string {
	switch {
	case f.NamedOnly:
		return ""
	case f.Headline == "" && f.Test == "":
		return f.job.Detail
	}
	return f.Headline
}

func (f findings) title(failed failure) string {
	title := jobName(failed.job.JobKey)
	switch {
	case failed.Within != "":
		title = Code(failed.Test) + " of " + Code(failed.Within) + " in " + title
	case failed.Test != "":
		title = Code(failed.Test) + " in " + title
	case failed.job.Outcome == ci.OutcomeTimedOut:
		title += " timed out"
	default:
		title += " failed outside any test"
	}
	if failed.job.Optional {
		title += " (optional)"
	}
	switch {
	case failed.CauseNotCompared:
		title += ", cause not compared"
	case failed.OtherCause:
		title += ", which fails in the IB too, but not with a matching cause"
	}
	title += quarantineNote(failed.Failure)
	if failed.FixedLater {
		title += ", fixed in a later IB"
	}
	name, url := "log", f.Links.log(failed.job, failed.Line)
	if failed.job.External {
		name, url = "details", failed.job.URL
	}
	if url == "" {
		return title
	}
	return title + " · " + link(name, url)
}

// coveredByFailures tells whether the lists of failures leave nothing to say of a job.
func (f findings) coveredByFailures(job ci.Job) bool {
	triaged := f.triaged[job.ID]
	if len(triaged.Failures) == 0 || len(triaged.Problems) > 0 || strings.HasSuffix(job.Detail, report.IgnoreLogHint) {
		return false
	}
	return triaged.Gap == "" || triaged.Gap == triage.OutsideTests && triaged.Failures[0].Class != ""
}

func (f findings) troubled(job ci.Job) bool { return job.WentWrong() && !f.coveredByFailures(job) }

// troubledJobs lists the jobs that went wrong in more than their listed failures.
func (f findings) troubledJobs() (lines []string) {
	for _, job := range f.jobs {
		if !f.troubled(job) {
			continue
		}
		triaged := f.triaged[job.ID]
		line := f.jobLine(job)
		for _, problem := range triaged.Problems[:min(len(triaged.Problems), 3)] {
			if !strings.Contains(job.Detail, problem) {
				line += "\n  " + Code(problem)
			}
		}
		if len(triaged.Failures) > 0 && triaged.Failures[0].Test == "" && triaged.Failures[0].Class == "" {
			if headline := triaged.Failures[0].Headline; !strings.Contains(job.Detail, headline) {
				line += "\n  " + Code(headline)
			}
		}
		switch triaged.Gap {
		case triage.TooManyFailures:
			line += fmt.Sprintf("\n  Only its first %d failures were kept.", report.MaxFailures)
		case triage.BadReport:
			line += "\n  More tests may have failed than it reports."
		}
		lines = append(lines, line)
	}
	return lines
}

func (f findings) otherJobs() (summary string, lines []string) {
	for _, job := range f.jobs {
		if !f.troubled(job) {
			lines = append(lines, f.jobLine(job))
		}
	}
	if len(lines) < len(f.jobs) {
		return Plural(len(lines), "other job"), lines
	}
	return Plural(len(lines), "job"), lines
}

// leastExcerpt is the number of bytes below which an excerpt is of no use.
const leastExcerpt = 300

// CheckText returns the details of the check run: a log excerpt for each failure of
// the runs. The more failures there are, the shorter the excerpts.
func (t Thread) CheckText(runs []labels.Run) string {
	var p page
	all, left := make([]findings, len(runs)), 0
	for i, run := range runs {
		all[i] = t.findingsOf(t.Runs[run.Number], new(t.Triage[run.Number]))
		for _, class := range classOrder {
			left += len(all[i].byClass[class])
		}
	}
	for i, found := range all {
		p.addf("### %s at %s", runName(runs[i]), Commit(runs[i].Head))
		p.add(found.tally())
		t.addInvestigation(&p, runs[i], new(t.Triage[runs[i].Number]))
		p.add(adviceOnFixes(runs[i], new(t.Triage[runs[i].Number])))
		p.list(found.troubledJobs())
		t.addPassesOnRetry(&p, found.jobs)
		for _, class := range classOrder {
			for _, failed := range found.byClass[class] {
				// The last line needs room too.
				room := maxBody - p.text.Len() - leastExcerpt
				entry := found.checkEntry(failed, room/left)
				if len(entry) > room {
					p.addf("No room is left for %s: see the logs.", Plural(left, "more failure"))
					return p.String()
				}
				p.add(entry)
				left--
			}
		}
	}
	return p.String()
}

func (f findings) checkEntry(failed failure, share int) string {
	title := f.title(failed)
	if failed.Class != "" {
		title = "**" + classWords(failed.Class) + "**: " + title
	}
	if table := contrastTable(failed.Contrast); table != "" && len(title)+len(table)+leastExcerpt < share {
		title += "\n\n" + table
	}
	// The fences and blank lines around an excerpt take about this much.
	const frame = 20
	if excerpt := failed.excerpt(max(leastExcerpt, share-len(title)-frame)); excerpt != "" {
		return title + "\n\n" + block(excerpt)
	}
	return title
}

// excerpt drops the lines that are furthest from the headline until the rest fits.
func (f failure) excerpt(bytes int) string {
	lines := strings.Split(strings.TrimSpace(f.Excerpt), "\n")
	at := max(0, slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, f.Headline) }))
	for size := len(f.Excerpt); size > bytes && len(lines) > 1; {
		if last := len(lines) - 1; at > last-at {
			size, lines, at = size-len(lines[0])-1, lines[1:], at-1
		} else {
			size, lines = size-len(lines[last])-1, lines[:last]
		}
	}
	if text := strings.Join(lines, "\n"); text != "" && len(text) <= bytes {
		return text
	}
	return f.headline()
}
