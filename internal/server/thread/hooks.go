package thread

import (
	"context"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/labels"
)

// Hook takes part in one reconciliation, to take the thread over from another bot or to compare with it.
type Hook interface {
	// BeforeMessages is called first. The Policy is nil if the repository is not served.
	BeforeMessages(context.Context) error
	AfterMessages(context.Context) error
	// OnEvent sees each webhook, OnRead each full read of the thread, and OnSnapshot each form of it that the state machine gets.
	OnEvent(forge.Event)
	OnRead(forge.Thread)
	OnSnapshot(forge.Thread)
	// OnLabelChange sees each change of a label by someone else.
	OnLabelChange(by forge.User, at time.Time)
	// Commit may be called twice, so it must not change the Hook.
	Commit(*Commit) error
}

// Executor takes part in one reconciliation, to follow the runs that another system carries out.
type Executor interface {
	// External returns nil for a run that is for our own runners.
	External(*Commit, labels.StartRun) *ci.External
	// IsReport tells whether a comment is the other system's report, and so no command.
	IsReport(author labels.Person, comment forge.Comment) bool
	// IsOptional tells whether the other system has said that a run does not count for the merge.
	IsOptional(run int) bool
	// OnComment sees each new or listed comment.
	OnComment(context.Context, forge.Comment) error
	// OnStatuses is called when the head's commit statuses may have changed.
	OnStatuses()
	// Poll reads what has been reported. Its error holds up a merge.
	Poll(context.Context) error
	// Commit may be called twice, so it must not change the Executor.
	Commit(*Commit) error
}
