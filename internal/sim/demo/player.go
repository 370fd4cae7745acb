package demo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

const (
	pollInterval = 25 * time.Millisecond
	// stepLimit is far more than a step takes, even on a busy machine.
	stepLimit = time.Minute
	// afterPush is skipped on the clock: GitHub's times are whole seconds, and the
	// bot refuses a command that it cannot prove to be later than the push.
	afterPush = 2 * time.Second
)

// player acts out steps on the stand-in. The bot learns of them by webhook alone.
type player struct {
	world    *world
	narrator *narrator
	pause    time.Duration

	pull        *fakegithub.Thread
	lastComment int64
	// expected counts the announcements that the steps so far call for, by kind.
	expected       map[string]int
	expectedBuilds int
}

func newPlayer(w *world, out *terminal, pause time.Duration) *player {
	return &player{world: w, narrator: newNarrator(w, out), pause: pause, expected: map[string]int{}}
}

func open(base, title, body string, files map[string]string) func(*player) error {
	return func(p *player) (err error) {
		p.pull, err = p.world.repo.OpenPull(fakegithub.NewPull{Author: author, Base: base, Title: title, Body: body, Change: fakegithub.Change{Files: files}})
		clear(p.expected)
		return err
	}
}

// land opens a pull request that edits a file of nextBranch, and merges it with GitHub's button.
func land(title, path string, edit func(string) string) func(*player) error {
	return func(p *player) error {
		content, _ := p.world.repo.File(nextBranch, path)
		if err := open(nextBranch, title, "", map[string]string{path: edit(content)})(p); err != nil {
			return err
		}
		return pressMerge("release-manager")(p)
	}
}

// turnTo goes on with another pull request.
func turnTo(number int) func(*player) error {
	return func(p *player) error {
		if p.pull = p.world.repo.Thread(number); p.pull == nil {
			return fmt.Errorf("there is no pull request #%d", number)
		}
		clear(p.expected)
		return nil
	}
}

func spoilACard(p *player) error { return os.WriteFile(p.world.badCardFile(), nil, 0o600) }

func say(by, body string) func(*player) error {
	return func(p *player) (err error) {
		p.lastComment, err = p.pull.Comment(by, body)
		return err
	}
}

func forcePush(files map[string]string) func(*player) error {
	return func(p *player) error {
		_, err := p.pull.Rewrite(fakegithub.Change{Files: files})
		p.world.clock.skip(afterPush)
		return err
	}
}

func pressMerge(by string) func(*player) error {
	return func(p *player) error { return p.pull.Merge(by, "merge") }
}

func (p *player) play(ctx context.Context, story []step) error {
	p.narrator.introduce("a ROCm update from its first comment to its merge, and whose fault three failures are")
	if err := p.playSteps(ctx, story); err != nil {
		return err
	}
	view := p.pull.View()
	if !slices.Contains(view.Labels, goal) {
		return fmt.Errorf("the pull request did not end %s; its labels are %s", goal, strings.Join(view.Labels, ", "))
	}
	p.narrator.conclude(view)
	p.narrator.brief = true
	return cmp.Or(p.playSteps(ctx, whoseFault()), p.narrator.concludeInvestigations(ctx), p.narrator.out.err)
}

func (p *player) playSteps(ctx context.Context, steps []step) error {
	for _, s := range steps {
		if err := p.playStep(ctx, s); err != nil {
			return fmt.Errorf("part %d of the story: %w", p.narrator.parts, err)
		}
	}
	return nil
}

// skipStory plays only the first integration build, which later results are compared with.
func (p *player) skipStory(ctx context.Context) error {
	p.narrator.introduce("a pull request to play with")
	return p.playStep(ctx, story()[0])
}

func (p *player) playStep(ctx context.Context, s step) error {
	if s.heading != "" {
		p.narrator.heading(s.heading)
	}
	if s.act != nil {
		if err := s.act(p); err != nil {
			return err
		}
	}
	if s.night {
		if err := p.world.triggerBuilds(ctx, p.world.repo.FullName(), nextBranch); err != nil {
			return err
		}
	}
	if s.announces != "" {
		p.expected[s.announces]++
	}
	if s.builds {
		p.expectedBuilds++
	}
	deadline := time.Now().Add(stepLimit)
	for missing := p.missing(s); missing != ""; missing = p.missing(s) {
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %s for %s", stepLimit, missing)
		}
		if err := p.watch(ctx); err != nil {
			return err
		}
	}
	for until := time.Now().Add(p.pause); ; {
		if err := p.watch(ctx); err != nil || time.Now().After(until) {
			return err
		}
	}
}

// watch waits briefly, and prints what happened meanwhile.
func (p *player) watch(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-p.world.failed:
		return err
	case <-time.After(pollInterval):
		return p.narrator.catchUp(ctx)
	}
}

// missing names something that the step still waits for, or is empty.
func (p *player) missing(s step) string {
	if p.narrator.buildsEnded < p.expectedBuilds {
		return "the integration build to end"
	}
	if p.pull == nil {
		return ""
	}
	announced, reacted, said := 0, false, false
	for _, comment := range p.pull.Comments() {
		if wording.KindOf(comment.Body) == s.announces {
			announced++
		}
		said = said || strings.Contains(comment.Body, s.says)
		if comment.ID == p.lastComment {
			reacted = slices.ContainsFunc(comment.Reactions, func(r fakegithub.Reaction) bool { return r.Content == "+1" })
		}
	}
	labels := p.pull.View().Labels
	switch {
	case s.reacts && !reacted:
		return "the bot to accept the command"
	case announced < p.expected[s.announces]:
		return "the bot's " + s.announces + " comment"
	case s.says != "" && !said:
		return "the bot to say " + s.says
	case s.has != "" && !slices.Contains(labels, s.has):
		return "the label " + s.has
	case slices.Contains(labels, s.lacks):
		return "the label " + s.lacks + " to go"
	}
	return ""
}
