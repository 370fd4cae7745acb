package fakejenkins

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// Script tells how the jobs answer a pull request's test, build or pre-check.
type Script struct {
	// Account is the login as which they write on GitHub.
	Account string
	// Arch is the architecture unless the request names one.
	Arch string
	// Stages are the contexts below the root, such as unittest and relvals/nvidia_h100.
	Stages []string
}

// Answering is a run whose first statuses have been posted.
type Answering struct {
	// Head is the commit that the job found when it started.
	Head string

	server *Server
	repo   *fakegithub.Repo
	pull   *fakegithub.Thread
	script Script
	build  Build
	// root is empty for a pre-check. page is the path of the run's files, below ResultsURL.
	root, page string
}

// ResultsURL is the address under which result texts are served.
func (s *Server) ResultsURL() string { return s.http.URL + "/SDT" }

// Answer is Begin and End at once.
func (s *Server) Answer(repo *fakegithub.Repo, build Build, script Script, failed ...string) error {
	a, err := s.Begin(repo, build, script)
	if err != nil {
		return err
	}
	return a.End(failed...)
}

// Begin looks up the pull request's head, and posts the statuses of the scheduler and of a build under way.
// For a run that cms-bot asked for, a Build needs only PULL_REQUESTS and CONTEXT_PREFIX.
func (s *Server) Begin(repo *fakegithub.Repo, build Build, script Script) (*Answering, error) {
	given := build.Parameters
	first, _, _ := strings.Cut(given["PULL_REQUESTS"], " ")
	number, _ := strconv.Atoi(cmp.Or(given["PULL_REQUEST"], strings.TrimPrefix(first, repo.FullName()+"#")))
	pull := repo.Thread(number)
	if pull == nil {
		return nil, fmt.Errorf("%v name no pull request of %s", given, repo.FullName())
	}
	a := &Answering{Head: pull.View().Head, server: s, repo: repo, pull: pull, script: script, build: build}
	if given["PULL_REQUEST"] != "" {
		return a, nil
	}
	prefix, marker := given["CONTEXT_PREFIX"], "required"
	a.root = prefix + "/" + a.arch()
	a.page = fmt.Sprintf("/jenkins-artifacts/pull-request-integration/PR-%.6s/%d", a.Head, build.Item)
	if a.buildsOnly() {
		marker, a.script.Stages = "build_only", nil
	}
	err := errors.Join(
		a.post(a.root+"/"+marker, "pending", "Waiting for tests to start"), a.post(prefix+"/unknown/release", "success", "OK"),
		a.post(a.root, "pending", "Building"), a.post(a.root+"/"+marker, "success", "OK"),
	)
	for _, stage := range a.script.Stages {
		if !isLate(stage) {
			err = errors.Join(err, a.post(a.root+"/"+stage, "pending", "Waiting for the build"))
		}
	}
	return a, err
}

// isLate picks the stages of a flavour, which appear only after the build has passed.
func isLate(stage string) bool { return strings.Contains(stage, "/") }

func (a *Answering) arch() string {
	return cmp.Or(a.build.Parameters["ARCHITECTURE_FILTER"], a.script.Arch)
}

func (a *Answering) buildsOnly() bool {
	return strings.EqualFold(a.build.Parameters["BUILD_ONLY"], "true")
}

func (a *Answering) post(context, state, description string) error {
	return a.repo.SetStatus(a.script.Account, a.Head, fakegithub.Status{
		Context: context, State: state, Description: description, URL: a.server.ResultsURL() + a.page,
	})
}

// End passes every stage but those named. "build" names the build itself, and any name fails a pre-check.
func (a *Answering) End(failed ...string) error {
	sign, list := "+", ""
	if len(failed) > 0 {
		sign, list = "-", "**Failed Tests**: "+strings.Join(failed, " ")+"\n"
	}
	if a.root == "" {
		_, err := a.pull.Comment(a.script.Account, sign+"code-checks\n\nLogs: "+a.server.ResultsURL())
		return err
	}
	text := fmt.Sprintf("%s1\n\n%s**Summary**: %s/summary.html\n**COMMIT**: %s\n**CMSSW**: %s\n", sign, list, a.server.ResultsURL()+a.page, a.Head, a.arch())
	a.server.mu.Lock()
	a.server.results["/SDT/cgi-bin/get_pr_results"+a.page+"/pr-result"] = text
	a.server.mu.Unlock()

	end := func(context, name string) error {
		if slices.Contains(failed, name) {
			return a.post(context, "error", "Errors found")
		}
		return a.post(context, "success", "Passed")
	}
	err, stages := end(a.root, "build"), a.script.Stages
	if slices.Contains(failed, "build") {
		stages = slices.DeleteFunc(slices.Clone(stages), isLate)
	}
	for _, stage := range stages {
		if isLate(stage) {
			err = errors.Join(err, a.post(a.root+"/"+stage, "pending", "Waiting for a node"))
		}
	}
	for _, stage := range stages {
		err = errors.Join(err, end(a.root+"/"+stage, stage))
	}
	if a.buildsOnly() && err == nil {
		_, err = a.pull.Comment(a.script.Account, text)
	}
	return err
}
