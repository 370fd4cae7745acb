package doctor

import (
	"context"
	"fmt"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/upkeep"
)

func (e *checker) checkClock(ctx context.Context, report reporter) {
	if e.App == nil {
		report(Skipped, "needs the App's settings", "")
		return
	}
	github, err := e.App.Time(ctx)
	off, direction := time.Since(github), "ahead of"
	if off < 0 {
		direction = "behind"
	}
	switch {
	case err != nil:
		report(Skipped, "needs an answer from GitHub", "")
	case off.Abs() > upkeep.ClocksAgreeWithin:
		report(Warning, fmt.Sprintf("this machine's clock is %s %s GitHub's", off.Abs().Round(time.Second), direction), "keep it right with NTP")
	default:
		report(OK, "this machine's agrees with GitHub's", "")
	}
}
