package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/api"
)

func TestStatusTakesANameOrAnAddress(t *testing.T) {
	for _, argument := range []string{
		"acme/widgets#12", " acme/widgets#12\r\n", "acme/widgets/12", "acme/widgets/pull/12", "github.com/acme/widgets/pull/12",
		"https://github.com/acme/widgets/pull/12/files", "https://github.com/acme/widgets/issues/12#issuecomment-3",
		"https://github.com/acme/widgets/pull/12/commits/1234567", "https://ci.example.org/bot/threads/acme/widgets/12?after=3",
	} {
		if path, err := threadPath(argument); path != "threads/acme/widgets/12" {
			t.Errorf("%q gave %q, %v", argument, path, err)
		}
	}
	for _, argument := range []string{"", "12", "#12", "widgets#12", "acme/widgets", "acme/widgets#0", "acme/..#1", "acme/widgets#1x"} {
		if path, err := threadPath(argument); err == nil || !strings.Contains(err.Error(), "owner/repo#12") {
			t.Errorf("%q gave %q, %v", argument, path, err)
		}
	}
}

func TestStatusPrintsAThreadAsText(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/threads/acme/widgets/12" {
			t.Errorf("asked for %s", r.URL)
		}
		_ = json.NewEncoder(w).Encode(api.Thread{
			Repository: "acme/widgets", Number: 12, PullRequest: true, Title: "Fix\x1b[2J it", Author: "ada", State: "open",
			URL: "https://github.example/12", Base: "main", Head: "0123456789", Summary: "Waiting for the signature of core",
			Blockers:   []api.Blocker{{Why: "It is not signed.", Who: []string{"bo"}}},
			Signatures: []api.Signature{{Category: "core", Status: "pending", Lapse: &api.Lapse{By: "bo", Commit: "abcdef012"}}},
			Runs:       []api.ThreadRun{{ID: 7, Kind: "test", State: "passed", Requester: "bo", Current: true}, {ID: 6}},
		})
	}))
	defer server.Close()
	want := `acme/widgets#12: Fix [2J it
open, by ada, into main at 0123456
https://github.example/12

Waiting for the signature of core
  - It is not signed. Ask bo.

CATEGORY  STATUS  BY  COMMIT
core      lapsed  bo  abcdef0

RUN  KIND  STATE   TARGET  BY
7    test  passed  -       bo
`
	if out, err := execute("status", "acme/widgets#12", "--server", server.URL); err != nil || out != want {
		t.Errorf("got %v and:\n%s", err, out)
	}
}
