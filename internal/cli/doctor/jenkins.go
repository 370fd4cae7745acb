package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot/jenkins"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

const jenkinsTimeout = 15 * time.Second

// checkJenkins says nothing unless a pipeline that is in use is handed over.
func (e *checker) checkJenkins(ctx context.Context, report reporter) {
	if e.config == nil {
		return
	}
	untagged := map[string]bool{}
	for _, build := range e.config.IntegrationBuilds {
		if build.Pipeline.Jenkins != nil && !build.Tag && !untagged[build.Name] {
			untagged[build.Name] = true
			report(Warning, "the builds of "+build.Name+" are not tagged, and cms-bot's jobs find the commit by its tag", `give them "tag: true"`)
		}
	}
	for _, pipeline := range e.config.Pipelines() {
		switch {
		case pipeline.Jenkins == nil:
		case pipeline.Jenkins.URL != "":
			checkJenkinsJobs(ctx, pipeline, report)
		default:
			checkJenkinsDirectory(pipeline, report)
		}
	}
}

// checkJenkinsDirectory writes a file that no collector takes, and removes it.
func checkJenkinsDirectory(pipeline *config.Pipeline, report reporter) {
	directory, key := jenkins.Directory(pipeline.Jenkins.Directory), rand.Text()
	probe := jenkins.Request{File: key, Parameters: map[string]string{"PROBE": key}}
	if err := directory.Stage(key, probe); err != nil {
		report(Fault, "pipeline "+pipeline.Name+" cannot leave its files: "+err.Error(), "create or mount the directory, make room in it, and let the server's user write there")
	} else if err := directory.Discard(key); err != nil {
		report(Fault, err.Error(), "let the server's user remove and rename its files there")
	} else {
		report(OK, "pipeline "+pipeline.Name+" can leave its files in "+string(directory), "")
	}
}

func checkJenkinsJobs(ctx context.Context, pipeline *config.Pipeline, report reporter) {
	client, err := jenkins.NewClient(pipeline.Jenkins)
	if err != nil {
		report(Fault, "pipeline "+pipeline.Name+": "+err.Error(), `run this where the server runs, and check "token" and "header"`)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, jenkinsTimeout)
	defer cancel()
	for _, purpose := range []jenkins.Purpose{jenkins.Test, jenkins.Abort, jenkins.Precheck, jenkins.IB} {
		name := purpose.Job(pipeline.Jenkins.Jobs)
		if name == "" {
			continue
		}
		_, err := client.Job(ctx, name, purpose)
		if fix := signInFix(pipeline.Jenkins, err); fix != "" {
			report(Fault, "pipeline "+pipeline.Name+" cannot sign in: "+err.Error(), fix)
			return
		}
		if _, refused := errors.AsType[*jenkins.Refusal](err); refused {
			report(Fault, "pipeline "+pipeline.Name+": "+err.Error(), `check the job's name under "jobs", and that the user may read and build it`)
		} else if err != nil {
			report(Fault, "pipeline "+pipeline.Name+" cannot reach Jenkins: "+err.Error(), `check "url"`)
			return
		} else {
			report(OK, "pipeline "+pipeline.Name+" finds the Jenkins job "+name, "")
		}
	}
}

// signInFix is empty unless Jenkins, or a sign-on before it, turned a read away. A job that the user may not see is a 404.
func signInFix(settings *config.Jenkins, err error) string {
	fix := `check "user" and "token"; a Jenkins behind a sign-on may take no API token, and needs the sign-on's "header"`
	if settings.Header.Name != "" {
		fix = `check the name and the value of "header", and that "url" is the address which trusts it: a public proxy usually drops such a header`
	}
	refusal, refused := errors.AsType[*jenkins.Refusal](err)
	switch {
	case errors.Is(err, jenkins.ErrWebPage):
		return "if that is a sign-on page, " + fix
	case !refused:
	case refusal.Redirect != "":
		return "it points to " + safetext.OneLine(refusal.Redirect, 200) + `; if Jenkins is there, change "url"; if that is a sign-on page, ` + fix
	case refusal.Status == http.StatusUnauthorized, refusal.Status == http.StatusForbidden:
		return fix + "; the user also needs the permission Overall/Read"
	}
	return ""
}
