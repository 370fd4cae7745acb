package report

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

const (
	linesBefore      = 3
	linesAfter       = 8
	excerptLineBytes = 300
)

// finder picks the headline of some output: the first line of the highest rank that the baseline lacks.
// In a job's own output it does so for each burst of errors, and then picks a burst.
type finder struct {
	// rank is the highest of any line, so it does not depend on the baseline.
	rank rank
	// choice is the best line so far, or that of the latest burst.
	choice
	// earlier is the best of the bursts before.
	earlier *choice
	recent  [linesBefore + linesAfter]string
	// inListing says that indented lines are source code, which pytest lists before an error.
	inListing bool
	// underHeading says that the next line starts a list of failures.
	underHeading bool
	causes       causeList
}

// choice is a line that may become the headline.
type choice struct {
	weight   weight
	headline string
	line     int
	excerpt  []string
	// following counts the lines since the headline, which may continue it.
	following int
	joining   joining
	// last is the last line of its burst, and fatal says that a line there tells of a failed test or command.
	last  int
	fatal bool
	// survived says that something has succeeded since.
	survived bool
}

// look feeds a finder the next line of output.
func (r *Reader) look(f *finder, text string, number int) { r.lookFrom("", f, text, number) }

// lookFrom is look for output in which several sources, such as MPI ranks, interleave.
func (r *Reader) lookFrom(source string, f *finder, text string, number int) {
	trimmed := unquoted(text)
	rank, part := r.classify(trimmed)
	f.causes.read(source, text, rank)
	f.rank = max(f.rank, rank)
	if f.underHeading {
		rank = r.rankUnderHeading(f, rank, trimmed)
	}
	w := r.weigh(f, rank, text, part, number)
	if f.causes.ofJob {
		f.extendBurst(w, rank, text, number)
		switch {
		case rank == rankNone:
			f.noteSuccess(trimmed)
		case w == weightOf(rankEcho) && strings.HasSuffix(trimmed, ":"):
			f.underHeading = !strings.Contains(trimmed, "Traceback")
		case rank == rankEcho:
			r.takeLastWords(f, number)
		}
	}
	if w > f.weight && !f.joining.absorbs(rank) {
		f.take(w, part, number, len(f.recent))
		if rank != rankEcho {
			f.joining = joiningAfter(part)
		}
	} else {
		f.follow(text, trimmed, rank)
	}
	copy(f.recent[:], f.recent[1:])
	f.recent[len(f.recent)-1] = safetext.Cut(text, excerptLineBytes)
}

// unquoted trims a line. Harnesses quote a test's output as comments.
func unquoted(text string) string {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "#") {
		return strings.TrimLeft(text, "# \t")
	}
	return text
}

// lookAtText is look for each line of a text, which starts on that line of the file.
func (r *Reader) lookAtText(f *finder, text string, number int) {
	for line := range strings.Lines(text) {
		line, source := withoutPrefixes(termtext.Strip(strings.TrimRight(line, "\r\n")))
		r.lookFrom(source, f, line, number)
		number++
	}
}

// take makes a line the headline. It stands at that index of the recent lines, or just past them.
func (f *finder) take(w weight, text string, number, index int) {
	text, _ = withoutPytestMark(text)
	f.weight, f.headline, f.line, f.following, f.joining = w, safetext.Cut(text, maxHeadlineBytes), number, 0, joining{}
	f.excerpt = append(slices.Clone(f.recent[max(index-linesBefore, 0):index]), f.headline)
}

func (f *finder) follow(text, trimmed string, rank rank) {
	if f.excerpt == nil || f.following >= linesAfter {
		return
	}
	f.following++
	f.excerpt = append(f.excerpt, safetext.Cut(text, excerptLineBytes))
	if more := f.joining.next(text, trimmed, rank); more != "" {
		if location, ok := strings.CutSuffix(f.headline, ": Failure"); ok {
			f.headline = location + ":"
		}
		f.headline = safetext.Cut(f.headline+" "+more, maxHeadlineBytes)
	}
}

// adopt takes the causes of a later part of the output, and its headline if that is better.
func (f *finder) adopt(part *finder) {
	f.causes.merge(part.causes.list())
	f.rank = max(f.rank, part.rank)
	best, other := f.best(), part.best()
	if f.causes.ofJob && other.displaces(best) || !f.causes.ofJob && other.weight > best.weight {
		f.choice, f.earlier, f.recent = *other, nil, part.recent
		f.excerpt, f.following, f.joining = slices.Clone(other.excerpt), linesAfter, joining{}
	}
}

func (f *finder) finding() Finding {
	best := f.best()
	if best.excerpt == nil {
		return Finding{Causes: f.causes.list()}
	}
	excerpt := strings.Trim(termtext.Plain(strings.Join(best.excerpt, "\n")), "\n")
	return Finding{Headline: asHeadline(best.headline), Excerpt: safetext.Cut(excerpt, MaxExcerptBytes), Line: best.line, Causes: f.causes.list()}
}

// findingOr is the finder's finding if it has at least that rank, and else the line that names the failed test.
func (f *finder) findingOr(least rank, naming string, number int) Finding {
	if f.rank >= least {
		return f.finding()
	}
	named := finder{recent: f.recent}
	named.take(0, strings.TrimSpace(naming), number, len(f.recent))
	finding := named.finding()
	finding.NamedOnly, finding.Causes = true, f.causes.list()
	return finding
}

// readStated reads a text that is known to be the failure's own, and starts on that line of the file.
func (r *Reader) readStated(text string, number int) *finder {
	f := &finder{causes: causeList{stated: true}}
	r.lookAtText(f, text, number)
	return f
}

// plainFinding is for a message that is known to be the failure's, whatever it looks like.
func plainFinding(text string, number int) Finding {
	var f finder
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if trimmed := strings.TrimSpace(line); f.excerpt != nil {
			f.follow(line, trimmed, rankNone)
		} else if trimmed != "" {
			f.take(0, trimmed, number, 0)
			f.joining = joiningAfter(trimmed)
		}
		if f.following >= linesAfter {
			break
		}
	}
	return f.finding()
}
