package report

import (
	"encoding/hex"
	"encoding/json"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// Every field is set, as a released server stores it.
func TestTheStoredFormOfResults(t *testing.T) {
	const stored = `{"counts":{"passed":8,"failed":9,"errored":10,"skipped":11},` +
		`"failures":[{"test":"test","status":"failed","headline":"headline","excerpt":"excerpt","line":12,"named_only":true}],` +
		`"unreported":[{"test":"test","status":"errored","headline":"headline","excerpt":"excerpt","line":13,"named_only":true}],` +
		`"passed":"BwcHBwcHBwc=","from_log":true,"log":{"headline":"headline","excerpt":"excerpt","line":14,"named_only":true},` +
		`"problems":["problems"],"numbers":{"time":1.5},"summary":"summary"}`
	var read Results
	must.OK(t, json.Unmarshal([]byte(stored), &read))
	if again, err := json.Marshal(read); err != nil || string(again) != stored {
		t.Errorf("got %s and %v, want %s", again, err, stored)
	}
}

func TestTheStoredFormOfCausesAndRetries(t *testing.T) {
	const stored = `{"counts":{"passed":1,"failed":1,"errored":0,"skipped":0},` +
		`"failures":[{"test":"test","status":"failed","causes":[{"text":"text","digest":"digest"}],"within":"entry","cases_run":2,"cases_passed":"BwcHBwcHBwc="}],` +
		`"repeats":1,"lacks_causes":true,"retried":[{"test":"again","status":"passed","headline":"headline"}]}`
	var read Results
	must.OK(t, json.Unmarshal([]byte(stored), &read))
	must.Equal(t, string(must.Get(json.Marshal(read))), stored)
}

func TestTheStoredFormOfPassedTests(t *testing.T) {
	const stored = "3fc4ccfe745870e27692c3ad3540bb80"
	must.Equal(t, hex.EncodeToString(NewTestSet("one", "two")), stored)
}
