package thread

import (
	"context"
	"errors"
	"slices"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

// fetchComments lists the comments that have changed lately, and those that a merge would rest on.
func (r *Reconciliation) fetchComments(ctx context.Context, need labels.NeedComments) (labels.Fact, error) {
	granting, since := r.state.GrantingComments(), need.Since
	if granted := r.state.GrantedSince(); len(granting) > 0 && granted.Before(since) {
		since = granted
	}
	comments, at, err := r.Client().Comments(ctx, r.ID.Number, since)
	if err != nil {
		return nil, err
	}
	comments = slices.DeleteFunc(comments, func(c forge.Comment) bool {
		return c.UpdatedAt.Before(need.Since) && !slices.Contains(granting, c.ID)
	})
	listed := labels.Comments{At: at, Edits: map[int64][]labels.Edit{}}
	for _, id := range granting {
		if slices.ContainsFunc(comments, func(c forge.Comment) bool { return c.ID == id }) {
			continue
		}
		// A listing can lag, or shift while its pages are read.
		switch c, err := r.Client().Comment(ctx, id); {
		case errors.Is(err, forge.ErrNotFound):
			listed.Gone = append(listed.Gone, id)
		case err != nil:
			return nil, err
		default:
			comments = append(comments, c)
		}
	}
	for _, c := range comments {
		if err := r.addListed(ctx, &listed, c, slices.Contains(granting, c.ID)); err != nil {
			return nil, err
		}
	}
	if need.Reviews {
		if listed.Reviews, err = r.fetchReviews(ctx); err != nil {
			return nil, err
		}
	}
	r.ListedAt = at
	return listed, r.checkStatusComment(ctx, comments)
}

func (r *Reconciliation) addListed(ctx context.Context, listed *labels.Comments, c forge.Comment, granting bool) error {
	comment, err := r.Comment(ctx, c)
	if err != nil {
		return err
	}
	if err := r.executor.OnComment(ctx, c); err != nil {
		return err
	}
	// The thread's own date of installation is out of date after a second one.
	if c.CreatedAt.Before(r.InstalledAt()) && !granting && !commands.Parse(c.Body, r.Policy).IsVeto() {
		comment.Author, comment.Body = labels.Person{}, ""
	}
	listed.Comments = append(listed.Comments, comment)
	if !r.state.MissedEdit(comment, r.Policy) {
		return nil
	}
	edits, err := r.Client().Edits(ctx, c)
	if err != nil {
		// To wait for an answer would hold up the thread's vetoes, and an unknown editor grants nothing.
		r.deps.Log.Warn("GitHub does not say who edited a comment", zap.String("repository", r.Repo.Name), zap.Int("number", r.ID.Number), zap.Error(err))
	}
	for _, edit := range edits {
		listed.Edits[c.ID] = append(listed.Edits[c.ID], labels.Edit(edit))
	}
	return ctx.Err()
}

func (r *Reconciliation) fetchReviews(ctx context.Context) (listed []labels.Review, err error) {
	reviews, err := r.Client().Reviews(ctx, r.ID.Number)
	if err != nil {
		return nil, err
	}
	for _, read := range reviews {
		review, err := r.review(ctx, read)
		if err != nil {
			return nil, err
		}
		if !read.SubmittedAt.Before(r.InstalledAt()) || review.State != labels.ReviewApproved {
			listed = append(listed, review)
		}
	}
	return listed, nil
}

// fetchAnswer reads the bot's own reaction, which nobody else can give or take away.
func (r *Reconciliation) fetchAnswer(ctx context.Context, source labels.Source) (labels.Fact, error) {
	answered := labels.Answered{Source: source}
	reactions, err := r.Client().Reactions(ctx, r.ID.Number, source.ID)
	if err != nil {
		return answered, forge.IgnoreNotFound(err)
	}
	for _, reaction := range reactions {
		own, err := r.deps.GitHub.IsSelf(ctx, reaction.By)
		if err != nil {
			return nil, err
		}
		for _, verdict := range []labels.Verdict{labels.Done, labels.Waiting, labels.Refused, labels.Unclear} {
			if own && reaction.Content == wording.Reaction(verdict) {
				answered.Verdict = verdict
			}
		}
	}
	return answered, nil
}
