package fakegithub

import (
	"fmt"
	"testing"
)

func TestMilestoneOfAPullRequestIsAlsoAnIssuesEvent(t *testing.T) {
	w := newWorld(t, Options{})
	first := w.repo.AddMilestone("v1")
	w.repo.AddMilestone("v2")
	w.ask(200, "PATCH "+widgets+fmt.Sprintf(`/issues/100 {"milestone":%d}`, first))
	parse(t, w.deliveries[0].Body).has("issue.number=100", "issue.pull_request.merged_at=null", "pull_request=absent", "sender.type=Bot")
	w.sent("issues milestoned", "pull_request milestoned")
	ok(w.pull.SetMilestone("maintainer", "v2"))
	w.sent("issues demilestoned", "pull_request demilestoned", "issues milestoned", "pull_request milestoned").has("milestone.title=v2")
	ok(w.pull.SetMilestone("maintainer", ""))
	w.sent("issues demilestoned", "pull_request demilestoned").has("milestone.title=v2", "pull_request.milestone=null")
}

func TestTagsArePushes(t *testing.T) {
	w := newWorld(t, Options{})
	tip := w.repo.Tip("main")
	w.ask(201, "POST "+widgets+fmt.Sprintf(`/git/refs {"ref":"refs/tags/v1","sha":%q}`, tip))
	w.sent("push").has("ref=refs/tags/v1", "after="+tip, "created=true", "commits.#=0", "sender.type=Bot")
	ok(w.repo.CreateAnnotatedTag("v2", "main"))
	w.sent("push").has("after="+w.get("/git/ref/tags/v2").at("object.sha"), "head_commit.id="+tip)
}

func TestDeletedLabelLeavesItsThreadsUnnamed(t *testing.T) {
	w := newWorld(t, Options{})
	ok(w.pull.AddLabels("maintainer", "bug"))
	w.repo.DeleteLabel("bug")
	w.sent("pull_request labeled", "pull_request unlabeled").has("label=absent", "pull_request.labels.#=0")
}

func TestSuiteCompletesWithItsLastRun(t *testing.T) {
	w := newWorld(t, Options{})
	create := func(name, fields string) string {
		return w.ask(201, "POST "+widgets+fmt.Sprintf(`/check-runs {"name":%q,"head_sha":%q,%s}`, name, w.pull.View().Head, fields)).at("id")
	}
	slow := create("slow", `"status":"in_progress"`)
	create("quick", `"conclusion":"failure"`)
	w.sent("check_run created", "check_run created", "check_run completed")
	w.ask(200, "PATCH "+widgets+"/check-runs/"+slow+` {"conclusion":"success"}`)
	w.sent("check_run completed", "check_suite completed").has("check_suite.conclusion=failure", "check_suite.status=completed")
}
