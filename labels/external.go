package labels

import (
	"slices"
	"time"
)

const whyExternalRetest = "Jenkins made that run, and cannot be asked to repeat only what failed."

// RunReopened says that Jenkins is at work again on a round that had ended.
// It takes back the verdict, and begins the next round.
type RunReopened struct{ Run, Round int }

func (f RunReopened) apply(st *step) {
	i := slices.IndexFunc(st.Runs, func(r run) bool {
		return r.Number == f.Run && r.Round == f.Round && r.ended()
	})
	if i < 0 {
		return
	}
	st.Runs[i].beginRound()
}

func (r run) askedAt() time.Time {
	at := r.Stamp.At
	if r.Adopted {
		at = r.HandedAt
	}
	if at == 0 {
		return time.Time{}
	}
	return time.Unix(at, 0).UTC()
}
