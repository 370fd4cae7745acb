package doctor

import (
	"context"
	"errors"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cli/setup"
	"github.com/pleasetest/pleasetest/internal/cmsbot/silence"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// gravityOf makes a missing permission a mere warning where reading is enough for now, and then says when to mend it.
func gravityOf(lacking setup.Need, granted map[string]string, repositories []*config.Repository) (gravity Status, when string) {
	unmet := func(need setup.Need) bool { return !need.MetBy(granted) }
	if setup.AllInShadow(repositories) && !slices.ContainsFunc(setup.ForShadow(lacking), unmet) {
		return Warning, "shadow does not need it; before you adopt, "
	}
	return Fault, ""
}

// checkSilence names the repositories to which nothing is written. Most installations have none, and hear nothing of it.
func (e *examination) checkSilence(ctx context.Context, report reporter) {
	var silent []*silence.Error
	err := e.readDatabase(ctx, func(tx *store.Tx) error {
		for _, r := range e.config.Repositories {
			err := silence.Check(tx, e.config, 0, r.Name)
			if found, ok := errors.AsType[*silence.Error](err); ok {
				silent = append(silent, found)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		report(Fault, err.Error(), mendDatabase)
	}
	for _, found := range silent {
		if name := found.Repository; found.Reason == silence.Shadow {
			report(OK, name+" is in shadow, so nothing is written to it; see `pleasetest shadow report`", "")
		} else {
			report(Warning, name+" waits to be taken over from cms-bot, and until then gets no answer",
				"with cms_bot in the configuration, stop cms-bot and run `pleasetest adopt "+name+"`")
		}
	}
}
