package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Match is what two failures of one test have to do with each other.
type Match int

// The matches.
const (
	// Different has a cause that the baseline's failure lacks, or none that could excuse it.
	Different Match = iota
	// NotCompared is alike as far as it is known, but one of the two holds too little.
	NotCompared
	// Same has only causes that the baseline's failure has too.
	Same
)

// Compare tells whether the baseline's failure accounts for this one.
func (f Finding) Compare(baseline Finding) Match {
	here, there := f.evidence(), baseline.evidence()
	named := f.NamedOnly || baseline.NamedOnly
	switch {
	case !f.NamedOnly && !slices.ContainsFunc(here, Cause.saysWhy), !baseline.NamedOnly && !slices.ContainsFunc(there, Cause.saysWhy):
		return Different
	case len(f.Causes) == 0:
		// A runner from before causes were kept has seen only the first.
		return matchIf(named || baseline.shows(f))
	case len(lacking(here, there)) == 0:
		// Where the baseline's error is gone and a banner is left, the test fails for a reason that it does not give.
		if named || onlyHints(here) && !onlyHints(there) {
			return NotCompared
		}
		return Same
	case len(baseline.Causes) > 0:
		return Different
	}
	return matchIf(f.NamedOnly != baseline.NamedOnly || f.shows(baseline))
}

// onlyHints tells whether no line of some causes looks like an error.
func onlyHints(causes []Cause) bool {
	var all finder
	for _, c := range causes {
		if new(Reader).lookAtText(&all, c.Text, 0); all.rank > rankHint || c.Digest != "" {
			return false
		}
	}
	return true
}

func matchIf(alike bool) Match {
	if alike {
		return NotCompared
	}
	return Different
}

// AddsTo tells whether a finding has a cause that none of some others has.
func (f Finding) AddsTo(others ...Finding) bool {
	added := f.evidence()
	for _, other := range others {
		if len(added) == 0 || (len(f.Causes) == 0 || len(other.Causes) == 0) && !other.NamedOnly && SameLine(f.Headline, other.Headline) {
			return false
		}
		added = lacking(added, other.evidence())
	}
	return len(added) > 0
}

// evidence is the causes or, in results from before those were kept, the ones that the excerpt shows.
func (f Finding) evidence() []Cause {
	if len(f.Causes) > 0 || f.NamedOnly {
		return f.Causes
	}
	var shown finder
	new(Reader).lookAtText(&shown, f.Excerpt, 0)
	if causes := shown.causes.list(); len(causes) > 0 || f.Headline == "" {
		return causes
	}
	return []Cause{{Text: f.Headline}}
}

// shows tells whether a failure has the little that is known of another.
func (f Finding) shows(partial Finding) bool {
	here, known := f.evidence(), partial.evidence()
	if SameLine(f.Headline, partial.Headline) || len(lacking(known, here)) < len(distinct(known)) {
		return true
	}
	headline := signatureOf(Cause{Text: partial.Headline})
	return slices.ContainsFunc(here, func(c Cause) bool {
		return slices.ContainsFunc(strings.Split(c.Text, "\n"), func(line string) bool { return headline.same(signatureOf(Cause{Text: line})) })
	})
}

type signedCause struct {
	Cause
	signature
}

// distinct leaves out the causes that repeat an earlier one on the same lines.
func distinct(causes []Cause) (found []signedCause) {
	for _, c := range causes {
		s := signatureOf(c)
		if !slices.ContainsFunc(found, func(earlier signedCause) bool {
			return s.same(earlier.signature) && slices.Equal(s.lines, earlier.lines) && (c.Text != "" || c.Digest == "")
		}) {
			found = append(found, signedCause{c, s})
		}
	}
	return found
}

// lacking returns the causes that the baseline has no match for. Each of the baseline's accounts for one,
// so an assertion that moved is the same, and a second one that reads alike is not.
func lacking(causes, baseline []Cause) []Cause {
	if slices.Equal(causes, baseline) {
		return nil
	}
	left, unused := distinct(causes), distinct(baseline)
	for _, onSameLines := range []bool{true, false} {
		left = slices.DeleteFunc(left, func(c signedCause) bool {
			i := slices.IndexFunc(unused, func(there signedCause) bool {
				return c.same(there.signature) && (!onSameLines || slices.Equal(c.lines, there.lines))
			})
			if i >= 0 {
				unused = slices.Delete(unused, i, i+1)
			}
			return i >= 0
		})
	}
	return lists.Map(left, func(c signedCause) Cause { return c.Cause })
}

// alikeness counts the words that two causes share.
func alikeness(a, b Cause) (shared int) {
	words := strings.Fields(b.Text)
	slices.Sort(words)
	for word := range strings.FieldsSeq(a.Text) {
		if _, found := slices.BinarySearch(words, word); found {
			shared++
		}
	}
	return shared
}

// closest returns the cause that is most like another, or none.
func closest(to Cause, among []Cause) Cause {
	if len(among) == 0 {
		return Cause{}
	}
	return slices.MaxFunc(among, func(a, b Cause) int { return cmp.Compare(alikeness(to, a), alikeness(to, b)) })
}
