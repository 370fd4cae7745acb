package report

import "hash/maphash"

// reruns finds the tries in a suite. pytest-rerunfailures writes each failed try as a case that
// passed, and leaves it out of the suite's total.
type reruns struct {
	cases, tries int
	// passed says, by the hash of a name, whether its latest case did.
	passed map[uint64]bool
	seed   maphash.Seed
	// repeated are the first names with a try.
	repeated []repeatedName
}

type repeatedName struct {
	name string
	key  uint64
}

func (r *reruns) note(name string, status Status) {
	if r.cases++; r.passed == nil {
		r.passed, r.seed = map[uint64]bool{}, maphash.MakeSeed()
	}
	key := maphash.String(r.seed, name)
	if r.passed[key] {
		if r.tries++; len(r.repeated) < MaxFailures {
			r.repeated = append(r.repeated, repeatedName{testName(name), key})
		}
	}
	r.passed[key] = status == Passed
}

// settle takes back the tries, if the suite's total shows that they are no tests of their own.
func (r *reruns) settle(t *tally, total int) {
	if total < len(r.passed) || total > r.cases-r.tries {
		return
	}
	t.addUnnamed(-r.tries, 0)
	for _, test := range r.repeated {
		if r.passed[test.key] {
			t.addRetried(test.name, Finding{})
		}
	}
}
