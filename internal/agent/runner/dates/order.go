package dates

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
	"github.com/pleasetest/pleasetest/internal/agent/runner/checkout"
)

// maxCoarseSeconds bounds how long a job waits for a coarse clock.
const maxCoarseSeconds = 20

// step is the artifacts of one input that have the same time.
type step struct {
	// early is not 0 if they were older than the inputs of the job that packed them. A later input's is higher.
	early int
	// behind counts the sources that were newer where the input was packed.
	behind int
	input  int
	was    stamp

	// rank is the place in the order, from 1. date is the time on this machine.
	rank int
	date stamp
}

func (s *step) outdated() bool { return s.early > 0 || s.behind > 0 }

// artifact is a file or directory of an input.
type artifact struct {
	archive.Unpacked
	was stamp
	// step is an earlier input's, if the job only passed the file on.
	step *step
}

type input struct {
	note
	index int
	// artifacts are sorted by their time in the archive.
	artifacts []artifact
}

// order puts the artifacts of all inputs, and the sources, in one sequence. Early artifacts
// come first, then those behind more sources, then those of earlier inputs, then older ones.
type order struct {
	inputs  []input
	steps   []*step
	sources []checkout.Source
	// follows is, by source, the rank of the last step that must be older than it, or 0.
	follows []int
}

func newOrder(contents []archive.Contents, sources []checkout.Source) *order {
	o := &order{sources: sources, follows: make([]int, len(sources))}
	type content struct {
		name string
		sum  uint32
	}
	earlier := map[content]artifact{}
	for i, c := range contents {
		in := input{note: readNote(c.Note, len(sources)), index: i}
		sorted := slices.Sorted(slices.Values(in.Sources))
		steps := map[stamp]*step{}
		for _, file := range c.Files {
			a, behind := artifact{Unpacked: file, was: stampOf(file.Modified)}, 0
			if in.Foreign {
				behind = len(sorted) - sort.Search(len(sorted), func(k int) bool { return sorted[k] > a.was })
			}
			same, seen := earlier[content{file.Name, file.Sum}]
			if seen && (same.step.early > 0 || same.step.behind >= behind) && (a.was < in.Ready || a.was == same.was) {
				a.step = same.step
			} else if a.step = steps[a.was]; a.step == nil {
				a.step = &step{behind: behind, input: i, was: a.was}
				if in.Foreign && a.was < in.Unpacked {
					a.step.early, a.step.behind = i+1, 0
				}
				steps[a.was] = a.step
			}
			earlier[content{file.Name, file.Sum}] = a
			in.artifacts = append(in.artifacts, a)
		}
		slices.SortStableFunc(in.artifacts, func(a, b artifact) int { return cmp.Compare(a.was, b.was) })
		o.inputs, o.steps = append(o.inputs, in), slices.AppendSeq(o.steps, maps.Values(steps))
	}
	slices.SortFunc(o.steps, func(a, b *step) int {
		return cmp.Or(cmp.Compare(b.early, a.early), cmp.Compare(b.behind, a.behind), cmp.Compare(a.input, b.input), cmp.Compare(a.was, b.was))
	})
	for i, s := range o.steps {
		s.rank = i + 1
	}
	o.placeSources()
	return o
}

func (o *order) placeSources() {
	for _, in := range o.inputs {
		if !in.Foreign {
			continue
		}
		// highest[n] is the highest rank among the n oldest artifacts.
		highest := make([]int, len(in.artifacts)+1)
		for n, a := range in.artifacts {
			highest[n+1] = max(highest[n], a.step.rank)
		}
		for i, date := range in.Sources {
			older := sort.Search(len(in.artifacts), func(k int) bool { return in.artifacts[k].was >= date })
			o.follows[i] = max(o.follows[i], highest[older])
		}
	}
}

// keepTimes leaves artifacts and sources the times that they had where the inputs
// were packed, if those are in order and before limit. It reports whether they are.
func (o *order) keepTimes(sources []stamp, limit stamp) bool {
	last := plainSourceTime - 1
	for _, s := range o.steps {
		if s.outdated() || s.was <= last || s.was >= limit {
			return false
		}
		last = s.was
	}
	for _, s := range o.steps {
		s.date = s.was
	}
	for _, in := range o.inputs {
		for i, date := range in.Sources {
			if len(o.steps) > 0 && date > o.steps[0].was {
				date = o.steps[0].was - second
			}
			sources[i] = min(sources[i], max(date, plainSourceTime-second))
		}
	}
	return true
}

// layOut dates the steps after start, and moves each source that has to follow one.
// It returns the last date. On a coarse clock, steps with no source between them share a second.
func (o *order) layOut(sources []stamp, start stamp, coarse bool) stamp {
	followed := map[int]stamp{}
	for _, rank := range o.follows {
		followed[rank] = 0
	}
	if coarse && len(followed) > maxCoarseSeconds {
		// Rather than wait so long, build some artifacts again.
		last := slices.Max(o.follows)
		followed = map[int]stamp{last: 0}
		for i, rank := range o.follows {
			if rank > 0 {
				o.follows[i] = last
			}
		}
	}
	date := start
	for _, s := range o.steps {
		if !coarse {
			date += tick
		}
		s.date = date
		if _, ok := followed[s.rank]; ok {
			if date += tick; coarse {
				date += second - date%second
			}
			followed[s.rank] = date
		}
	}
	for i, rank := range o.follows {
		if rank > 0 {
			sources[i] = followed[rank]
		}
	}
	return date
}

// addDates puts in the artifacts' dates, of which a later input's replace an earlier
// one's. It returns the sources that an artifact has replaced.
func (o *order) addDates(dates map[string]stamp, sources []stamp) (replaced map[string]bool) {
	own, replaced := map[string]stamp{}, map[string]bool{}
	for _, in := range o.inputs {
		for _, a := range in.artifacts {
			own[a.Name] = a.step.date
		}
	}
	for i, source := range o.sources {
		if date, ok := own[source.Path]; ok {
			// It must still follow what the source had to.
			own[source.Path], replaced[source.Path] = max(date, sources[i]), true
		}
	}
	maps.Copy(dates, own)
	return replaced
}
