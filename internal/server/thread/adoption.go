package thread

import (
	"context"
	"errors"
	"fmt"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/labels"
)

// maxAdoptionNeeds bounds the look-ups for one thread's old commands.
const maxAdoptionNeeds = 2000

// MarkAdopted makes the thread writable. The Effects so far write nothing, and their runs are only followed.
// With rerender, or if the thread is stored, nothing that the bot remembers of GitHub is trusted.
func (r *Reconciliation) MarkAdopted(rerender bool) {
	r.Stored.Adoption, r.readOnlyEffects, r.notes.Returned = r.Repo.Adoption, len(r.Effects), false
	if rerender || r.Stored.State != "" {
		r.notes.forgetShown()
	}
}

// ReadAhead applies events that wait in the inbox. They are read again later, and enter the audit trail then.
func (r *Reconciliation) ReadAhead(ctx context.Context, events []forge.ThreadEvent) error {
	before := r.audit
	for _, e := range events {
		if err := r.readThreadEvent(ctx, e); err != nil {
			return err
		}
	}
	r.audit = before
	return nil
}

// Adopt replaces the thread's state by what another bot has left on GitHub. The runs that are still under way are added to the Effects.
func (r *Reconciliation) Adopt(ctx context.Context, fact labels.Adoption, thread forge.Thread) (findings []labels.Finding, err error) {
	for range maxAdoptionNeeds {
		result := labels.Apply(r.state, fact, r.Policy, r.Now())
		if _, applied := result.Need.(labels.NeedComments); !applied {
			answer, err := r.answerForAdoption(ctx, result.Need, thread)
			if err != nil {
				return nil, err
			}
			fact.Answers = append(fact.Answers, answer)
			continue
		}
		r.state, r.need = result.State, result.Need
		for _, effect := range result.Effects {
			if finding, ok := effect.(labels.Finding); ok {
				findings = append(findings, finding)
			} else {
				r.Effects = append(r.Effects, effect)
			}
		}
		// The audit trail keeps no conversation, and the findings say what the description asked for.
		fact.Snapshot.Body = ""
		r.audit = append(r.audit, auditEntries(fact, nil, r.Policy)...)
		return findings, nil
	}
	return nil, fmt.Errorf("its old commands need more than %d look-ups", maxAdoptionNeeds)
}

// answerForAdoption fails where an ordinary look-up would only delay a command: a thread is adopted whole or not at all.
func (r *Reconciliation) answerForAdoption(ctx context.Context, need labels.Need, thread forge.Thread) (labels.Fact, error) {
	content, isContent := need.(labels.NeedContent)
	if !isContent {
		return r.lookUp(ctx, need)
	}
	answer, err := r.fetchContent(ctx, content)
	if errors.Is(err, forge.ErrNotFound) && thread.State != forge.StateOpen {
		// A closed pull request can outlive its base branch.
		return labels.LookupFailed{}, nil
	}
	return answer, err
}
