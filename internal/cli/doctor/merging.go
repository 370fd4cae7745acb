package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// checkMerging looks for what only some repositories need. Most have no merge queue and no workflows, and hear nothing of them.
func (e *checker) checkMerging(ctx context.Context, report reporter) {
	for _, r := range e.installed {
		installation, _ := lists.Find(e.installations, func(i forge.Installation) bool { return i.ID == r.installationID })
		e.checkWorkflows(report, r, installation)
		branches := []string{r.usualBranch()}
		for _, branch := range r.policy.Branches {
			if branch.TakesPullRequests() && isOneBranch(branch.Name) && !slices.Contains(branches, branch.Name) {
				branches = append(branches, branch.Name)
			}
		}
		for _, branch := range branches {
			// A server that is too old for merge queues refuses the question.
			if queued, _ := e.App.Repo(r.installationID, r.repository).HasMergeQueue(ctx, branch); queued && r.policy.Branch(branch) != nil {
				e.checkMergeQueue(report, r, branch, installation)
			}
		}
	}
}

// howToGrant tells a permission that the App does not ask for from one that an installation has not accepted.
func (e *checker) howToGrant(need forge.Need, installation forge.Installation) string {
	if need.MetBy(e.settings.Permissions) {
		return "review the request at " + installation.Page
	}
	return "add it at " + e.settings.Page + "/permissions; each installation must then accept it"
}

func (e *checker) checkWorkflows(report reporter, r installedRepo, installation forge.Installation) {
	need := forge.Need{Name: forge.PermissionWorkflows, Level: "write"}
	hasWorkflows := slices.ContainsFunc(r.files, func(path string) bool { return strings.HasPrefix(path, forge.WorkflowsDirectory+"/") })
	if hasWorkflows && !r.policy.Shadow && forge.MovesRefs(e.config, r.policy) && !need.MetBy(installation.Permissions) {
		report(Warning, fmt.Sprintf("the App lacks workflows: write on %s, so GitHub refuses it the merge or revert of a change to %s, and a tag on a commit from before one",
			r.policy.Name, forge.WorkflowsDirectory), "merge those with GitHub's button, or "+e.howToGrant(need, installation))
	}
}

// checkMergeQueue only warns of what the server makes up for by polling.
func (e *checker) checkMergeQueue(report reporter, r installedRepo, branch string, installation forge.Installation) {
	before, has := len(e.findings), fmt.Sprintf("%s of %s has a merge queue", branch, r.policy.Name)
	if pipeline := r.policy.Branch(branch).Pipeline; pipeline != nil && pipeline.Jenkins != nil {
		report(Warning, has+", whose groups Jenkins cannot test, so each of them fails", "turn the queue off, or run the branch's pipeline on runners")
	}
	if need := forge.MergeQueuePermission; !need.MetBy(installation.Permissions) {
		report(Warning, fmt.Sprintf("%s, and the App lacks %s: %s (\"Merge queues\"), for %s", has, need.Name, need.Level, need.For), e.howToGrant(need, installation))
	}
	if need := forge.MergeQueueEvent; !e.Polls && !slices.Contains(e.settings.Events, need.Name) {
		report(Warning, fmt.Sprintf("%s, and the App is not subscribed to %s, for %s", has, need.Name, need.For), "subscribe at "+e.settings.Page+"/permissions")
	}
	if len(e.findings) == before {
		report(OK, has+", and the App hears of its groups", "")
	}
}
