package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAnOperatorDiscardsAWriteThatAlwaysFails(t *testing.T) {
	w := newSQLiteWorld(t)
	database := w.Flags["database"]
	server := w.Serve()
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	pull := w.OpenPull("contributor", aChange)
	w.AwaitComment(pull, "status")
	w.GitHub.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/reactions") {
			rw.WriteHeader(http.StatusBadGateway)
			return
		}
		next.ServeHTTP(rw, r)
	})
	_, err := pull.Comment("core-signer", "hold")
	must.OK(t, err)
	server.AwaitOutput("work failed")
	shown := Run(t, "parked", "show", "example/project#1", "--database", database).Stdout()
	id := regexp.MustCompile(`(write-\d+) +outbox +reaction +\S+ +.*502`).FindStringSubmatch(shown)
	if id == nil {
		t.Fatalf("the failing write is not in:\n%s", shown)
	}
	must.Contain(t, Run(t, "parked", "discard", "example/project#1", "event-0", "--database", database).Stderr(), "nothing with the ID")
	// It is refused during a try.
	must.Eventually(t, "the discard", func() bool {
		return Run(t, "parked", "discard", "example/project#1", id[1], "--database", database).Wait() == 0
	})
	w.AwaitLabel(pull, "hold")
	server.AwaitOutput("after a discard.*" + id[1])
}
