package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return NewClient(server.URL+"/", "secret", nil)
}

// Runners and servers of different releases meet, so the bytes are pinned here.
func TestTheWireFormat(t *testing.T) {
	requests, answers := make(chan string, 1), make(chan string, 1)
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- fmt.Sprintf("%s %s %s %s", r.Method, r.URL, ReadToken(r), body)
		fmt.Fprint(w, <-answers)
	})
	ctx, lease := t.Context(), Lease{Attempt: 7, Epoch: 2}
	for _, c := range []struct {
		call            func() (any, error)
		request, answer string
		want            any
	}{{
		func() (any, error) {
			return client.Claim(ctx, Claim{
				Runner: "box", Session: "s", Key: "k", Version: "v1", Tags: []string{"rdma"}, Simulated: true, Wait: Duration(time.Second),
				Cards: []Card{{ID: "0", Flavour: "amd_mi300x", Brand: "amd", Architecture: "gfx942", MemoryMiB: 8, Busy: true, Problem: "hot"}},
			})
		},
		`POST /runner/v1/claim secret {"runner":"box","session":"s","key":"k","version":"v1","tags":["rdma"],"simulated":true,"cpu_slot_free":false,` +
			`"cards":[{"id":"0","flavour":"amd_mi300x","brand":"amd","architecture":"gfx942","memory_mib":8,"busy":true,"problem":"hot"}],"wait_ms":1000}`,
		`{"attempt":7,"epoch":2,"run":3,"job":4,"stage":"unit","flavour":"f","kind":"test","cards":["0"],"script":"make","env":{"A":"b"},
		"time_limit_ms":60000,"lease_ms":1000,"untrusted":true,"from_a_later_release":1,"checkouts":[{"repository":"o/r","clone_url":"u",
		"clone_token":"t","base_branch":"main","base_sha":"b","heads":[{"pull_request":5,"sha":"h"}]}]}`,
		&Assignment{
			Lease: lease, Run: 3, Job: 4, Stage: "unit", Flavour: "f", Kind: KindTest, Cards: []string{"0"}, Script: "make",
			Env: map[string]string{"A": "b"}, TimeLimit: Duration(time.Minute), LeaseDuration: Duration(time.Second), Untrusted: true,
			Checkouts: []Checkout{{Repository: "o/r", CloneURL: "u", CloneToken: "t", BaseBranch: "main", BaseSHA: "b", Heads: []Head{{5, "h"}}}},
		},
	}, {
		func() (any, error) { return client.Renew(ctx, lease, Renew{}) },
		`POST /runner/v1/attempts/7/renew?epoch=2 secret {"wait_ms":0}`,
		`{"action":"cancel","reason":"aborted"}`, Renewal{Action: ActionCancel, Reason: "aborted"},
	}, {
		func() (any, error) { return client.AppendLog(ctx, lease, 10, []byte("\xff\n")) },
		"POST /runner/v1/attempts/7/log?epoch=2&offset=10 secret \xff\n",
		`{"size":12,"full":true}`, LogState{Size: 12, Full: true},
	}, {
		func() (any, error) {
			return nil, client.Finish(ctx, lease, Result{Outcome: OutcomeConflict, ExitCode: new(0), Detail: "d", Conflict: &Conflict{"o/r", 5, []string{"a"}}})
		},
		`POST /runner/v1/attempts/7/finish?epoch=2 secret {"outcome":"conflict","exit_code":0,"detail":"d","conflict":{"repository":"o/r","pull_request":5,"files":["a"]}}`,
		"", nil,
	}} {
		answers <- c.answer
		got, err := c.call()
		must.OK(t, err)
		if diff := cmp.Diff(c.request, <-requests) + cmp.Diff(c.want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestRefusalsKeepTheirKindAndOtherErrorsTheirSecrets(t *testing.T) {
	for _, kind := range []error{ErrUnauthorized, ErrLeaseLost, ErrBadRequest, ErrTooLarge, errors.New("database")} {
		client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) { WriteError(w, fmt.Errorf("%w: because", kind)) })
		err := client.Finish(t.Context(), Lease{}, Result{})
		refusal := kind.Error() != "database"
		if errors.Is(err, kind) != refusal || Permanent(err) != refusal || strings.Contains(err.Error(), "because") != refusal {
			t.Errorf("%v arrived as %v", kind, err)
		}
	}
}

func TestWhatAProxyAnswers(t *testing.T) {
	for status, want := range map[int]error{
		200: ErrUnavailable, 307: ErrUnavailable, 400: ErrUnavailable, 404: ErrUnavailable, 409: ErrUnavailable,
		429: ErrUnavailable, 502: ErrUnavailable, 401: ErrUnauthorized, 413: ErrTooLarge,
	} {
		client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("a redirect was followed")
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			fmt.Fprint(w, "<html>")
		})
		if _, err := client.Claim(t.Context(), Claim{}); !errors.Is(err, want) {
			t.Errorf("%d gave %v, want %v", status, err, want)
		}
	}
}

func TestBadRequests(t *testing.T) {
	request := func(query, body string) *http.Request {
		r := httptest.NewRequest(http.MethodPost, "/?"+query, strings.NewReader(body))
		r.SetPathValue(ParamAttempt, "7")
		return r
	}
	_, noEpoch := ReadLease(request("", ""))
	_, _, negative := ReadLogChunk(request("offset=-1", ""))
	_, _, largest := ReadLogChunk(request("offset=0", strings.Repeat("x", MaxLogChunkBytes)))
	_, _, large := ReadLogChunk(request("offset=0", strings.Repeat("x", MaxLogChunkBytes+1)))
	_, notJSON := ReadMessage[Claim](request("", "{"))
	for i, c := range [][2]error{{noEpoch, ErrBadRequest}, {negative, ErrBadRequest}, {largest, nil}, {large, ErrTooLarge}, {notJSON, ErrBadRequest}} {
		if !errors.Is(c[0], c[1]) {
			t.Errorf("case %d: got %v, want %v", i, c[0], c[1])
		}
	}
	for _, text := range []string{"-1", "9223372036854775807", `"1s"`} {
		if err := json.Unmarshal([]byte(text), new(Duration)); err == nil {
			t.Errorf("%s was taken as a duration", text)
		}
	}
}
