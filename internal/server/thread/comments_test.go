package thread_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// outsideCode returns what Markdown would interpret of a comment.
func outsideCode(body string) string {
	var text strings.Builder
	runs := regexp.MustCompile("\\\\.|`+").FindAllStringIndex(body, -1)
	from := 0
	for i := 0; i < len(runs); i++ {
		fence := body[runs[i][0]:runs[i][1]]
		text.WriteString(body[from:runs[i][0]])
		from = runs[i][1]
		for j := i + 1; j < len(runs) && fence[0] == '`'; j++ {
			if body[runs[j][0]:runs[j][1]] == fence {
				from, i = runs[j][1], j
				break
			}
		}
	}
	return text.String() + body[from:]
}

func mentioned(body string) []string {
	return regexp.MustCompile(`@[\w/-]+`).FindAllString(outsideCode(body), -1)
}

func TestHostileTextStaysText(t *testing.T) {
	const hostile = "x` @victim <img src=x> [a](b) ``"
	w := harness.New(t, harness.Manual)
	paths := []string{"src/" + hostile, "unowned\n" + hostile}
	for i := range 150 {
		paths = append(paths, fmt.Sprint("src/", i, strings.Repeat(hostile, 6)))
	}
	pull := w.Open(fakegithub.NewPull{Title: hostile, Body: hostile, Change: w.Change(paths...)})
	pull.Say("core-signer", "+1")
	pull.Say("core-signer", "please test")
	w.EndJob(hostile)
	for i, text := range []string{
		"please test for " + hostile, "please assign " + hostile, "please enable " + strings.Repeat(hostile, 1500),
		"test parameters:\n" + hostile + " = " + hostile,
	} {
		pull.Say([]string{"core-signer", "gpu-signer"}[i%2], text)
	}
	pull.Say("y "+hostile, "please test")
	must.Get(pull.Push(w.Change(paths...)))
	w.RunUntilIdle()
	texts := []string{}
	for _, write := range w.GitHub.BotWrites(0) {
		texts = append(texts, write.Text)
	}
	for _, run := range pull.CheckRuns() {
		texts = append(texts, run.Summary)
	}
	w.Contains(pull.OnlyComment("result").Body, hostile)
	w.Contains(pull.OnlyComment("updated").Body, "@victim")
	for _, text := range texts {
		if live := outsideCode(text); regexp.MustCompile(`@victim|<img|\[a\]`).MatchString(live) || len(text) >= forge.MaxCommentLength {
			t.Errorf("this is not safe:\n%.1000s", text)
		}
	}
}

// With -v this prints every comment of a story, for reading as its recipient.
func TestCommentsLeadWithTheNews(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.Open(fakegithub.NewPull{Change: w.Change("src/a.cc", "kernels/a.cu")})
	pull.Say("contributor", "please test")
	pull.Say("core-signer", "plese test")
	pull.Say("core-signer", "please test")
	w.EndJob("2 tests failed")
	pull.Say("gpu-signer", "hold")
	pull.Say("core-signer", "+1")
	pull.Say("visitor", "@pleasetest help")
	pull.Say("gpu-signer", "@pleasetest status")
	t.Log(pull.StatusComment())
	must.Get(pull.Push(w.Change("src/a.cc")))
	w.RunUntilIdle()
	for _, comment := range [][2]string{{"gpu-signer", "unhold"}, {"gpu-signer", "+1"}, {"core-signer", "+1"}, {"core-signer", "test"}} {
		pull.Say(comment[0], comment[1])
	}
	w.EndJob("")
	w.RunUntilIdle()
	var leads []string
	for _, c := range pull.Comments() {
		if c.Author == w.GitHub.BotLogin() {
			t.Log("\n" + c.Body)
			leads = append(leads, c.Body)
		}
	}
	want := []string{
		"New pull request", "### Ready to merge", "@contributor **Not started.**", "@core-signer **Not understood.**",
		"-1\n\n**Tests failed**", "**On hold**", "@visitor A command", "@gpu-signer **Blocked: the tests failed.**",
		"**Updated**", "**Fully signed.**", "+1\n\n**Tests passed**",
	}
	w.Equal("comments", len(leads), len(want))
	for i, lead := range want {
		if !strings.HasPrefix(leads[i], lead) {
			t.Errorf("comment %d does not start with %q", i, lead)
		}
	}
}

func TestTheStatusOffersRetestForARunOnOurRunners(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenStarted()
	w.EndJob("make failed")
	w.RunUntilIdle()
	w.Contains(pull.StatusComment(), "Push a fix, or comment `retest`")
	pull.ExpectReaction(pull.Say("core-signer", "retest"), "+1")
}

func TestMentions(t *testing.T) {
	w := harness.New(t, harness.Manual+"watchers: {src-watcher: [src/], kernel-watcher: [kernels/]}\n")
	pull := w.OpenPull()
	w.Equal("mentioned", mentioned(pull.OnlyComment("welcome").Body), "[@core-signer @src-watcher]")
	w.Equal("in the status comment", mentioned(pull.StatusComment()), "[]")
	quiet := w.Open(fakegithub.NewPull{Body: "Quietly.\n<notify></notify>"})
	w.Equal("on a quiet thread", mentioned(quiet.OnlyComment("welcome").Body), "[]")
	draft := w.Open(fakegithub.NewPull{Draft: true})
	w.Equal("welcomes of a draft", len(draft.BotComments("welcome")), 0)
}
