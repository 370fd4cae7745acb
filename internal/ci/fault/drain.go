package fault

import "github.com/pleasetest/pleasetest/internal/ci/triage"

// Flavour is the state of the cards of a bad machine's flavour.
type Flavour struct {
	// Serving counts those in service, the bad ones included, and Drained those that investigations have taken out.
	Serving, Drained int
	// DrainedByPull says that the same pull request has had one drained, of any flavour.
	DrainedByPull bool
}

// MayDrain decides on a bad machine with some cards. A job can leave a card in a state in which the base
// fails too, so the evidence alone does not keep a pull request's code from draining one card after another.
func (f Flavour) MayDrain(cards int) triage.Drain {
	switch {
	case cards == 0:
		return triage.KeptNoCard
	case f.Serving <= cards:
		return triage.KeptLastCard
	case f.DrainedByPull:
		return triage.KeptOnePerPull
	case f.Drained > 0 && 4*(f.Drained+cards) > f.Serving+f.Drained:
		return triage.KeptTooMany
	}
	return triage.Drained
}
