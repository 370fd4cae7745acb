package importer

import (
	"cmp"
	_ "embed" // for habits.yaml
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/cmsbot/pydata"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

//go:embed habits.yaml
var habits string

const (
	accountVariable      = "CMSBUILD_USER"
	usualAccountVariable = "CMSBUILD_GH_USER"
	jenkinsDirectory     = "/var/lib/pleasetest/jenkins"
	maxFlavours          = 200
)

// write turns the checkout into YAML. The first repository decides what they share.
func (m *importer) write(repositories []repository, builds []buildLine) *document {
	first, doc := repositories[0], &document{}
	account := m.account()
	owners, policy := m.ownership(first, account), m.releasePolicy(builds)

	doc.add(0, "# Imported from cms-bot. What was not carried over was listed on standard error.")
	doc.add(0, "shadow: true")
	if account == unnamedAccount {
		doc.add(0, "cms_bot: {account: %s} # write the login as which cms-bot writes, and add it as bot", account)
	} else {
		doc.add(0, "cms_bot: {account: %s}\nbot: %[1]s", yamlfile.Text(account))
	}
	doc.section("repositories:")
	byPath := false
	for _, r := range repositories {
		byPath = m.writeRepository(doc, r, owners, policy, builds) || byPath
	}
	doc.section("")
	m.writePeople(doc, first, policy)
	m.writePipelines(doc, first)
	m.writeFlavours(doc)
	if first.main || first.dist {
		writeTargets(doc, builds)
	}
	if first.main && m.overlay == "" {
		m.writeBuilds(doc, first, first.owner+"/"+m.staticName("GH_CMSDIST_REPO", "cmsdist"), builds)
	} else if len(builds) > 0 {
		m.note(builds[0].Pos, "integration builds are imported with the main repository only")
	}
	labels := m.pathLabels(first)
	audience := m.audience(owners, labels)
	m.writeCategories(doc, owners, byPath || first.external)
	writePathLabels(doc, labels)
	writeTypes(doc, m.typeLabels())
	audience.write(doc)
	m.writeOverrideReasons(doc)
	doc.section("")
	doc.add(0, "%s", strings.TrimSpace(habits))
	return doc
}

// account returns the login as which cms-bot writes, or unnamedAccount. A guess would be trusted with results.
func (m *importer) account() string {
	in, variable := m.settings, accountVariable
	if m.get(in, variable) == nil {
		in, variable = m.static, usualAccountVariable
	}
	account, at := unnamedAccount, top("repo_config.py")
	if name, ok := m.text(in, variable); ok {
		if login, ok := m.login(name); ok {
			account, at = login, name.Pos
		}
	}
	given := strings.ToLower(m.options.Account)
	switch {
	case given == "" && account == unnamedAccount:
		m.alarm(at, "%s is not known, so no result of cms-bot or Jenkins will count; import again with --account LOGIN", accountVariable)
	case given != "" && account != unnamedAccount && account != given:
		m.note(at, "the account %s gives way to %s", account, given)
	}
	return cmp.Or(given, account)
}

// writeRepository tells whether the repository's files are owned package by package.
func (m *importer) writeRepository(doc *document, r repository, o *ownership, p releasePolicy, builds []buildLine) (byPath bool) {
	doc.add(1, "%s:", yamlfile.Text(r.String()))
	owners, whole := m.wholeOwners(o, r)
	if whole {
		doc.add(2, `owners: [{paths: "**", categories: %s}]`, yamlfile.List(owners))
	}
	if !r.main && !r.external && (!whole || len(owners) == 0) {
		m.note(top(path.Join(m.overlay, "repo_config.py")), "under cms-bot a path of %s that has no owner needs no signature; here it is a new package", r)
	}
	if r.external && !m.flag("NONBLOCKING_LABELS", false) {
		doc.add(2, "watchers: {}\npath_labels: {}")
	}
	if r.main {
		doc.add(2, "precheck: code-checks\nrequire_precheck: false")
	}
	doc.add(2, "branches:")
	branches := m.branches(r, p, builds)
	for _, b := range branches {
		b.write(doc, p.everywhere)
	}
	if r.main {
		m.noteOptional(builds, branches)
	}
	return !whole
}

func (m *importer) writePeople(doc *document, r repository, p releasePolicy) {
	for _, list := range [][2]string{{"testers", "TRIGGER_PR_TESTS"}, {"hold_managers", "PR_HOLD_MANAGERS"}, {"issue_trackers", "CMSSW_ISSUES_TRACKERS"}} {
		doc.list(0, list[0], m.people(m.get(m.categories, list[1]), list[1]))
	}
	doc.list(0, "release_managers", p.everywhere)
	if r.official {
		doc.add(0, "release_category: %s", releaseCategory)
	}
	if p.closedUnknown {
		doc.add(0, "merge: {automatic: false, wait_for_companions: false}")
	} else {
		doc.add(0, "merge: {wait_for_companions: false}")
	}
	doc.list(0, "linkable_owners", m.people(m.get(m.categories, "EXTERNAL_REPOS"), "EXTERNAL_REPOS"))
}

func (m *importer) writePipelines(doc *document, r repository) {
	doc.section("")
	doc.add(0, "pipeline: tests\npipelines:")
	const pipeline = "%s:\n  jenkins:\n    directory: %s # where a Jenkins job collects the requests"
	doc.add(1, pipeline, "tests", jenkinsDirectory)
	if standard := m.flag("CMS_STANDARD_TESTS", true); !standard || !r.official && !r.main && !r.dist {
		doc.add(3, "user_tests: true")
	}
	if label, _ := m.text(m.settings, "JENKINS_SLAVE_LABEL"); label.Text != "" {
		doc.optional(label, func() { doc.add(3, "parameters: {RUN_LABEL: %s}", yamlfile.Text(label.Text)) })
	}
	if r.main {
		doc.add(1, pipeline, "code-checks", jenkinsDirectory)
	}
}

var flavourName = regexp.MustCompile(`^(nvidia|amd|cuda|rocm)[_-][\w.-]{0,80}\w$`)

func (m *importer) writeFlavours(doc *document) {
	var flavours []string
	doc.section("gpus:")
	for i, file := range []string{"gpu_flavors.txt", "gpu_flavors_ondemand.txt"} {
		defaults := len(flavours)
		for number, text := range strings.Split(m.dataFile(file), "\n") {
			text, _, _ = strings.Cut(text, "#")
			at, name := pydata.Pos{File: file, Line: number + 1}, strings.ToLower(strings.TrimSpace(text))
			switch {
			case name == "":
			case !flavourName.MatchString(name):
				m.note(at, "%s is left out: a flavour is a brand and a card, as in nvidia_h100", quote(name))
			case slices.Contains(flavours, name):
				m.note(at, "%s is listed twice, and the first counts", name)
			case i > 0 && defaults == 0:
				m.note(at, "%s is left out: there is no default flavour beside it", name)
			case len(flavours) == maxFlavours:
				m.err = fmt.Errorf("%s: there are more than %d GPU flavours", at, maxFlavours)
				return
			default:
				flavours = append(flavours, name)
				doc.add(1, "%s: %s", name, []string{"{}", "{on_demand: true}"}[i])
			}
		}
	}
	doc.section("optional_tests:")
	if len(flavours) > 0 {
		doc.add(1, "- gpu: [HeterogeneousTest/]")
	}
	doc.add(1, "- [threading, high_stats, nano, rntuple, hlt_p2_integration, hlt_p2_timing, profiling, multi_microarchs]")
}
