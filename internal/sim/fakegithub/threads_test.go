package fakegithub

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func TestComments(t *testing.T) {
	w := newWorld(t, Options{})
	const post = "POST " + widgets + "/issues/100/comments "
	id := must.Get(w.pull.Comment("tester", "please test"))
	w.sent("issue_comment created").has("issue.comments=1", "issue.pull_request.merged_at=null", "comment.performed_via_github_app=null",
		fmt.Sprint("installation.id=", w.app.ID()), "repository.full_name=acme/widgets")

	mark := len(w.Activities(0))
	own := w.ask(201, post+`{"body":"started"}`).at("id")
	w.sent("issue_comment created").has("sender.login=pleasetest[bot]", "comment.performed_via_github_app.slug=pleasetest")
	w.ask(200, "PATCH "+widgets+"/issues/comments/"+own+` {"body":"passed"}`)

	w.wait(time.Minute)
	ok(w.pull.EditComment("maintainer", id, "+1"))
	w.sent("issue_comment edited", "issue_comment edited").
		has("sender.login=maintainer", "comment.user.login=tester", "changes.body.from=please test", "issue.updated_at=2020-01-01T12:01:00Z")
	w.get("/issues/100/comments?since=2020-01-01T12:01:00Z").has("#=1", "0.body=+1")
	ok(w.pull.DeleteComment("maintainer", id))
	w.sent("issue_comment deleted").has("comment.body=+1", "issue.comments=1")
	w.ask(404, fmt.Sprint("GET ", widgets, "/issues/comments/", id))
	must.Equal(t, lists.MapNonNil(w.BotWrites(mark), func(a Activity) string { return a.Text }), []string{"started", "passed"})

	w.ask(201, post+`{"body":"`+strings.Repeat("é", 65536)+`"}`)
	w.ask(422, post+`{"body":"`+strings.Repeat("e", 65537)+`"}`)
	w.ask(422, post+`{"body":" "}`)
	w.ask(400, post+`{`)
}

func TestReactions(t *testing.T) {
	w := newWorld(t, Options{})
	id := must.Get(w.pull.Comment("tester", "please test"))
	w.sent("issue_comment created")
	for target, path := range map[int64]string{id: fmt.Sprintf("/issues/comments/%d/reactions", id), 0: "/issues/100/reactions"} {
		eyes := w.ask(201, "POST "+widgets+path+` {"content":"eyes"}`).at("id")
		w.ask(200, "POST "+widgets+path+` {"content":"eyes"}`).has("id=" + eyes)
		w.ask(422, "POST "+widgets+path+` {"content":"thumbs"}`)
		ok(w.pull.React("tester", target, "heart"))
		heart := w.get(path + "?content=heart").has("#=1").at("0.id")
		w.ask(403, "DELETE "+widgets+path+"/"+heart)
		w.ask(204, "DELETE "+widgets+path+"/"+eyes)
		w.ask(404, "DELETE "+widgets+path+"/"+eyes)
	}
	must.Equal(t, w.pull.Comments()[0].Reactions, []Reaction{{"tester", "heart"}})
	must.Equal(t, w.pull.View().Reactions, []Reaction{{"tester", "heart"}})
	w.sent()
}

func TestLabels(t *testing.T) {
	w := newWorld(t, Options{})
	const labels = widgets + "/issues/100/labels"
	w.ask(201, "POST "+widgets+`/labels {"name":"Hold","color":"ff0000"}`)
	w.ask(422, "POST "+widgets+`/labels {"name":"hold"}`).has("errors.0.code=already_exists")
	w.ask(422, "POST "+widgets+`/labels {"name":"red","color":"#ff0000"}`)
	w.ask(200, "POST "+labels+` {"labels":["hold","HOLD","c#/50% ?"]}`).has("#=2", "0.name=Hold")
	w.sent("pull_request labeled", "pull_request labeled").has("label.name=c#/50% ?", "sender.type=Bot")
	w.get("/labels").has("#=2")

	w.ask(200, "DELETE "+labels+"/"+url.PathEscape("C#/50% ?")).has("#=1")
	w.sent("pull_request unlabeled")
	w.ask(404, "DELETE "+labels+"/absent")

	w.ask(422, "POST "+labels+` ["fine","`+strings.Repeat("x", 51)+`"]`)
	must.Equal(t, w.pull.View().Labels, []string{"Hold"})
	for i := range 99 {
		ok(w.pull.AddLabels("maintainer", fmt.Sprint(i)))
	}
	w.ask(422, "POST "+labels+` ["one too many"]`)
	w.ask(200, "POST "+labels+` ["hold"]`).has("#=100")
}

func TestIssues(t *testing.T) {
	w := newWorld(t, Options{})
	const patch = "PATCH " + widgets + "/issues/101 "
	w.wait(time.Minute)
	issue := must.Get(w.repo.OpenIssue(NewIssue{Author: "reporter", Title: "Broken"}))
	w.sent("issues opened").has("issue.number=101", "issue.body=null", "issue.pull_request=absent")
	w.ask(404, "GET "+widgets+"/pulls/101")
	w.wait(time.Minute)
	must.Get(w.pull.Push(write("c", "c")))
	w.sent("pull_request synchronize")
	w.get("/issues").has("0.number=101", "1.number=100")
	w.get("/issues?sort=updated&direction=asc").has("0.number=101", "1.number=100")
	w.get("/issues?since=2020-01-01T12:02:00Z").has("#=1", "0.number=100")
	w.ask(422, "GET "+widgets+"/issues?state=shut")

	w.repo.AddMilestone("1.0")
	w.get("/milestones").has("0.number=1", "0.title=1.0")
	w.ask(422, patch+`{"milestone":2,"state":"closed"}`)
	w.ask(200, patch+`{"milestone":1}`)
	w.ask(200, patch+`{"state":"closed"}`).has("milestone.title=1.0", "closed_by.type=Bot")
	w.get("/issues").has("#=1")
	w.ask(200, patch+`{"milestone":null}`).has("milestone=null")
	ok(issue.Reopen("reporter"))
	w.sent("issues milestoned", "issues closed", "issues demilestoned", "issues reopened").has("issue.closed_at=null")
}

func TestActsThatCannotHappenSayWhy(t *testing.T) {
	w := newWorld(t, Options{})
	issue := must.Get(w.repo.OpenIssue(NewIssue{}))
	w.TakeDeliveries()
	failure := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"100 is not available":        failure(w.repo.OpenPull(NewPull{Number: 100})),
		`no branch "gone"`:            failure(w.repo.OpenPull(NewPull{Base: "gone"})),
		"not a pull request":          failure(issue.Push(Change{})),
		`cannot store the path "a//b`: failure(w.pull.Push(write("a//b", ""))),
		"both a file and a directory": failure(w.pull.Push(write("README/x", ""))),
		"there is no such file":       failure(w.pull.Push(Change{Modes: map[string]string{"x": "100755"}})),
		"exists already":              failure(w.CreateRepo("Acme/Widgets", RepoOptions{})),
		"does not allow the branch":   w.repo.CreateBranch("a b", ""),
		"has no comment":              issue.DeleteComment("tester", 1),
	} {
		must.Fail(t, err, want)
	}
	w.sent()
}
