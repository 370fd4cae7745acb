package thread_test

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/harness"
)

func TestChangesWithoutAWebhookGoByWhatGraphQLTells(t *testing.T) {
	t.Parallel()
	edit := func(editors ...string) func(harness.Thread, int64) {
		return func(pull harness.Thread, id int64) {
			for _, editor := range editors {
				pull.Write("contributor", "Time passes.")
				pull.W.OK(pull.EditComment(editor, id, "Edited by "+editor+"."))
			}
		}
	}
	remove := func(pull harness.Thread, id int64) {
		pull.W.OK(pull.DeleteComment("writer", id))
		pull.Write("contributor", "Time passes.")
	}
	for name, c := range map[string]struct {
		change  func(harness.Thread, int64)
		limited bool
		want    string
	}{
		"by the writer":               {change: edit("core-signer"), want: "core-pending pending-signatures tests-pending"},
		"by another":                  {change: edit("writer"), want: "core-approved hold pending-signatures tests-pending"},
		"by the writer, then another": {change: edit("core-signer", "writer"), want: "core-pending hold pending-signatures tests-pending"},
		"with a limit under 200":      {change: edit("writer"), limited: true, want: "core-pending hold pending-signatures tests-pending"},
		"deleted":                     {change: remove, want: "core-pending hold pending-signatures tests-pending"},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Manual)
			pull := w.OpenPull()
			approval, hold := pull.Say("core-signer", "+1"), pull.Say("core-signer", "hold")
			if w.DropWebhooks = true; c.limited {
				w.Installation.SpendGraphQLQuota()
			}
			c.change(pull, approval)
			c.change(pull, hold)
			w.Sweep()
			pull.ExpectLabels(c.want)
		})
	}
}
