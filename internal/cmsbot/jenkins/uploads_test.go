package jenkins_test

import (
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	oldBreak = `<testcase name="old"><failure message="error: the old fault"/></testcase>`
	ibTests  = `<testsuite>` + oldBreak + `<testcase name="fresh"/></testsuite>`
	prTests  = `<testsuite>` + oldBreak + `<testcase name="fresh"><failure message="error: a fresh fault"/></testcase></testsuite>`
)

func (s *jenkinsWorld) uploader(repositories ...string) string {
	spec := queue.TokenSpec{Name: fmt.Sprint("jenkins-", s.Serial.Add(1)), Role: queue.RoleUploader, Scope: queue.Scope{Repositories: repositories}}
	return s.NewToken(spec)
}

// uploadRequest takes parts as curl's -F does, with a file's text after "=@".
func uploadRequest(token string, parts ...string) *http.Request {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, part := range parts {
		name, value, _ := strings.Cut(part, "=")
		if text, isFile := strings.CutPrefix(value, "@"); isFile {
			must.Get(io.WriteString(must.Get(form.CreateFormFile(name, name+".txt")), text))
		} else {
			must.Get(io.WriteString(must.Get(form.CreateFormField(name)), value))
		}
	}
	must.Get(0, form.Close())
	request := httptest.NewRequest(http.MethodPost, api.Prefix+"uploads", &body)
	request.Header.Set("Content-Type", form.FormDataContentType())
	request.Header.Set("Authorization", "Bearer "+token)
	return request
}

func (s *jenkinsWorld) expectAnswer(request *http.Request, status int, part string) {
	s.Helper()
	answer := s.Serve(request)
	s.Equal("status of "+answer.Body.String(), answer.Code, status)
	s.Contains(answer.Body.String(), part)
}

func (s *jenkinsWorld) expectPage(path, part string) {
	s.Helper()
	s.expectAnswer(httptest.NewRequest(http.MethodGet, path, nil), http.StatusOK, part)
}

func TestUploadsOfABuildAreTheBaselineForAPullRequests(t *testing.T) {
	s := newJenkinsWorld(t, byFiles, nightly)
	token := s.uploader("acme/widgets")
	s.RequestBuild()
	s.RunUntilIdle()
	s.collect()
	build := []string{"ib=" + s.jenkins.Builds()[0].Parameters["RELEASE_NAME"], "arch=el8", "stage=unittest"}
	for range 2 {
		s.expectAnswer(uploadRequest(token, append(build, "report=@"+ibTests, "end=passed")...), http.StatusOK, `"tests":2,"failed":1,"outcome":"failed"`)
	}
	s.expectAnswer(uploadRequest(token, append(build, "report=@"+prTests, "end=passed")...), http.StatusConflict, "already ended")
	s.RunUntilIdle()

	pull := s.OpenStarted()
	s.collect()
	s.Advance(time.Second)
	job := must.Get(s.jenkins.Begin(s.Repo, s.jenkins.Builds()[1], jobScript))
	s.RunUntilIdle()
	stage := []string{"pull_request=acme/widgets#1 acme/tools#9", "commit=" + job.Head, "arch=el8", "stage=unittest"}
	s.expectAnswer(uploadRequest(token, append(stage, "log=@a first try\n")...), http.StatusOK, `"run":2`)
	s.expectAnswer(uploadRequest(token, append([]string{"log=@the second try\n", "report=@" + prTests}, stage...)...), http.StatusOK, `"failed":2`)
	s.OK(job.End("unittest"))
	s.RunUntilIdle()

	unittest := s.runByID(2).Jobs[1]
	s.Equal("jobs", fmt.Sprint(len(s.runByID(2).Jobs), " ", unittest.Stage), "2 unittest")
	s.Contains(pull.ResultComment(), "a fresh fault", "new", s.AllBuilds()[0].Name)
	s.expectPage("/api/v1/runs/2", `"also-in-ib"`)
	s.expectPage("/runs/2", "a fresh fault")
	s.expectPage(fmt.Sprintf("/jobs/%d", unittest.ID), "the old fault")
	s.expectPage(fmt.Sprintf("/api/v1/jobs/%d/log", unittest.ID), "the second try")
	s.expectPage(fmt.Sprintf("/api/v1/jobs/%d/log?attempt=1", unittest.ID), "a first try")
	s.expectAnswer(uploadRequest(token, append(stage, "report=@"+ibTests)...), http.StatusConflict, "run 2 has already ended: failed")
}

func TestUploadsFindTheirRun(t *testing.T) {
	s := newJenkinsWorld(t, byAPI, "")
	pull, token := s.OpenPull(), s.uploader()
	for _, request := range []string{"please test", "please test for el9", "please test for R2", "please build"} {
		pull.Say("core-signer", request)
	}
	common := []string{"pull_request=ACME/widgets#1", "commit=" + pull.View().Head[:7], "stage=unittest", "report=@" + ibTests}
	for named, run := range map[string]int{
		"arch=el8": 1, "arch=el8 release=R1_2026-03-02-1100 build_only=False": 1, "arch=el9": 2,
		"arch=el8 release=R2": 3, "arch=arm release=R2": 3, "arch=el8 build_only=True": 4,
	} {
		s.expectAnswer(uploadRequest(token, append(strings.Fields(named), common...)...), http.StatusOK, fmt.Sprintf(`"run":%d,`, run))
	}
}

func TestUploadsAreRefusedWithTheCause(t *testing.T) {
	s := newJenkinsWorld(t, byAPI, "storage: {max_log: 1kB}\n")
	pull, token := s.OpenPull(), s.uploader()
	pull.Say("core-signer", "please test")
	head := pull.View().Head
	good := "pull_request=acme/widgets#1 commit=" + head + " arch=el8 stage=unittest log=@text"
	send := func(token, parts string) *http.Request { return uploadRequest(token, strings.Fields(parts)...) }
	for _, c := range []struct {
		old, new string
		status   int
		cause    string
	}{
		{"#1", "#7", 404, "there is no pull request"},
		{"el8", "el9", 404, "asked for no run"},
		{head, "0123456789", 409, "so reports of 0123456789 do not count"},
		{head, "abc", 400, "at least 7"},
		{"acme/widgets#1", "1", 400, "owner/name#number"},
		{"stage=unittest", "", 400, "name the stage"},
		{"unittest", "<b>", 400, "a name is"},
		{"log=@text", "", 400, "send a report or a log"},
		{"log=@text", "report=junit.xml", 400, "must be a file"},
		{"log=@text", "log=@a log=@b", 400, "one log"},
		{"arch=", "architecture=", 400, "no field"},
		{"arch=el8", "arch=el8 end=passed", 400, "only an integration build"},
		{"pull_request=acme/widgets#1", "ib=R1_none", 404, "no integration build"},
	} {
		s.expectAnswer(send(token, strings.Replace(good, c.old, c.new, 1)), c.status, c.cause)
	}
	s.expectAnswer(send(s.uploader("acme/tools"), good), http.StatusNotFound, "the token is not for its repository")
	for _, role := range []queue.Role{queue.RoleAdmin, queue.RoleRunner} {
		other := s.NewToken(queue.TokenSpec{Name: "other-" + string(role), Role: role})
		s.expectAnswer(send(other, good), http.StatusUnauthorized, "--uploader")
	}
	reading := httptest.NewRequest(http.MethodGet, api.Prefix+"runners", nil)
	reading.Header.Set("Authorization", "Bearer "+token)
	s.expectAnswer(reading, http.StatusUnauthorized, "admin")
	large := send(token, good)
	large.ContentLength = api.MaxUploadBytes + 1
	s.expectAnswer(large, http.StatusRequestEntityTooLarge, "at most 512 MiB")
	for _, last := range []string{"log=@", "report=@"} {
		cut := send(token, strings.Replace(good, "log=@text", last+strings.Repeat("x", 200), 1))
		cut.Body = io.NopCloser(io.LimitReader(cut.Body, cut.ContentLength-100))
		s.expectAnswer(cut, http.StatusBadRequest, "")
	}
	s.Equal("jobs after refusals", len(s.runByID(1).Jobs), 0)

	for range queue.MaxUploads {
		s.expectAnswer(send(token, good+strings.Repeat("x", 2000)), http.StatusOK, `"run":1`)
	}
	s.expectPage("/api/v1/jobs/1/log", "cut here, at its limit of 1000 bytes")
	s.expectAnswer(send(token, good), http.StatusConflict, "limit of 20 logs")
	must.Get(pull.Push(s.Change("src/a.cc")))
	s.Wait(time.Second)
	s.expectAnswer(send(token, good), http.StatusConflict, "do not count")
}

func TestUploadMayNameItsStageAsTheStatusDoes(t *testing.T) {
	s := newJenkinsWorld(t, byFiles, "gpus: {nvidia_h100: sm_90}\n")
	pull, token := s.OpenPull(), s.uploader()
	pull.Say("core-signer", "please test")
	form := []string{"pull_request=acme/widgets#1", "commit=" + pull.View().Head, "report=@" + prTests, "stage=relvals/nvidia_h100"}
	s.expectAnswer(uploadRequest(token, form...), http.StatusNotFound, "give arch")
	s.expectAnswer(uploadRequest(token, append(form, "arch=el8")...), http.StatusOK, `"failed":2`)
	job := s.runByID(1).Jobs[0]
	s.Equal("the job", []string{job.Stage, job.Flavour}, []string{"relvals", "nvidia_h100"})
}

func TestAnUploadedLogThatShowsAFailureIsNoPass(t *testing.T) {
	s := newJenkinsWorld(t, byAPI, "")
	pull, token := s.OpenPull(), s.uploader()
	pull.Say("core-signer", "please test")
	form := []string{"pull_request=acme/widgets#1", "commit=" + pull.View().Head, "arch=el8", "stage=unittest", "log=@1 failed, 2 passed in 0.04s\n"}
	s.expectAnswer(uploadRequest(token, form...), http.StatusOK, "line 1 shows a failure")
	s.Equal("the stage", string(s.runByID(1).Jobs[0].Outcome), "failed")
}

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

func TestAnUploadedLogIsReadAgainstThatOfThePassingBuild(t *testing.T) {
	const harmless = "log=@KeyError: 'cache'\n"
	s := newJenkinsWorld(t, byFiles, nightly)
	token := s.uploader("acme/widgets")
	s.RequestBuild()
	s.RunUntilIdle()
	s.collect()
	build := "ib=" + s.jenkins.Builds()[0].Parameters["RELEASE_NAME"]
	s.expectAnswer(uploadRequest(token, build, "arch=el8", "stage=unittest", harmless, "end=passed"), http.StatusOK, `"outcome":"passed"`)
	s.RunUntilIdle()

	pull := s.OpenStarted()
	s.collect()
	s.Advance(time.Second)
	job := must.Get(s.jenkins.Begin(s.Repo, s.jenkins.Builds()[1], jobScript))
	s.RunUntilIdle()
	log := strings.Replace(harmless, "@", "@[ RUN      ] Mesh.Loads\n", 1) + "cannot load the mesh\n[  FAILED  ] Mesh.Loads (1 ms)\n"
	s.expectAnswer(uploadRequest(token, "pull_request=acme/widgets#1", "commit="+job.Head, "arch=el8", "stage=unittest", log), http.StatusOK, `"failed":1`)
	s.OK(job.End("unittest"))
	s.RunUntilIdle()
	s.Contains(pull.ResultComment(), "Mesh.Loads")
	s.expectPage("/api/v1/runs/2", `"headline":"cannot load the mesh"`)
}

func TestABuildInJenkinsIsNotSearched(t *testing.T) {
	s := newJenkinsWorld(t, byFiles, nightly, harness.Investigating)
	token := s.uploader("acme/widgets")
	for i, tests := range []string{ibTests, prTests} {
		s.Advance(time.Hour)
		s.PushTo(s.Repo)
		s.RequestBuild()
		s.RunUntilIdle()
		s.collect()
		name := s.jenkins.Builds()[i].Parameters["RELEASE_NAME"]
		s.expectAnswer(uploadRequest(token, "ib="+name, "arch=el8", "stage=unittest", "report=@"+tests, "end=failed"), http.StatusOK, fmt.Sprint(`"failed":`, i+1))
		s.RunUntilIdle()
		s.ExpectAbsent(s.Visitor().Text(api.Prefix+"ibs/"+name, http.StatusOK), `"searches"`)
	}
}
