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
	maxJoinedLines   = 5
)

// finder picks the headline of some output: the first line of the highest rank.
type finder struct {
	rank     rank
	headline string
	line     int
	excerpt  []string
	recent   [linesBefore]string
	// following counts the lines since the headline. While joining, they may continue it.
	following int
	joining   bool
	causes    causeList
}

// look feeds a finder the next line of output.
func (r *Reader) look(f *finder, text string, number int) { r.lookFrom("", f, text, number) }

// lookFrom is look for output in which several sources, such as MPI ranks, interleave.
func (r *Reader) lookFrom(source string, f *finder, text string, number int) {
	trimmed := strings.TrimSpace(text)
	// Harnesses quote a test's output as comments.
	if strings.HasPrefix(trimmed, "#") {
		trimmed = strings.TrimLeft(trimmed, "# \t")
	}
	rank, part := r.classify(trimmed, rankNone)
	if f.causes.read(source, text, rank); rank > f.rank && (!f.joining || rank != rankError) {
		f.take(rank, part, number)
	} else {
		f.follow(text, trimmed)
	}
	copy(f.recent[:], f.recent[1:])
	f.recent[linesBefore-1] = safetext.Cut(text, excerptLineBytes)
}

// lookAtText is look for each line of a text, which starts on that line of the file.
func (r *Reader) lookAtText(f *finder, text string, number int) {
	for line := range strings.Lines(text) {
		line, source := withoutPrefixes(termtext.Strip(strings.TrimRight(line, "\r\n")))
		r.lookFrom(source, f, line, number)
		number++
	}
}

// take makes a line the headline.
func (f *finder) take(rank rank, text string, number int) {
	if rest, ok := strings.CutPrefix(text, "E "); ok {
		text = strings.TrimSpace(rest)
	}
	f.rank, f.headline, f.line, f.following = rank, safetext.Cut(text, maxHeadlineBytes), number, 0
	f.excerpt = append(slices.Clone(f.recent[:]), f.headline)
	// These say that something failed, and leave what to the next lines.
	f.joining = strings.HasSuffix(text, ":") || strings.HasSuffix(text, ": Failure") || hasAnyPrefix(text, "terminate called after", "Failed test")
}

func (f *finder) follow(text, trimmed string) {
	if f.excerpt == nil || f.following >= linesAfter {
		return
	}
	f.following++
	f.excerpt = append(f.excerpt, safetext.Cut(text, excerptLineBytes))
	f.joining = f.joining && trimmed != "" && f.following <= maxJoinedLines && (f.following == 1 || hasAnyPrefix(text, " ", "\t") ||
		hasAnyPrefix(trimmed, "Expected", "Which is", "Actual", "with expansion", "with message", "due to", "got:", "expected:"))
	if f.joining {
		if location, ok := strings.CutSuffix(f.headline, ": Failure"); ok {
			f.headline = location + ":"
		}
		f.headline = safetext.Cut(f.headline+" "+trimmed, maxHeadlineBytes)
	}
}

// adopt takes the causes of a part of the output, and its headline if that is better.
func (f *finder) adopt(part *finder) {
	causes := f.causes
	causes.merge(part.causes.list())
	if part.rank > f.rank {
		*f = *part
		f.excerpt, f.following, f.joining = slices.Clone(part.excerpt), linesAfter, false
	}
	f.causes = causes
}

func (f *finder) finding() Finding {
	if f.excerpt == nil {
		return Finding{Causes: f.causes.list()}
	}
	excerpt := strings.Trim(termtext.Plain(strings.Join(f.excerpt, "\n")), "\n")
	return Finding{Headline: asHeadline(f.headline), Excerpt: safetext.Cut(excerpt, MaxExcerptBytes), Line: f.line, Causes: f.causes.list()}
}

// findingOr is the finder's finding if it has at least that rank, and else the line that names the failed test.
func (f *finder) findingOr(least rank, naming string, number int) Finding {
	if f.rank >= least {
		return f.finding()
	}
	named := finder{recent: f.recent}
	named.take(rankNone, strings.TrimSpace(naming), number)
	finding := named.finding()
	finding.NamedOnly, finding.Causes = true, f.causes.list()
	return finding
}

// statedCauses returns the causes in a text that is known to be the failure's own.
func (r *Reader) statedCauses(text string) []Cause {
	f := finder{causes: causeList{stated: true}}
	r.lookAtText(&f, text, 0)
	return f.causes.list()
}

// plainFinding is for a message that is known to be the failure's, whatever it looks like.
func plainFinding(text string, number int) Finding {
	var f finder
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if trimmed := strings.TrimSpace(line); f.excerpt != nil {
			f.follow(line, trimmed)
		} else if trimmed != "" {
			f.take(rankNone, trimmed, number)
		}
		if f.following >= linesAfter {
			break
		}
	}
	return f.finding()
}
