package adopt_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func newTakeover(t *testing.T) harness.Takeover {
	t.Helper()
	return harness.AsTakeover(harness.New(t, harness.Adoptable))
}

func adoptionOf(w harness.Takeover, t harness.Thread, suffix string) api.AdoptedThread {
	return must.Get(api.Call[api.AdoptedThread](w.Context(), w.Admin, http.MethodGet, fmt.Sprint(harness.AdoptionPath, "/", t.Number(), suffix), nil))
}

// found lists a thread's findings of one outcome, by subject.
func found(w harness.Takeover, t harness.Thread, outcome string) string {
	var subjects []string
	for _, f := range adoptionOf(w, t, "").Findings {
		if f.Outcome == outcome {
			subjects = append(subjects, f.Subject)
		}
	}
	slices.Sort(subjects)
	return strings.Join(subjects, "; ")
}

// expectQuiet checks that the bot has done no more to a thread than to label it and show its state.
func expectQuiet(w harness.Takeover, t harness.Thread) {
	w.Helper()
	for _, a := range w.GitHub.BotWrites(0) {
		shows := a.Kind == fakegithub.Labeled || a.Kind == fakegithub.Unlabeled ||
			wording.KindOf(a.Text) == wording.KindStatus && !strings.Contains(a.Text, " @")
		if a.Number == t.Number() && !shows {
			w.Errorf("the bot acted on #%d: %s %q", a.Number, a.Kind, a.Text)
		}
	}
	w.ExpectNoJob()
}

func pushLater(t harness.Thread, paths ...string) {
	t.W.Advance(20 * time.Second)
	must.Get(t.Push(t.W.Change(paths...)))
}
