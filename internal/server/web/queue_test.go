package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const withCards = harness.Manual + "gpus: {nvidia_h100: sm_90}\n"

func TestQueueShowsJobsInOrderRunnersAndWaits(t *testing.T) {
	harness.OnBothDatabases(t, withCards, func(w *harness.World) {
		r := w.Visitor()
		w.Contains(r.Page("/queue"), "No runner has connected")
		secret := w.Propose(w.CreateRepo("acme/tools", true), fakegithub.NewPull{})
		plain, urgent := w.OpenPull(), w.OpenPull()
		secret.Say("core-signer", "please test")
		plain.Say("gpu-signer", "please test")
		urgent.Say("core-signer", "please test")
		urgent.Say("core-signer", "urgent")
		var order []string
		for _, job := range everyItem[api.QueueJob](r, "queue/jobs?flavour=CPU&limit=2") {
			order = append(order, fmt.Sprint(job.Place, job.PullRequest, job.Private))
		}
		w.Equal("the order", strings.Join(order, ", "), "1 2 false, 2 0 true, 3 1 false")

		w.EndJob("")
		w.Advance(time.Minute)
		must.Get(w.Runner.Claim(w.Context(), protocol.Claim{Runner: "rig", Session: "s", Key: "k", CPUSlotFree: true, Cards: []protocol.Card{
			{ID: "0", Flavour: "nvidia_h100"}, {ID: "1", Flavour: "nvidia_h100", Problem: "<b>fell off the bus"},
		}}))
		w.WriteStore(func(tx *store.Tx) error { return w.Queue().Pause(tx, "nvidia_h100", "new driver", "admin") })
		flavours := everyItem[api.QueueFlavour](r, "queue?limit=1")
		cpu, gpu := flavours[0], flavours[1]
		w.Equal("cpu", []any{cpu.Name, cpu.Queued, cpu.Running, cpu.Runners}, "[cpu 1 1 2]")
		w.Equal("gpu", []any{gpu.Paused, gpu.Runners, gpu.Cards, gpu.UnfitCards}, "[new driver 1 1 1]")
		// The urgent job waited 20 s, and the private one 120 s.
		w.Equal("waits", []any{cpu.Waits[0].Jobs, cpu.Waits[0].MedianSeconds, cpu.Waits[0].LongestSeconds}, "[2 70 120]")
		runners := everyItem[api.QueueRunner](r, "queue/runners?flavour=nvidia_h100")
		w.Equal("runners", []any{len(runners), runners[0].State, runners[0].Jobs}, []any{1, "running", []api.QueueJob{{Private: true}}})
		w.Equal("an admin's", everyItem[api.QueueRunner](adminReader(w), "queue/runners?limit=1")[0].Jobs[0].Repository, "acme/tools")

		w.Advance(time.Second) // the first runner has now been unresponsive for too long
		page := r.Page("/queue")
		w.Contains(page, "&lt;b&gt;fell off the bus", `<rect class="longest" x="231" width="8" height="100"/>`)
		r.ExpectWithout("acme/tools", "/queue", "/queue?flavour=cpu", "/api/v1/queue/runners")
		w.Advance(5 * time.Second)
		w.Equal("the page at the next poll", r.Page("/queue"), page)
		w.Advance(2 * time.Minute)
		w.Equal("an unresponsive runner", everyItem[api.QueueRunner](r, "queue/runners?")[0].State, "offline")

		w.Contains(r.Text("/api/v1/queue?flavour=abacus", http.StatusNotFound), "cpu, nvidia_h100")
		r.Text("/api/v1/queue/jobs", http.StatusBadRequest)
		r.Text("/api/v1/queue/jobs?flavour=cpu&after=-1", http.StatusBadRequest)
	})
}

func TestReferenceHasTheNamesOfEachVisiblePolicy(t *testing.T) {
	policy := strings.Replace(withCards, "[acme/widgets, acme/tools]", `
  acme/widgets: {}
  acme/zeta: {}
  acme/tools:
    categories: {skunkworks: {signers: [insider], paths: [src/]}}`, 1)
	harness.OnBothDatabases(t, policy, func(w *harness.World) {
		w.CreateRepo("acme/zeta", false)
		w.CreateRepo("acme/tools", true)
		w.RunUntilIdle()
		w.Sweep()
		r, admin := w.Visitor(), adminReader(w)
		reference := harness.Decode[api.Reference](r, "commands")
		w.Equal("repositories", []any{reference.Repositories, reference.OtherRepositories}, "[[acme/widgets acme/zeta] []]")
		w.Equal("categories", reference.Categories, "[{core [core-signer]} {gpu [gpu-signer]}]")
		w.Contains(r.Page("/commands"), "<code>assign core, gpu</code>")
		w.Contains(r.Page("/commands"), "<code>nvidia_h100</code>")
		for _, name := range []string{"skunkworks", "insider", "acme/tools"} {
			r.ExpectWithout(name, "/commands", "/", "/api/v1/repositories")
			w.Contains(admin.Page("/commands?repository=acme/tools"), name)
		}
		r.Text("/commands?repository=acme/tools", http.StatusNotFound)
		w.Equal("an admin's", harness.Decode[api.Reference](admin, "commands?repository=acme/zeta").OtherRepositories, "[acme/tools]")
	})
}

func TestPagesOfAServerWithoutRepositoriesSayWhatToDo(t *testing.T) {
	r := harness.NewUninstalled(t, harness.Manual).Visitor()
	r.Contains(r.Page("/"), "once the App is installed")
	r.Contains(r.Page("/commands"), "&lt;category&gt;")
	r.Equal("categories", harness.Decode[api.Reference](r, "commands").Categories, "[]")
}
