package demo

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/sim/playground"
)

const (
	contributor = "contributor"
	tester      = "tester"
	branch      = "main"
	kernels     = "tests/kernels.txt"
	// watchingPace is the seconds that a job waits after each line, once there are visitors.
	watchingPace = "0.7"
)

// dataFiles are a visitor's to edit: the scripts in project/ci only compare and print what they hold.
var dataFiles = []string{kernels, "cuda.spec", "rocm.spec"}

var roles = []playground.Role{
	{
		Name: "tester", Login: tester,
		May:         "starts, stops and overrides tests, but signs nothing.",
		Suggestions: []string{"please test", "enable gpu", "please retest", "abort", "plese test", "ignore tests-rejected with ib-failure"},
	},
	{
		Name: "author", Login: contributor,
		May:         "wrote the change, and may label it, but needs a tester to run it.",
		Suggestions: []string{"status", "urgent", "please test", "help"},
	},
	{
		Name: "signer", Login: reviewer,
		May:         "approves or rejects for the category externals, and may test and hold.",
		Suggestions: []string{"+1", "-1", "hold", "unhold", "assign gpu", "unassign gpu", "allow @" + contributor + " test rights"},
	},
	{
		Name: "release manager", Login: "release-manager",
		May:         "gives the last signature, after which the bot merges, and may merge at any time.",
		Suggestions: []string{"+1", "merge", "hold", "unhold", "close", "reopen"},
	},
	{
		Name: "outsider", Login: "passer-by",
		May:         "may ask for the status and for help. The bot refuses the rest, and says why.",
		Suggestions: []string{"status", "help", "please test", "merge"},
	},
}

var changes = []playground.Change{
	{
		ID: "harmless", Title: "Update CUDA", Path: "cuda.spec", Edit: nextVersion,
		Effect: "Harmless, but like any push it resets the tests.",
	},
	{
		ID: "break", Title: "Stop building vector_add for the H100", Path: kernels, Edit: buildFor("vector_add", "sm_90", false),
		Effect: "Breaks a kernel. The bot will call the failure new.",
	},
	{
		ID: "mend", Title: "Build vector_add for the H100 again", Path: kernels, Edit: buildFor("vector_add", "sm_90", true),
		Effect: "Mends that kernel.",
	},
	{
		ID: "fix", Title: "Build warp_reduce for the MI300X", Path: kernels, Edit: buildFor("warp_reduce", "gfx942", true),
		Effect: "Fixes the failure that the integration build has too.",
	},
}

var lastOfVersion = regexp.MustCompile(`(?m)^(version .*?)(\d{1,9})$`)

// nextVersion raises the last number of a recipe's version.
func nextVersion(recipe string) string {
	return lastOfVersion.ReplaceAllStringFunc(recipe, func(line string) string {
		parts := lastOfVersion.FindStringSubmatch(line)
		number, _ := strconv.Atoi(parts[2]) // the pattern has checked it
		return parts[1] + strconv.Itoa(number+1)
	})
}

// buildFor gives a kernel code for an architecture, or takes it away.
func buildFor(kernel, arch string, built bool) func(string) string {
	return func(content string) string {
		lines := strings.Split(content, "\n")
		for i, line := range lines {
			words := strings.Fields(line)
			if len(words) == 0 || words[0] != kernel || slices.Contains(words, arch) == built {
				continue
			}
			if words = slices.DeleteFunc(words, func(word string) bool { return word == arch }); built {
				words = append(words, arch)
			}
			lines[i] = strings.Join(words, " ")
		}
		return strings.Join(lines, "\n")
	}
}

// paceFile is read by project/ci/say.sh. Jobs run at full speed until it exists.
func (w *world) paceFile() string { return filepath.Join(w.dir, "pace") }

func (w *world) mountPlayground(server http.Handler) {
	for _, role := range w.roles {
		w.github.AddUser(role.Login)
	}
	options := playground.Options{GitHub: w.github, Repo: w.repo, ServerURL: w.url, Assets: server, Roles: w.roles, Jobs: w.latestJobs}
	if w.own != nil {
		options.Branch, options.Project = w.own.Branch, w.own
	} else {
		options.Branch, options.Changes, options.DataFiles = branch, changes, dataFiles
	}
	playground.Mount(options)
}

// openForVisitors slows the jobs down, opens a pull request, and returns its address.
func (w *world) openForVisitors() (string, error) {
	if err := os.WriteFile(w.paceFile(), []byte(watchingPace), 0o600); err != nil {
		return "", err
	}
	recipe, _ := w.repo.File(branch, "cuda.spec")
	pull, err := w.repo.OpenPull(fakegithub.NewPull{
		Author: contributor, Title: "Update CUDA",
		Body: "This pull request is yours to play with. One way to its merge:\n\n" +
			"1. As the **tester**, comment `please test`, and click a job to follow its log.\n" +
			"2. A kernel fails on the AMD card, as it does in the integration build (IB). Push the fix, and test again.\n" +
			"3. Comment `+1` as the **signer**, and then as the **release manager**.",
		Change: fakegithub.Change{Files: map[string]string{"cuda.spec": nextVersion(recipe)}},
	})
	if err != nil {
		return "", err
	}
	_, err = pull.Comment(tester, "enable gpu")
	return w.github.URL() + playground.PathOf(pull), err
}

func (w *world) latestJobs(ctx context.Context, number int) ([]playground.Job, error) {
	var run ci.Run
	err := w.store.Read(ctx, func(tx *store.Tx) error {
		latest, err := w.queue.LatestRunsOf(tx, store.ThreadID{RepositoryID: w.repo.ID(), Number: number}, 1)
		if err == nil && len(latest) > 0 {
			run, err = w.queue.RunByID(tx, latest[0].ID)
		}
		return err
	})
	jobs := make([]playground.Job, len(run.Jobs))
	for i, job := range run.Jobs {
		jobs[i] = playground.Job{
			ID: job.ID, Name: strings.TrimSpace(job.Label() + " " + job.Flavour),
			State: cmp.Or(string(job.Outcome), string(job.State)), URL: fmt.Sprintf("%s/jobs/%d", w.url, job.ID),
		}
	}
	return jobs, err
}
