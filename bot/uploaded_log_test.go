package bot_test

import (
	"net/http"
	"testing"
)

func TestAnUploadedLogThatShowsAFailureIsNoPass(t *testing.T) {
	s := newJenkinsWorld(t, byAPI, "")
	pull, token := s.OpenPull(), s.uploader()
	pull.Say("core-signer", "please test")
	form := []string{"pull_request=acme/widgets#1", "commit=" + pull.View().Head, "arch=el8", "stage=unittest", "log=@1 failed, 2 passed in 0.04s\n"}
	s.expectAnswer(uploadRequest(token, form...), http.StatusOK, "line 1 shows a failure")
	s.Equal("the stage", string(s.runByID(1).Jobs[0].Outcome), "failed")
}
