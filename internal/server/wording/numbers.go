package wording

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
)

// figure hides the rounding errors of a difference.
func figure(value float64) string { return strconv.FormatFloat(value, 'g', 12, 64) }

func numberLine(job triage.Job, n triage.Number) string {
	line := Code(n.Name) + " in " + jobName(job.Unsharded()) + ": "
	switch {
	case n.Value == nil && n.Rejects:
		return line + "**missing**, which **fails the run**, as the integration build has it"
	case n.Value == nil:
		return line + "**not compared**, as the job left no such number"
	case n.Confidential && n.Rejects:
		return line + figure(*n.Value) + " against a private build's, which **fails the run**"
	case n.Confidential && n.Limited:
		return line + figure(*n.Value) + " against a private build's"
	case n.Baseline == nil && n.Rejects:
		return line + figure(*n.Value) + ", **not compared**, which **fails the run**, as its baseline could not be found"
	case n.Baseline == nil:
		return line + figure(*n.Value) + ", **not compared**, as there is no baseline for it"
	}
	move := *n.Value - *n.Baseline
	line += figure(*n.Value) + " against " + figure(*n.Baseline)
	if percent := 100 * move / math.Abs(*n.Baseline); move != 0 && math.Abs(percent) < 1e6 {
		line += fmt.Sprintf(" (%+.6g, %+.1f%%)", move, percent)
	}
	if n.From != "" {
		line += " in the older build " + Code(n.From)
	}
	switch {
	case n.Rejects:
		line += ", which **fails the run**"
	case !n.Limited:
		line += ", no threshold"
	}
	return line
}

func (t Thread) addNumbersOver(p *page, report *triage.Report) {
	var rejecting, others []string
	var people config.People
	for _, job := range report.Jobs {
		for _, n := range job.Numbers {
			switch {
			case n.Rejects:
				rejecting = append(rejecting, numberLine(job, n))
			case n.Over:
				others = append(others, numberLine(job, n))
			}
			if rule := t.Policy.Comparison(n.Name); n.Over && rule != nil {
				people = people.Union(rule.Mention)
			}
		}
	}
	if len(rejecting)+len(others) == 0 {
		return
	}
	title := "**Over the threshold**, against the integration build"
	if report.RejectsUncompared() {
		title = "**Over the threshold, or not known to be under it**"
	}
	p.add(title)
	p.list(append(rejecting, others...))
	if !t.View.Quiet {
		p.mention(people)
	}
}

func addOtherNumbers(p *page, report *triage.Report) {
	var compared, uncompared []string
	for _, job := range report.Jobs {
		for _, n := range job.Numbers {
			switch {
			case n.Over || n.Rejects:
			case n.Value == nil || n.Baseline == nil && (!n.Confidential || !n.Limited):
				uncompared = append(uncompared, numberLine(job, n))
			default:
				compared = append(compared, numberLine(job, n))
			}
		}
	}
	p.foldedList(Plural(len(uncompared), "number")+" not compared", uncompared)
	p.foldedList(Plural(len(compared), "number")+" compared, and over no threshold", compared)
}

// addSummaries shares the room that is left among the texts that jobs wrote.
func addSummaries(p *page, report *triage.Report) {
	jobs := slices.DeleteFunc(slices.Clone(report.Jobs), func(job triage.Job) bool { return strings.TrimSpace(job.Summary) == "" })
	for i, job := range jobs {
		text := fittedBlock(job.Summary, (maxBody-p.text.Len())/(len(jobs)-i)-foldFrame)
		p.fold("Summary of <code>"+html.EscapeString(joinSentences(job.Label(), job.Flavour))+"</code>", text)
	}
}

// foldFrame is more than a fold's own markup takes.
const foldFrame = 400

func fittedBlock(whole string, room int) string {
	text := block(whole)
	for keep := min(room, len(whole)); len(text) > room && keep > 0; keep /= 2 {
		text = block(strings.ToValidUTF8(whole[:max(0, keep-foldFrame)], "")) + "\n\nThe rest would not fit."
	}
	return text
}
