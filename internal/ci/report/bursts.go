package report

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A job's own output has many errors that did no harm. So it is cut into bursts of errors, and the
// headline comes from the first that ended a test or a command, or else from a late one.
const (
	// burstGap is the number of quiet lines that end a burst.
	burstGap = 30
	// fatalBonus is added to the weight of a burst that tells of a failed test or command.
	fatalBonus = 25
	// survivedPenalty is taken from any other burst after which something succeeded.
	survivedPenalty = 20
	// An earlier burst loses agePenalty each time that the lines after it double, past youngLines.
	agePenalty = 2
	youngLines = 100
)

// extendBurst adds a line of some weight to the latest burst, or starts the next.
func (f *finder) extendBurst(w weight, rank rank, text string, number int) {
	if w > 0 && (number-f.last > burstGap || f.weight == 0) {
		best := *f.best()
		f.earlier, f.choice = &best, choice{last: number}
	}
	if w < weightOf(rankEcho) {
		// Stack frames and details are no quiet lines.
		if f.weight > 0 && number-f.last <= 2 && hasAnyPrefix(text, " ", "\t") {
			f.last = number
		}
		return
	}
	if rank != rankVague || f.weight <= w {
		f.last = number
	}
	f.fatal = f.fatal || rank == rankVerdict || rank == rankEcho && !strings.Contains(text, "Traceback")
}

var success = regexp.MustCompile(`\bBUILD SUCCE|\bexit(ed)? (with )?(code |status )?0\.?$|^100% tests passed|\b[Aa]ll (\d+ )?tests passed|, 0 failures\b[^1-9]*$`)

// noteSuccess ends the latest burst at a line that says that a command or all its tests succeeded.
func (f *finder) noteSuccess(line string) {
	best := f.best()
	if best.weight == 0 || best.fatal || best.survived && f.weight == 0 {
		return
	}
	mayBe := strings.HasSuffix(strings.TrimSuffix(line, "."), " 0") || strings.Contains(line, "SUCCE") || strings.Contains(line, "tests passed") || strings.Contains(line, "0 failures")
	if mayBe && success.MatchString(line) {
		survived := *best
		survived.survived = true
		f.earlier, f.choice = &survived, choice{}
	}
}

// best is the choice of the burst that most likely failed the job.
func (f *finder) best() *choice {
	if f.earlier != nil && !f.displaces(f.earlier) {
		return f.earlier
	}
	return &f.choice
}

// displaces tells whether a burst is more to blame than an earlier one.
func (c *choice) displaces(earlier *choice) bool {
	low, high := min(c.weight, earlier.weight), max(c.weight, earlier.weight)
	if c.fatal && earlier.fatal || low < weightOf(rankEcho) || high >= weightOf(rankConfigured) {
		return c.weight > earlier.weight
	}
	// Runners name the failed tests first, and give the reasons at the end.
	if earlier.weight == weightVerdict && c.weight >= weightOf(rankCause) {
		return true
	}
	age := math.Log2(max(float64(c.line-earlier.last)/youngLines, 1))
	return c.score() > earlier.score()-agePenalty*age
}

func (c *choice) score() float64 {
	switch {
	case c.fatal:
		return float64(c.weight) + fatalBonus
	case c.survived:
		return float64(c.weight) - survivedPenalty
	}
	return float64(c.weight)
}

// rankUnderHeading takes the first words under a heading such as "Failures:" for the name of a failed test.
func (r *Reader) rankUnderHeading(f *finder, rank rank, line string) rank {
	if message, _ := withoutLogPrefix(line); !strings.ContainsFunc(message, unicode.IsLetter) {
		return rank
	}
	if f.underHeading = false; rank == rankEcho || len(r.baseline) > 0 && rank == rankNone || matchesAny(r.noise, line) {
		return rank
	}
	return max(rank, rankVerdict)
}

// routine matches progress, commands and stack frames.
var routine = regexp.MustCompile(`^([\[+>(]|\w+ing |at |from |\S*make\b|\S+:in |(Done|Finished)\b)| --?[a-zA-Z]+ .* -| && |\\$`)

// takeLastWords is for a command that failed without a line that looks like an error: its last sentence most often says why.
func (r *Reader) takeLastWords(f *finder, number int) {
	if f.weight >= weightLastWords || f.weight > weightOf(rankEcho) && number-f.line <= len(f.recent) {
		return
	}
	for i, text := range slices.Backward(f.recent[:]) {
		text = unquoted(text)
		rank, _ := r.classify(text)
		if rank == rankEcho || hasAnyPrefix(text, "$ ", "+ ") {
			return
		}
		// A baseline cannot tell whether it has a line without a rank.
		mayBeKnown := len(r.baseline) > 0 && (rank == rankNone || r.noveltyOf(text) == lineKnown)
		if mayBeKnown || strings.Count(text, " ") < 3 || routine.MatchString(text) || matchesAny(r.noise, text) {
			continue
		}
		f.take(weightLastWords, text, number-len(f.recent)+i, i)
		for _, after := range f.recent[i+1:] {
			f.follow(after, "", rankNone)
		}
		return
	}
}
