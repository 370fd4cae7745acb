// Package doctor checks an installation, and says how to fix what is wrong. It changes nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// Status is how a check came out.
type Status string

// A Fault keeps the bot from some of its work. A Warning may be intended, or go away by itself.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Fault   Status = "fault"
	// Skipped checks need what another found faulty.
	Skipped Status = "skipped"
)

// Finding is one result of a check.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"mend,omitempty"`
}

// Report is all that was found.
type Report struct {
	// Healthy means that no finding is a fault.
	Healthy  bool      `json:"healthy"`
	Findings []Finding `json:"findings"`
}

// Options are the server's settings.
type Options struct {
	ConfigFile, Database, DataDir, PublicURL, ClientID string
	Polls                                              bool
	// App is nil if the settings make none, and AppErr then says why.
	App         *forge.App
	AppErr      error
	SecretFiles []string
}

type checker struct {
	Options
	config        *config.Config // nil if it is faulty
	settings      forge.Settings
	installations []forge.Installation
	installed     []installedRepo
	findings      []Finding
}

// Check runs every check that it can.
func Check(ctx context.Context, options Options) Report {
	e := &checker{Options: options}
	e.checkConfiguration()
	known := e.checkCredentials(ctx)
	e.checkClock(ctx, e.reporter("clock"))
	for _, check := range []struct {
		name       string
		run        func(context.Context, reporter)
		ofWebhooks bool
	}{
		{"permissions", e.checkPermissions, false}, {"installations", e.checkInstallations, false}, {"paths", e.checkPaths, false},
		{"sign-in", e.checkSignIn, false},
		{"events", e.checkEvents, true}, {"webhook", e.checkWebhook, true}, {"deliveries", e.checkDeliveries, true},
	} {
		switch report := e.reporter(check.name); {
		case !known || e.config == nil:
			report(Skipped, "needs the configuration and the credentials", "")
		case check.ofWebhooks && e.Polls:
			report(OK, "none is needed, as the server polls", "")
		default:
			check.run(ctx, report)
		}
	}
	e.checkMerging(ctx, e.reporter("merging"))
	e.checkWith(ctx, e.reporter("with"))
	e.checkPipelineFiles(ctx, e.reporter("pipeline file"))
	if e.checkDatabase(ctx) && e.config != nil {
		e.checkRestore(ctx, e.reporter("restore"))
		e.checkStorage(ctx, e.reporter("storage"))
		e.checkHistory(ctx, e.reporter("history"))
		e.checkParked(ctx, e.reporter("parked"))
		e.checkReadOnly(ctx, e.reporter("shadow"))
		e.checkRunners(ctx, e.reporter("runners"))
	} else {
		for _, check := range []string{"parked", "runners"} {
			e.reporter(check)(Skipped, "needs the configuration, and a database that is in use", "")
		}
	}
	e.checkJenkins(ctx, e.reporter("jenkins"))
	return Report{Healthy: !slices.ContainsFunc(e.findings, func(f Finding) bool { return f.Status == Fault }), Findings: e.findings}
}

// reporter adds a finding of one check.
type reporter func(status Status, detail, fix string)

func (report reporter) problems(status Status, problems config.Problems) {
	for _, p := range problems {
		report(status, fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Cause), p.Fix)
	}
}

func (e *checker) reporter(check string) reporter {
	return func(status Status, detail, fix string) {
		e.findings = append(e.findings, Finding{check, status, detail, fix})
	}
}

func (e *checker) checkConfiguration() {
	report := e.reporter("configuration")
	var err error
	e.config, err = config.Load(e.ConfigFile)
	problems, invalid := errors.AsType[config.Problems](err)
	switch {
	case invalid:
		report.problems(Fault, problems)
		return
	case errors.Is(err, fs.ErrNotExist):
		report(Fault, "there is no "+e.ConfigFile, "write one with `pleasetest init`, or name yours with --config")
		return
	case err != nil:
		report(Fault, err.Error(), "let this user read it")
		return
	}
	report(OK, e.ConfigFile+" is valid", "")
	for _, r := range e.config.Repositories {
		for _, category := range r.Categories {
			if category.Signers.Empty() && !category.ApprovedByTests {
				report(Warning, fmt.Sprintf("nobody can approve for the category %s of %s", category.Name, r.Name), "list its signers")
			}
		}
	}
}

func (e *checker) checkCredentials(ctx context.Context) (accepted bool) {
	report := e.reporter("credentials")
	if e.App == nil {
		report(Fault, e.AppErr.Error(), "run this where `pleasetest setup` left its settings, or give the flags of `pleasetest serve`")
		return false
	}
	var err error
	if e.settings, err = e.App.Settings(ctx); err != nil {
		report(Fault, err.Error(), "check --github-url and --app-id, and that the App's settings page still lists the key")
		return false
	}
	report(OK, fmt.Sprintf("GitHub accepts the key of %s, which belongs to %s", e.settings.Slug, e.settings.Owner.Login), "")
	switch {
	case e.ClientID == "":
		report(Warning, "nobody can sign in, so the pages show no private repository", "if you have one, set --public-url, --client-id and --client-secret-file")
	case e.settings.ClientID != "" && e.settings.ClientID != strings.TrimSpace(e.ClientID):
		report(Fault, "the client id is not this App's", "set --client-id to "+e.settings.ClientID)
	}
	for _, path := range e.SecretFiles {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o007 != 0 {
			report(Warning, path+" is open to other users", "chmod 600 "+path)
		}
	}
	return true
}
