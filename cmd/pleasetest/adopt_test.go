package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// adoptAgainst runs adopt against a server on which #1 waits once and #2 ends in a given state.
func adoptAgainst(t *testing.T, second string, args ...string) (stdout, stderr, requests string, err error) {
	t.Helper()
	var asked atomic.Int32
	var seen bytes.Buffer
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := strings.TrimPrefix(r.URL.Path, api.Prefix+"adoptions/acme/widgets")
		fmt.Fprintf(&seen, "%s %s;", r.Method, path)
		var answer any = api.AdoptedThread{Number: 2, Title: "Broken", State: second, Why: map[string]string{api.AdoptionFailing: "GitHub is down"}[second]}
		switch {
		case path == "":
			answer = api.Adoption{Repository: "acme/widgets", Warnings: []string{"cms-bot may still be running"}, Numbers: []int{1, 2}}
		case strings.HasPrefix(path, "/1") && asked.Add(1) == 1:
			answer = api.AdoptedThread{Number: 1, State: api.AdoptionWaiting, Why: "the rate limit is reached"}
		case strings.HasPrefix(path, "/1"):
			answer = api.AdoptedThread{Number: 1, Title: "Fix\x1b[2J", State: api.AdoptionDone, Head: "0123456789", Findings: []api.Finding{
				{Subject: "core-approved", Outcome: "not-taken", Why: "By hand."}, {Subject: "merge", Outcome: "unanswered", Why: "Again."},
			}}
		}
		if err := json.NewEncoder(w).Encode(answer); err != nil {
			t.Error(err)
		}
	}))
	stdout, stderr, err = executeWithNotes(append([]string{"adopt", "--server", server.URL}, args...)...)
	server.Close()
	return stdout, stderr, seen.String(), err
}

func TestAdoptPrintsEachThread(t *testing.T) {
	stdout, stderr, requests, err := adoptAgainst(t, api.AdoptionDone, "acme/widgets")
	const want = "#1 Fix [2J (at 0123456)\n  not taken   core-approved: By hand.\n  unanswered  merge: Again.\n#2 Broken\n  nothing to take\n"
	if err != nil || stdout != want || requests != "POST ;GET /1;GET /1;GET /2;" {
		t.Errorf("got %v after %s:\n%s", err, requests, stdout)
	}
	for _, part := range []string{"Warning: cms-bot may still be running", "#1 waits: the rate limit", "Taken: 0. Not taken: 1.", "Adopted acme/widgets"} {
		must.Contain(t, stderr, part)
	}
}

func TestAdoptDryRunOnlyReadsAndFailsWithAThread(t *testing.T) {
	stdout, _, requests, err := adoptAgainst(t, api.AdoptionFailing, "acme/widgets", "--dry-run", "--json")
	var report adoptionReport
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || !report.DryRun || len(report.Threads) != 2 || report.Threads[1].Why != "GitHub is down" {
		t.Errorf("got %v:\n%s", err, stdout)
	}
	if requests != "GET ;GET /1/preview;GET /1/preview;GET /2/preview;" || !strings.Contains(fmt.Sprint(err), "1 of the threads") {
		t.Errorf("got %v after %s", err, requests)
	}
}

func TestAdoptSaysWhatItNeeds(t *testing.T) {
	for want, args := range map[string][]string{"with --server": {"acme/widgets", "--server", ""}, "write it as example/project": {"widgets"}} {
		if _, _, requests, err := adoptAgainst(t, "", args...); requests != "" || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v: got %v after %q, want %q", args, err, requests, want)
		}
	}
}
