package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

type comparison struct {
	MergeBase wireSHA    `json:"merge_base_commit"`
	Commits   int        `json:"total_commits"`
	Files     []wireFile `json:"files"`
	Behind    int        `json:"behind_by"`
	// bare is set if GitHub gave up on the files.
	bare bool
}

var errNotTheTip = errors.New("compare with a branch: it is at neither commit, or GitHub lacks one")

// reversed is the comparison of the head with the base.
func (c comparison) reversed() comparison {
	c.Commits, c.Behind = c.Behind, c.Commits
	return c
}

// OnBranch returns a client that has one more way to compare a commit with the tip of this branch.
func (r *Repo) OnBranch(branch string) *Repo {
	on := *r
	on.branch = branch
	return &on
}

// compare asks for one commit only: the count and the files are those of the whole range.
func (r *Repo) compare(ctx context.Context, base, head string) (comparison, error) {
	compared, err := r.comparePage(ctx, base, head, "")
	if errors.Is(err, ErrSlowDiff) {
		compared, err = r.compareBare(ctx, base, head)
	}
	if err == nil && isFullSHA(base) && isFullSHA(head) {
		r.session.app.mergeBases.put(r.mergeBaseKey(base, head), compared.MergeBase.SHA, len(compared.MergeBase.SHA))
	}
	return compared, err
}

func (r *Repo) comparePage(ctx context.Context, base, head, page string) (comparison, error) {
	var compared comparison
	if _, err := r.do(ctx, get("compare commits", "compare/%s...%s?per_page=1%s", refPath(base), refPath(head), page), &compared); err != nil {
		return comparison{}, err
	}
	if compared.MergeBase.SHA == "" {
		return comparison{}, errors.New("compare commits: the answer has no merge base")
	}
	return compared, nil
}

// compareBare does without the files, which come only with page 1. GitHub does not promise
// that it then skips the diff. GraphQL makes none, but compares only with a branch.
func (r *Repo) compareBare(ctx context.Context, base, head string) (comparison, error) {
	compared, err := r.comparePage(ctx, base, head, "&page=2")
	if errors.Is(err, ErrSlowDiff) && r.branch != "" {
		slow := err
		if compared, err = r.compareWithBranch(ctx, base, head); errors.Is(err, errNotTheTip) {
			compared, err = r.compareWithBranch(ctx, head, base)
			compared = compared.reversed()
		}
		if err != nil {
			// GraphQL's refusal or limit says nothing about the other calls.
			err = fmt.Errorf("%w; %s", slow, err.Error())
		}
	}
	compared.Files, compared.bare = nil, true
	return compared, err
}

const compareQuery = `query($owner: String!, $name: String!, $ref: String!, $head: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    ref(qualifiedName: $ref) {
      compare(headRef: $head) {
        aheadBy behindBy baseTarget { oid }
        commits(first: 100, after: $after) {
          pageInfo { hasNextPage endCursor }
          nodes { oid parents(first: 10) { nodes { oid } } }
        }
      }
    }
  }
}`

type wireOID struct{ OID string }

type wireRefComparison struct {
	AheadBy, BehindBy int
	BaseTarget        wireOID
	Commits           struct {
		PageInfo struct {
			HasNextPage bool
			EndCursor   string
		}
		Nodes []struct {
			OID     string
			Parents struct{ Nodes []wireOID }
		}
	}
}

// compareRef fails unless the branch is at tip.
func (r *Repo) compareRef(ctx context.Context, tip, head, after string) (wireRefComparison, error) {
	owner, name, _ := splitPair(r.repository.FullName)
	variables := map[string]any{"owner": owner, "name": name, "ref": "refs/heads/" + r.branch, "head": head}
	if after != "" {
		variables["after"] = after
	}
	var data struct {
		Repository struct {
			Ref struct{ Compare wireRefComparison }
		}
	}
	err := r.graphQL(ctx, "compare with a branch", compareQuery, variables, &data)
	if err == nil && data.Repository.Ref.Compare.BaseTarget.OID != tip {
		err = errNotTheTip
	}
	return data.Repository.Ref.Compare, err
}

// maxMergeBaseTries bounds the requests for a head that has merged its base in many times.
const maxMergeBaseTries = 5

// compareWithBranch works out the merge base, which GraphQL does not name. It is a parent of one of the
// head's own commits: the one that lacks just as many of the branch's commits as the head does.
func (r *Repo) compareWithBranch(ctx context.Context, tip, head string) (comparison, error) {
	page, err := r.compareRef(ctx, tip, head, "")
	found := func(mergeBase string) comparison {
		return comparison{MergeBase: wireSHA{mergeBase}, Commits: page.AheadBy, Behind: page.BehindBy}
	}
	switch {
	case err != nil:
		return comparison{}, err
	case page.BehindBy == 0:
		return found(tip), nil
	case page.AheadBy == 0:
		return found(head), nil
	}
	shared, err := r.sharedParents(ctx, tip, head, page)
	if err != nil {
		return comparison{}, err
	}
	for _, parent := range shared[:min(len(shared), maxMergeBaseTries)] {
		other, err := r.compareRef(ctx, tip, parent, "")
		if err != nil || other.AheadBy == 0 && other.BehindBy == page.BehindBy {
			return found(parent), err
		}
	}
	return comparison{}, errors.New("compare with a branch: no one merge base was found")
}

// sharedParents returns the parents of the head's own commits that the branch has too, those of the newest first.
func (r *Repo) sharedParents(ctx context.Context, tip, head string, page wireRefComparison) (parents []string, err error) {
	own := map[string]bool{}
	for pages := 1; err == nil; pages++ {
		for _, commit := range page.Commits.Nodes {
			own[commit.OID] = true
			parents = append(parents, convert(commit.Parents.Nodes, func(p wireOID) string { return p.OID })...)
		}
		if !page.Commits.PageInfo.HasNextPage || pages == maxHistoryPages {
			break
		}
		page, err = r.compareRef(ctx, tip, head, page.Commits.PageInfo.EndCursor)
	}
	slices.Reverse(parents)
	return slices.DeleteFunc(parents, func(sha string) bool { return own[sha] }), err
}
