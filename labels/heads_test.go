package labels_test

import (
	"reflect"
	"testing"

	"github.com/pleasetest/pleasetest/labels"
)

func TestCommandsSoonAfterAPush(t *testing.T) {
	for name, c := range map[string]struct {
		pusher  string
		seconds int
		want    labels.Verdict
	}{
		"tie":                      {"tester", 0, labels.Refused},
		"after a tester":           {"tester", 1, labels.Done},
		"last second of the quiet": {author, 10, labels.Refused},
		"after the quiet":          {author, 11, labels.Done},
	} {
		for _, body := range []string{"+1", "please test", "merge"} {
			t.Run(name+"/"+body, func(t *testing.T) {
				w := opened(t, cms(t))
				w.deliver(w.push(c.pusher, tree{coreFile: "2"}))
				w.wait(c.seconds)
				if answer := w.wantVerdict(w.say("coordinator", body), c.want); c.want == labels.Refused {
					w.wantVerdict(w.say("coordinator", answer.Retry), labels.Done)
				}
			})
		}
	}
}

func TestTheOpeningHeadNeedsNoProof(t *testing.T) {
	w := newWorld(t, cms(t), release, tree{coreFile: "1"})
	w.deliver(w.event(labels.Opened, author))
	w.wantVerdict(w.say("core-signer", "+1"), labels.Done)
}

func TestAnUnannouncedHeadWaitsBrieflyForItsWebhook(t *testing.T) {
	for arrives, want := range map[bool]labels.Verdict{true: labels.Done, false: labels.Refused} {
		w := opened(t, cms(t))
		push := w.push(author, tree{coreFile: "2"})
		w.wait(60)
		c := w.say("core-signer", "+1")
		w.wait(4)
		w.wantVerdict(c, "")
		if arrives {
			w.deliver(push)
		}
		w.wait(1)
		w.wantVerdict(c, want)
	}
}

func TestACommandWrittenBeforeAChangeIsRefused(t *testing.T) {
	for name, change := range map[string]func(*world){
		"push": func(w *world) { w.deliver(w.push(author, tree{coreFile: "2"})) },
		"base": func(w *world) { w.deliver(w.retarget("master")) },
		"there and back, unseen": func(w *world) {
			first := w.pr.Head
			w.push(author, tree{coreFile: "2"})
			w.wait(30)
			w.deliver(w.forcePush(author, first))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := opened(t, cms(t))
			c := w.write("core-signer", "+1")
			w.wait(30)
			change(w)
			w.deliver(c)
			w.wantVerdict(c, labels.Refused)
			w.wantLabels("core-pending")
		})
	}
}

func TestAHeadThatReturnsRevivesNothing(t *testing.T) {
	w := opened(t, cms(t))
	first := w.pr.Head
	w.say("core-signer", "+1")
	w.say("tester", "please test")
	w.deliver(w.push(author, tree{coreFile: "2"}))
	w.wait(30)
	w.deliver(w.forcePush(author, first))
	w.finish(true)
	w.wantLabels("core-pending", "tests-pending")
}

func TestLateAndDoubledSnapshotsDoNotTurnTheHeadBack(t *testing.T) {
	w := newWorld(t, cms(t), release, tree{coreFile: "1"})
	open := w.event(labels.Opened, author)
	w.wait(30)
	second := w.push(author, tree{coreFile: "2"})
	w.wait(30)
	third := w.push(author, tree{coreFile: "3"})
	w.deliver(third)
	w.wait(30)
	w.say("core-signer", "+1")
	for _, late := range []labels.Fact{second, open, third, second} {
		w.deliver(late)
		w.wantLabels("core-approved")
	}
	w.wantVerdict(w.say("tester", "please test"), labels.Done)
}

func TestNamingACommit(t *testing.T) {
	w := opened(t, cms(t))
	old := w.pr.Head
	w.deliver(w.push(author, tree{coreFile: "2"}))
	w.wait(60)
	w.wantVerdict(w.say("core-signer", "+1 at "+old), labels.Refused)
	beforeMove := w.write("core-signer", "+1 at "+w.pr.Head)
	w.wait(60)
	w.deliver(w.retarget("master"), beforeMove)
	w.wantVerdict(beforeMove, labels.Refused)
}

func TestANewBaseResetsAllAndStopsAMerge(t *testing.T) {
	w := opened(t, cms(t))
	w.say("core-signer", "+1")
	w.say("tester", "please test")
	w.finish(true)
	merge := w.say("coordinator", "merge")
	w.wait(1)
	w.retarget("master")
	w.wantMerge(false)
	w.wantVerdict(merge, labels.Refused)
	w.wantLabels("core-pending", "orp-pending", "tests-pending")
}

func TestARejectionIsJudgedOnAPushThatIsStillOnItsWay(t *testing.T) {
	w := opened(t, cms(t))
	push := w.push(author, tree{coreFile: "2", recoFile: "1"})
	w.wait(60)
	w.say("core-signer", "-1")
	w.say("reco-signer", "-1")
	w.deliver(push)
	w.wantLabels("core-rejected", "reconstruction-rejected")
}

func TestAWaiverIsJudgedOnAPushThatIsStillOnItsWay(t *testing.T) {
	w := opened(t, cms(t, "files_warn: 1500", "files_warn: 2"))
	w.push(author, tree{recoFile: "1"})
	w.wait(60)
	w.wantVerdict(w.say("issue-tracker", "+file-count"), labels.Done)
}

func TestAnApprovalDoesNotCoverWhatARewrittenBaseBrings(t *testing.T) {
	w := opened(t, cms(t))
	c := w.write("core-signer", "+1")
	w.wait(60)
	w.trees[w.pr.Head] = tree{coreFile: "1", "FWCore/Framework/dropped.cc": "1"}
	w.deliver(labels.BaseRewritten{MergeBase: "fork"}, labels.Refresh{})
	w.wantVerdict(c, labels.Refused)
	w.wait(60)
	w.wantVerdict(w.say("core-signer", "+1"), labels.Done)
}

func TestWhatASignatureSurvives(t *testing.T) {
	signed := labels.File{Path: coreFile, Mode: "100644", Blob: "b", BaseMode: "100644", BaseBlob: "a", Hunks: "h"}
	for name, c := range map[string]struct {
		change func(before, after *labels.File)
		want   string
	}{
		"squash":        {func(_, _ *labels.File) {}, "core-approved"},
		"clean rebase":  {func(_, f *labels.File) { f.Blob, f.BaseBlob = "d", "c" }, "core-approved"},
		"other hunks":   {func(_, f *labels.File) { f.Blob, f.BaseBlob, f.Hunks = "d", "c", "i" }, "core-pending"},
		"no patches":    {func(b, f *labels.File) { f.Blob, f.BaseBlob, f.Hunks, b.Hunks = "d", "c", "", "" }, "core-pending"},
		"a moved hunk":  {func(_, f *labels.File) { f.Blob = "d" }, "core-pending"},
		"a mode change": {func(_, f *labels.File) { f.Mode = "100755" }, "core-pending"},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := signed, signed
			c.change(&before, &after)
			w := opened(t, cms(t))
			arrive := func(f labels.File) {
				push := w.push(author, nil)
				w.deliver(push, labels.Content{Head: push.Head, Base: release, Commits: 1, Files: []labels.File{f}})
				w.wait(60)
			}
			arrive(before)
			w.say("core-signer", "+1")
			arrive(after)
			w.wantLabels(c.want)
		})
	}
}

func TestADescriptionAndAPushStartOneRun(t *testing.T) {
	w := newWorld(t, minimal(t), "main", tree{"src/a.c": "1"})
	w.pr.Author, w.pr.Body = who("writer"), "please test"
	w.deliver(w.event(labels.Opened, "writer"))
	w.wantRuns(1)
}

func TestOnlyATestersPushStartsTheTests(t *testing.T) {
	w := newWorld(t, minimal(t), "main", tree{"src/a.c": "1"})
	w.deliver(w.event(labels.Opened, author))
	w.wantRuns(0)
	w.wait(60)
	w.deliver(w.push("writer", tree{"src/a.c": "2"}))
	w.wantRuns(1)
	w.wait(60)
	overtaken := w.push("writer", tree{"src/a.c": "3"})
	w.push(author, tree{"src/a.c": "4"})
	w.deliver(overtaken)
	w.wantRuns(1)
}

func TestASnapshotWithoutItsHeadOrBaseIsOnlyAReasonToRead(t *testing.T) {
	for name, lose := range map[string]func(*labels.Snapshot){
		"no head":  func(s *labels.Snapshot) { s.Head = "" },
		"no base":  func(s *labels.Snapshot) { s.Base = "" },
		"an issue": func(s *labels.Snapshot) { s.PullRequest, s.Head, s.Base = false, "", "" },
	} {
		w := opened(t, cms(t))
		w.say("core-signer", "+1")
		w.say("core-signer", "please test")
		w.finish(true)
		before := w.view()
		w.wait(60)
		s := w.event(labels.Changed, author)
		lose(&s)
		if _, reads := w.apply(s).(labels.NeedThread); !reads {
			t.Errorf("%s: the pull request is not read", name)
		}
		w.deliver(labels.Tick{})
		if after := w.view(); !reflect.DeepEqual(after.Labels, before.Labels) {
			t.Errorf("%s: %v became %v", name, before.Labels, after.Labels)
		}
	}
}
