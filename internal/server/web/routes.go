package web

import (
	"net/http"

	"github.com/pleasetest/pleasetest/internal/api"
)

// addResources adds what anyone may ask for, and sees as far as they may read it.
func (s *server) addResources() {
	addResource(s, resource[api.Page[api.Repository]]{api: "repositories", load: listRepositories})
	addResource(s, resource[api.Reference]{api: "commands", page: "/commands", template: "commands.html", load: showReference})
	addResource(s, resource[api.Page[api.Pull]]{api: "pulls", load: listPulls})
	addResource(s, resource[pullsPage]{page: "/{$}", template: "pulls.html", load: showPulls})

	const thread = "threads/{owner}/{repo}/{number}"
	addResource(s, resource[api.Thread]{api: thread, load: ofThread(threadCall.describe)})
	addResource(s, resource[api.Page[api.HistoryEntry]]{api: thread + "/history", load: ofThread(threadCall.history)})
	addResource(s, resource[threadPage]{page: "/" + thread, template: "thread.html", load: ofThread(threadCall.page)})

	addResource(s, resource[api.Page[api.QueueFlavour]]{api: "queue", load: ofQueue(queueCall.flavourPage)})
	addResource(s, resource[api.Page[api.QueueJob]]{api: "queue/jobs", load: ofQueue(queueCall.jobPage)})
	addResource(s, resource[api.Page[api.QueueRunner]]{api: "queue/runners", load: ofQueue(queueCall.runnerPage)})
	addResource(s, resource[queuePage]{page: "/queue", template: "queue.html", load: ofQueue(queueCall.page)})

	addResource(s, resource[api.Page[api.RunSummary]]{api: "runs", page: "/runs", template: "runs.html", load: listRuns})
	addView(s, resource[api.Run]{api: "runs/{id}", page: "/runs/{id}", template: "run.html", load: showRun}, runViewOf)
	addView(s, resource[api.Job]{api: "jobs/{id}", page: "/jobs/{id}", template: "job.html", load: showJob}, jobViewOf)
	addResource(s, resource[api.InvestigationList]{api: "investigations", page: "/investigations", template: "investigations.html", load: listInvestigations})

	addResource(s, resource[api.FlakyTests]{api: "flaky", page: "/flaky", template: "flaky.html", load: listFlakyTests})

	addView(s, resource[api.IBList]{api: "ibs", page: "/ibs", template: "ibs.html", load: listIBs}, gridOf)
	addView(s, resource[api.Page[api.IB]]{api: "ibs/{name}", page: "/ibs/{name}", template: "ib.html", load: showIB}, worstJobsFirst)
	addView(s, resource[api.Page[api.TestRecord]]{
		api: "ibs/tests/history", page: "/ibs/tests/history", template: "ib_history.html", load: testHistory,
	}, historyOf)
}

func (s *server) addAdminRoutes() {
	adminRoute(s, http.MethodGet, "flavours", s.listFlavours)
	adminRoute(s, http.MethodPut, "flavours/{name}/pause", s.pauseFlavour)
	adminRoute(s, http.MethodDelete, "flavours/{name}/pause", s.resumeFlavour)
	adminRoute(s, http.MethodGet, "runners", s.listRunners)
	adminRoute(s, http.MethodPut, "runners/{name}/drain", withBody(s.drainRunner))
	adminRoute(s, http.MethodDelete, "runners/{name}/drain", s.undrainRunner)
	adminRoute(s, http.MethodPut, "runners/{name}/cards/{card}/drain", withBody(s.drainCard))
	adminRoute(s, http.MethodDelete, "runners/{name}/cards/{card}/drain", s.undrainCard)
	adminRoute(s, http.MethodGet, "parked", s.listParked)
	adminRoute(s, http.MethodPost, "parked/retry", withBody(s.retryParked))
	adminRoute(s, http.MethodGet, "parked/waiting", s.listWaiting)
	adminRoute(s, http.MethodPost, "parked/discard", withBody(s.discard))
	adminRoute(s, http.MethodPost, "runs", withBody(s.startRun))
	adminRoute(s, http.MethodPost, "runs/{id}/cancel", withBody(s.cancelRun))
	adminRoute(s, http.MethodPost, "ibs", withBody(s.triggerIB))
}
