package bot

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestKnownFailuresDoNotAcceptARunThatJenkinsNeverFinished(t *testing.T) {
	s := newSite(t, byFiles, nightly+"accept_ib_failures: true\n")
	token := s.uploader("acme/widgets")
	upload := func(parts ...string) {
		s.expectAnswer(uploadRequest(token, append(parts, "arch=el8", "stage=unittest", "report=@"+ibTests)...), http.StatusOK, `"failed":1`)
	}
	s.askForBuild()
	s.settle()
	s.collect()
	upload("ib="+s.jenkins.Builds()[0].Parameters["RELEASE_NAME"], "end=failed")
	s.settle()

	pull := s.openPull()
	pull.say("core-signer", "please test")
	s.collect()
	upload("pull_request=acme/widgets#1", "commit="+pull.View().Head)
	s.advance(48 * time.Hour)
	s.ok(s.bot.queue.Tick(s.Context()))
	s.settle()
	s.contains(pull.result(), "1 also in the IB")
	s.equal("verdict", strings.Fields(pull.result())[0], "-1")
}
