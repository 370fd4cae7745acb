package triage

import (
	"encoding/json"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// Every field is set, as a server stores it.
func TestTheStoredFormOfATriage(t *testing.T) {
	const stored = `{"at":"2026-03-04T05:06:07Z","compared":true,"unconfirmed":true,"unfinished":true,` +
		`"baselines":[{"name":"name","run_id":1,"commit":"commit","created_at":"2026-03-04T05:06:07Z","confidential":true,` +
		`"since":{"count":2,"listed":[{"sha":"sha","subject":"subject"}]}}],` +
		`"jobs":[{"id":3,"stage":"stage","flavour":"flavour","decides":true,"baseline":4,` +
		`"failures":[{"test":"test","within":"entry","headline":"headline","excerpt":"excerpt","line":5,"named_only":true,` +
		`"class":"new","cause_not_compared":true,"other_cause":true,"contrast":[{"here":"here","baseline":"baseline","differs":true}],"fixed_later":true}],` +
		`"fixed":["fixed"],"gap":"blocked","problems":["problems"],"ended_otherwise":true,"older_baseline":true,` +
		`"differences":[{"fact":"fact","here":"here","baseline":"baseline"}],` +
		`"numbers":[{"name":"name","value":6.5,"baseline":7.5,"from":"from","confidential":true,"limited":true,"over":true,"rejects":true}],` +
		`"summary":"summary"}]}`
	var read Report
	must.OK(t, json.Unmarshal([]byte(stored), &read))
	if again, err := json.Marshal(read); err != nil || string(again) != stored {
		t.Errorf("got %s and %v, want %s", again, err, stored)
	}
}
