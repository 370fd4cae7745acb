package wording

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/labels"
)

func TestTextStaysText(t *testing.T) {
	for _, c := range [][2]string{
		{Code("a\nb"), "`a b`"},
		{Code("`a``"), "``` `a`` ```"},
		{Code(" "), "` `"},
		{block("```\n@a"), "````text\n```\n@a\n````"},
		{plain("@a #1 <b> [c](http://d) *e* f_g _h_"), "@\u200ba #\u200b1 \\<b\\> \\[c\\](http:\u200b//d) \\*e\\* f_g \\_h\\_"},
		{address("core-signer"), "@core-signer"},
		{address("some-app[bot]"), "`some-app[bot]`"},
		{joined([]string{"a", "b", "c"}, "or", 3), "`a`, `b` or `c`"},
		{joined([]string{"a", "b", "c"}, "or", 2), "`a`, `b` and 1 more"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestOnlyTheFinalKeyCounts(t *testing.T) {
	quoted := WithKey("", KindStatus, "1")
	must.Equal(t, KeyOf(WithKey(quoted, KindReply, "2")+"\r\n"), "reply:2")
	must.Equal(t, KeyOf(quoted+" and more"), "")
}

func TestHugeThreadsFitInAComment(t *testing.T) {
	long := strings.Repeat("\U0001F600", 1100)
	thread := Thread{
		Policy: &config.Repository{}, Links: "https://pleasetest.example", Runs: map[int]ci.Run{},
		View: labels.View{PullRequest: true, State: labels.Open},
	}
	var many []string
	var jobs []ci.Job
	for i := range 80 {
		many = append(many, fmt.Sprint("signer-", i))
		jobs = append(jobs, ci.Job{JobKey: ci.JobKey{Stage: long}, Detail: long, State: ci.StateEnded, Outcome: ci.OutcomeFailed})
	}
	people := config.People{Logins: many}
	for i, name := range many {
		thread.View.Blockers = append(thread.View.Blockers, labels.Blocker{Kind: labels.BlockedBySignature, Subject: name, Why: Code(long), Who: people})
		if i < 4 {
			thread.View.Runs = append(thread.View.Runs, labels.Run{Number: i, Phase: labels.RunFailed, Workflows: many})
			thread.Runs[i] = ci.Run{Jobs: jobs}
		}
	}
	signed := thread.Announcement(labels.Announce{Topic: labels.FullySigned, Mention: people})
	must.Equal(t, strings.Count(signed, "@"), maxMentions)
	mistake := &commands.Mistake{Problem: long, Suggestion: strings.Repeat(long+"\n", 50), Choices: many}
	for name, body := range map[string]string{
		"status": thread.Status(true), "check": thread.CheckSummary(), "fully signed": signed,
		"result":       thread.Announcement(labels.Announce{Topic: labels.RunResult, Run: thread.View.Runs[0]}),
		"status reply": thread.Reply(labels.Answer{Verdict: labels.Done}),
		"mistake":      thread.Reply(labels.Answer{Verdict: labels.Unclear, Command: commands.Command{Mistake: mistake}}),
	} {
		if size := len(WithKey(body, KindReply, strings.Repeat("k", 26))); size > 65535 {
			t.Errorf("the %s has %d bytes", name, size)
		}
		if opened := strings.Count(body, "<details>"); opened == 0 || opened != strings.Count(body, "</details>") {
			t.Errorf("the %s is not folded properly", name)
		}
	}
}

func TestBlockersNameFailuresFirstAndNobodyTwice(t *testing.T) {
	thread := Thread{Policy: &config.Repository{}, View: labels.View{
		PullRequest: true, State: labels.Open, Holders: []string{"Holder"},
		Blockers: []labels.Blocker{
			{Kind: labels.BlockedByHold, Why: "Held.", Who: config.People{Logins: []string{"coordinator", "holder"}}},
			{Kind: labels.BlockedByTests, Why: "Failed.", Failed: true, Who: config.People{Logins: []string{"tester"}}},
		},
	}}
	if got, want := thread.CheckSummary(), "- Failed. Ask `tester`.\n- Held. `coordinator` can lift it too."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
