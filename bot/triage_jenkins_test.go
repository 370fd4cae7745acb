package bot_test

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestKnownFailuresDoNotAcceptARunThatJenkinsNeverFinished(t *testing.T) {
	s := newJenkinsWorld(t, byFiles, nightly+"accept_ib_failures: true\n")
	token := s.uploader("acme/widgets")
	upload := func(parts ...string) {
		s.expectAnswer(uploadRequest(token, append(parts, "arch=el8", "stage=unittest", "report=@"+ibTests)...), http.StatusOK, `"failed":1`)
	}
	s.RequestBuild()
	s.RunUntilIdle()
	s.collect()
	upload("ib="+s.jenkins.Builds()[0].Parameters["RELEASE_NAME"], "end=failed")
	s.RunUntilIdle()

	pull := s.OpenStarted()
	s.collect()
	upload("pull_request=acme/widgets#1", "commit="+pull.View().Head)
	s.Advance(48 * time.Hour)
	s.Tick()
	s.RunUntilIdle()
	s.Contains(pull.ResultComment(), "1 also in the IB")
	s.Equal("verdict", strings.Fields(pull.ResultComment())[0], "-1")
}
