package labels_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/examples"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	release  = "CMSSW_15_0_X" // a branch with no pre-check
	coreFile = "FWCore/Framework/a.cc"
	recoFile = "RecoMuon/MuonSeed/a.cc"
	author   = "contributor"
)

// policyOf loads an example, with pairs of old and new text replaced.
func policyOf(tb testing.TB, example []byte, name string, edits ...string) *config.Repository {
	tb.Helper()
	text := string(example)
	for pair := range slices.Chunk(edits, 2) {
		if !strings.Contains(text, pair[0]) {
			tb.Fatalf("the example lacks %q", pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	loaded := must.Get(config.Parse("example.yaml", []byte(text)))
	return loaded.Repository(name)
}

func cms(tb testing.TB, edits ...string) *config.Repository {
	tb.Helper()
	return policyOf(tb, examples.CMS, "cms-sw/cmssw", edits...)
}

func minimal(tb testing.TB) *config.Repository {
	tb.Helper()
	return policyOf(tb, examples.Minimal, "example/project")
}

func who(login string) labels.Person {
	return labels.Person{ID: int64(crc32.ChecksumIEEE([]byte(login))), Login: login, ListedAs: login}
}

// tree is what a head changes: contents by path.
type tree map[string]string

// world is a small GitHub with one pull request. Its verbs change GitHub and
// return the webhook, which a test delivers when and as often as it likes.
type world struct {
	tb     testing.TB
	policy *config.Repository
	now    time.Time

	pr       labels.Snapshot
	trees    map[string]tree
	comments []labels.Comment
	reviews  []labels.Review
	lastID   int64
	// tip is the base branch's, once it has moved.
	tip string
	// teamsDown makes every look-up of a team fail. Otherwise only "member" is in one, until teamsEmpty.
	teamsDown, teamsEmpty bool
	// readsDown makes the reads of the thread, its comments and its changes fail. shownHead, if set, is what a read gives as the head.
	readsDown bool
	shownHead string
	// edits are each comment's, which GitHub keeps to itself while editorsUnknown.
	edits          map[int64][]labels.Edit
	editorsUnknown bool
	// reactions are those that the bot left before a restore.
	reactions map[labels.Source]labels.Verdict

	state   labels.State
	effects []labels.Effect
	// check, if set, sees every application of a fact.
	check func(labels.Fact)
}

func newWorld(tb testing.TB, policy *config.Repository, base string, files tree) *world {
	tb.Helper()
	w := &world{tb: tb, policy: policy, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), trees: map[string]tree{}, edits: map[int64][]labels.Edit{}}
	w.pr = labels.Snapshot{
		PullRequest: true, Title: "A change", Author: who(author), State: labels.Open, Base: base, FromFork: true,
		Head: w.commit(files), CreatedAt: w.now, InstalledAt: w.now.Add(-time.Hour),
	}
	return w
}

// opened returns a pull request that has changed a core file for a minute.
func opened(tb testing.TB, policy *config.Repository) *world {
	tb.Helper()
	w := newWorld(tb, policy, release, tree{coreFile: "1"})
	w.deliver(w.event(labels.Opened, author))
	w.wait(60)
	return w
}

func (w *world) commit(files tree) string {
	sha := strings.Repeat(fmt.Sprintf("c%03d", len(w.trees)), 10)
	w.trees[sha] = files
	return sha
}

func (w *world) event(cause labels.Cause, by string) labels.Snapshot {
	w.pr.UpdatedAt = w.now
	s := w.pr
	s.Cause, s.At, s.Sender = cause, w.now, who(by)
	return s
}

// push adds a commit. Empty content takes a file out.
func (w *world) push(by string, changes tree) labels.Snapshot {
	files := maps.Clone(w.trees[w.pr.Head])
	maps.Copy(files, changes)
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	return w.forcePush(by, w.commit(files))
}

func (w *world) forcePush(by, sha string) labels.Snapshot {
	before := w.pr.Head
	w.pr.Head = sha
	s := w.event(labels.Pushed, by)
	s.Before = before
	return s
}

func (w *world) retarget(base string) labels.Snapshot {
	w.pr.Base = base
	return w.event(labels.Retargeted, author)
}

func (w *world) write(by, body string) labels.Comment {
	w.lastID++
	w.pr.UpdatedAt = w.now
	c := labels.Comment{ID: w.lastID, Author: who(by), Body: body, CreatedAt: w.now, UpdatedAt: w.now}
	w.comments = append(w.comments, c)
	c.Action, c.ActorID, c.ThreadComments = labels.Written, c.Author.ID, len(w.comments)
	return c
}

func (w *world) edit(c labels.Comment, by, body string) labels.Comment {
	w.wait(1)
	stored := &w.comments[slices.IndexFunc(w.comments, func(o labels.Comment) bool { return o.ID == c.ID })]
	c.Action, c.ActorID, c.PreviousBody, c.Body, c.UpdatedAt = labels.Edited, who(by).ID, stored.Body, body, w.now
	stored.Body, stored.UpdatedAt = body, w.now
	w.edits[c.ID] = append(w.edits[c.ID], labels.Edit{EditorID: c.ActorID, At: w.now})
	return c
}

func (w *world) remove(c labels.Comment, by string) labels.Comment {
	w.comments = slices.DeleteFunc(w.comments, func(o labels.Comment) bool { return o.ID == c.ID })
	c.Action, c.ActorID = labels.Deleted, who(by).ID
	return c
}

func (w *world) review(by string, state labels.ReviewState) labels.Review {
	w.lastID++
	w.reviews = append(w.reviews, labels.Review{ID: w.lastID, Author: who(by), State: state, Commit: w.pr.Head, At: w.now})
	return w.reviews[len(w.reviews)-1]
}

// say writes a comment and delivers it at once.
func (w *world) say(by, body string) labels.Comment {
	c := w.write(by, body)
	w.deliver(c)
	return c
}

// finish ends every run that has started.
func (w *world) finish(passed bool) {
	for _, run := range w.view().Runs {
		w.deliver(labels.RunEnded{Run: run.Number, Round: run.Round, Passed: passed})
	}
}

// wait lets seconds go by, and wakes the machine if it asked for that.
func (w *world) wait(seconds int) {
	w.now = w.now.Add(time.Duration(seconds) * time.Second)
	if at := w.view().WakeAt; !at.IsZero() && !at.After(w.now) {
		w.deliver(labels.Tick{})
	}
}

// deliver applies facts in one batch, and then answers every need.
func (w *world) deliver(facts ...labels.Fact) {
	var need labels.Need
	for _, fact := range facts {
		need = w.apply(fact)
	}
	for tries := 0; need != nil; tries++ {
		if tries == 200 {
			w.tb.Fatalf("the needs never end: %#v", need)
		}
		if w.readsDown && labels.IsRead(need) {
			for need = w.apply(labels.ReadFailed{Need: need, Reason: "timed out", Lasting: true}); need != nil; {
				need = w.apply(w.answer(need))
			}
			w.apply(labels.Tick{})
			return
		}
		need = w.apply(w.answer(need))
	}
}

func (w *world) apply(fact labels.Fact) labels.Need {
	if w.check != nil {
		w.check(fact)
	}
	result := labels.Apply(w.state, fact, w.policy, w.now)
	w.state, w.effects = result.State, append(w.effects, result.Effects...)
	return result.Need
}

func (w *world) answer(need labels.Need) labels.Fact {
	switch n := need.(type) {
	case labels.NeedThread:
		s := w.pr
		s.Cause, s.At, s.Head = labels.Read, w.now, cmp.Or(w.shownHead, s.Head)
		return s
	case labels.NeedComments:
		return w.list(n.Since)
	case labels.NeedJobs:
		return labels.Jobs{Run: n.Run, Covered: w.jobs(n.Run)}
	case labels.NeedAnswer:
		return labels.Answered{Source: n.Source, Verdict: w.reactions[n.Source]}
	case labels.NeedContent:
		content := labels.Content{Head: n.Head, Base: n.Base, BaseTip: "tip", MergeBase: "fork", Commits: 1}
		for path, blob := range w.trees[n.Head] {
			content.Files = append(content.Files, labels.File{Path: path, Mode: "100644", Blob: blob, Hunks: blob})
		}
		return content
	case labels.NeedBaseTip:
		return labels.BaseTip{Branch: n.Branch, Commit: cmp.Or(w.tip, "tip")}
	case labels.NeedMembership:
		if w.teamsDown {
			return labels.LookupFailed{Reason: "timed out"}
		}
		return labels.Membership{Team: n.Team, Login: n.Login, Member: n.Login == "member" && !w.teamsEmpty}
	case labels.NeedAccess:
		return labels.Access{Repo: n.Repo, Login: n.Login, Read: true, Write: n.Login == "writer"}
	case labels.NeedAccount:
		return labels.Account{Login: n.Login, Person: who(n.Login)}
	case labels.NeedOther:
		return labels.Other{Ref: n.Ref, State: labels.Open, RepoID: 2, Head: "companion", Base: "main", BaseTip: "tip"}
	}
	w.tb.Fatalf("no answer to %#v", need)
	return nil
}

func (w *world) list(since time.Time) labels.Comments {
	granting := w.state.GrantingComments()
	listing := labels.Comments{At: w.now, Reviews: w.reviews, Edits: w.edits}
	listing.Comments = slices.DeleteFunc(slices.Clone(w.comments), func(c labels.Comment) bool {
		return c.UpdatedAt.Before(since) && !slices.Contains(granting, c.ID)
	})
	listing.Gone = slices.DeleteFunc(granting, func(id int64) bool {
		return slices.ContainsFunc(w.comments, func(c labels.Comment) bool { return c.ID == id })
	})
	if w.editorsUnknown {
		listing.Edits = nil
	}
	return listing
}

// jobs gives a run every stage that its pipeline had, on each of its flavours.
func (w *world) jobs(number int) (jobs []labels.Job) {
	for _, start := range effectsOf[labels.StartRun](w) {
		if start.Run.Number != number {
			continue
		}
		for _, stage := range start.Pipeline.Stages {
			for _, flavour := range append([]string{""}, start.Run.Flavours...) {
				jobs = append(jobs, labels.Job{Stage: stage.Name, Flavour: flavour})
			}
		}
	}
	return jobs
}

func (w *world) view() labels.View { return w.state.View(w.policy) }

// merges does what the bot does before a merge: it catches up and decides again.
func (w *world) merges() bool {
	if !w.view().MergeDue {
		return false
	}
	w.deliver(labels.Refresh{})
	return w.view().MergeDue
}

func (w *world) labels() []string {
	return lists.Map(w.view().Labels, func(label labels.Label) string { return label.Name })
}

// wantLabels checks for labels, and for the absence of those that start with "!".
func (w *world) wantLabels(names ...string) {
	w.tb.Helper()
	for _, name := range names {
		if bare, absent := strings.CutPrefix(name, "!"); slices.Contains(w.labels(), bare) == absent {
			w.tb.Errorf("labels = %v, want %s", w.labels(), name)
		}
	}
}

// wantVerdict checks the last answer to a comment; "" stands for none.
func (w *world) wantVerdict(c labels.Comment, want labels.Verdict) labels.Answer {
	w.tb.Helper()
	var last labels.Answer
	for _, a := range effectsOf[labels.Answer](w) {
		if a.Source == (labels.Source{Origin: labels.FromComment, ID: c.ID}) {
			last = a
		}
	}
	if last.Verdict != want {
		w.tb.Errorf("%q was answered %q (%s), want %q", c.Body, last.Verdict, last.Why, want)
	}
	return last
}

func (w *world) wantMerge(want bool) {
	w.tb.Helper()
	if got := w.merges(); got != want {
		w.tb.Errorf("merges = %v, want %v; blockers: %+v", got, want, w.view().Blockers)
	}
}

func (w *world) wantRuns(want int) {
	w.tb.Helper()
	if got := len(effectsOf[labels.StartRun](w)); got != want {
		w.tb.Errorf("%d runs started, want %d", got, want)
	}
}

func effectsOf[E labels.Effect](w *world) []E {
	var found []E
	for _, effect := range w.effects {
		if e, ok := effect.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

func encode(tb testing.TB, state labels.State) []byte {
	tb.Helper()
	data, err := state.MarshalJSON()
	must.OK(tb, err)
	return data
}

func decode(tb testing.TB, data []byte) labels.State {
	tb.Helper()
	var state labels.State
	must.OK(tb, json.Unmarshal(data, &state))
	return state
}

func wantSame(tb testing.TB, what string, got, want []byte) {
	tb.Helper()
	if !bytes.Equal(got, want) {
		tb.Fatalf("%s:\n got %s\nwant %s", what, got, want)
	}
}
