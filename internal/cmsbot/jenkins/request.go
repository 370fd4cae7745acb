// Package jenkins has runs carried out by Jenkins jobs that were written for cms-bot. It leaves their
// parameters in a file or calls the remote API, and follows each run by the statuses and comments that they post.
package jenkins

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
)

// Purpose is what a request asks for.
type Purpose string

// The purposes.
const (
	Test     Purpose = "test"
	Abort    Purpose = "abort"
	Precheck Purpose = "precheck"
	IB       Purpose = "ib"
)

// Request is one start of a Jenkins job.
type Request struct {
	Purpose Purpose
	File    string
	// After are the other files that must have been collected first, to keep the order.
	After      []string
	Parameters map[string]string
}

// Job names the job of the remote API for a purpose. It is empty if there is none.
func (p Purpose) Job(jobs config.JenkinsJobs) string {
	return map[Purpose]string{Test: jobs.Test, Abort: jobs.Abort, Precheck: jobs.Precheck, IB: jobs.IB}[p]
}

// Identifiers are the parameters without which a job could not tell what it is asked for.
func (p Purpose) Identifiers() []string {
	switch p {
	case Precheck:
		return []string{"PULL_REQUEST"}
	case IB:
		return []string{"RELEASE_NAME", "ARCHITECTURE"}
	}
	return []string{"PULL_REQUESTS"}
}

// pullRequest is a pull request's run, with what is needed to spell it.
type pullRequest struct {
	Run     ci.RunSpec
	Jenkins *config.Jenkins
	Policy  *config.Repository
	// Context is the first word of the jobs' commit statuses.
	Context string
}

// Start asks for the run. The error says which value must not reach the jobs.
func (p pullRequest) Start() (Request, error) {
	if p.Run.Kind == ci.KindPrecheck {
		own := map[string]string{"PULL_REQUEST": strconv.Itoa(p.Run.Owner.Number), "CONTEXT_PREFIX": p.contextPrefix()}
		defaults := map[string]string{"CMSSW_TOOL_CONF": "", "APPLY_PATCH": "false"}
		return Request{Purpose: Precheck, File: p.file("code-checks"), Parameters: overlay(defaults, p.Jenkins.Parameters, own)}, checkPlain(own)
	}
	parameters, err := p.testParameters()
	request := Request{Purpose: Test, File: p.file("tests"), After: p.testFiles(), Parameters: parameters}
	if p.Jenkins.UserTests {
		request.File = p.file("user-tests")
	}
	return request, err
}

// Abort asks for a test or a build to be stopped.
func (p pullRequest) Abort() (Request, error) {
	parameters, err := p.testParameters()
	delete(parameters, "RUN_LABEL")
	return Request{Purpose: Abort, File: p.file("abort"), After: p.testFiles(), Parameters: parameters}, err
}

func (p pullRequest) file(kind string) string {
	return fmt.Sprintf("trigger-%s-%s-%d.properties", kind, strings.ReplaceAll(p.Run.Repository.Name, "/", "-"), p.Run.Owner.Number)
}

func (p pullRequest) testFiles() []string {
	return []string{p.file("tests"), p.file("user-tests"), p.file("abort")}
}

func (p pullRequest) contextPrefix() string {
	prefix := p.Context + "/" + strconv.Itoa(p.Run.Owner.Number)
	if p.Run.Kind == ci.KindBuild {
		return prefix + "/build"
	}
	return prefix
}

func (p pullRequest) testParameters() (map[string]string, error) {
	run := p.Run
	own := map[string]string{
		"PULL_REQUESTS":       strings.Join(append([]string{fmt.Sprintf("%s#%d", run.Repository.Name, run.Owner.Number)}, run.With...), " "),
		"CONTEXT_PREFIX":      p.contextPrefix(),
		"BUILD_ONLY":          "False",
		"RELEASE_FORMAT":      run.AskedTarget.Release,
		"ARCHITECTURE_FILTER": run.AskedTarget.Arch,
		"ENABLE_BOT_TESTS":    strings.ToUpper(sortedList(run.Enabled)),
		"SELECTED_GPU_TYPES":  sortedList(run.GPUs),
		"MATRIX_EXTRAS":       sortedList(run.Workflows),
	}
	if run.Kind == ci.KindBuild {
		own["BUILD_ONLY"] = "True"
	}
	if err := cmp.Or(checkPlain(own), checkVariables(run.Variables, own, p.Policy)); err != nil {
		return nil, err
	}
	asked := overlay(own, run.Variables)
	// An empty value replaces the job's default, which only `enable none` asks for.
	maps.DeleteFunc(asked, func(name, value string) bool { return value == "" && (name != "ENABLE_BOT_TESTS" || !run.EnablesNone) })
	return overlay(map[string]string{"EXTRA_RELVALS_TESTS": "THREADING GPU HIGH_STATS NANO RNTUPLE"}, p.Jenkins.Parameters, asked), nil
}

// ibRequest asks for an integration build. Its position among the configured ones orders the files.
func ibRequest(definition *config.IntegrationBuild, name string, position int) (Request, error) {
	// The later builds of one minute have a number after the slot.
	slot := strings.TrimPrefix(name, definition.Name+"_")
	own := map[string]string{
		"RELEASE_NAME": name, "RELEASE_QUEUE": definition.Name, "ARCHITECTURE": definition.Target.Arch,
		"DATE_FORMAT": slot[:min(len(slot), len("YYYY-MM-DD-HHMM"))],
		// Empty forces a build. An unchanged one has been skipped before it comes here.
		"RELEASE_LIST": "",
	}
	defaults := map[string]string{
		"BUILD_PATCH_RELEASE": "false", "FORCE_FULL_IB": "false", "SKIP_TESTS": "false",
		"PRODUCTION_ARCH": "", "DOCKER_IMG": "", "SLAVE_LABELS": "", "DEBUG_EXTERNALS": "", "BUILD_OPTS": "",
	}
	return Request{
		Purpose: IB, File: fmt.Sprintf("properties-%03d-%s-%s.txt", position, name, definition.Target.Arch),
		Parameters: overlay(defaults, definition.Pipeline.Jenkins.Parameters, definition.Parameters, own),
	}, checkPlain(own)
}

// overlay joins maps. The later ones win.
func overlay(layers ...map[string]string) map[string]string {
	joined := map[string]string{}
	for _, layer := range layers {
		maps.Copy(joined, layer)
	}
	return joined
}

func sortedList(items []string) string { return strings.Join(slices.Sorted(slices.Values(items)), ",") }
