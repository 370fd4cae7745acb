package forge

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// MergeQueue is the merge queue of a pull request's base branch, as it concerns that pull request.
type MergeQueue struct {
	Enabled bool
	// PullRequestID is what Dequeue takes.
	PullRequestID string
	// Closed says that the pull request is closed or merged.
	Closed bool
	// UpdatedAt is the pull request's, which a comment moves.
	UpdatedAt time.Time
	// EntryID is empty unless the pull request is in the queue, and is another each time that it joins.
	EntryID string
	// Entries are the first hundred, from the front.
	Entries []QueueEntry
	// LastRemoval is GitHub's word for why the pull request last left the queue.
	LastRemoval string
	// RemovedBy is the App that took it out then, if one did. It has no ID.
	RemovedBy User
}

// QueueEntry is a pull request in a merge queue.
type QueueEntry struct {
	Number int
	Head   string
	// Group is the commit that adds the pull request to Base, which holds those ahead of it. Both are empty until it is built.
	Base, Group string
}

const (
	mergeQueueQuery = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    databaseId
    pullRequest(number: $number) {
      id closed updatedAt isMergeQueueEnabled
      mergeQueueEntry { id }
      mergeQueue {
        entries(first: 100) { nodes { position baseCommit { oid } headCommit { oid } pullRequest { number headRefOid } } }
      }
      timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
        nodes { ... on RemovedFromMergeQueueEvent { reason actor { ... on Bot { login } } } }
      }
    }
  }
}`
	hasMergeQueueQuery = `query($owner: String!, $name: String!, $branch: String!) {
  repository(owner: $owner, name: $name) { databaseId mergeQueue(branch: $branch) { id } }
}`
	dequeueMutation = `mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }`
)

type wireQueueEntry struct {
	Position               int
	BaseCommit, HeadCommit struct{ OID string }
	PullRequest            struct {
		Number     int
		HeadRefOID string
	}
}

type wireQueuedRepository struct {
	DatabaseID  int64
	MergeQueue  struct{ ID string }
	PullRequest struct {
		ID                          string
		Closed, IsMergeQueueEnabled bool
		UpdatedAt                   time.Time
		MergeQueueEntry             struct{ ID string }
		MergeQueue                  struct {
			Entries struct{ Nodes []wireQueueEntry }
		}
		TimelineItems struct{ Nodes []wireRemoval }
	}
}

type wireRemoval struct {
	Reason string
	Actor  struct{ Login string }
}

func (r *Repo) queryQueue(ctx context.Context, query string, variables map[string]any) (wireQueuedRepository, error) {
	const operation = "read a merge queue"
	variables["owner"], variables["name"], _ = strings.Cut(r.repository.FullName, "/")
	var data struct{ Repository wireQueuedRepository }
	if err := r.graphQL(ctx, operation, query, variables, &data); err != nil {
		return wireQueuedRepository{}, err
	}
	if data.Repository.DatabaseID != r.repository.ID {
		return wireQueuedRepository{}, errors.New(operation + ": the repository's name has passed to another")
	}
	return data.Repository, nil
}

// MergeQueueOf reads the queue that a pull request merges through, which only GraphQL tells.
func (r *Repo) MergeQueueOf(ctx context.Context, number int) (MergeQueue, error) {
	repo, err := r.queryQueue(ctx, mergeQueueQuery, map[string]any{"number": number})
	pull := repo.PullRequest
	if err != nil || pull.ID == "" {
		return MergeQueue{}, cmp.Or(err, errors.New("read a merge queue: the answer has no pull request"))
	}
	queue := MergeQueue{Enabled: pull.IsMergeQueueEnabled, PullRequestID: pull.ID, Closed: pull.Closed, UpdatedAt: pull.UpdatedAt, EntryID: pull.MergeQueueEntry.ID}
	nodes := pull.MergeQueue.Entries.Nodes
	slices.SortStableFunc(nodes, func(a, b wireQueueEntry) int { return a.Position - b.Position })
	queue.Entries = lists.Map(nodes, func(e wireQueueEntry) QueueEntry {
		return QueueEntry{Number: e.PullRequest.Number, Head: e.PullRequest.HeadRefOID, Base: e.BaseCommit.OID, Group: e.HeadCommit.OID}
	})
	for _, removal := range pull.TimelineItems.Nodes {
		queue.LastRemoval = removal.Reason
		if slug := removal.Actor.Login; slug != "" {
			// GraphQL leaves out the suffix that REST has.
			queue.RemovedBy = User{Login: slug + "[bot]", Bot: true}
		}
	}
	return queue, nil
}

// HasMergeQueue tells whether a branch has one.
func (r *Repo) HasMergeQueue(ctx context.Context, branch string) (bool, error) {
	repo, err := r.queryQueue(ctx, hasMergeQueueQuery, map[string]any{"branch": branch})
	return repo.MergeQueue.ID != "", err
}

// Dequeue takes a pull request out of its merge queue. For one that is in none, the error is a *RefusedError.
func (r *Repo) Dequeue(ctx context.Context, pullRequestID string) error {
	return r.graphQL(ctx, "leave the merge queue", dequeueMutation, map[string]any{"id": pullRequestID}, nil)
}

// MergeGroups returns the commit of each group in the repository's merge queues, by its last pull request. While
// they do not change, that costs no quota. Without MergeQueuePermission it asks nothing, and finds none.
func (r *Repo) MergeGroups(ctx context.Context) (map[int]string, error) {
	if !MergeQueuePermission.MetBy(r.granted(ctx)) {
		return nil, nil
	}
	var refs []struct {
		Ref    string
		Object struct{ SHA string }
	}
	_, err := r.do(ctx, polled("list merge groups", "git/matching-refs/heads/gh-readonly-queue"), &refs)
	groups := map[int]string{}
	for _, ref := range refs {
		if number := numberInGroupRef(ref.Ref); number != 0 {
			groups[number] = ref.Object.SHA
		}
	}
	return groups, err
}

var groupRef = regexp.MustCompile(`^(?:refs/heads/)?gh-readonly-queue/.+/pr-([1-9]\d{0,8})-[0-9a-f]+$`)

// numberInGroupRef returns the pull request that a group's branch is named after, or 0. Anyone
// who may push can make such a name, so it is only a reason to read the queue.
func numberInGroupRef(ref string) (number int) {
	if match := groupRef.FindStringSubmatch(ref); match != nil {
		number, _ = strconv.Atoi(match[1]) // the pattern has checked it
	}
	return number
}

// MergeGroupEvent tells that a merge queue has built or destroyed the group of the pull request that Route names.
type MergeGroupEvent struct{ EventHeader }

type wireMergeGroup struct {
	HeadRef string `json:"head_ref"`
}

type wireMergeGroupEvent struct{ wireHeader }

func (w wireMergeGroupEvent) event() (Event, error) {
	return MergeGroupEvent{w.header()}, w.requireRepository()
}
