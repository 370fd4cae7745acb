package adopt

import (
	"context"
	"errors"
	"net/http"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/thread/history"
)

// Thread tells what a thread's adoption took or, in a dry run, what it would take now.
func (a *Adopter) Thread(ctx context.Context, name string, number int, dryRun bool) (api.AdoptedThread, error) {
	repo, policy, err := a.find(ctx, name)
	if err != nil {
		return api.AdoptedThread{}, err
	}
	var h *hook
	var entries []history.Entry
	var failure store.Failure
	err = a.Store.Read(ctx, func(tx *store.Tx) (err error) {
		r, err := a.Load(tx, store.ThreadID{RepositoryID: repo.ID, Number: number})
		if err != nil {
			return err
		}
		h, r.Policy = r.Hook.(*hook), policy
		if failure, err = tx.InboxFailure(h.thread.ID); err != nil {
			return err
		}
		entries, err = cmsbot.ReadAdoption(tx, h.thread.ID)
		return err
	})
	answer := api.AdoptedThread{Number: number, State: api.AdoptionDone, Findings: []api.Finding{}}
	switch {
	case err != nil:
		return answer, err
	case !h.thread.ReadOnly():
	case dryRun:
		entries, err = h.preview(ctx)
		answer.State, answer.Why = previewState(err)
	case !h.awaitsAdoption():
		return answer, api.Errorf(http.StatusConflict, "%s has not been adopted, or is in shadow again", repo.Name)
	default:
		entries = nil
		answer.State, answer.Why = progressState(failure)
	}
	answer.Title = h.thread.View().Title
	for _, entry := range entries {
		if entry.Subject == "" {
			answer.Head = entry.Commit
		} else {
			answer.Findings = append(answer.Findings, api.Finding{Subject: entry.Subject, Outcome: entry.Outcome, Why: entry.Why, CommentID: entry.CommentID})
		}
	}
	return answer, nil
}

// preview is the real adoption, in a reconciliation that is never committed.
func (h *hook) preview(ctx context.Context) ([]history.Entry, error) {
	listed, _, err := h.readAhead(ctx)
	if err != nil {
		return nil, err
	}
	read, err := h.thread.ReadThread(ctx)
	if err != nil {
		return nil, err
	}
	moment := read.ReadAt
	if h.awaitsAdoption() {
		moment = h.thread.Repo.AdoptedAt
	}
	findings, err := h.takeOver(ctx, read, moment, listed)
	return cmsbot.OfAdoption(read.HeadSHA, findings), err
}

func previewState(err error) (state, why string) {
	if _, limited := errors.AsType[*forge.RateLimitError](err); limited {
		return api.AdoptionWaiting, err.Error()
	}
	if err != nil {
		return api.AdoptionFailing, err.Error()
	}
	return api.AdoptionPreviewed, ""
}

func progressState(failure store.Failure) (state, why string) {
	switch {
	case failure.Idle:
		return api.AdoptionFailing, "it was not open at the adoption, or GitHub no longer has it; its next event adopts it"
	case failure.Count >= failuresToReport && !failure.Excused:
		return api.AdoptionFailing, failure.Error + "; the server keeps trying"
	}
	return api.AdoptionWaiting, failure.Error
}
