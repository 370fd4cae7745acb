package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/setup"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/sim/fakejenkins"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// These come from the checkout that is imported.
const (
	migratedRepository = "example-sw/cmssw"
	formerBot          = "project-bot"
	productionArch     = "el8_amd64_gcc12"
)

// migration is a project that lives on cms-bot, whose part the test plays.
type migration struct {
	*World
	t            *testing.T
	jenkins      *fakejenkins.Server
	server       *Server
	installation *fakegithub.Installation
	// spool is the directory from which Jenkins collects its requests.
	spool string

	configuration, adminToken string

	// ready lacks only the release signature, held has a hold, and running has a test under way.
	ready, held, running *fakegithub.Thread
	underWay             *fakejenkins.Answering
}

var answers = fakejenkins.Script{Account: formerBot, Arch: productionArch, Stages: []string{"unittest", "unittests/nvidia_h100"}}

// TestAProjectMovesFromCMSBot follows docs/starting/migrating.md.
func TestAProjectMovesFromCMSBot(t *testing.T) {
	m := &migration{World: newSQLiteWorld(t), t: t, jenkins: fakejenkins.Start(), spool: t.TempDir()}
	t.Cleanup(m.jenkins.Close)
	m.liveOnCMSBot()

	m.importConfiguration()
	m.shadow()
	m.adopt()
	m.keepJenkins()
	m.goBack()
}

func (m *migration) liveOnCMSBot() {
	var err error
	m.Repo, err = m.GitHub.CreateRepo(migratedRepository, fakegithub.RepoOptions{DefaultBranch: "master"})
	must.OK(m.t, err)
	_, err = m.GitHub.CreateRepo("example-sw/cmsdist", fakegithub.RepoOptions{DefaultBranch: "IB/CMSSW_15_1_X/master"})
	must.OK(m.t, err)

	m.ready = m.OpenPull("contributor", map[string]string{"FWCore/Framework/src/Event.cc": "ready\n"})
	m.comment(m.ready, "coordinator", "merge")
	m.comment(m.ready, formerBot, "+code-checks")
	m.comment(m.ready, "tester", "please test")
	must.OK(m.t, m.startAsCMSBot(m.ready).End())
	m.comment(m.ready, "core-signer", "+1")

	m.held = m.OpenPull("contributor", map[string]string{"RecoTracker/PixelSeeding/src/Kernels.cu": "held\n"})
	m.comment(m.held, formerBot, "+code-checks")
	m.comment(m.held, "tester", "enable gpu")
	m.comment(m.held, "reco-signer", "+1")
	m.comment(m.held, "hold-manager", "hold")

	nextSecond()
	m.labelAsCMSBot(m.ready, "code-checks-approved core-approved fully-signed orp-pending tests-approved")
	m.labelAsCMSBot(m.held, "code-checks-approved heterogeneous-pending hold orp-pending pending-signatures reconstruction-approved tests-pending trk")
	nextSecond()
}

func (m *migration) importConfiguration() {
	checkout := must.Get(filepath.Abs("../../cmsbot/importer/testdata/checkout"))
	imported := Run(m.t, "import", "cms-bot", checkout)
	want(m.t, "the import", imported.Wait(), 0)
	must.Contain(m.t, imported.Stderr(), "config.map:5: the line is DISABLED")

	// A schedule would start builds at whatever time the test runs.
	lines := slices.DeleteFunc(strings.Split(imported.Stdout(), "\n"), func(line string) bool { return strings.HasPrefix(line, "    schedule:") })
	m.configuration = strings.NewReplacer(
		"/var/lib/pleasetest/jenkins", m.spool,
		"{account: "+formerBot, fmt.Sprintf("{settle: 1s, results: %q, account: %s", m.jenkins.ResultsURL(), formerBot),
	).Replace(strings.Join(lines, "\n")) + "pacing: {per_minute: 60000, per_hour: 1000000}\n"
	m.Configure(m.configuration)
	want(m.t, "config check", Run(m.t, "config", "check", m.Flags["config"]).Wait(), 0)
}

func (m *migration) shadow() {
	imported := must.Get(config.Load(m.Flags["config"]))
	asked := fakegithub.Permissions{}
	for _, need := range (&setup.Plan{Config: imported}).Permissions() {
		asked[need.Name] = need.Level
	}
	m.installation = m.GitHub.Install("example-sw", fakegithub.InstallOptions{Permissions: asked})
	m.server = m.Serve()
	m.GitHub.DeliverTo(m.server.URL+"/webhook", nil)
	m.awaitReport("2 compared")
	nextSecond()

	m.running = m.OpenPull("contributor", map[string]string{"DataFormats/Common/src/Handle.cc": "running\n"})
	m.comment(m.running, formerBot, "+code-checks")
	m.comment(m.running, "tester", "please test")
	m.underWay = m.startAsCMSBot(m.running)
	nextSecond()
	m.labelAsCMSBot(m.running, "code-checks-approved core-pending orp-pending pending-signatures tests-started")
	// This is a signature only in our wider grammar.
	m.comment(m.running, "core-signer", "+Core.")
	m.awaitReport("2 agreeing", "would add core-approved: `core` was approved by `core-signer`", "would remove core-pending")
	must.Eventually(m.t, "agreement on the pre-check and the tests", func() bool {
		return strings.Count(m.admin("shadow", "report").Stdout(), "would ") == 4 // the signature's two labels, and the summary's
	})
	_, page := m.server.Get("/shadow")
	must.Contain(m.t, page, "core-approved", "core-signer")

	must.Contain(m.t, m.admin("adopt", migratedRepository, "--dry-run").Stdout(), "hold-manager", "reco-signer")
	refused := m.admin("adopt", migratedRepository)
	want(m.t, "adopting in shadow", refused.Wait(), 1)
	must.Contain(m.t, refused.Stderr(), "shadow", "leave cms-bot running")
	m.wantNoWrites(0)
}

func (m *migration) adopt() {
	m.reload(strings.Replace(m.configuration, "shadow: true\n", "", 1))
	m.awaitReport("adopt")
	m.wantNoWrites(0)
	before := m.labels()

	refused := m.admin("adopt", migratedRepository)
	want(m.t, "adopting with an App that only reads", refused.Wait(), 1)
	must.Contain(m.t, refused.Stderr(), "lacks pull_requests: write")
	m.installation.Accept()
	adopted := m.admin("adopt", migratedRepository)
	want(m.t, "the adoption", adopted.Wait(), 0)
	must.Contain(m.t, adopted.Stdout()+adopted.Stderr(), "Not taken: 0. Unanswered, to be written again: 1.", "cms-bot may still be running")
	for _, pull := range []*fakegithub.Thread{m.ready, m.held, m.running} {
		m.AwaitComment(pull, "status")
	}
	want(m.t, "a second adoption", m.admin("adopt", migratedRepository).Wait(), 0)
	want(m.t, "the labels", m.labels(), before)
	want(m.t, "the state after an old merge command", m.ready.View().State, "open")
	for _, write := range m.GitHub.BotWrites(0) {
		want(m.t, "a mention in "+write.Text, strings.Contains(write.Text, " @"), false)
	}
	want(m.t, "requests to Jenkins", len(m.collect()), 0)
	nextSecond()

	must.OK(m.t, m.underWay.End())
	m.AwaitLabel(m.running, "tests-approved")
	want(m.t, "an unhold by someone else", m.Ask(m.held, "reco-signer", "unhold"), "-1")
	want(m.t, "the holder's unhold", m.Ask(m.held, "hold-manager", "unhold"), "+1")
	m.askAtHead(m.ready, "coordinator", "+1")
	must.Eventually(m.t, "a merge on the adopted signature and verdict", func() bool { return m.ready.View().State == "merged" })
}

func (m *migration) keepJenkins() {
	uploader := m.Token("jenkins", "--uploader")
	upload := func(failing []string, flags ...string) {
		report := "<testsuite>"
		for _, name := range failing {
			report += `<testcase classname="Seeds" name="` + name + `"><failure message="CUDA error cudaErrorIllegalAddress in ` + name + `"/></testcase>`
		}
		file := filepath.Join(m.t.TempDir(), "junit.xml")
		must.OK(m.t, os.WriteFile(file, []byte(report+"</testsuite>"), 0o600))
		args := []string{"upload", file, "--server", m.server.URL, "--arch", productionArch, "--stage", "unittests", "--flavour", "nvidia_h100"}
		want(m.t, "an upload", Start(m.t, Command{Args: append(args, flags...), Env: []string{"PLEASETEST_UPLOAD_TOKEN=" + uploader}}).Wait(), 0)
	}
	want(m.t, "the trigger", m.admin("ib", "trigger", "CMSSW_15_1_X", "--arch", productionArch).Wait(), 0)
	build := m.awaitRequest("properties-")
	want(m.t, "the queue", build.Parameters["RELEASE_QUEUE"], "CMSSW_15_1_X")
	upload([]string{"Old"}, "--ib", build.Parameters["RELEASE_NAME"], "--end", "failed")

	id := fmt.Sprintf("example-sw-cmssw-%d.properties", m.held.Number())
	m.askAtHead(m.held, "tester", "please test")
	m.awaitRequest("trigger-tests-" + id)
	m.Ask(m.held, "tester", "abort")
	m.awaitRequest("trigger-abort-" + id)
	m.askAtHead(m.held, "tester", "please test")
	test := m.awaitRequest("trigger-tests-" + id)
	want(m.t, "the setting from before the adoption", test.Parameters["ENABLE_BOT_TESTS"], "GPU")
	answer, err := m.jenkins.Begin(m.Repo, test, answers)
	must.OK(m.t, err)
	upload([]string{"Old", "New"}, "--pull-request", test.Parameters["PULL_REQUESTS"], "--commit", answer.Head)
	must.OK(m.t, answer.End("unittests/nvidia_h100"))
	m.AwaitLabel(m.held, "tests-rejected")
	must.Contain(m.t, m.AwaitComment(m.held, "result"), "1 new, 1 also in the IB", "Failed Tests")

	_, err = m.held.Push(fakegithub.Change{Files: map[string]string{"HeterogeneousCore/AlpakaCore/src/Fix.cc": "fixed\n"}})
	must.OK(m.t, err)
	must.OK(m.t, m.jenkins.Answer(m.Repo, m.awaitRequest("trigger-code-checks-"+id), answers, "format"))
	m.AwaitLabel(m.held, "code-checks-rejected")
	m.AwaitLabel(m.held, "reconstruction-approved")
}

func (m *migration) goBack() {
	m.reload(m.configuration)
	m.awaitReport("2 compared")
	from := len(m.GitHub.Requests(0))
	m.comment(m.running, "hold-manager", "hold")
	m.awaitReport("hold-manager")
	m.wantNoWrites(from)
}

// nextSecond lets GitHub's clock, which has whole seconds, tell what came before from what comes after.
func nextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

func (m *migration) comment(pull *fakegithub.Thread, by, body string) {
	must.Get(pull.Comment(by, body))
}

// askAtHead names the commit, since here every head is only seconds old.
func (m *migration) askAtHead(pull *fakegithub.Thread, by, command string) {
	m.t.Helper()
	want(m.t, "the reaction to "+command, m.Ask(pull, by, command+" at "+pull.View().Head), "+1")
}

func (m *migration) labelAsCMSBot(pull *fakegithub.Thread, names string) {
	must.OK(m.t, pull.AddLabels(formerBot, strings.Fields(names)...))
}

func (m *migration) startAsCMSBot(pull *fakegithub.Thread) *fakejenkins.Answering {
	answer, err := m.jenkins.Begin(m.Repo, fakejenkins.Build{Parameters: map[string]string{
		"PULL_REQUESTS": fmt.Sprintf("%s#%d", migratedRepository, pull.Number()), "CONTEXT_PREFIX": fmt.Sprint("cms/", pull.Number()),
	}}, answers)
	must.OK(m.t, err)
	return answer
}

func (m *migration) labels() string {
	return fmt.Sprint(m.ready.View().Labels, m.held.View().Labels, m.running.View().Labels)
}

func (m *migration) reload(configuration string) {
	const reloaded = "reloaded the configuration"
	before := strings.Count(m.server.Stderr(), reloaded)
	m.Configure(configuration)
	m.server.Signal(syscall.SIGHUP)
	must.Eventually(m.t, "the reload", func() bool { return strings.Count(m.server.Stderr(), reloaded) > before })
}

// admin runs a command against the server, to its end.
func (m *migration) admin(args ...string) *Process {
	if m.adminToken == "" {
		m.adminToken = m.Token("operator", "--admin")
	}
	p := Start(m.t, Command{Args: append(args, "--server", m.server.URL), Env: []string{"PLEASETEST_ADMIN_TOKEN=" + m.adminToken}})
	p.Wait()
	return p
}

func (m *migration) awaitReport(parts ...string) {
	m.t.Helper()
	must.Eventually(m.t, fmt.Sprintf("a shadow report with %q", parts), func() bool {
		report := m.admin("shadow", "report", migratedRepository).Stdout()
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(report, part) })
	})
}

func (m *migration) collect() []fakejenkins.Build {
	builds, err := m.jenkins.Collect(m.spool)
	must.OK(m.t, err)
	return builds
}

// awaitRequest expects the next file for Jenkins to be the only one, and to have a name that starts so.
func (m *migration) awaitRequest(name string) fakejenkins.Build {
	m.t.Helper()
	var builds []fakejenkins.Build
	must.Eventually(m.t, "the file "+name, func() bool {
		builds = m.collect()
		return len(builds) > 0
	})
	if len(builds) != 1 || !strings.HasPrefix(builds[0].File, name) {
		m.t.Fatalf("Jenkins collected %+v, want only %s", builds, name)
	}
	return builds[0]
}

// wantNoWrites checks the requests to GitHub from one on, and that Jenkins has none.
func (m *migration) wantNoWrites(from int) {
	m.t.Helper()
	for _, request := range m.GitHub.Requests(from) {
		if request.Method != http.MethodGet && !strings.HasSuffix(request.Path, "/access_tokens") {
			m.t.Errorf("a write left in silence: %s %s", request.Method, request.Path)
		}
		if request.Status == http.StatusForbidden {
			m.t.Errorf("a permission is missing for %s %s", request.Method, request.Path)
		}
	}
	want(m.t, "requests to Jenkins", len(m.collect()), 0)
}

const shadowed = `
repositories: [example/project]
categories:
  core: {signers: [core-signer], paths: [src/]}
pipelines:
  default: {stages: {build: make}}
cms_bot: {account: old-bot}
shadow: true
`

func TestShadowReportAndDoctorWithAnAppThatOnlyReads(t *testing.T) {
	t.Parallel()
	database := filepath.Join(t.TempDir(), "pleasetest.db")
	w := NewWorld(t, database, shadowed)
	w.GitHub.ChangeSettings(fakegithub.Manifest{Permissions: fakegithub.Permissions{
		"contents": "read", "issues": "read", "pull_requests": "read", "statuses": "read",
	}})
	server := w.Serve()
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	pull, err := w.Repo.OpenPull(fakegithub.NewPull{
		Author: "contributor", Title: "Fix\x1b[2J it", Change: fakegithub.Change{Files: map[string]string{"src/a.cc": "a\n"}},
	})
	must.OK(t, err)
	must.OK(t, pull.AddLabels("old-bot", "core-approved", "pending-signatures", "tests-pending"))
	var report api.ShadowReport
	must.Eventually(t, "the difference to be reported", func() bool {
		report = api.ShadowReport{}
		must.OK(t, json.Unmarshal([]byte(Run(t, "shadow", "report", "--json", "--server", server.URL).Stdout()), &report))
		return len(report.Items) == 1 && len(report.Items[0].Add) == 1
	})
	must.Contain(t, Run(t, "shadow", "report", Repository, "--database", database).Stdout(),
		"example/project is in shadow", "1 compared, 0 agreeing, 0 differing, 1 perhaps only lag", "example/project#1 Fix [2J it",
		"would remove core-approved: `core` has not signed.", "would add core-pending")
	must.Contain(t, Run(t, "status", "example/project#1", "--server", server.URL).Stdout(), "cms-bot is in charge")
	must.Contain(t, Run(t, "shadow", "report", "example/none", "--server", server.URL).Stderr(), "there is nothing here")

	doctor := func() *Process {
		return Run(t, "doctor", "--poll", "1m", "--config", w.Flags["config"], "--database", database, "--github-url", w.Flags["github-url"],
			"--app-id", w.Flags["app-id"], "--private-key-file", w.Flags["private-key-file"])
	}
	inShadow := doctor()
	want(t, inShadow.Stdout(), inShadow.Wait(), 0)
	must.Contain(t, inShadow.Stdout(), "example/project is in shadow", "lacks issues: write", "before you adopt, add it")
	w.Configure(strings.Replace(shadowed, "shadow: true", "", 1))
	must.Contain(t, doctor().Stdout(), "pleasetest adopt example/project", "FAULT    permissions")
	want(t, "writes", len(w.GitHub.BotWrites(0)), 0)
}
