package report

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// noCause is a line made only of words that say that something failed, with an exit code or a signal.
var noCause = regexp.MustCompile(`(?i)^(not ok\b.*|([\W\d]|\b(the|a|an|tests?|subtests?|case|process|subprocess|child|command|script|job|program|` +
	`fail|failed|failure|error|errored|exception|unknown|exit|exited|exitcode|return|returned|rc|code|status|value|non|zero|nonzero|with|by|on|was|has|` +
	`completed|finished|terminated|killed|aborted|signal|sig[a-z]{3,4}|segfault|segmentation|fault|core|dumped|null|none|timeout|timed|out)\b)*)$`)

func saysNothing(headline string) bool { return noCause.MatchString(headline) }

var (
	placeholders = regexp.MustCompile(`(\b(after|in|at|pid|PID) )?<(uuid|address|time|duration|host|id|tmp)>`)
	// echoes are the lines of a tool that knows only an exit code or a signal.
	echoes = regexp.MustCompile(`^\S+ line .\d+: <id> |^srun: error: \S+ tasks? \S+ (Exited|Killed|Aborted|Segm)`)
	// childFailed is Python's error for a program that it ran. Its traceback says nothing of why.
	childFailed = regexp.MustCompile(`returned non-zero exit status|died with <Signals`)

	// number is a marked number or a float, but not a part of a name or of a version.
	number = regexp.MustCompile(`[\x01-\x05]\d+(\.\d+)?([eE][-+]?\d+)?|\b\d+(\.\d+){2,}|\b\d+(\.\d+([eE][-+]?\d+)?|\.?[eE][-+]\d+)`)
	// arrayDump is the numbers that NumPy or PyTorch print of an array.
	arrayDump = regexp.MustCompile(`\[[-+\d.e,\s\[\]]{20,}`)
)

// How far apart two measurements of one failure may be, as a ratio.
var ratios = map[string]float64{markCount: 1.25, markTime: 1.5, markError: 2, markRelative: 100}

// fewElements is the count of mismatches below which each one matters.
const fewElements = 20

// signature is what is compared of a cause.
type signature struct {
	// shape is the text without noise, and with a mark in the place of each value and line number.
	shape  string
	values []value
	lines  []string
	// stored is the digest of a cause whose text is not whole.
	stored string
}

// value is a number that is compared with some tolerance.
type value struct {
	number float64
	// mark is empty for a plain float. whole, short and scientific say that it is written as 41.0, as 4.15 or as 4.1e+1.
	mark                     string
	whole, short, scientific bool
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// comparedLines returns the lines of a text without their noise. One that is repeated, as by each thread, is there once.
func comparedLines(text string) (lines []string) {
	isOOM := outOfMemory.matches(folded(text))
	for line := range strings.Lines(text) {
		line, _ = withoutPrefixes(safetext.OneLine(line, len(line)*len("\ufffd")))
		if hasAnyPrefix(line, "E ", "> ", "[") {
			line = strings.TrimPrefix(strings.TrimPrefix(line, "E "), "> ")
			if prefix := linePrefix.FindString(line); !sourceLine.MatchString(prefix) {
				line = line[len(prefix):]
			}
		}
		line = withoutNoise(strings.Join(strings.Fields(line), " "))
		if isOOM {
			line = memoryAmount.apply(line)
		}
		lines = append(lines, line)
	}
	return slices.Compact(lines)
}

var sourceLine = regexp.MustCompile(sourceFile + `:`)

func signatureOf(c Cause) signature {
	s := signature{stored: c.Digest}
	text := strings.Join(comparedLines(c.Text), " ")
	if strings.Contains(text, "array(") || strings.Contains(text, "tensor(") {
		hasStatistics := strings.ContainsAny(text, markCount+markError)
		text = arrayDump.ReplaceAllStringFunc(text, func(dump string) string { return withoutSample(dump, hasStatistics) })
	}
	words := strings.Split(text, " ")
	for i, word := range words {
		// The pattern is slow, and most words have no digit.
		if strings.ContainsAny(word, digits) && leading(word, digits) < len(word) {
			words[i] = number.ReplaceAllStringFunc(word, s.takeNumber)
		}
	}
	s.shape = strings.Join(words, " ")
	return s
}

// withoutSample keeps only the size of the largest float of an array that is printed in part, or summed up beside it.
// Such an array is often made of random inputs.
func withoutSample(dump string, hasStatistics bool) string {
	const manyValues = 8
	floats, largest, whole := number.FindAllString(dump, -1), 0.0, true
	for _, text := range floats {
		n, _ := strconv.ParseFloat(text, 64) // 0 will do for a number that was cut
		largest, whole = max(largest, n), whole && n == math.Trunc(n)
	}
	if whole || !strings.Contains(dump, "...") && (!hasStatistics || len(floats) < manyValues) {
		return dump
	}
	return fmt.Sprintf("[%s%e]", markRelative, largest)
}

// takeNumber returns what stands for a number in the shape.
func (s *signature) takeNumber(text string) string {
	var v value
	if text[0] < ' ' {
		v.mark, text = text[:1], text[1:]
	}
	if v.mark == markLine {
		s.lines = append(s.lines, text)
		return markLine
	}
	var err error
	if v.number, err = strconv.ParseFloat(text, 64); err != nil {
		return text
	}
	v.scientific = strings.ContainsAny(text, "eE")
	v.whole = !v.scientific && v.number == math.Trunc(v.number)
	v.short = !v.scientific && len(text)-strings.IndexByte(text, '.') <= len(".00")
	s.values = append(s.values, v)
	return v.mark + "\x00"
}

// near allows a float to differ after its third digit, or after its fourth if that is before the point.
func (v value) near(other value) bool {
	low, high := min(v.number, other.number), max(v.number, other.number)
	switch {
	case v.mark == markCount && low < fewElements:
		return low == high
	case v.mark != "":
		return high <= low*ratios[v.mark]
	case v.whole && other.whole || low == high:
		return low == high
	case v.short && other.short:
		// Versions, prices and the like have no digits to spare.
		return high-low <= high/1e4
	}
	thirdDigit := math.Pow10(int(math.Floor(math.Log10(low))) - 2)
	return high-low <= high/1e4 || low > 0 && high-low <= thirdDigit && (high-low < 0.5 || v.scientific)
}

// sameErrors tells whether a result and the value that it should have are about as far apart in two causes.
// Their own last digits can be all that there is to the error.
func sameErrors(a, b []value) bool {
	for i := 1; i < len(a); i++ {
		here, there := math.Abs(a[i].number-a[i-1].number), math.Abs(b[i].number-b[i-1].number)
		if a[i].mark+a[i-1].mark == "" && here > 0 && there > 0 && max(here, there) > min(here, there)*ratios[markRelative] {
			return false
		}
	}
	return true
}

// same tells whether two causes differ only in noise.
func (s signature) same(other signature) bool {
	if s.stored != "" || other.stored != "" {
		return s.digest() == other.digest()
	}
	return s.shape == other.shape && slices.EqualFunc(s.values, other.values, value.near) && sameErrors(s.values, other.values)
}

// digest is equal for most causes that are the same. Rounding cannot know all that near does.
func (s signature) digest() string {
	if s.stored != "" {
		return s.stored
	}
	var text strings.Builder
	for _, v := range s.values {
		switch {
		case v.mark != "" && (v.mark != markCount || v.number >= fewElements):
			fmt.Fprint(&text, math.Floor(math.Log(v.number)/math.Log(ratios[v.mark])), " ")
		case v.number == math.Trunc(v.number):
			fmt.Fprint(&text, v.number, " ")
		default:
			fmt.Fprintf(&text, "%.3e ", v.number)
		}
	}
	return hexDigest(digest(s.shape + text.String()))
}

// identity tells apart equal causes on different lines.
func (s signature) identity() uint64 { return digest(s.digest() + strings.Join(s.lines, " ")) }

// saysWhy is false for a cause that can excuse nothing, such as a bare exit code or signal.
func (c Cause) saysWhy() bool {
	if c.Text == "" {
		return c.Digest != ""
	}
	return !childFailed.MatchString(c.Text) && slices.ContainsFunc(comparedLines(c.Text), func(line string) bool {
		if description, isPoint := strings.CutPrefix(line, "not ok"); isPoint {
			return description != ""
		}
		rank, _ := builtInRank(strings.ReplaceAll(line, markLine, ""))
		return rank != rankEcho && !echoes.MatchString(line) && !saysNothing(placeholders.ReplaceAllString(line, ""))
	})
}

// SameLine tells whether two lines differ only in noise.
func SameLine(a, b string) bool {
	return a == b || signatureOf(Cause{Text: a}).same(signatureOf(Cause{Text: b}))
}
