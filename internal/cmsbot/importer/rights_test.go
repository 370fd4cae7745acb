package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// rights lists all that the configuration lets happen, for a few branches and paths.
func (i imported) rights() (all []string) {
	add := func(role string, logins []string) {
		for _, login := range logins {
			all = append(all, role+" "+login)
		}
	}
	add("tests", i.Testers.Logins)
	add("holds", i.HoldManagers.Logins)
	add("tracks", i.IssueTrackers.Logins)
	for _, category := range i.Categories {
		add("signs "+category.Name, append(category.Signers.Logins, category.Signers.Teams...))
	}
	for _, name := range []string{"master", "CMSSW_15_1_X", "CMSSW_15_0_X", "CMSSW_15_0_Y", "CMSSW_13_1_X", "other"} {
		if b := i.Branch(name); b != nil && !b.Closed && b.RetargetTo == "" {
			add("merges "+name, b.ReleaseManagers.Logins)
		}
	}
	for _, path := range []string{"RecoTracker/PixelSeeding/a", "FWCore/Framework/a", "New/Package/a"} {
		if owners := i.OwnersOf(path); len(owners) > 0 && !slices.Contains(owners, unreadCategory) {
			all = append(all, fmt.Sprint(path, owners))
		}
	}
	return all
}

func TestAnUnreadableLineNeverWidensRights(t *testing.T) {
	for _, c := range []struct {
		file, text string
		// Of the fixture's rights, lost must go and kept must stay. None may be added.
		lost, kept string
	}{
		{"categories.py+", `TRIGGER_PR_TESTS.remove(whoever())`, "tests tester", "holds hold-manager"},
		{"categories.py+", `TRIGGER_PR_TESTS = vetted(TRIGGER_PR_TESTS + ["intruder"])`, "tests tester", "holds hold-manager"},
		{"categories.py+", `TRIGGER_PR_TESTS += fetch()`, "", "tests tester"},
		{"categories.py+", `TRIGGER_PR_TESTS += ["org/team", "group:gpu-people", "a,b", "@c", "d e", 5]`, "", "tests tester"},
		{"categories.py+", `if today(): PR_HOLD_MANAGERS = ["intruder"]`, "holds hold-manager", "tests tester"},
		{"categories.py+", `if today(): CMSSW_ISSUES_TRACKERS.append("intruder")`, "", "tracks issue-tracker"},
		{"categories.py+", `del CMSSW_L2[leaver]`, "signs core core-signer", "tests tester"},
		{"categories.py+", `CMSSW_L2["gpu-signer"] = theirs()`, "signs heterogeneous gpu-signer", "signs core core-signer"},
		{"categories.py+", `CMSSW_L2 = {"gpu-signer": ["core"], "gpu-signer": ["heterogeneous"]}`, "", "signs heterogeneous gpu-signer"},
		{"categories.py+", `CMSSW_L2["GPU-Signer"] = ["core"]`, "signs heterogeneous gpu-signer", "signs core core-signer"},
		{"categories.py+", `CMSSW_L2["intruder"] = ["Core", "unread-owners", "tests", " core"]`, "", "signs core core-signer"},
		{"categories.py+", `exec(download())`, "tests tester", ""},
		{"categories.py+", "<<<<<<< HEAD\nPR_HOLD_MANAGERS = []\n=======\nPR_HOLD_MANAGERS = ['intruder']\n>>>>>>> topic", "holds hold-manager", ""},
		{"categories.py+", "/*\nPR_HOLD_MANAGERS.append('intruder')\n*/", "holds hold-manager", ""},
		{"milestones.py+", "=======\nRELEASE_BRANCH_CLOSED = []", "merges other coordinator", "merges master coordinator"},
		{"categories.py+", `X = "never closed`, "tests tester", ""},
		{"categories_map.py+", `CMSSW_CATEGORIES["heterogeneous"] = packages()`, "RecoTracker/PixelSeeding/a[heterogeneous reconstruction]", "signs core core-signer"},
		{"categories_map.py+", `CMSSW_CATEGORIES["core"].append(more)`, "RecoTracker/PixelSeeding/a[heterogeneous reconstruction]", "tests tester"},
		{"categories_map.py+", `CMSSW_CATEGORIES["new package"] = ["FWCore/Framework"]`, "FWCore/Framework/a[core]", "RecoTracker/PixelSeeding/a[heterogeneous reconstruction]"},
		{"categories_map.py+", `CMSSW_CATEGORIES["core"] += ["New", "*/*", "New/", "**", "re:.*", "./New"]`, "", "FWCore/Framework/a[core]"},
		{"repo_config.py+", `def file2Package(path): return path.split("/")[0]`, "FWCore/Framework/a[core]", "tests tester"},
		{"milestones.py+", `RELEASE_BRANCH_CLOSED = retired()`, "merges CMSSW_15_0_X release-manager", "merges master coordinator"},
		{"milestones.py+", `RELEASE_BRANCH_CLOSED.append("(?!master)")`, "merges other coordinator", "merges master coordinator"},
		{"releases.py+", `def is_closed_branch(name): return name != "master"`, "merges other coordinator", "merges master coordinator"},
		{"releases.py+", `CMSSW_DEVEL_BRANCH = newest()`, "merges other coordinator", "merges master coordinator"},
		{"milestones.py+", `RELEASE_MANAGERS = {"(?=CMSSW)": [], "CMSSW_.+": ["intruder"]}`, "merges CMSSW_15_0_Y release-manager", "merges other coordinator"},
		{"releases.py+", `def get_release_managers(name): return []`, "merges CMSSW_15_0_X release-manager", "merges CMSSW_15_0_X coordinator"},
		{"cmssw_l2/l2.json", `{"core-signer": [`, "signs core core-signer", "tests tester"},
	} {
		t.Run(c.text, func(t *testing.T) {
			// Without l2.json, the Python decides who signs.
			changes := edits{"cmssw_l2/l2.json": removed}
			before := load(t, checkout(t, changes), "")
			changes[c.file] = c.text
			after := load(t, checkout(t, changes), "")
			for _, right := range after.rights() {
				if !slices.Contains(before.rights(), right) || right == c.lost {
					t.Errorf("it allows: %s", right)
				}
			}
			if c.lost != "" && !slices.Contains(before.rights(), c.lost) || c.kept != "" && !slices.Contains(after.rights(), c.kept) {
				t.Errorf("before: %q\nafter: %q", before.rights(), after.rights())
			}
			file, adds := strings.CutSuffix(c.file, "+")
			line := 1
			if original, _ := os.ReadFile(filepath.Join(fixture, file)); adds {
				line += strings.Count(string(original), "\n")
			}
			after.expectNotes(t, fmt.Sprintf("%s:%d: ", file, line))
		})
	}
}

func TestAnUnreadableSignerLeavesOwnershipAlone(t *testing.T) {
	text := must.Get(os.ReadFile(filepath.Join(fixture, "categories.py")))
	i := load(t, checkout(t, edits{
		"categories.py": strings.Replace(string(text), `["core"]`, "theirs()", 1),
		"githublabels.py": "from categories import get_dpg_pog\nTYPE_COMMANDS = {'bug': ['a', 'bug', 'type']}\n" +
			"for name in get_dpg_pog():\n if name in TYPE_COMMANDS: continue\n TYPE_COMMANDS[name] = ['a', name, 'mtype']",
	}), "")
	expect(t, "types", len(i.Types) > 0 && i.Types[0].Label == "bug", "true")
	expect(t, "owners", i.OwnersOf("RecoTracker/PixelSeeding/a"), "[heterogeneous reconstruction]")
	i.expectNotes(t, "categories.py:25: cannot read this call")
}

func TestNobodySignsIfTheDirectoryOfThePeriodsIsNotKnown(t *testing.T) {
	for _, line := range []string{`CONFIG_DIR = somewhere()`, `CONFIG_DIR = "/srv/settings"`} {
		i := load(t, checkout(t, edits{"repo_config.py+": line}), "")
		expect(t, "signers", i.Signers().Logins, "[]")
		i.expectNotes(t, "repo_config.py:9: IMPORTANT: nobody signs")
	}
}

func TestAFileThatIsALinkSavedAsTextIsNotTakenForEmpty(t *testing.T) {
	const repo, overlay = "example-sw/images", "repos/example_sw/images/"
	for _, text := range []string{"../../../releases.py", "shared/releases.py", "404: Not Found", "version 1\noid sha256:4d7a\nsize 512\n"} {
		i := load(t, checkout(t, edits{overlay + "releases.py": text}), repo)
		expect(t, "a closed branch is managed", i.Branch("CMSSW_13_1_X") != nil, "false")
		i.expectNotes(t, overlay+"releases.py:1: cannot read the whole file")

		_, err := Import(checkout(t, edits{overlay + "categories.py": text}), Options{Repository: repo, Now: now})
		expect(t, "refused", strings.HasPrefix(fmt.Sprint(err), overlay+"categories.py:1: EXTERNAL_REPOS cannot be read"), "true")
	}
}

func TestAShortModuleThatCannotBeReadAffectsOnlyItsOwnNames(t *testing.T) {
	for _, text := range []string{"KEY = lambda x: x", "class Oops(Exception): pass", "class Oops: pass", `"""Nothing yet."""`} {
		i := load(t, checkout(t, edits{"extra.py": text, "categories.py+": "from extra import *"}), "")
		expect(t, "owners beside "+text, i.OwnersOf("FWCore/Framework/a"), "[core]")
	}
}

func TestEmptiedFilesAreListed(t *testing.T) {
	i := load(t, checkout(t, edits{"categories.py": "", "config.map": "\n", "cmssw_l2/l2.json": ""}), "")
	i.expectNotes(t, "categories.py:1: CMSSW_L2 is missing", "config.map:1: the file is missing or empty", "l2.json:1: IMPORTANT: cannot read the whole file")
}

func TestTheReleaseSignatureIsNeverLostWithoutANote(t *testing.T) {
	changes := edits{"categories.py+": `EXTERNAL_REPOS = ["elsewhere"]`}
	i := load(t, checkout(t, changes), "")
	expect(t, "as under cms-bot", i.ReleaseCategory, "")
	if _, last, _ := strings.Cut(i.notes, "IMPORTANT: EXTERNAL_REPOS lacks example-sw"); strings.Count(last, "\n") != 1 {
		t.Errorf("the last note does not tell of it:\n%s", i.notes)
	}
	changes["cms_static.py"], changes["repo_config.py"] = removed, removed
	expect(t, "with a guessed owner", load(t, checkout(t, changes), "").ReleaseCategory, "orp")
}

func TestPeriodsDecideWhoSigns(t *testing.T) {
	i := load(t, checkout(t, edits{"cmssw_l2/l2.json": `{
"core-signer": [{"category": ["core"], "start_date": 1, "end_date": 1700000000}],
"not-yet": [{"category": ["core"], "start_date": 1700000001}],
"until-later": [{"category": ["core"], "start_date": 1700000000.0, "end_date": 1800000000}],
"twice": [{"category": ["core"], "start_date": 1}],
"twice": [],
"misspelt": [{"category": ["core"], "start_date": 1, "end_dat": 2}],
"undated": [{"category": ["core"]}],
"as-text": [{"category": ["core"], "start_date": 1, "end_date": "2020"}]
}`}), "")
	expect(t, "signers", i.Signers().Logins, "[until-later]")
	i.expectNotes(t, `categories.py:25: core-signer does not sign "core"`, "l2.json:3: the period of", `l2.json:4: until-later signs "core" by this file`,
		`l2.json:4: the period of "until-later" ends on 2027-01-15`, `l2.json:5: "twice" is given again`, "l2.json:7: cannot read", "l2.json:8: cannot read", "l2.json:9: cannot read")
}

func TestNothingIsRunOrReadOutsideTheCheckout(t *testing.T) {
	outside := t.TempDir()
	file, mark := filepath.Join(outside, "categories.py"), filepath.Join(outside, "mark")
	must.OK(t, os.WriteFile(file, []byte(`TRIGGER_PR_TESTS = ["outsider"]`), 0o600))
	linked := checkout(t, edits{"categories.py": removed})
	must.OK(t, os.Symlink(file, filepath.Join(linked, "categories.py")))
	for _, dir := range []string{
		linked,
		checkout(t, edits{"categories.py+": fmt.Sprintf("exec(open(%q).read())", file)}),
		checkout(t, edits{"categories.py+": fmt.Sprintf("exec(open(__file__ + '/../../%s/categories.py').read())", filepath.Base(outside))}),
		checkout(t, edits{"categories.py+": fmt.Sprintf("open(%q, 'w').write('x')\nTRIGGER_PR_TESTS = []", mark)}),
	} {
		i := load(t, dir, "")
		expect(t, "testers", i.Testers.Logins, "[]")
		i.expectNotes(t, "cannot read")
	}
	if _, err := os.Stat(mark); err == nil {
		t.Error("a statement was run")
	}
}
