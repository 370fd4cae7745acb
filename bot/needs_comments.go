package bot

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
func (p *pass) fetchComments(ctx context.Context, need labels.NeedComments) (labels.Fact, error) {
	granting, since := p.state.GrantingComments(), need.Since
	if granted := p.state.GrantedSince(); len(granting) > 0 && granted.Before(since) {
		since = granted
	}
	comments, at, err := p.client().Comments(ctx, p.id.Number, since)
	if err != nil {
		return nil, err
	}
	comments = slices.DeleteFunc(comments, func(c forge.Comment) bool {
		return c.UpdatedAt.Before(need.Since) && !slices.Contains(granting, c.ID)
	})
	listing := labels.Comments{At: at, Edits: map[int64][]labels.Edit{}}
	for _, id := range granting {
		if slices.ContainsFunc(comments, func(c forge.Comment) bool { return c.ID == id }) {
			continue
		}
		// A listing can lag, or shift while its pages are read.
		switch c, err := p.client().Comment(ctx, id); {
		case errors.Is(err, forge.ErrNotFound):
			listing.Gone = append(listing.Gone, id)
		case err != nil:
			return nil, err
		default:
			comments = append(comments, c)
		}
	}
	for _, c := range comments {
		if err := p.addListed(ctx, &listing, c, slices.Contains(granting, c.ID)); err != nil {
			return nil, err
		}
	}
	if need.Reviews {
		if listing.Reviews, err = p.fetchReviews(ctx); err != nil {
			return nil, err
		}
	}
	p.listedAt = at
	return listing, p.doubtStatus(ctx, comments)
}

func (p *pass) addListed(ctx context.Context, listing *labels.Comments, c forge.Comment, granting bool) error {
	comment, err := p.comment(ctx, c)
	if err != nil {
		return err
	}
	if err := p.noteResult(ctx, c); err != nil {
		return err
	}
	// The thread's own date of installation is out of date after a second one.
	if c.CreatedAt.Before(p.installedAt()) && !granting && !commands.Parse(c.Body, p.policy).IsVeto() {
		comment.Author, comment.Body = labels.Person{}, ""
	}
	listing.Comments = append(listing.Comments, comment)
	if !p.state.MissedEdit(comment, p.policy) {
		return nil
	}
	edits, err := p.client().Edits(ctx, c)
	if err != nil {
		// To wait for an answer would hold up the thread's vetoes, and an unknown editor grants nothing.
		p.log.Warn("GitHub does not say who edited a comment", zap.String("repository", p.repo.Name), zap.Int("number", p.id.Number), zap.Error(err))
	}
	for _, edit := range edits {
		listing.Edits[c.ID] = append(listing.Edits[c.ID], labels.Edit(edit))
	}
	return ctx.Err()
}

func (p *pass) fetchReviews(ctx context.Context) (listed []labels.Review, err error) {
	reviews, err := p.client().Reviews(ctx, p.id.Number)
	if err != nil {
		return nil, err
	}
	for _, r := range reviews {
		review, err := p.review(ctx, r)
		if err != nil {
			return nil, err
		}
		if !r.SubmittedAt.Before(p.installedAt()) || review.State != labels.ReviewApproved {
			listed = append(listed, review)
		}
	}
	return listed, nil
}

// fetchAnswer reads the bot's own reaction, which nobody else can give or take away.
func (p *pass) fetchAnswer(ctx context.Context, source labels.Source) (labels.Fact, error) {
	answered := labels.Answered{Source: source}
	reactions, err := p.client().Reactions(ctx, p.id.Number, source.ID)
	if err != nil {
		return answered, unlessNotFound(err)
	}
	for _, reaction := range reactions {
		own, err := p.isSelf(ctx, reaction.By)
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
