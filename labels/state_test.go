package labels_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/labels"
)

// The file is what a release stored. It is never written again: a new format gets a new file.
func TestFormat1StillOpens(t *testing.T) {
	data := must.Get(os.ReadFile("testdata/state-1.json"))
	w := newWorld(t, cms(t), release, nil)
	w.state = decode(t, data)
	want := []string{
		"allow-guest", "backport", "bug-fix", "core-approved", "dqm-rejected", "hold", "orp-pending", "pending-signatures",
		"reconstruction-pending", "requires-external", "tests-approved", "tests-ib-failure", "urgent",
	}
	must.Equal(t, w.labels(), want)
	var compact bytes.Buffer
	must.OK(t, json.Compact(&compact, data))
	wantSame(t, "stored again", encode(t, w.state), compact.Bytes())
}

func TestAnUnreadableStateIsRefused(t *testing.T) {
	for data, want := range map[string]string{
		`{"version": 2}`:                    "upgrade",
		`{"version": 2, "thread": "other"}`: "upgrade",
		`{"version": 1, "thread": "other"}`: "reading a stored thread",
	} {
		var state labels.State
		if err := state.UnmarshalJSON([]byte(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", data, err, want)
		}
	}
}

// withCommands returns a pull request with so many commands, a minute apart.
func withCommands(tb testing.TB, comments int) *world {
	tb.Helper()
	w := opened(tb, cms(tb))
	bodies := []string{"+1", "please test", "hold", "type bug", "unhold", "-1", "enable gpu"}
	for i := range comments {
		w.now = w.now.Add(time.Minute)
		w.say("core-signer", bodies[i%len(bodies)])
	}
	return w
}

func TestTheStateDoesNotGrowWithTheThread(t *testing.T) {
	if size := len(encode(t, withCommands(t, 1000).state)); size > 12_000 {
		t.Errorf("after 1,000 commands the state takes %d bytes", size)
	}
}

// BenchmarkEvent includes reading and storing the state, as every event does.
func BenchmarkEvent(b *testing.B) {
	for _, comments := range []int{10, 100, 1000, 10000} {
		b.Run(fmt.Sprintf("after %d comments", comments), func(b *testing.B) {
			w := withCommands(b, comments)
			stored, c := encode(b, w.state), w.write("core-signer", "+1")
			for b.Loop() {
				w.state, w.effects = decode(b, stored), nil
				w.deliver(c)
				w.view()
				encode(b, w.state)
			}
			b.ReportMetric(float64(len(stored)), "stored-bytes")
		})
	}
}
