package wording

import (
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func addOmissions(p *page, run ci.Run) {
	items := lists.Map(run.Omissions(), func(o ci.Omission) string {
		where := Code(o.Path)
		if len(run.Checkouts) > 1 {
			where += " of " + Code(o.Repository)
		}
		return where + ": " + plain(o.Reason)
	})
	if len(items) > 0 {
		p.add("**Left out of the checkout**")
		p.list(items)
	}
}
