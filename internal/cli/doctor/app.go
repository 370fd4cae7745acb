package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/forge"
)

const tryAgain = "try again when GitHub answers"

func (e *checker) checkPermissions(_ context.Context, report reporter) {
	before, spare := len(e.findings), maps.Clone(e.settings.Permissions)
	for _, need := range cmsbot.NeededPermissions(e.config, e.config.Repositories) {
		if !need.MetBy(e.settings.Permissions) {
			severity, when := severityOf(need, e.settings.Permissions, e.config.Repositories)
			report(severity, fmt.Sprintf("the App lacks %s: %s, for %s", need.Name, need.Level, need.For),
				when+"add it at "+e.settings.Page+"/permissions; each installation must then accept it")
		}
		if spare[need.Name] == need.Level || need.Level == "write" {
			delete(spare, need.Name)
		}
	}
	// No configuration shows whether these are needed, so checkMerging looks at the repositories.
	delete(spare, forge.PermissionWorkflows)
	delete(spare, forge.MergeQueuePermission.Name)
	for _, name := range slices.Sorted(maps.Keys(spare)) {
		report(Warning, fmt.Sprintf("the App has %s: %s, which is more than it uses", name, spare[name]), "lower it at "+e.settings.Page+"/permissions")
	}
	if len(e.findings) == before {
		report(OK, "the App has those that the configuration needs", "")
	}
}

func (e *checker) checkInstallations(ctx context.Context, report reporter) {
	installations, err := e.App.Installations(ctx)
	if err != nil {
		report(Fault, err.Error(), tryAgain)
		return
	}
	e.installations = installations
	byAccount := map[string][]*config.Repository{}
	for _, r := range e.config.Repositories {
		account, _, _ := strings.Cut(strings.ToLower(r.Name), "/")
		byAccount[account] = append(byAccount[account], r)
	}
	for _, account := range slices.Sorted(maps.Keys(byAccount)) {
		i := slices.IndexFunc(installations, func(a forge.Installation) bool { return strings.EqualFold(a.Account.Login, account) })
		switch {
		case i < 0:
			report(Fault, "the App is not installed on "+account, "install it at "+e.settings.InstallPage)
		case installations[i].Suspended:
			report(Fault, "the App is suspended on "+account, "unsuspend it at "+installations[i].Page)
		default:
			e.checkInstallation(ctx, report, installations[i], byAccount[account])
		}
	}
}

func (e *checker) checkInstallation(ctx context.Context, report reporter, installation forge.Installation, configured []*config.Repository) {
	before, account := len(e.findings), installation.Account.Login
	for _, need := range cmsbot.NeededPermissions(e.config, configured) {
		if need.MetBy(e.settings.Permissions) && !need.MetBy(installation.Permissions) {
			severity, when := severityOf(need, installation.Permissions, configured)
			report(severity, fmt.Sprintf("%s has not accepted %s: %s, for %s", account, need.Name, need.Level, need.For), when+"review the request at "+installation.Page)
		}
	}
	selected, _, err := e.App.Repositories(ctx, installation.ID)
	if err != nil {
		report(Fault, account+": "+err.Error(), tryAgain)
		return
	}
	for _, r := range configured {
		if i := slices.IndexFunc(selected, func(own forge.Repository) bool { return strings.EqualFold(own.FullName, r.Name) }); i >= 0 {
			e.installed = append(e.installed, installedRepo{policy: r, repository: selected[i], installationID: installation.ID})
		} else {
			report(Fault, "the App is not installed on "+r.Name, "select it at "+installation.Page+"; if it has been renamed, configure the new name")
		}
	}
	if len(e.findings) == before {
		report(OK, "the App reaches every configured repository of "+account, "")
	}
}

func (e *checker) checkEvents(_ context.Context, report reporter) {
	before := len(e.findings)
	for _, need := range cmsbot.NeededEvents(e.config) {
		if !slices.Contains(e.settings.Events, need.Name) {
			report(Fault, fmt.Sprintf("the App is not subscribed to %s, for %s", need.Name, need.For), "subscribe at "+e.settings.Page+"/permissions")
		}
	}
	if len(e.findings) == before {
		report(OK, "the App is subscribed to those that the configuration needs", "")
	}
}
