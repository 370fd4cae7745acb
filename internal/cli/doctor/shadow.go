package doctor

import (
	"context"
	"errors"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// severityOf makes a missing permission a mere warning where reading is enough for now, and then says when to fix it.
func severityOf(lacking forge.Need, granted map[string]string, repositories []*config.Repository) (severity Status, when string) {
	unmet := func(need forge.Need) bool { return !need.MetBy(granted) }
	if shadow.Covers(repositories) && !slices.ContainsFunc(shadow.Permissions(lacking), unmet) {
		return Warning, "shadow does not need it; before you adopt, "
	}
	return Fault, ""
}

// checkReadOnly names the repositories to which nothing is written. Most installations have none, and hear nothing of it.
func (e *checker) checkReadOnly(ctx context.Context, report reporter) {
	readOnly, err := readDatabase(ctx, e.Database, func(tx *store.Tx) (readOnly []*gate.Error, _ error) {
		for _, r := range e.config.Repositories {
			err := gate.Check(shadow.Gate{}, tx, e.config, 0, r.Name)
			if found, ok := errors.AsType[*gate.Error](err); ok {
				readOnly = append(readOnly, found)
			} else if err != nil {
				return readOnly, err
			}
		}
		return readOnly, nil
	})
	if err != nil {
		report(Fault, err.Error(), fixDatabase)
	}
	for _, found := range readOnly {
		if name := found.Repository; found.Reason == shadow.InShadow {
			report(OK, name+" is in shadow, so nothing is written to it; see `pleasetest shadow report`", "")
		} else {
			report(Warning, name+" waits to be taken over from cms-bot, and until then gets no answer",
				"with cms_bot in the configuration, stop cms-bot and run `pleasetest adopt "+name+"`")
		}
	}
}
