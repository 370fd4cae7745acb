package replay

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/examples"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// openedPlayer has opened a pull request, and not yet told the bot.
func openedPlayer(t *testing.T) *player {
	t.Helper()
	options := Options{Config: parseConfig(t, examples.Minimal)}
	s, err := parse("s.yaml", []byte("steps: [open: {files: {src/a.c: one}}]"), options.Config)
	must.OK(t, err)
	p := newPlayer(t.Context(), s)
	t.Cleanup(func() {
		if err := p.close(); err != nil {
			t.Error(err)
		}
	})
	must.OK(t, p.setUp(options))
	must.OK(t, s.Steps.V[0].action.do(p))
	return p
}

func wantFault(t *testing.T, p *player, want string) {
	t.Helper()
	if faults := p.faults.take(); !slices.ContainsFunc(faults, func(fault string) bool { return strings.Contains(fault, want) }) {
		t.Errorf("faults = %q, want one with %q", faults, want)
	}
}

func TestUnknownRouteAndBotErrorAreFaults(t *testing.T) {
	p := openedPlayer(t)
	p.world.github.FailNext(http.MethodPost, "/comments", fakegithub.Fault{})
	must.OK(t, p.runUntilIdle())
	wantFault(t, p, "the bot failed")

	answer, err := http.Get(p.world.github.URL() + "/emojis")
	must.OK(t, err)
	answer.Body.Close()
	p.countRequests(true)
	wantFault(t, p, "does not know GET /emojis")
}

func TestRepeatedAnnouncementIsAFault(t *testing.T) {
	p := openedPlayer(t)
	must.OK(t, p.runUntilIdle())
	for _, comment := range p.thread.Comments() {
		if _, err := p.thread.Comment(p.world.github.BotLogin(), comment.Body); err != nil {
			t.Fatal(err)
		}
	}
	p.observeWrites(false)
	wantFault(t, p, "announced welcome on example/project#100 twice")
}

func TestWebhooksFollowTheirMode(t *testing.T) {
	fresh := []fakegithub.Delivery{{GUID: "one"}}
	for mode, want := range map[string][3]int{"": {1, 0, 0}, deliverTwice: {1, 1, 0}, deliverNever: {0, 0, 0}, deliverLate: {0, 0, 1}} {
		m := webhookQueue{mode: mode}
		first, second := m.take(fresh), m.take(nil)
		if got := [3]int{len(first), len(second), len(m.late)}; got != want {
			t.Errorf("%q: delivered at once, again and late: %v, want %v", mode, got, want)
		}
	}
}
