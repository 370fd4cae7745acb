package report

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// MaxBaselineBytes bounds a Baseline. Each line takes up to two digests.
const MaxBaselineBytes = 20_000 * digestBytes

// Baseline holds digests of the lines of a passing log that look like errors. It has the form of a TestSet.
// That form is stored data and part of the runner protocol; a line whose digest changes just counts as new.
type Baseline []byte

// ReadBaseline reads the log of a job that passed. Past the limit it keeps the lines of the highest ranks.
// With an error, the result is of what came before.
func (r *Reader) ReadBaseline(log io.Reader) (Baseline, error) {
	const limit = MaxBaselineBytes / digestBytes
	in, err := decoded(log)
	if err != nil {
		return nil, err
	}
	var byRank [rankConfigured + 1][]uint64
	seen, empty := map[uint64]bool{}, true
	err = eachLine(in, func(line string, _ int) error {
		text, _ := withoutPrefixes(line)
		text = unquoted(text)
		empty = empty && text == ""
		if rank, part := r.classify(text); rank > rankNone && len(byRank[rank]) < limit {
			wording, values := lineForms(part)
			for _, d := range []uint64{digest(wording), digest(values)} {
				if !seen[d] {
					seen[d], byRank[rank] = true, append(byRank[rank], d)
				}
			}
		}
		return nil
	})
	if err == nil && empty {
		err = errEmpty
	}
	slices.Reverse(byRank[:])
	digests := slices.Concat(byRank[:]...)
	return Baseline(setOf(digests[:min(len(digests), limit)])), err
}

// WithBaseline returns a reader whose headlines avoid the lines of a baseline. Nothing else that it finds changes.
func (r *Reader) WithBaseline(baseline Baseline) *Reader {
	with := *r
	with.baseline = TestSet(baseline).clean()
	return &with
}

// UseBaseline is WithBaseline for the files that are yet to be added.
func (c *Collector) UseBaseline(baseline Baseline) { c.reader = c.reader.WithBaseline(baseline) }

// novelty is how a line stands to the baseline.
type novelty int

const (
	lineNew novelty = iota
	// lineChanged is there with other values or file names.
	lineChanged
	lineKnown
)

func (r *Reader) noveltyOf(line string) novelty {
	if len(r.baseline) == 0 {
		return lineNew
	}
	switch wording, values := lineForms(line); {
	case !r.baseline.Has(wording):
		return lineNew
	case r.baseline.Has(values):
		return lineKnown
	}
	return lineChanged
}

// Words that come before or after a number which differs from run to run, and the names in a date.
var (
	beforeRunNumber = strings.Fields("pid tid process thread worker rank port seed job build run attempt try retry line id device gpu node")
	afterRunNumber  = strings.Fields("ns us ms s sec secs second seconds min minutes kb mb gb kib mib gib")
	dateNames       = strings.Fields("Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec")
)

// plainNumber is a count, a share or a measurement. Longer whole numbers are ids and times.
var plainNumber = regexp.MustCompile(`^-?\d{1,6}(\.\d+)?(e[-+]?\d+|/\d+|%)?$`)

// lineForms returns a line's words without any number, hash or path, and the same followed by its values:
// the file names and those numbers that are no time, id or address.
func lineForms(line string) (wording, values string) {
	words := strings.FieldsFunc(line, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(`"'()[]{}<>,;=`, c) })
	isAt := func(i int, list []string) bool {
		return i >= 0 && i < len(words) && slices.ContainsFunc(list, func(word string) bool { return strings.EqualFold(word, strings.Trim(words[i], ":.")) })
	}
	var kept, valued []string
	for i, word := range words {
		word = strings.TrimRight(word, ":.")
		switch slash := strings.LastIndexAny(word, `/\`); {
		case plainNumber.MatchString(word):
			// A year or a thread's id follows a time.
			ofRun := isAt(i-1, beforeRunNumber) || isAt(i-1, dateNames) || isAt(i+1, afterRunNumber) || i > 0 && timeLength(words[i-1]) > 0
			if !ofRun {
				valued = append(valued, word)
			}
		case slash >= 0:
			if name, _, _ := strings.Cut(word[slash+1:], ":"); !strings.Contains(word, "tmp") && !strings.ContainsAny(name, digits) {
				valued = append(valued, name)
			}
		case strings.ContainsAny(word, digits):
			kept = append(kept, withoutNumbers(word))
		case !slices.Contains(dateNames, word) && !isAt(i, afterRunNumber):
			kept = append(kept, word)
		}
	}
	wording = strings.Join(kept, " ")
	return wording, wording + "\n" + strings.Join(valued, " ")
}

// withoutNumbers drops the digits of a word, and its hexadecimal parts whole.
func withoutNumbers(word string) string {
	var kept strings.Builder
	for part := range strings.FieldsFuncSeq(word, func(c rune) bool { return strings.ContainsRune(".:-_@#", c) }) {
		if leading(part, digits) > 0 || leading(part, digits+"abcdefABCDEF") == len(part) {
			continue
		}
		for _, c := range part {
			if c < '0' || c > '9' {
				kept.WriteRune(c)
			}
		}
	}
	return kept.String()
}
