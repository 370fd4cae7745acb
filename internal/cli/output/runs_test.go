package output

import (
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestARunShowsWhoQuarantinedAFailure(t *testing.T) {
	quarantine := &api.Quarantine{By: "maintainer", Until: "2026-04-01", Reason: "it races"}
	var out strings.Builder
	must.OK(t, Run(&out, api.Run{Failures: []api.Failure{{Job: 7, Test: "Sort.Large", Class: "flaky", Quarantine: quarantine}}}))
	must.Contain(t, strings.Join(strings.Fields(out.String()), " "), "QUARANTINED TEST JOB BY UNTIL REASON Sort.Large 7 maintainer 2026-04-01 it races")
}
