package importer

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/examples"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

var now = time.Unix(1_700_000_000, 0)

const (
	fixture = "testdata/checkout"
	// removed is an edit that deletes a file.
	removed = "\x00"
)

// edits change the fixture: a name that ends in "+" adds lines to a file, and any other replaces it.
type edits map[string]string

func checkout(t testing.TB, changes edits) string {
	t.Helper()
	dir := t.TempDir()
	err := os.CopyFS(dir, os.DirFS(fixture))
	for name, text := range changes {
		name, adds := strings.CutSuffix(name, "+")
		file := filepath.Join(dir, name)
		if before, _ := os.ReadFile(file); adds {
			text = string(before) + text + "\n"
		}
		if err == nil && text == removed {
			err = os.Remove(file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(text), 0o600)
		}
	}
	must.OK(t, err)
	return dir
}

type imported struct {
	*config.Config
	*config.Repository
	notes string
}

func load(t testing.TB, dir, repo string) imported {
	t.Helper()
	return loadWith(t, dir, Options{Repository: repo, Now: now})
}

func loadWith(t testing.TB, dir string, options Options) imported {
	t.Helper()
	result, err := Import(dir, options)
	must.OK(t, err)
	cfg := must.Get(config.Parse("imported", result.Configuration))
	var notes strings.Builder
	for _, note := range result.Notes {
		if fmt.Fprintln(&notes, note); note.File == "" || note.Line < 1 {
			t.Errorf("a note has no place: %s", note)
		}
	}
	return imported{cfg, cfg.Repositories[0], notes.String()}
}

func expect(t *testing.T, what string, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s: got %s, want %s", what, text, want)
	}
}

func (i imported) expectNotes(t *testing.T, parts ...string) {
	t.Helper()
	must.Contain(t, i.notes, parts...)
}

func (i imported) watching(path string) []string {
	var all config.People
	for _, watcher := range i.Watchers {
		if watcher.Paths.Match(path) {
			all = all.Union(watcher.People)
		}
	}
	return append(all.Logins, all.Teams...)
}

func (i imported) labelled(path string) (labels []string) {
	for _, label := range i.PathLabels {
		if label.Paths.Match(path) {
			labels = append(labels, label.Label)
		}
	}
	return labels
}

func (i imported) builds() (builds []string) {
	for _, b := range i.IntegrationBuilds {
		builds = append(builds, fmt.Sprintf("%s %q", b.Target, b.Schedule))
	}
	return builds
}

func TestPeopleAndOwnership(t *testing.T) {
	i := load(t, fixture, "")
	expect(t, "shadow", []any{i.Name, i.Shadow, i.CMSBot.Account, i.BotNames}, "[example-sw/cmssw true project-bot [project-bot]]")
	expect(t, "testers", i.Testers.Logins, "[coordinator frequent-author release-builder tester]")
	expect(t, "hold managers", i.HoldManagers.Logins, "[hold-manager]")
	expect(t, "issue trackers", i.IssueTrackers.Logins, "[coordinator issue-tracker]")
	expect(t, "coordinators", i.Coordinators().Logins, "[coordinator]")
	expect(t, "core", []any{i.Category("core").Signers.Logins, i.Category("core").Watchers.Logins}, "[[core-signer] [core-watcher]]")
	expect(t, "reconstruction", i.Category("reconstruction").Signers.Logins, "[reco-signer]")
	expect(t, "externals", i.Category("externals").Signers.Logins, "[core-signer externals-signer]")
	expect(t, "approved by tests", []bool{i.Category("operations").ApprovedByTests, i.Category("core").ApprovedByTests}, "[true false]")
	for path, want := range map[string]string{
		"RecoTracker/PixelSeeding/src/Alpaka.cc": "[heterogeneous reconstruction] [gpu-watcher gpu-watcher-2 label-watcher watcher] [trk]",
		"DataFormats/Common/src/classes_def.xml": "[core] [watcher] [changes-dataformats]",
		"DataFormats/CommonTools/a.h":            "[] [watcher] []",
		"DQM/SiStripMonitor/a.h":                 "[] [label-watcher] [trk]",
		".clang-format":                          "[core] [] []",
		".clang-format/a":                        "[] [] []",
	} {
		expect(t, path, fmt.Sprint(i.OwnersOf(path), i.watching(path), i.labelled(path)), want)
	}
	expect(t, "cmsdist", i.Repositories[1].OwnersOf("FWCore/Framework/a.h"), "[externals]")
	expect(t, "types", i.Types, fmt.Sprint([]config.TypeLabel{
		{Label: "bug-fix", Spellings: []string{"bug-fix", "bug", "bugfix"}, Exclusive: true},
		{Label: "new-feature", Spellings: []string{"new-feature", "feature"}, Exclusive: true},
		{Label: "documentation", Spellings: []string{"documentation", "doc", "docs"}},
		{Label: "trk", Spellings: []string{"trk"}},
	}))
	expect(t, "flavours", []any{i.Config.GPUs.Expand(nil), len(i.Config.GPUs.Flavours)}, "[[amd_mi300x nvidia_h100] 3]")
	i.expectNotes(t, "repo_config.py:8: these variables count only", "JENKINS_SERVER (line 8)", "milestones.py:3: RELEASE_BRANCH_PRODUCTION is not carried over",
		"config.map:1: PKGTOOLS_TAG has no counterpart", "(lines 1-4)", "config.map:5: the line is DISABLED", "repos/laser_lab/pulse_check/repo_config.py:1:")
	if strings.Contains(i.notes, "cannot") {
		t.Errorf("the fixture is not all readable:\n%s", i.notes)
	}
}

func describe(b *config.Branch) string {
	switch {
	case b == nil:
		return "unmanaged"
	case b.Closed:
		return "closed"
	case b.RetargetTo != "":
		return "to " + b.RetargetTo
	}
	return fmt.Sprintf("%s #%s %v %t", b.Target, b.Milestone, b.ReleaseManagers.Logins, b.PrecheckRequired)
}

func TestBranchesAndBuilds(t *testing.T) {
	i := load(t, fixture, "")
	for name, want := range map[string]string{
		"master": "CMSSW_15_1_X/el8_amd64_gcc12 #8 [coordinator] true", "CMSSW_15_1_X": "to master",
		"CMSSW_15_0_X":      "CMSSW_15_0_X/el8_amd64_gcc12 #7 [coordinator release-manager] false",
		"CMSSW_15_0_patchX": " # [coordinator release-manager] false", "any/other": " # [coordinator] false",
		"CMSSW_13_1_X": "closed", "CMSSW_13_1_X_MORE": "closed",
	} {
		expect(t, name, describe(i.Branch(name)), want)
	}
	for name, want := range map[string]string{
		"IB/CMSSW_15_1_X/master": "CMSSW_15_1_X/el8_amd64_gcc12 # [coordinator] false",
		"IB/CMSSW_15_0_X/master": "CMSSW_15_0_X/el8_amd64_gcc12 # [coordinator release-manager] false",
		"IB/CMSSW_9_9_X/old":     " # [coordinator] false", "other": "unmanaged", "CMSSW_13_1_X": "unmanaged",
	} {
		expect(t, name, describe(i.Repositories[1].Branch(name)), want)
	}
	first := i.IntegrationBuilds[0]
	expect(t, "the first build", []any{first.Branches, first.Parameters, first.Tag},
		"[[{example-sw/cmssw master} {example-sw/cmsdist IB/CMSSW_15_1_X/master}] map[BUILD_PATCH_RELEASE:true DOCKER_IMG:cmssw PRODUCTION_ARCH:1] true]")
}

func TestSchedules(t *testing.T) {
	for keys, want := range map[string]string{
		"":                                  `["0 11,23 * * *" "0 0 * * 0"]`,
		"BUILD_HOUR=23,00;":                 `["0 23 * * *" "0 0 * * 0"]`,
		"BUILD_HOUR=0,23;BUILD_DAY=0,3;":    `["0 23 * * 0,3"]`,
		"BUILD_HOUR=00;BUILD_DAY=1;":        `[]`,
		"BUILD_DAY=5,1":                     `["0 11,23 * * 1,5"]`,
		"BUILD_DAY=7;":                      `[]`,
		"BUILD_HOUR=25;":                    `[]`,
		"NO_IB=1;":                          `[]`,
		`BUILD_HOUR=23; BUILD_HOUR="11" #a`: `["0 11 * * *"]`,
	} {
		i := load(t, checkout(t, edits{"config.map": "# a comment\n\nRELEASE_QUEUE=Q;SCRAM_ARCH=a;" + keys}), "")
		expect(t, keys, i.builds(), "[Q/a "+want+"]")
	}
}

func TestBadLinesOfConfigMapAreListed(t *testing.T) {
	i := load(t, checkout(t, edits{"config.map": `RELEASE_QUEUE=Q;SCRAM_ARCH=a;NO_IB=1;
RELEASE_QUEUE=Q;SCRAM_ARCH=b;NO_IB=1;
RELEASE_QUEUE=Q;SCRAM_ARCH=a;
RELEASE_QUEUE=R;SCRAM_ARCH=a;DISABLED=$(true);
RELEASE_QUEUE=q;SCRAM_ARCH=c;
SCRAM_ARCH=d;
RELEASE_QUEUE=S;SCRAM_ARCH=a;BUILD_OPTS='a\b';
`}), "")
	expect(t, "builds", i.builds(), "[Q/a [] Q/b []]")
	expect(t, "default", i.Branch("Q").Target, "")
	i.expectNotes(t, "map:1: no single line", "map:3: the line is left out: line 1", "map:4: cannot read", "map:5: the line is left out", "map:6: the line", `map:7: "S/a" is left out`)
}

func TestTheRealConfigMap(t *testing.T) {
	samples := must.Sample(t)
	text := must.Get(os.ReadFile(filepath.Join(samples, "cms-config.map")))
	i := load(t, checkout(t, edits{"config.map": string(text), "releases.py+": `CMSSW_DEVEL_BRANCH = "CMSSW_16_1_X"`}), "")
	expect(t, "builds", len(i.IntegrationBuilds), "73")
	expect(t, "master", i.Branch("master").Target, "CMSSW_16_1_X/el8_amd64_gcc13")
	expect(t, "an old branch", i.Branch("CMSSW_5_3_HI_X").Target, "CMSSW_5_3_HI_X/slc6_amd64_gcc472")
	for _, want := range []string{
		`CMSSW_16_1_CUDART_X/el8_amd64_gcc13 ["0 23 * * 0,3"]`, `CMSSW_16_1_X/el9_amd64_gcc13 ["0 23 * * *" "0 0 * * 0"]`,
		`CMSSW_16_1_X/fc42_riscv64_gcc15 []`, `CMSSW_16_0_G4VECGEOM_X/el8_amd64_gcc13 []`,
	} {
		if !slices.Contains(i.builds(), want) {
			t.Errorf("there is no build %s", want)
		}
	}
}

func TestHabitsAreThoseOfTheCMSExample(t *testing.T) {
	example := must.Get(config.Parse("example", examples.CMS))
	habitsOf := func(r *config.Repository) []string {
		all := []string{fmt.Sprint(r.Rules, r.Limits, r.Merge, r.OptOut, r.OverrideReasons, r.IgnorableChecks)}
		for _, test := range r.OptionalTests {
			all = append(all, fmt.Sprint(test.Name, test.Paths.Strings()))
		}
		return all
	}
	i := load(t, fixture, "")
	must.Equal(t, habitsOf(i.Repository), habitsOf(example.Repositories[0]))
	if _, parameters, found := strings.Cut(string(examples.CMS), "x-workflows:"); !found || !strings.HasSuffix(string(i.Source()), parameters) {
		t.Error("habits.yaml does not end in the example's parameters")
	}
}

func TestOverlays(t *testing.T) {
	lab := load(t, fixture, "Laser-Lab/pulse-check")
	jenkins := lab.Branch("main").Pipeline.Jenkins
	expect(t, "its own files", []any{lab.Logins(), lab.OwnersOf("a/b/c"), lab.ReleaseCategory, lab.Merge.Automatic, len(lab.IntegrationBuilds), len(lab.PathLabels)},
		"[[lab-bot lab-signer lab-tester lab-watcher] [laser]  false 0 0]")
	expect(t, "Jenkins", []any{jenkins.UserTests, jenkins.Parameters}, "[true map[RUN_LABEL:lab && amd64]]")

	images := load(t, fixture, "example-sw/images")
	expect(t, "included files", []any{images.IssueTrackers.Logins, images.OwnersOf("el9/a"), images.labelled("el9/a"), images.ReleaseCategory},
		"[[core-signer externals-signer] [externals] [el9] orp]")
	expect(t, "a data repository", load(t, fixture, "example-data/FWCore-Framework").OwnersOf("a"), "[core externals]")
}

func TestWatchersAndLabelsThatNeedCare(t *testing.T) {
	i := load(t, checkout(t, edits{
		"groups.yaml+":   "Tester: [in-group, org/team]\nunused:",
		"watchers.yaml+": "Tester: [Odd/]\nno: [Odd/]\n1e3: [Odd/]\ntwice: [Odd/]\ntwice: [Even/]\nlooks: ['(?!Odd)', 'Ev(e)n|Other']\n'a b': [Odd/]",
		"categories.py+": `CMSSW_LABELS.update({"hold": ["Odd/"], "core-approved": ["Odd/"]})`,
	}), "")
	expect(t, "Odd", []any{i.watching("Odd/a"), i.labelled("Odd/a")}, "[[1e3 in-group no org/team] []]")
	expect(t, "Even", []any{i.watching("Even/a"), i.watching("Other/a"), i.watching("x/Other")}, "[[looks twice] [looks] []]")
	expect(t, "a login that names a group", i.Testers.Logins, "[coordinator frequent-author release-builder tester]")
	i.expectNotes(t, `watchers.yaml:11: "twice" is given twice`, `watchers.yaml:12: the pattern "(?!Odd)"`, `watchers.yaml:13: "a b" is not`, `"hold" is left out`)
}

func TestAPartOfACheckout(t *testing.T) {
	changes := edits{}
	for _, name := range strings.Fields("cms_static.py repo_config.py githublabels.py cmssw_l2/l2.json config.map gpu_flavors.txt groups.yaml") {
		changes[name] = removed
	}
	i := load(t, checkout(t, changes), "")
	expect(t, "signers", []any{i.Category("externals").Signers.Logins, i.Coordinators().Logins, i.OwnersOf("FWCore/Framework/a")}, "[[core-signer externals-signer] [coordinator] [core]]")
	expect(t, "no account is guessed, and nothing is written", []any{i.Shadow, i.Reporters().Logins}, "[true [account--not--known]]")
	i.expectNotes(t, "repo_config.py:1: IMPORTANT: CMSBUILD_USER is not known", "l2.json:1: the file is missing", "ondemand.txt:1: nvidia_t4 is left out")

	i = loadWith(t, checkout(t, changes), Options{Account: "@Given-Bot", Now: now})
	expect(t, "a given account", []any{i.Shadow, i.Reporters().Logins, i.BotNames, strings.Contains(i.notes, "given-bot")}, "[true [given-bot] [given-bot] false]")
	if _, err := Import(fixture, Options{Account: "a,b"}); err == nil {
		t.Error("two accounts were taken for one")
	}
}

func TestOverrideReasons(t *testing.T) {
	for list, want := range map[string]string{`["flaky", "not, a word", f(), "known"]`: "[flaky known]", "[]": "[]", "f()": "[]"} {
		expect(t, list, load(t, checkout(t, edits{"githublabels.py+": "TEST_IGNORE_REASON = " + list}), "").OverrideReasons, want)
	}
}

func TestWhatIsDroppedIsListed(t *testing.T) {
	const lab = "repos/laser_lab/pulse_check/"
	i := load(t, checkout(t, edits{lab + "gpu_flavors.txt": "nvidia_a2", lab + "l2.json": "{}", lab + "repo_config.py+": "IGNORE_ISSUES = [1]"}), "laser-lab/pulse-check")
	i.expectNotes(t, lab+"gpu_flavors.txt:1: this file", lab+"l2.json:1: cms-bot takes", lab+"repo_config.py:12: IGNORE_ISSUES is not carried over")

	i = load(t, checkout(t, edits{"milestones.py": removed, "releases.py": removed, "categories.py": removed}), "")
	i.expectNotes(t, "milestones.py:1: RELEASE_BRANCH_CLOSED is missing", "releases.py:1: the checkout has no such file", "categories.py:1: CMSSW_L2 is missing")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := load(t, fixture, "")
	for name, change := range map[string]func(string) string{
		"Windows":         func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"no last newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"trailing blanks": func(s string) string { return strings.ReplaceAll(s, "\n", " \t\n") },
		"UTF-16":          func(s string) string { return "\xff\xfe" + strings.Join(strings.Split(s, ""), "\x00") + "\x00" },
	} {
		changes := edits{}
		err := fs.WalkDir(os.DirFS(fixture), ".", func(file string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				var text []byte
				text, err = os.ReadFile(filepath.Join(fixture, file))
				changes[file] = change(string(text))
			}
			return err
		})
		got := load(t, checkout(t, changes), "")
		if diff := cmp.Diff(string(clean.Source())+clean.notes, string(got.Source())+got.notes); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ dir, repo, want string }{
		{t.TempDir(), "", "is not a checkout of cms-bot"},
		{filepath.Join(t.TempDir(), "none"), "", "open the checkout"},
		{fixture, "../..", "not the name of a repository"},
		{fixture, "other/project", "it has repos/example_sw/images, repos/laser_lab/pulse_check"},
		{checkout(t, edits{"watchers.yaml": strings.Repeat("#", 1<<20+1)}), "", "watchers.yaml is larger than 1 MiB"},
		{checkout(t, edits{"milestones.py": "X = 'x'\n" + strings.Repeat("X += X\n", 50)}), "", "steps"},
		{checkout(t, edits{"repos/laser_lab/pulse_check/categories.py+": "EXTERNAL_REPOS = f()"}), "laser-lab/pulse-check", "categories.py:7: EXTERNAL_REPOS cannot be read"},
	} {
		if _, err := Import(c.dir, Options{Repository: c.repo, Now: now}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
