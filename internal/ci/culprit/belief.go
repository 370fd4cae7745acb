package culprit

import "math"

// The chance that a build brings each kind of trouble to a test. Only their sizes beside the flake rates matter:
// they leave about 40% of the failures of an unknown test without a culprit.
const (
	breakRate       = 0.06
	environmentRate = 0.008
	// A suspect may bring a race, after which the test fails at raceFailureRate. No commit then fails reliably, so
	// the search calls it a flake. Without this hypothesis, a few failures in a row would blame a later suspect.
	raceRate        = 0.006
	raceFailureRate = 0.5
)

// flakeRates are the rates at which a test may fail on a good commit, with their probability for an unknown test.
var flakeRates = [...]struct{ rate, prior float64 }{
	{0.002, 0.435}, {0.02, 0.2}, {0.06, 0.13}, {0.12, 0.11}, {0.2, 0.08}, {0.33, 0.015}, {0.5, 0.03},
}

// staleHistory is the chance that a test's history says nothing about its flake rate today.
const staleHistory = 0.1

// A belief is the probability of each answer, given the history and the runs.
//
// A broken test always fails. Any other fails at its flake rate, which is summed out.
type belief struct {
	// breaksAt[p] is the probability that the test is broken from position p on. Index 0 is the environment, and
	// the index after the last position is a flake.
	breaksAt []float64
	// failsBefore[p] is the probability of both that, and of a failure in one more run before position p.
	failsBefore []float64
	// flakeFailsAt[p] is the probability of both a flake, and of a failure in one more run at position p.
	flakeFailsAt []float64
}

func newBelief(history History, runs tally) belief {
	n := runs.last()
	flake := n + 1
	b := belief{make([]float64, n+2), make([]float64, n+2), make([]float64, n+1)}

	// from[p] counts the runs at position p and later.
	from := make([]Count, n+2)
	for p := n; p >= 0; p-- {
		from[p] = Count{from[p+1].Passed + runs.counts[p].Passed, from[p+1].Failed + runs.counts[p].Failed}
	}

	// The build's own failure is why there is a search. It weighs each hypothesis by how often that makes a build
	// fail, so a flake more likely comes from a high rate. It confirms nothing.
	for i, prior := range flakeRatePriors(history) {
		rate := flakeRates[i].rate
		plainFlake := prior * rate * likelihood(from[0], rate)
		if from[0].Passed == 0 {
			b.breaksAt[0] += prior * environmentRate
		}
		races := make([]float64, n+1)
		raceFails := max(rate, raceFailureRate)
		var before, after float64
		for p := 1; p <= n; p++ {
			if p == 1 || from[p] != from[p-1] {
				before = likelihood(Count{from[0].Passed - from[p].Passed, from[0].Failed - from[p].Failed}, rate)
				after = likelihood(from[p], raceFails)
			}
			weight := prior * before / float64(n)
			races[p] = weight * raceRate * raceFails * after
			if from[p].Passed == 0 {
				b.breaksAt[p] += weight * breakRate
				b.failsBefore[p] += weight * breakRate * rate
			}
		}
		flakes := plainFlake + sum(races)
		b.breaksAt[flake] += flakes
		raced := 0.0
		for p, race := range races {
			raced += race
			b.flakeFailsAt[p] += raced*raceFails + (flakes-raced)*rate
		}
	}

	total := sum(b.breaksAt)
	for _, weights := range [][]float64{b.breaksAt, b.failsBefore, b.flakeFailsAt} {
		for p := range weights {
			weights[p] /= total
		}
	}
	return b
}

// flakeRatePriors returns the probability of each of flakeRates, given the history.
func flakeRatePriors(h History) []float64 {
	flakes := max(h.Flakes, 0)
	failed, passed := float64(flakes), float64(max(h.Runs, flakes)-flakes)

	// Logarithms, since a long history would underflow.
	priors := make([]float64, len(flakeRates))
	highest := math.Inf(-1)
	for i, f := range flakeRates {
		priors[i] = math.Log(f.prior) + failed*math.Log(f.rate) + passed*math.Log(1-f.rate)
		highest = max(highest, priors[i])
	}
	for i := range priors {
		priors[i] = math.Exp(priors[i] - highest)
	}
	total := sum(priors)
	for i, f := range flakeRates {
		priors[i] = (1-staleHistory)*priors[i]/total + staleHistory*f.prior
	}
	return priors
}

// remaining returns the narrowest range of indexes of breaksAt that is sure to hold the answer.
func (b belief) remaining() (first, last int) {
	first, last = 0, len(b.breaksAt)-1
	for spare := 1 - sure; first < last; {
		spare -= min(b.breaksAt[first], b.breaksAt[last])
		switch {
		case spare < 0:
			return first, last
		case b.breaksAt[first] <= b.breaksAt[last]:
			first++
		default:
			last--
		}
	}
	return first, last
}

// gains returns, for each position, the mutual information in bits between a run there and the answer.
func (b belief) gains() []float64 {
	gains := make([]float64, len(b.flakeFailsAt))
	flake := b.breaksAt[len(gains)]
	broken := sum(b.breaksAt[:len(gains)]) // the probability of a break at p or before
	var laterFails, laterNoise float64     // over the breaks after p
	for p := len(gains) - 1; p >= 0; p-- {
		fails := broken + laterFails + b.flakeFailsAt[p]
		gains[p] = max(0, entropy(fails, 1)-laterNoise-entropy(b.flakeFailsAt[p], flake))
		broken -= b.breaksAt[p]
		laterFails += b.failsBefore[p]
		laterNoise += entropy(b.failsBefore[p], b.breaksAt[p])
	}
	return gains
}

// entropy is that of an event with the probability part/whole, in bits, weighted by whole.
func entropy(part, whole float64) float64 {
	if part <= 0 || part >= whole {
		return 0
	}
	p := part / whole
	return -whole * (p*math.Log2(p) + (1-p)*math.Log2(1-p))
}

// likelihood is the probability of a sequence of results, for a test that fails at a rate.
func likelihood(c Count, rate float64) float64 {
	return math.Pow(rate, float64(c.Failed)) * math.Pow(1-rate, float64(c.Passed))
}

func sum(values []float64) float64 {
	total := 0.0
	for _, v := range values {
		total += v
	}
	return total
}
