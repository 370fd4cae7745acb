package e2e

import (
	"encoding/json"
	"html"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pleasetest/pleasetest/internal/cli/doctor"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// newcomer has a checkout, an empty directory, and a GitHub with no App on it.
type newcomer struct {
	*World
	dir, checkout, address string
}

func newNewcomer(t *testing.T) *newcomer {
	files := map[string]string{"Makefile": "test:\n\ttest -e src/a.c\n", ".github/CODEOWNERS": "* @maintainer\n/src/ @example/core\n"}
	github := must.Get(fakegithub.Start(fakegithub.Options{GitDir: t.TempDir()}))
	t.Cleanup(github.Close)
	repo := must.Get(github.CreateRepo(Repository, fakegithub.RepoOptions{Files: files, DefaultBranch: "trunk", Private: true}))
	github.AddUser("maintainer")
	github.AddTeamMember("example", "core", "developer")
	n := &newcomer{World: &World{t: t, GitHub: github, Repo: repo}, dir: t.TempDir(), checkout: t.TempDir()}
	must.OK(t, os.Mkdir(filepath.Join(n.checkout, ".github"), 0o755))
	for name, content := range files {
		must.OK(t, os.WriteFile(filepath.Join(n.checkout, name), []byte(content), 0o644))
	}
	must.OK(t, exec.Command("git", "init", "--initial-branch=trunk", n.checkout).Run())
	must.OK(t, exec.Command("git", "-C", n.checkout, "remote", "add", "origin", "git@github.com:"+Repository+".git").Run())
	free := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	n.address = free.Addr().String()
	must.OK(t, free.Close())
	return n
}

func (n *newcomer) command(args ...string) Command {
	return Command{Args: args, Dir: n.dir, Env: []string{"PLEASETEST_LISTEN=" + n.address, "no_proxy=127.0.0.1"}}
}

func (n *newcomer) run(code int, args ...string) *Process {
	n.t.Helper()
	p := Start(n.t, n.command(args...))
	if got := p.Wait(); got != code {
		n.t.Fatalf("%s exited with %d, want %d", p, got, code)
	}
	return p
}

// register runs setup, and presses the first button of its page.
func (n *newcomer) register(flags ...string) {
	n.t.Helper()
	read := func(response *http.Response, err error) string {
		must.OK(n.t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			n.t.Fatalf("%s: %s, %v", response.Status, body, err)
		}
		return string(body)
	}
	p := Start(n.t, n.command(append([]string{"setup", "--github-url", n.GitHub.URL() + "/api/v3"}, flags...)...))
	page := read(http.Get(p.AwaitOutput(`(http://\S+state=\w+)\n`)[1])) //nolint:bodyclose // read does
	form := regexp.MustCompile(`(?s)name="manifest" value="(.*?)".*?formaction="(.*?)"`).FindStringSubmatch(page)
	page = read(http.PostForm(html.UnescapeString(form[2]), url.Values{"manifest": {html.UnescapeString(form[1])}})) //nolint:bodyclose // read does
	if p.Wait() != 0 || !strings.Contains(page, "/installations/new") {
		n.t.Fatalf("setup failed, or its page does not lead on:\n%s", page)
	}
}

// wantFaults runs doctor. Each fault must match one expression, as "check: detail; mend".
func (n *newcomer) wantFaults(wanted ...string) {
	n.t.Helper()
	var report doctor.Report
	must.OK(n.t, json.Unmarshal([]byte(n.run(min(len(wanted), 1), "doctor", "--json").Stdout()), &report))
	var faults []string
	for _, f := range report.Findings {
		if f.Status == doctor.Fault {
			faults = append(faults, f.Check+": "+f.Detail+"; "+f.Fix)
		}
	}
	if !slices.EqualFunc(wanted, faults, func(w, f string) bool { return regexp.MustCompile(w).MatchString(f) }) {
		n.t.Fatalf("the faults are %q, want %q", faults, wanted)
	}
}

func (n *newcomer) startRunner() {
	must.OK(n.t, os.WriteFile(filepath.Join(n.dir, "runner.token"), []byte(n.run(0, "token", "create", "first").Stdout()), 0o600))
	StartRunner(n.t, n.command("runner", "--server", "http://"+n.address, "--token-file", "runner.token",
		"--no-sandbox", "--work-dir", n.t.TempDir(), "--lock-dir", n.t.TempDir()))
}

// getMerged takes a pull request from `please test` to its merge, which no missing permission may stop.
func (n *newcomer) getMerged() {
	pull := n.OpenPull("contributor", map[string]string{"src/a.c": "int a;\n"})
	n.AwaitLabel(pull, "core-pending")
	n.Ask(pull, "developer", "please test")
	n.AwaitLabel(pull, "tests-approved")
	_, err := pull.Review("developer", "APPROVED", "")
	must.OK(n.t, err)
	n.AwaitLabel(pull, "core-approved")
	_, err = pull.Comment("maintainer", "merge")
	must.OK(n.t, err)
	must.Eventually(n.t, "the merge", func() bool { return pull.View().State == "merged" })
	for _, request := range n.GitHub.Requests(0) {
		if request.Status == http.StatusForbidden || request.Status == http.StatusNotImplemented {
			n.t.Errorf("refused: %+v", request)
		}
	}
}

func TestGettingStartedWithWebhooks(t *testing.T) {
	n := newNewcomer(t)
	n.wantFaults("configuration: .*pleasetest init", "credentials: .*pleasetest setup")
	n.run(0, "init", n.checkout)
	must.Contain(t, n.run(1, "init", n.checkout).Stderr(), "pleasetest.yaml exists")
	n.register("--public-url", "http://"+n.address, "--webhooks")
	must.Contain(t, n.run(1, "setup").Stderr(), "pleasetest.env exists")
	manifest := *n.GitHub.Manifest()
	must.Equal(t, manifest.CallbackURLs, []string{"http://" + n.address + "/signin/callback"})
	n.wantFaults("installations: .*not installed on example.*/installations/new")
	if made, _ := filepath.Glob(filepath.Join(n.dir, "*.db*")); made != nil {
		t.Errorf("doctor made %v", made)
	}
	n.GitHub.Install("example", fakegithub.InstallOptions{})
	server := StartServer(t, n.command("serve"))
	lost := make(chan error, 100)
	n.GitHub.DeliverTo(manifest.Hook.URL, func(_ fakegithub.Delivery, err error) { lost <- err })
	n.wantFaults("runners: .*token create")
	n.startRunner()
	n.wantFaults()
	n.getMerged()

	server.Stop(syscall.SIGTERM)
	n.OpenPull("contributor", map[string]string{"b.txt": "b\n"})
	must.Eventually(t, "a lost delivery", func() bool { return len(lost) > 0 })
	n.wantFaults("deliveries: .*failed to connect.*pleasetest redeliver")
	StartServer(t, n.command("serve"))
	n.run(0, "redeliver")
	must.Eventually(t, "the lost deliveries", func() bool {
		p := Start(t, n.command("doctor"))
		return p.Wait() == 0 && strings.Contains(p.Stdout(), "none was lost")
	})
}

func TestGettingStartedWithoutAPublicAddress(t *testing.T) {
	n := newNewcomer(t)
	n.run(0, "init", n.checkout)
	n.register("--org", "example")
	n.GitHub.Install("example", fakegithub.InstallOptions{})
	if n.GitHub.Manifest().Hook != nil || len(n.GitHub.TakeDeliveries()) > 0 {
		t.Error("the App has a webhook")
	}
	// The flag goes over the saved 15s.
	StartServer(t, n.command("serve", "--poll", "200ms"))
	n.startRunner()
	n.wantFaults()
	n.getMerged()
}

func TestDoctorFollowsAConfigurationThatOutgrowsItsApp(t *testing.T) {
	n := newNewcomer(t)
	n.run(0, "init", n.checkout, "--signer", "maintainer")
	n.register("--public-url", "http://"+n.address, "--webhooks")
	installation := n.GitHub.Install("example", fakegithub.InstallOptions{})
	StartServer(t, n.command("serve"))
	n.startRunner()
	n.wantFaults()

	file, err := os.OpenFile(filepath.Join(n.dir, "pleasetest.yaml"), os.O_APPEND|os.O_WRONLY, 0)
	must.OK(t, err)
	_, err = file.WriteString("testers: [example/core]\ngpus: {nvidia_h100: sm_90}\nintegration_builds: [{branch: trunk, after_merge: true}]\n")
	must.OK(t, err)
	must.OK(t, file.Close())
	const noCard = "runners: nvidia_h100 has no runner"
	n.wantFaults("permissions: .*members: read.*/organizations/example/settings/apps/pleasetest/permissions", "events: .*membership", "events: .*push", noCard)

	settings := *n.GitHub.Manifest()
	settings.Permissions = fakegithub.DefaultPermissions()
	settings.Events, settings.Hook = append(slices.Clone(settings.Events), "membership", "push"), nil
	n.GitHub.ChangeSettings(settings)
	installation.RemoveRepo(n.Repo)
	n.wantFaults("example has not accepted members: read", "not installed on example/project", "webhook: .*no webhook.*--poll", noCard)
	must.Contain(t, n.run(1, "doctor").Stdout(), "statuses: write, which is more than it uses")
	must.Contain(t, n.run(1, "doctor", "--app-id", "1").Stdout(), "FAULT    credentials", "--app-id")
	must.Contain(t, n.run(1, "doctor", "--database", "pleasetest.yaml").Stdout(), "FAULT    database")
}

func TestPathsOwnedOnlyByAnEmailAddressFallToNobodyElse(t *testing.T) {
	checkout := t.TempDir()
	must.OK(t, os.WriteFile(filepath.Join(checkout, "CODEOWNERS"), []byte("* @maintainer\n/keys/ security@example.org\n"), 0o644))
	written := Run(t, "init", checkout, "--repository", Repository, "--output", "-")
	must.Contain(t, written.Stderr(), "CODEOWNERS:2: ")
	w := NewWorld(t, filepath.Join(t.TempDir(), "test.db"), written.Stdout())
	w.GitHub.AddUser("maintainer")
	w.GitHub.DeliverTo(w.Serve().URL+"/webhook", nil)
	pull := w.OpenPull("contributor", map[string]string{"keys/a": "a\n", "b": "b\n"})
	w.AwaitLabel(pull, "vacant-pending")
	w.Ask(pull, "maintainer", "+1")
	w.AwaitLabel(pull, "maintainer-approved")
	if reaction := w.Ask(pull, "maintainer", "+vacant"); reaction == "+1" || !slices.Contains(pull.View().Labels, "vacant-pending") {
		t.Errorf("the reaction is %s, and the labels are %v", reaction, pull.View().Labels)
	}
}
