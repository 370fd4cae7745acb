package labels_test

import (
	"testing"

	"github.com/pleasetest/pleasetest/labels"
)

func TestOnlyTheWriterWithdraws(t *testing.T) {
	for body, label := range map[string]string{
		"+1": "core-approved", "hold": "hold", "urgent": "urgent", "type bug": "bug-fix", "assign dqm": "dqm-pending",
		"backport #7": "backport", "allow @guest test rights": "allow-guest",
	} {
		t.Run(body, func(t *testing.T) {
			w := opened(t, cms(t))
			c := w.say("core-signer", body)
			w.deliver(w.edit(c, "core-signer", body+"\n\nAnd a reason."))
			w.wantLabels(label)
			w.deliver(w.edit(c, "core-signer", "Never mind."))
			w.wantLabels("!" + label)

			first, second := w.say("core-signer", body), w.say("core-signer", body)
			w.deliver(w.remove(first, "core-signer"))
			w.wantLabels(label)
			w.deliver(w.remove(second, "core-signer"))
			w.wantLabels("!" + label)

			c = w.say("core-signer", body)
			w.deliver(w.edit(c, "writer", "Never mind."), w.remove(c, "writer"), labels.Refresh{})
			w.wantLabels(label)
		})
	}
}

func TestAWithdrawalRevivesNothing(t *testing.T) {
	w := opened(t, cms(t))
	w.say("core-signer", "+1")
	w.say("core-signer", "hold")
	w.deliver(w.remove(w.say("core-signer", "-1"), "core-signer"))
	w.deliver(w.remove(w.say("core-signer", "unhold"), "core-signer"), labels.Refresh{})
	w.wantLabels("core-pending", "!hold")
}

func TestAnEditByAnyoneElseGivesNoCommand(t *testing.T) {
	for _, delivered := range []bool{true, false} {
		w := opened(t, cms(t))
		c := w.say("core-signer", "I will look at it.")
		if edit := w.edit(c, "writer", "+1"); delivered {
			w.deliver(edit)
		}
		w.deliver(labels.Refresh{})
		w.deliver(w.edit(c, "core-signer", "+1\n\nWho wrote that?"))
		w.wantLabels("core-pending")
	}
}

func TestAnOlderEditDeliveredLateIsIgnored(t *testing.T) {
	w := opened(t, cms(t))
	c := w.say("core-signer", "-1")
	approve, reject := w.edit(c, "core-signer", "+1"), w.edit(c, "core-signer", "-1")
	w.deliver(reject)
	w.deliver(approve)
	w.wantLabels("core-rejected")
}

func TestADeletionThatOvertakesItsComment(t *testing.T) {
	w := opened(t, cms(t))
	c := w.write("core-signer", "+1")
	w.deliver(w.remove(c, "core-signer"))
	w.deliver(c)
	w.wantLabels("core-pending")
}

func TestALostCommentIsFoundBeforeTheNextCommand(t *testing.T) {
	for _, deletion := range []bool{false, true} {
		w := opened(t, cms(t))
		if c := w.say(author, "A remark."); deletion {
			w.deliver(w.remove(c, author))
		}
		w.write("core-signer", "assign dqm")
		w.say("multi-signer", "+dqm")
		w.wantLabels("dqm-approved")
	}
}

func TestALostHoldStopsAMerge(t *testing.T) {
	w := opened(t, cms(t))
	merge := w.say("release-manager", "merge")
	w.write("core-signer", "hold")
	w.wantMerge(false)
	w.wantVerdict(merge, labels.Refused)
	w.say("release-manager", "merge")
	w.wantMerge(true)
}

func TestNoMergeIsDueUntilTheThreadHasBeenRead(t *testing.T) {
	w := opened(t, cms(t))
	w.say("release-manager", "merge")
	if w.apply(labels.Refresh{}); w.view().MergeDue {
		t.Error("a merge is due before the catching up has been done")
	}
}

func TestAMergeThatCanNoLongerActIsNotSaved(t *testing.T) {
	w := opened(t, cms(t))
	merge := w.say("release-manager", "merge")
	for _, body := range []string{"<cmsbot></cmsbot>", ""} {
		w.wait(60)
		w.pr.Body = body
		w.deliver(w.event(labels.Changed, author))
	}
	w.wantMerge(false)
	w.wantVerdict(merge, labels.Refused)
}

func TestRepliesAreLimitedForEachPerson(t *testing.T) {
	w := opened(t, cms(t))
	replied := func(by string) bool { return w.wantVerdict(w.say(by, "please test"), labels.Refused).Reply }
	for i := range 5 {
		if got := replied(author); got != (i < 3) {
			t.Errorf("refusal %d has a reply: %v", i+1, got)
		}
	}
	if !replied("guest") || replied("other[bot]") {
		t.Error("want a reply to another person, and none to a bot")
	}
	if w.wait(300); !replied(author) {
		t.Error("the limit has not ended after five minutes")
	}
}
