package harness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

// Thread is a pull request or an issue as people see it.
type Thread struct {
	*fakegithub.Thread
	W *World
}

// ID is the thread's key in the store.
func (t Thread) ID() store.ThreadID {
	return store.ThreadID{RepositoryID: t.Repo().ID(), Number: t.Number()}
}

// Change gives each path a new content.
func (w *World) Change(paths ...string) fakegithub.Change {
	files := map[string]string{}
	for _, path := range paths {
		files[path] = fmt.Sprintln("version", w.Serial.Add(1))
	}
	return fakegithub.Change{Files: files}
}

// Propose opens a pull request, by default on a file of core's. The bot has not seen it yet.
func (w *World) Propose(repo *fakegithub.Repo, pull fakegithub.NewPull) Thread {
	w.Advance(20 * time.Second)
	if pull.Author = "contributor"; pull.Title == "" {
		pull.Title = "Fix it"
	}
	if pull.Change.Files == nil {
		pull.Change = w.Change(fmt.Sprintf("src/%d.cc", w.Serial.Add(1)))
	}
	return Thread{must.Get(repo.OpenPull(pull)), w}
}

// OpenIssue opens an issue that the bot has not seen yet.
func (w *World) OpenIssue(title string) Thread {
	return Thread{must.Get(w.Repo.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: title})), w}
}

// Open is Propose on acme/widgets, after which the bot runs until idle.
func (w *World) Open(pull fakegithub.NewPull) Thread {
	w.Helper()
	opened := w.Propose(w.Repo, pull)
	w.RunUntilIdle()
	return opened
}

// OpenPull is Open with the defaults.
func (w *World) OpenPull() Thread { return w.Open(fakegithub.NewPull{}) }

// OpenStarted returns a pull request whose job waits.
func (w *World) OpenStarted() Thread {
	w.Helper()
	pull := w.OpenPull()
	pull.Say("core-signer", "please test")
	return pull
}

// OpenTested returns a pull request that lacks only core's signature.
func (w *World) OpenTested() Thread {
	w.Helper()
	pull := w.OpenStarted()
	w.EndJob("")
	w.RunUntilIdle()
	return pull
}

// OpenGreen returns a pull request that is tested and signed.
func (w *World) OpenGreen() Thread {
	w.Helper()
	pull := w.OpenTested()
	pull.Say("core-signer", "+1")
	pull.ExpectCheck("success")
	return pull
}

// Write posts a comment, and returns its id.
func (t Thread) Write(by, text string) int64 {
	t.W.Advance(20 * time.Second)
	return must.Get(t.Comment(by, text))
}

// Say is Write, after which the bot runs until idle.
func (t Thread) Say(by, text string) int64 {
	t.W.Helper()
	id := t.Write(by, text)
	t.W.RunUntilIdle()
	return id
}

// PushChange returns the new head, once the bot has seen it.
func (t Thread) PushChange() string {
	t.W.Helper()
	t.W.Advance(20 * time.Second)
	head := must.Get(t.Push(t.W.Change("src/pushed.cc")))
	t.W.RunUntilIdle()
	return head
}

// ExpectLabels takes all the labels, sorted and with spaces between.
func (t Thread) ExpectLabels(want string) {
	t.W.Helper()
	t.W.Equal("labels", strings.Join(t.View().Labels, " "), want)
}

// ExpectLabel checks for one label among others.
func (t Thread) ExpectLabel(want string) {
	t.W.Helper()
	if !slices.Contains(t.View().Labels, want) {
		t.W.Fatalf("%s is not among the labels %v", want, t.View().Labels)
	}
}

// ExpectState takes open, closed or merged.
func (t Thread) ExpectState(want string) {
	t.W.Helper()
	t.W.Equal("state", t.View().State, want)
}

// ExpectCheck takes the newest check run's conclusion, or its status until it has one.
func (t Thread) ExpectCheck(want string) {
	t.W.Helper()
	got := "none"
	for _, run := range t.CheckRuns() {
		if got = run.Conclusion; got == "" {
			got = run.Status
		}
	}
	t.W.Equal("check", got, want)
}

// IsGreen tells whether the newest check run has succeeded.
func (t Thread) IsGreen() bool {
	runs := t.CheckRuns()
	return len(runs) > 0 && runs[len(runs)-1].Conclusion == "success"
}

// GreenFor returns how long the check stays green, to the minute and up to two hours.
func (t Thread) GreenFor() (lasted time.Duration) {
	for t.W.RunUntilIdle(); t.IsGreen() && lasted < 2*time.Hour; lasted += time.Minute {
		t.W.Wait(time.Minute)
	}
	return lasted
}

// ExpectReaction takes the reactions to a comment, with spaces between.
func (t Thread) ExpectReaction(id int64, want string) {
	t.W.Helper()
	var got []string
	comments := t.Comments()
	for _, r := range comments[slices.IndexFunc(comments, func(c fakegithub.Comment) bool { return c.ID == id })].Reactions {
		got = append(got, r.Content)
	}
	t.W.Equal("reaction", strings.Join(got, " "), want)
}

// BotComments returns the bot's comments of a kind.
func (t Thread) BotComments(kind string) []fakegithub.Comment {
	return slices.DeleteFunc(t.Comments(), func(c fakegithub.Comment) bool {
		return c.Author != t.W.GitHub.BotLogin() || wording.KindOf(c.Body) != kind
	})
}

// OnlyComment returns the bot's one comment of a kind.
func (t Thread) OnlyComment(kind string) fakegithub.Comment {
	t.W.Helper()
	comments := t.BotComments(kind)
	t.W.Equal(kind+" comments", len(comments), 1)
	return comments[0]
}

// StatusComment is the text of the one status comment.
func (t Thread) StatusComment() string {
	t.W.Helper()
	return t.OnlyComment(wording.KindStatus).Body
}

// ResultComment is the text of the one result comment.
func (t Thread) ResultComment() string { return t.OnlyComment(string(labels.RunResult)).Body }

// ExpectResults takes the first line of each result comment.
func (t Thread) ExpectResults(want ...string) {
	t.W.Helper()
	got := lists.Map(t.BotComments(string(labels.RunResult)), func(c fakegithub.Comment) string { return c.Body[:2] })
	t.W.Equal("results", got, want)
}
