package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const (
	defaultBotName       = "pleasetest"
	defaultPushQuietTime = 10 * time.Second
	defaultFreshFor      = 7 * 24 * time.Hour
	// none is what `enable` and `ignore` take to clear their setting.
	none = "none"
)

func (l *loader) repository(name text, raw rawPolicy) *Repository {
	owner, _, _ := strings.Cut(strings.ToLower(name.V), "/")
	r := &Repository{
		Name:           name.V,
		BotNames:       l.accounts(raw.Bot),
		Testers:        l.people(raw.Testers),
		HoldManagers:   l.people(raw.HoldManagers),
		IssueTrackers:  l.people(raw.IssueTrackers),
		Categories:     l.categories(raw.Categories),
		Watchers:       l.watchers(raw.Watchers),
		LinkableOwners: sortedSet(append(l.accounts(raw.LinkableOwners), owner)),
		OptOut: OptOut{
			TitlePrefixes:      l.markers(raw.OptOut.TitlePrefixes),
			DescriptionMarkers: l.markers(raw.OptOut.DescriptionMarkers),
		},
		GPUs:             l.gpus,
		OptionalTests:    l.optionalTests(raw.OptionalTests),
		OverrideReasons:  l.overrideReasons(raw.OverrideReasons),
		IgnorableChecks:  l.ignorableChecks(raw.IgnorableChecks),
		Parameters:       l.parameters(raw.Parameters),
		Comparisons:      l.comparisons(raw.Comparisons),
		AcceptIBFailures: raw.AcceptIBFailures.V,
		Checkout:         l.checkout(raw.Checkout),
		Limits:           l.limits(raw.Limits),
		Rules:            l.rules(raw.Style, raw.Rules),
	}
	if len(r.BotNames) == 0 {
		r.BotNames = []string{defaultBotName}
	}
	r.ownership = indexOwnership(r.Categories)
	r.ReleaseCategory = l.releaseCategory(r, raw.ReleaseCategory)
	r.ownerRules = l.ownerRules(r, raw.Owners)
	r.PathLabels = l.pathLabels(r, raw.PathLabels)
	r.Types = l.typeLabels(r, raw.Types)
	r.Branches = l.branches(name, raw)
	r.Targets = l.targets(raw)
	r.PipelineFile = l.pipelineFile(raw.PipelineFile)
	r.CMSBot = l.cmsBot(raw.CMSBot)
	l.checkReporters(name.Pos, r)
	r.Merge = l.merge(raw.Merge, r.ReleaseCategory != "")
	if r.Shadow = raw.Shadow.V; r.Shadow && r.CMSBot == nil {
		l.Add(raw.Shadow.Pos, "there is no cms-bot to shadow", `name the account that it writes as, with "cms_bot: {account: LOGIN}"`)
	}
	return r
}

// markers refuses empty text, which would opt every thread out.
func (l *loader) markers(list texts) []string {
	var markers []string
	for _, marker := range list {
		if strings.TrimSpace(marker.V) == "" {
			l.Add(marker.Pos, "empty text would match every thread", "remove it")
		}
		markers = append(markers, marker.V)
	}
	return markers
}

func (l *loader) optionalTests(entries yamlfile.Map[texts]) []OptionalTest {
	var tests []OptionalTest
	seen := l.unique("optional test")
	for _, entry := range entries {
		name := lower(keyOf(entry))
		_, isFlavour := l.gpus.Flavour(name.V)
		switch {
		case name.V == none || isFlavour || brandNamed(name.V) != "":
			l.Add(name.Pos, quote(name.V)+" already means something to the enable command", "give the optional test another name")
		case name.V == GPUTest && len(l.gpus.Flavours) == 0:
			l.Add(name.Pos, `the optional test "gpu" has no flavour to run on`, flavourFix)
		}
		if seen.add(name) {
			tests = append(tests, OptionalTest{Name: l.word("optional test", name), Paths: l.patterns(entry.Value)})
		}
	}
	if _, listed := seen.lines[GPUTest]; !listed && len(l.gpus.Flavours) > 0 {
		tests = append(tests, OptionalTest{Name: GPUTest})
	}
	return tests
}

func (l *loader) ignorableChecks(raw rawIgnorableChecks) IgnorableChecks {
	for _, name := range raw.Names {
		if slices.Contains([]string{none, "tests-rejected"}, lower(name).V) {
			l.Add(name.Pos, quote(name.V)+" already means something to the ignore command", "give the check another name")
		}
	}
	checks := IgnorableChecks{Names: l.words("check", raw.Names), Variable: "IGNORED_CHECKS"}
	if raw.Variable.Set {
		checks.Variable = l.commentVariable(raw.Variable)
	}
	return checks
}

func (l *loader) limits(raw rawLimits) Limits {
	pair := func(warn, refuse number) (int, int) {
		if warn.V > 0 && refuse.V > 0 && warn.V > refuse.V {
			l.Add(warn.Pos, fmt.Sprintf("the warning at %d comes after the refusal at %d", warn.V, refuse.V), "make it the smaller number")
		}
		return l.atLeast(0, warn, 0), l.atLeast(0, refuse, 0)
	}
	var limits Limits
	limits.CommitsWarn, limits.CommitsRefuse = pair(raw.CommitsWarn, raw.CommitsRefuse)
	limits.FilesWarn, limits.FilesRefuse = pair(raw.FilesWarn, raw.FilesRefuse)
	return limits
}

func (l *loader) merge(raw rawMerge, hasReleaseCategory bool) Merge {
	raw.Method.V = raw.Method.Or("merge")
	return Merge{
		Automatic:         raw.Automatic.Or(hasReleaseCategory),
		Method:            l.oneOf("merge method", raw.Method, "merge", "squash", "rebase"),
		WaitForCompanions: raw.WaitForCompanions.Or(true),
		FreshFor:          raw.FreshFor.Or(defaultFreshFor),
	}
}

func (l *loader) rules(style text, raw rawRules) Rules {
	on := style.Set && l.oneOf("style", style, "classic", "github") == "github"
	return Rules{
		ReviewsSign:         raw.ReviewsSign.Or(on),
		WritersTest:         raw.WritersTest.Or(on),
		TestOnPush:          raw.TestOnPush.Or(on),
		ForbidSelfSigning:   raw.ForbidSelfSigning.Or(on),
		AnySignerForUnowned: raw.AnySignerForUnowned.Or(on),
		RequireEnabledTests: raw.RequireEnabledTests.Or(on),
		CancelOnClose:       raw.CancelOnClose.Or(on),
		PushQuietTime:       raw.PushQuietTime.Or(defaultPushQuietTime),
	}
}
