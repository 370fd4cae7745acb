package cmsbot_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// story builds the traces of pull request 7, a second for each step.
type story struct {
	cmsbot.Traces
	steps int64
}

var oldBot, somebody = forge.User{ID: 1, Login: "old-bot"}, forge.User{ID: 2, Login: "somebody"}

func newStory() *story {
	return &story{Traces: cmsbot.Traces{Source: cmsbot.Source{AccountID: oldBot.ID, Context: "cms", Number: 7}}}
}

func (s *story) next() time.Time {
	s.steps++
	s.Thread.ReadAt = time.Unix(1_800_000_000+s.steps, 0)
	return s.Thread.ReadAt
}

func (s *story) status(by forge.User, context string, state forge.StatusState, comment int64) {
	at := s.next()
	s.Statuses = append(s.Statuses, forge.Status{
		ID: s.steps, Creator: by, Context: context, State: state, CreatedAt: at, URL: fmt.Sprint("https://github.example/7#issuecomment-", comment),
	})
}

func (s *story) comment(by forge.User, body string) int64 {
	at := s.next()
	s.Comments = append(s.Comments, forge.Comment{ID: s.steps, Author: by, Body: body, CreatedAt: at, UpdatedAt: at})
	return s.steps
}

func (s *story) phases() (phases []string) {
	for _, run := range s.Runs() {
		phases = append(phases, fmt.Sprint(run.Phase, " ", run.Request))
	}
	return phases
}

func expectSame(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestOnlyCMSBotsOwnStatusesShowThatItSawTheHead(t *testing.T) {
	s := newStory()
	s.status(somebody, "bot/7/ack", forge.StatusSuccess, 0)
	s.status(oldBot, "bot/8/ack", forge.StatusSuccess, 0)
	s.status(oldBot, "cms/7/amd64", forge.StatusSuccess, 0)
	expectSame(t, "unseen", s.SawHeadAt().IsZero(), true)
	s.status(oldBot, "bot/jenkins", forge.StatusPending, 0)
	expectSame(t, "seen at", s.SawHeadAt(), s.Thread.ReadAt)
	s.Events = append(s.Events, forge.IssueEvent{Kind: forge.EventForcePushed, At: s.next()})
	expectSame(t, "unseen after a force-push back to it", s.SawHeadAt().IsZero(), true)
}

func TestACommentWrittenJustBeforeCMSBotsLastWriteCountsAsUnread(t *testing.T) {
	s := newStory()
	read := s.comment(somebody, "+1")
	missed := s.comment(somebody, "hold")
	s.status(oldBot, "bot/7/ack", forge.StatusSuccess, read)
	expectSame(t, "unreached", s.Unreached(), []int64{missed})
}

func TestARequestStandsUntilARunOrARefusalAnswersIt(t *testing.T) {
	s := newStory()
	s.status(oldBot, "bot/7/jenkins", forge.StatusSuccess, 100)
	expectSame(t, "requested", s.phases(), []string{"waiting 100"})
	s.status(oldBot, "cms/7/unknown/release", forge.StatusError, 0)
	expectSame(t, "refused", s.phases(), []string{})

	s.status(oldBot, "bot/7/jenkins", forge.StatusSuccess, 200)
	s.status(oldBot, "cms/7/amd64/required", forge.StatusPending, 0)
	s.status(oldBot, "cms/7/amd64", forge.StatusPending, 0)
	s.status(oldBot, "cms/7/amd64/required", forge.StatusSuccess, 0)
	s.status(oldBot, "cms/7/amd64", forge.StatusSuccess, 0)
	s.status(oldBot, "bot/7/jenkins", forge.StatusSuccess, 200)
	expectSame(t, "just built, so more stages may come", s.phases(), []string{"started 200"})
	s.Thread.ReadAt = s.Thread.ReadAt.Add(time.Hour)
	expectSame(t, "long built", s.phases(), []string{"passed 200"})
}
