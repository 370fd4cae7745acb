package commands

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func examplePolicy(tb testing.TB, example string) *config.Repository {
	tb.Helper()
	loaded := must.Get(config.Load("../examples/" + example + "/pleasetest.yaml"))
	if policy := loaded.Repository("cms-sw/cmssw"); policy != nil {
		return policy
	}
	return loaded.Repositories[0]
}

// spellings maps a canonical string to other comments that mean the same.
var spellings = map[string][]string{
	"test": {
		"Please Test.", "please test!!", "test please", "test, please.", " @cmsbuild,  please,   test ", "@cmsbuild , please test",
		"cmsbuild test\nworkflows 2.3", "@CMSbuild[bot] test", "@cmsbuild: test", "please @cmsbuild test", "please\u00a0test",
		"\ufeffplease\u3000te\u200bst\u200e", "\r\n \r\n   test\r\n", "test\rthanks", "please test <!-- again -->",
		"<!-- Describe\n\nhold\n-->\n<!-- more --> \n\nplease test", "please test\r\n\r\nOn Monday, someone wrote:\r\n> hold\r\n-- \r\nSent",
	},
	"test at abc1234":    {"please test at `ABC1234`.", "test, at abc1234 please"},
	"test workflows 1.0": {"test workflow 1.0,1.0,", "Test Workflows 1.0."},
	"test with #51, cms-sw/cmsdist#7": {
		"test with #51 cmsdist#7,", "test with CMS-SW/cmssw#51,#51 , <https://github.com/cms-sw/cmsdist/pull/7>",
		"test with https://git.example.org/cms-sw/cmssw/pull/51/files#diff-1, http://localhost:8080/cms-sw/cmsdist/pull/7/",
	},
	"build workflows 4.53, limited with #5 for CMSSW_15_0_X/el9_amd64_gcc14 using full cmssw": {
		"build using Full CMSSW for cmssw_15_0_x/EL9_amd64_gcc14, with #5, workflow Limited , 4.53",
	},
	"+1":                                    {"approve", "Signed", "@cmsbuild approved", "\n  +1  \r\n\r\nFine.", "+1!"},
	"-1":                                    {"reject", "rejected.", "\u22121"},
	"+core at abc1234":                      {"+Core at abc1234"},
	"-dqm":                                  {"@cmsbuild -DQM"},
	"assign heterogeneous, reconstruction":  {"assign from RecoTracker/PixelSeeding", "assign Reconstruction,heterogeneous,"},
	"assign dqm, DQM/SiStripMonitor/":       {"assign package DQM/SiStripMonitor"},
	"unassign dqm":                          {"unassign from DQM/SiStripMonitor"},
	"enable amd":                            {"enable ROCm"},
	"enable amd, nvidia, nvidia_t4":         {"enable gpu, nvidia_t4"},
	"enable gpu, nano":                      {"enable nano,GPU"},
	"enable none":                           {"Enable None."},
	"ignore none":                           {"please ignore none"},
	"ignore build-warnings, clang-warnings": {"ignore clang-warnings,Build\u2011Warnings"},
	"ignore tests-rejected with ib-failure": {"ignore tests-rejected IB-failure"},
	"retest amd_mi300x, amd_w7900":          {"please retest rocm"},
	"type bug-fix, -trk, documentation":     {"type Bug,-trk, +doc"},
	"backport of #50":                       {"Backport https://github.com/cms-sw/cmssw/pull/50"},
	"allow @some-one test rights":           {"please allow @Some-One test rights"},
	"abort":                                 {"please abort test"},
	"revert":                                {"please revert", "@cmsbuild Revert."},
	"reopen":                                {"open"},
	"status":                                {"ping", "@cmsbuild status"},
	"test parameters:":                      {"test parameters", "Test Parameters :\n\n-- \nA signature"},
	"test parameters:\n- enable = gpu\n- gpu = amd": {
		"test parameters\n* enable_tests=rocm",
		"test parameters:\r\n\r\n```text\r\n  - GPUS = amd,\r\n\r\n  - enable = `gpu`\r\n```\r\n\r\nCheers,\r\nA tester",
		"test parameters:\ngpu = nvidia\ngpu = amd\nenable = gpu\n\nOn 5 May 2026, at 10:00, someone\nwrote:\n> gpu = nvidia",
	},
}

func TestSpellingsOfOneCommandAreEqual(t *testing.T) {
	policy := examplePolicy(t, "cms")
	for canonical, bodies := range spellings {
		for _, body := range append([]string{canonical}, bodies...) {
			command := Parse(body, policy)
			if got := command.String(); got != canonical {
				t.Errorf("%q is %q, want %q", body, got, canonical)
			}
			checkReadsBack(t, command, policy)
		}
	}
}

func TestFields(t *testing.T) {
	policy := examplePolicy(t, "cms")
	gpu := []string{config.GPUTest}
	for body, want := range map[string]Command{
		"+1":                                {Kind: Approve},
		"-Core at ABCDEF0":                  {Kind: Reject, Categories: []string{"core"}, At: "abcdef0"},
		"assign package DQM/SiStripMonitor": {Kind: Assign, Categories: []string{"dqm"}, Labels: []string{"trk"}},
		"allow @Some-One test rights":       {Kind: Allow, Login: "Some-One"},
		"backport of #5":                    {Kind: Backport, Original: Ref{"cms-sw/cmssw", 5}},
		"ignore tests-rejected ib-failure":  {Kind: Override, Reason: "ib-failure"},
		"retest cuda":                       {Kind: Retest, Flavours: []string{"nvidia_h100", "nvidia_l40s", "nvidia_t4"}},
		"type -bug, ecal":                   {Kind: Type, Types: []TypeChange{{"bug-fix", true}, {"ecal", false}}},
		"enable gpu":                        {Kind: Enable, Options: Options{SetsEnable: true, Enable: gpu}},
		"enable rocm":                       {Kind: Enable, Options: Options{SetsEnable: true, Enable: gpu, GPUs: []string{"amd"}}},
		"enable none":                       {Kind: Enable, Options: Options{SetsEnable: true}},
		"ignore build-warnings":             {Kind: IgnoreChecks, Options: Options{Ignore: []string{"build-warnings"}}},
		"test parameters\ngpu = cuda":       {Kind: TestParameters, Options: Options{GPUs: []string{"nvidia"}}},
		"test with #9, cmsdist#7 using cms-addpkg FWCore/Utilities, DataFormats/Common for el9_amd64_gcc14": {Kind: Test, Options: Options{
			With:      []Ref{{"cms-sw/cmssw", 9}, {"cms-sw/cmsdist", 7}},
			Target:    config.Target{Arch: "el9_amd64_gcc14"},
			Variables: map[string]string{"EXTRA_CMSSW_PACKAGES": "DataFormats/Common,FWCore/Utilities"},
		}},
		"test parameters:\n- release = CMSSW_15_0_X\n- arch = el9_amd64_gcc14\n- relvals = 4.53\n- workflows_gpu = 2.0,1.0\n- relvals_opt = --what A,b": {
			Kind: TestParameters, Options: Options{
				Target:    config.Target{Release: "CMSSW_15_0_X", Arch: "el9_amd64_gcc14"},
				Workflows: []string{"4.53"},
				Variables: map[string]string{"MATRIX_EXTRAS_GPU": "1.0,2.0", "EXTRA_MATRIX_ARGS": "--what A,b"},
			},
		},
	} {
		got := Parse(body, policy)
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(Command{}, "Wording")); diff != "" {
			t.Errorf("%q (-want +got):\n%s", body, diff)
		}
		checkReadsBack(t, got, policy)
	}
}

var prose = []string{
	"", "please", "@cmsbuild", "@cmsbuild thanks!", "cmsbuild is slow today", "testing", "tests look fine", "please take a look",
	"- 1 more thing", "- core", "+1 once the tests are in", "+1 from my side, but wait", "+core looks good", "+100", "-fPIC", "-O2", "---",
	"close to done, I think", "@someoneelse please test", "@core-signer ping", "Thanks.\nplease test", "Reminder - @cmsbuild please test",
	"> please test", "```\nplease test\n```", "~~~\nhold\n~~~", "`hold`", "@cmsbuild `hold`", "    please test", "\tmerge", "    <!-- a -->\nmerge",
	"<!-- please test -->", "<!--\nplease test", "<!-- a --> > merge", "merge?", "merge now?", "merge...", "merge at noon", "type `Foo`",
	"build fails on my laptop", "build failed", "test workflow failed", "test with #51 passed", "type mismatch in foo", "test for this is missing",
	"merge conflicts again", "open question: why?", "allow me to explain", "test parameters are wrong here", "code-checks failed", "hold on, let me look",
	"ping @core-signer", "please ping them", "Test plan", "Build steps:", "hold on", "Status: ready", "Type: bug", "help wanted here", "please review", "please rebase", "please clone it", "assigned core", "tested with #51", "built with #51",
	"revert this later please", "please revert this line", "revert #12", "revert it", "reverted in #12", "reverted", "revert?", "Reverts #12.", "Reverts acme/widgets#12",
	"thanks", "done", "tested", "merged", "closed", "opened", "best", "text", "built", "holds", "tests", "rest", "sing", "about", "uphold", "states", "approves",
}

func TestProseIsLeftAlone(t *testing.T) {
	policy := examplePolicy(t, "cms")
	for _, body := range prose {
		if got := Parse(body, policy); !cmp.Equal(got, Command{}) {
			t.Errorf("%q is %q, want prose", body, got)
		}
	}
}

var mistakes = []struct {
	body             string
	kind             Kind
	says, suggestion string
}{
	{"@cmsbuild revert #12", Revert, `"#12"`, "revert"},
	{"please test now", Test, `"now"`, "please test"},
	{"please test this once more", Test, `"this"`, ""},
	{"please test with", Test, "No pull request", ""},
	{"please test using", Test, `"using"`, ""},
	{"test for 14_0_x", Test, `"14_0_x"`, ""},
	{"test for el9_amd64_gcc14/CMSSW_15_0_X", Test, "release/architecture", "please test for CMSSW_15_0_X/el9_amd64_gcc14"},
	{"test workflows 1.0|2.0", Test, `"1.0|2.0"`, "please test workflows 1.0, 2.0"},
	{"test workflows 1.0 workflow 2.0", Test, "only once", ""},
	{"test with #1 with #2", Test, "only once", ""},
	{"test using full cmssw using addpkg A/B", Test, "only once", ""},
	{"test using addpkg $(id)", Test, "addpkg", ""},
	{"test with #0", Test, `"#0"`, ""},
	{"test with #99999999999999999999", Test, "not a pull request", ""},
	{"test with cms-sw/..#1", Test, "not a pull request", ""},
	{"test with foo/bar#1", Test, `"foo"`, ""},
	{"build wiht 51 at abc1234", Build, `"wiht"`, "please build with #51 at abc1234"},
	{"test with " + strings.Repeat("#1,", maxCompanions+1), Test, "At most 20", ""},
	{"test workflows " + strings.Repeat("1,", maxItems+1), Test, "at most 200", ""},
	{"test at abc1234 with #1", Test, "end the line", ""},
	{"merge at abc123", Merge, "7 to 64", ""},
	{"merge now", Merge, `"now"`, "merge"},
	{"please hold at abc1234", Hold, "cannot be followed", "hold"},
	{"type nonsense, rubbish", Type, `"nonsense"`, ""},
	{"type bug -ecl", Type, `"bug -ecl"`, "type bug-fix, -ecal"},
	{"enable gpus", Enable, `"gpus"`, "enable gpu"},
	{"enable none, gpu", Enable, `"none"`, ""},
	{"enable", Enable, "No test", ""},
	{"retest this please", Retest, `"this"`, "please retest"},
	{"assign reconstuction", Assign, `"reconstuction"`, "assign reconstruction"},
	{"assign from No/Owner", Assign, `"No/Owner"`, ""},
	{"assign " + strings.Repeat("a/", maxPackageName), Assign, "at most 255", ""},
	{"+reconstuction", Approve, `"reconstuction"`, "+reconstruction"},
	{"-reconstuction", Reject, `"reconstuction"`, "-reconstruction"},
	{"approve core", Approve, "category", "+core"},
	{"+tests", Approve, `"tests"`, ""},
	{"+unowned", Approve, `"unowned"`, ""},
	{"allow someone test rights", Allow, "@user", "allow @someone test rights"},
	{"ignore tests-rejected with bad luck", Override, `"bad luck"`, ""},
	{"test parameters: gpu = amd", TestParameters, "below", ""},
	{"test parameters:\n- workflows = 2.0\n- colour = blue", TestParameters, `"colour"`, ""},
	{"test parameters:\n- workflos = 2.0", TestParameters, `"workflos"`, "workflow = 2.0"},
	{"test parameters:\n- gpu = nvidia_z9", TestParameters, `"gpu"`, "gpu = nvidia_t4"},
	{"test parameters:\n- baseline = other", TestParameters, `"baseline"`, ""},
	{"test parameters:\ngpu = amd\n\nfull_cmssw", TestParameters, `"full_cmssw"`, ""},
	{"test parameters:\ngpu = amd\n\nand also\nfull = true", TestParameters, `"and also"`, ""},
	{"test parameters:\n\nthe usual", TestParameters, `"the usual"`, ""},
	{"test parameters:" + strings.Repeat("\ngpu = amd", maxSettings+1), TestParameters, "at most 100", ""},
}

func TestMistakesSayWhatIsWrong(t *testing.T) {
	policy := examplePolicy(t, "cms")
	for _, want := range mistakes {
		got := Parse(want.body, policy)
		if m := got.Mistake; got.Kind != want.kind || m == nil || m.Guess || !strings.Contains(m.Problem, want.says) || m.Suggestion != want.suggestion {
			t.Errorf("%q: got %s %+v, want %+v", want.body, got.Kind, m, want)
		}
	}
	choices := Parse("test for 14_0_x", policy).Mistake.Choices
	if !slices.Contains(choices, "CMSSW_15_0_X") || !slices.Contains(choices, "el9_amd64_gcc14") {
		t.Errorf("the choices of target are %v", choices)
	}
}

func TestNearMissesAreOnlyGuessed(t *testing.T) {
	policy := examplePolicy(t, "cms")
	for body, suggestion := range map[string]string{
		"+ core": "+core", "+ 1": "+1",
		"plese test": "please test", "please tset": "please test", "plese tset with #5": "please test with #5", "pls merge": "merge",
		"unhlod": "unhold", "aprove": "+1", "enabel gpu": "enable gpu", "re-test": "please retest", "code checks": "code-checks",
		"+comit-count": "+commit-count", "@cmsbuild frobnicate": "help", "test paramaters:\n- enable = gpu": "test parameters:",
		"test params":                          "test parameters:",
		"ignore test-rejected with ib-failure": "ignore tests-rejected with ib-failure",
	} {
		got, meant := Parse(body, policy), Parse(suggestion, policy)
		if m := got.Mistake; got.Kind != meant.Kind || m == nil || !m.Guess || m.Suggestion != suggestion {
			t.Errorf("%q: got %s %+v, want a guess of %q", body, got.Kind, m, suggestion)
		}
	}
}

func TestOptionsOfThePrecheckAreRefused(t *testing.T) {
	for _, body := range []string{"code-checks and apply patch", "code-checks with cms.week1.PR_1a2b/47.0", "code-checks with tools/1.0 and apply patch"} {
		if got := Parse(body, examplePolicy(t, "cms")); got.Kind != Precheck || got.Mistake == nil || got.Mistake.Suggestion != "code-checks" {
			t.Errorf("%q: got %s %+v, want a refusal", body, got.Kind, got.Mistake)
		}
	}
}

func TestUnownedIsSignedWhereAnySignerMay(t *testing.T) {
	got := Parse("+unowned", examplePolicy(t, "minimal"))
	must.Equal(t, got, Command{Kind: Approve, Categories: []string{config.UnownedCategory}})
}

func TestLine(t *testing.T) {
	policy := examplePolicy(t, "cms")
	for body, want := range map[string]string{
		"test with cms-sw/cmssw#51": "please test with #51 at abc1234",
		"test using full cmssw":     "please test using full cmssw at abc1234",
		"+Core at 0000000":          "+core at abc1234",
		"hold":                      "hold",
		"thanks":                    "",
	} {
		if got := Parse(body, policy).Line("abc1234"); got != want {
			t.Errorf("%q: got %q, want %q", body, got, want)
		}
	}
}
