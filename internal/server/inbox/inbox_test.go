package inbox

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/pleasetest/pleasetest/internal/ci"
)

func TestARunsEndIsReadInEveryStoredForm(t *testing.T) {
	for stored, want := range map[string]ci.Verdict{
		`{"run":1,"round":2,"passed":true}`:             {Outcome: ci.OutcomePassed},
		`{"run":1,"round":2,"cancelled":true}`:          {Outcome: ci.OutcomeCancelled},
		`{"run":1,"round":2,"failed_flavours":["amd"]}`: {FailedFlavours: []string{"amd"}},
		`{"run":1,"round":2,"outcome":"timed_out"}`:     {Outcome: ci.OutcomeTimedOut},
	} {
		var got RunEnded
		if err := json.Unmarshal([]byte(stored), &got); err != nil || !reflect.DeepEqual(got, RunEnded{1, 2, want}) {
			t.Errorf("%s: got %+v and %v", stored, got, err)
		}
	}
}
