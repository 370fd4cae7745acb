package bot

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
)

const withCards = manual + "gpus: {nvidia_h100: sm_90}\n"

func TestQueueShowsJobsInOrderRunnersAndWaits(t *testing.T) {
	onBothDatabases(t, withCards, func(w *world) {
		r := w.visitor()
		w.contains(r.page("/queue"), "No runner has connected")
		secret := w.propose(w.createRepo("acme/tools", true), fakegithub.NewPull{})
		plain, urgent := w.openPull(), w.openPull()
		secret.say("core-signer", "please test")
		plain.say("gpu-signer", "please test")
		urgent.say("core-signer", "please test")
		urgent.say("core-signer", "urgent")
		var order []string
		for _, job := range everyItem[api.QueueJob](r, "queue/jobs?flavour=CPU&limit=2") {
			order = append(order, fmt.Sprint(job.Place, job.PullRequest, job.Private))
		}
		w.equal("the order", strings.Join(order, ", "), "1 2 false, 2 0 true, 3 1 false")

		w.endJob("")
		w.advance(time.Minute)
		must(w.runner.Claim(w.Context(), protocol.Claim{Runner: "rig", Session: "s", Key: "k", CPUSlotFree: true, Cards: []protocol.Card{
			{ID: "0", Flavour: "nvidia_h100"}, {ID: "1", Flavour: "nvidia_h100", Problem: "<b>fell off the bus"},
		}}))
		w.ok(w.bot.store.Write(w.Context(), func(tx *store.Tx) error { return w.bot.queue.Pause(tx, "nvidia_h100", "new driver", "admin") }))
		flavours := everyItem[api.QueueFlavour](r, "queue?limit=1")
		cpu, gpu := flavours[0], flavours[1]
		w.equal("cpu", []any{cpu.Name, cpu.Queued, cpu.Running, cpu.Runners}, "[cpu 1 1 2]")
		w.equal("gpu", []any{gpu.Paused, gpu.Runners, gpu.Cards, gpu.UnfitCards}, "[new driver 1 1 1]")
		// The urgent job waited 20 s, and the private one 120 s.
		w.equal("waits", []any{cpu.Waits[0].Jobs, cpu.Waits[0].MedianSeconds, cpu.Waits[0].LongestSeconds}, "[2 70 120]")
		runners := everyItem[api.QueueRunner](r, "queue/runners?flavour=nvidia_h100")
		w.equal("runners", []any{len(runners), runners[0].State, runners[0].Jobs}, []any{1, "running", []api.QueueJob{{Private: true}}})
		w.equal("an admin's", everyItem[api.QueueRunner](w.adminReader(), "queue/runners?limit=1")[0].Jobs[0].Repository, "acme/tools")

		w.advance(time.Second) // the first runner has now been silent for too long
		page := r.page("/queue")
		w.contains(page, "&lt;b&gt;fell off the bus")
		w.contains(page, `<rect class="longest" x="231" width="8" height="100"/>`)
		r.expectWithout("acme/tools", "/queue", "/queue?flavour=cpu", "/api/v1/queue/runners")
		w.advance(5 * time.Second)
		w.equal("the page at the next poll", r.page("/queue"), page)
		w.advance(2 * time.Minute)
		w.equal("a silent runner", everyItem[api.QueueRunner](r, "queue/runners?")[0].State, "offline")

		w.contains(r.text("/api/v1/queue?flavour=abacus", http.StatusNotFound), "cpu, nvidia_h100")
		r.text("/api/v1/queue/jobs", http.StatusBadRequest)
		r.text("/api/v1/queue/jobs?flavour=cpu&after=-1", http.StatusBadRequest)
	})
}

func TestReferenceHasTheNamesOfEachVisiblePolicy(t *testing.T) {
	policy := strings.Replace(withCards, "[acme/widgets, acme/tools]", `
  acme/widgets: {}
  acme/zeta: {}
  acme/tools:
    categories: {skunkworks: {signers: [insider], paths: [src/]}}`, 1)
	onBothDatabases(t, policy, func(w *world) {
		w.createRepo("acme/zeta", false)
		w.createRepo("acme/tools", true)
		w.settle()
		w.sweep()
		r, admin := w.visitor(), w.adminReader()
		reference := decoded[api.Reference](r, "commands")
		w.equal("repositories", []any{reference.Repositories, reference.OtherRepositories}, "[[acme/widgets acme/zeta] []]")
		w.equal("categories", reference.Categories, "[{core [core-signer]} {gpu [gpu-signer]}]")
		w.contains(r.page("/commands"), "<code>assign core, gpu</code>")
		w.contains(r.page("/commands"), "<code>nvidia_h100</code>")
		for _, name := range []string{"skunkworks", "insider", "acme/tools"} {
			r.expectWithout(name, "/commands", "/", "/api/v1/repositories")
			w.contains(admin.page("/commands?repository=acme/tools"), name)
		}
		r.text("/commands?repository=acme/tools", http.StatusNotFound)
		w.equal("an admin's", decoded[api.Reference](admin, "commands?repository=acme/zeta").OtherRepositories, "[acme/tools]")
	})
}

func TestPagesOfAServerWithoutRepositoriesSayWhatToDo(t *testing.T) {
	r := newUninstalledWorld(t, manual).visitor()
	r.contains(r.page("/"), "once the App is installed")
	r.contains(r.page("/commands"), "&lt;category&gt;")
	r.equal("categories", decoded[api.Reference](r, "commands").Categories, "[]")
}
