package labels_test

import (
	"reflect"
	"testing"

	"github.com/pleasetest/pleasetest/labels"
)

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
