package replay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// JSON returns the result as one line, without the newline.
func (r Result) JSON() string { return toJSON(r) }

// toJSON is for plain data, which cannot fail to encode.
func toJSON[T any](value T) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// Story tells each step and what came of it. With verbose it quotes the bot's comments, and the logs of all failed jobs.
func (r Result) Story(verbose bool) string {
	verdict := "ok"
	if len(r.Problems()) > 0 {
		verdict = "FAIL"
	}
	out := &story{}
	out.line("%s %s (%s)", verdict, r.Name, r.path)
	before := blankObservation()
	for i, s := range r.Steps {
		out.line("%4d  %s", i, s.action)
		for _, change := range slices.Concat(s.notes, s.changes(before), lists.Map(s.jobs, func(job executedJob) string { return job.summary })) {
			out.line("        %s", change)
		}
		if verbose {
			out.quote(s.comments)
		}
		for _, fault := range s.faults {
			out.line("      ERROR (line %d) %s", s.line, fault)
		}
		for _, unmet := range s.unmet {
			out.line("      UNMET (line %d) %s", s.line, unmet)
		}
		if verbose || s.failed() {
			for _, line := range s.failedLogs() {
				out.line("        %s", line)
			}
		}
		before = s.observation
	}
	for _, line := range r.stoppedBy() {
		out.line("      ERROR %s", line)
	}
	return out.String()
}

type story struct{ strings.Builder }

// line keeps a scenario's text from steering the terminal.
func (s *story) line(format string, values ...any) {
	s.WriteString(safetext.Printable(fmt.Sprintf(format, values...)) + "\n")
}

func (s *story) quote(comments []botComment) {
	for _, comment := range comments {
		verb := "posts"
		if comment.edited {
			verb = "edits"
		}
		s.line("        the bot %s (%s):", verb, comment.kind)
		for line := range strings.SplitSeq(comment.visible(), "\n") {
			s.line("        %s", strings.TrimSpace("| "+line))
		}
	}
}

// changes lists what a step changed.
func (o observation) changes(before observation) (lines []string) {
	add := func(what, value string) {
		if value != "" {
			lines = append(lines, what+": "+value)
		}
	}
	changed := func(what, old, value string) {
		if value != old {
			add(what, value)
		}
	}
	if o.Reaction != nil {
		add("reaction", *o.Reaction)
	}
	add("labels", labelChanges(without(before.Labels, o.Labels), without(o.Labels, before.Labels)))
	changed("milestone", before.milestone, o.milestone)
	for _, reason := range o.cancelled {
		add("run cancelled", reason)
	}
	for _, flavour := range slices.Sorted(maps.Keys(o.Triage)) {
		add("triage on "+flavour, toJSON(o.Triage[flavour]))
	}
	for _, found := range o.findings {
		add("search", found)
	}
	if o.Precheck {
		add("pre-check", "requested")
	}
	if o.Run != nil {
		add("run", o.Run.String())
	}
	add("GPU jobs", strings.Join(o.GPUJobs, ", "))
	add("announces", strings.Join(o.Announce, ", "))
	changed("check", before.check, o.check)
	changed("state", cmp.Or(before.State, stateOpen), o.State)
	changed("merge method", before.mergeMethod, o.mergeMethod)
	return lines
}

func without(all, drop []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(drop, name) })
}

func labelChanges(removed, added []string) string {
	changes := lists.Map(added, func(name string) string { return "+" + name })
	for _, name := range removed {
		changes = append(changes, "-"+name)
	}
	return strings.Join(changes, " ")
}

// String lists what was asked for.
func (r *observedRun) String() string {
	parts := []string{"test"}
	if r.BuildOnly {
		parts[0] = "build"
	}
	add := func(word string, values ...string) {
		if list := strings.Join(values, ","); list != "" {
			parts = append(parts, word+" "+list)
		}
	}
	add("for", config.Target{Release: r.Release, Arch: r.Arch}.String())
	add("with", r.With...)
	add("enable", r.Enable...)
	add("gpus", r.GPUs...)
	add("workflows", r.Workflows...)
	for _, name := range slices.Sorted(maps.Keys(r.Params)) {
		parts = append(parts, name+"="+r.Params[name])
	}
	return strings.Join(parts, "; ")
}
