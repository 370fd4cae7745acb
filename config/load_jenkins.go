package config

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/pleasetest/pleasetest/internal/text/weburl"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const defaultJenkinsTimeout = day

type rawJenkins struct {
	Directory  text                             `yaml:"directory" doc:"The directory on the server in which .properties files are left."`
	URL        text                             `yaml:"url" doc:"The address of the Jenkins whose remote API is called, in place of a directory."`
	User       text                             `yaml:"user" doc:"The Jenkins user that calls it."`
	Token      rawJenkinsToken                  `yaml:"token" doc:"Where that user's API token is."`
	Header     yamlfile.Value[rawJenkinsHeader] `yaml:"header" doc:"A header that signs in, for a Jenkins behind a sign-on."`
	Jobs       rawJenkinsJobs                   `yaml:"jobs" doc:"The jobs that the remote API starts, as folder/job."`
	UserTests  bool                             `yaml:"user_tests" doc:"Test requests are left as trigger-user-tests files."`
	Parameters yamlfile.Map[text]               `yaml:"parameters" doc:"More parameters for every request."`
	Timeout    duration                         `yaml:"timeout" doc:"How long a run may take, from the request to the result."`
	Account    text                             `yaml:"account" doc:"The GitHub account as which the jobs report."`
	Context    text                             `yaml:"context" doc:"The first word of the jobs' commit statuses."`
	Results    text                             `yaml:"results" doc:"The address under which the jobs' result texts are."`
	Settle     duration                         `yaml:"settle" doc:"How long a pass waits for more stages to appear."`
}

type rawJenkinsToken struct {
	File text `yaml:"file" doc:"The file on the server that holds it."`
	Env  text `yaml:"env" doc:"The server's environment variable that holds it."`
}

type rawJenkinsHeader struct {
	Name text `yaml:"name" doc:"The header's name."`
	File text `yaml:"file" doc:"The file on the server that holds its value."`
	Env  text `yaml:"env" doc:"The server's environment variable that holds its value."`
}

type rawJenkinsJobs struct {
	Test     text `yaml:"test" doc:"The job for test and build requests."`
	Abort    text `yaml:"abort" doc:"The job that aborts them."`
	Precheck text `yaml:"precheck" doc:"The job for pre-checks."`
	IB       text `yaml:"ib" doc:"The job for integration builds."`
}

func (l *loader) jenkins(written yamlfile.Value[rawJenkins]) *Jenkins {
	raw := written.V
	reporter := l.reporter(rawCMSBot{Account: raw.Account, Context: raw.Context, Results: raw.Results, Settle: raw.Settle})
	jenkins := &Jenkins{
		Directory: strings.TrimSpace(raw.Directory.V), URL: l.jenkinsAddress(raw.URL), User: strings.TrimSpace(raw.User.V),
		Token:  Secret{File: strings.TrimSpace(raw.Token.File.V), Variable: strings.TrimSpace(raw.Token.Env.V)},
		Header: l.jenkinsHeader(raw.Header),
		Jobs: JenkinsJobs{
			Test: l.jenkinsJob(raw.Jobs.Test), Abort: l.jenkinsJob(raw.Jobs.Abort),
			Precheck: l.jenkinsJob(raw.Jobs.Precheck), IB: l.jenkinsJob(raw.Jobs.IB),
		},
		UserTests: raw.UserTests, Parameters: l.jenkinsParameters(raw.Parameters),
		Timeout: l.timeLimit(raw.Timeout, defaultJenkinsTimeout),
		Account: reporter.Account, Context: reporter.Context, Results: reporter.Results, Settle: reporter.Settle,
	}
	hasUser := jenkins.User != "" || jenkins.Token != Secret{}
	isUserWhole := jenkins.User != "" && !strings.Contains(jenkins.User, ":") && (jenkins.Token.File == "") != (jenkins.Token.Variable == "")
	hasAPIKeys := hasUser || raw.Header.Set || jenkins.Jobs != JenkinsJobs{}
	switch {
	case (jenkins.Directory == "") == (jenkins.URL == ""):
		l.Add(written.Pos, "Jenkins needs one way to be reached", `give either "directory" or "url"`)
	case jenkins.URL == "" && hasAPIKeys:
		l.Add(raw.Directory.Pos, `"header", "user", "token" and "jobs" are for the remote API`, `remove them, or give "url" in place of "directory"`)
	case jenkins.URL == "" && !path.IsAbs(jenkins.Directory):
		l.Add(raw.Directory.Pos, quote(jenkins.Directory)+" would depend on where the server is started", `write the whole path, from "/"`)
	case jenkins.URL == "":
	case !isUserWhole && (hasUser || !raw.Header.Set):
		l.Add(raw.URL.Pos, "the remote API needs a user and its API token", `give "user", and "token" with either "file" or "env"; behind a sign-on, "header" alone may do`)
	case hasUser && strings.EqualFold(jenkins.Header.Name, "Authorization"):
		l.Add(raw.Header.Pos, `"user" and "token" are sent in this header too`, "remove them, or the header")
	case jenkins.UserTests:
		l.Add(raw.URL.Pos, `"user_tests" only changes the names of files`, `remove it, and name that job under "jobs" as "test"`)
	}
	return jenkins
}

var (
	headerPattern = regexp.MustCompile(`^\w[\w.-]{0,99}$`)
	// ownHeaders belong to the request itself.
	ownHeaders = []string{"host", "connection", "content-length", "content-type", "transfer-encoding"}
)

func (l *loader) jenkinsHeader(written yamlfile.Value[rawJenkinsHeader]) Secret {
	raw := written.V
	header := Secret{Name: strings.TrimSpace(raw.Name.V), File: strings.TrimSpace(raw.File.V), Variable: strings.TrimSpace(raw.Env.V)}
	switch {
	case !written.Set:
	case !headerPattern.MatchString(header.Name):
		// The name is not repeated, since the value may have been written with it.
		l.Add(written.Pos, "the header needs a name, without its value", `write it as in "name: X-Forwarded-User"`)
	case slices.Contains(ownHeaders, strings.ToLower(header.Name)):
		l.Add(raw.Name.Pos, quote(header.Name)+" cannot carry a sign-on", "name the header that the sign-on reads")
	case (header.File == "") == (header.Variable == ""):
		l.Add(written.Pos, "the header's value is a secret, and needs one place", `give either "file" or "env"`)
	}
	return header
}

func (l *loader) jenkinsAddress(written text) string {
	address := strings.TrimRight(strings.TrimSpace(written.V), "/")
	if address == "" {
		return ""
	}
	// The address is not repeated, since it may hold a password.
	switch u, isPlain := weburl.Plain(address); {
	case !isPlain && strings.Contains(address, "@"):
		l.Add(written.Pos, "the address holds a credential", `move it to "user" and "token"`)
	case !isPlain:
		l.Add(written.Pos, "this is not the address of a Jenkins", "write it as in https://ci.example.org/jenkins")
	case weburl.Exposed(u):
		l.Add(written.Pos, "the token would travel over plain http beyond this machine", "use https")
	}
	return address
}

func (l *loader) jenkinsJob(written text) string {
	name := strings.Trim(strings.TrimSpace(written.V), "/")
	unnamed := func(part string) bool { return part == "" || part == "." || part == ".." }
	if written.Set && (slices.ContainsFunc(strings.Split(name, "/"), unnamed) || strings.ContainsAny(name, `?*%!@#$^&|<>[]:;\`)) {
		l.Add(written.Pos, quote(name)+" is not the name of a Jenkins job", "write its full name and not its address, as in folder/job")
	}
	return name
}

func (l *loader) jenkinsParameters(entries yamlfile.Map[text]) map[string]string {
	if len(entries) == 0 {
		return nil
	}
	parameters := map[string]string{}
	for _, entry := range entries {
		name, value := keyOf(entry), strings.TrimSpace(entry.Value.V)
		if !variablePattern.MatchString(name.V) {
			l.Add(name.Pos, quote(name.V)+" is not the name of a parameter", `use letters, digits and "_", and give a value as "NAME: value"`)
		}
		if strings.ContainsFunc(value, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsPrint(r) || r == '\\' }) {
			l.Add(name.Pos, "a .properties file cannot carry the value of "+quote(name.V), "keep to one line of ASCII, without a backslash")
		}
		parameters[name.V] = value
	}
	return parameters
}

// checkJenkinsUses comes last, because what a pipeline needs depends on what it is used for.
func (l *loader) checkJenkinsUses(entries yamlfile.Map[rawPipeline], config *Config) {
	reported := map[string]bool{}
	report := func(pipeline *Pipeline, cause, fix string) {
		at := slices.IndexFunc(entries, func(e yamlfile.Entry[rawPipeline]) bool { return keyOf(e).V == pipeline.Name })
		if cause = "pipeline " + quote(pipeline.Name) + " " + cause; !reported[cause] {
			reported[cause] = true
			l.Add(entries[at].Pos, cause, fix)
		}
	}
	needJob := func(pipeline *Pipeline, job, key, use string) {
		if pipeline.Jenkins.URL != "" && job == "" {
			report(pipeline, "names no Jenkins job for "+use, `add "`+key+`:" under "jobs"`)
		}
	}
	for _, r := range config.Repositories {
		for _, branch := range r.Branches {
			if branch.Pipeline.runsOnJenkins() && branch.TakesPullRequests() {
				needJob(branch.Pipeline, branch.Pipeline.Jenkins.Jobs.Test, "test", "tests")
			}
			if branch.Precheck.runsOnJenkins() && branch.TakesPullRequests() {
				needJob(branch.Precheck, branch.Precheck.Jenkins.Jobs.Precheck, "precheck", "pre-checks")
			}
		}
	}
	for _, build := range config.IntegrationBuilds {
		if build.Pipeline.runsOnJenkins() {
			needJob(build.Pipeline, build.Pipeline.Jenkins.Jobs.IB, "ib", "integration builds")
			if build.Target.Arch == "" {
				report(build.Pipeline, "hands "+quote(build.Name)+" to Jenkins without an architecture", `give the integration build "archs"`)
			}
		}
	}
}

func (p *Pipeline) runsOnJenkins() bool { return p != nil && p.Jenkins != nil }
