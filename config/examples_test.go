package config

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/examples"
)

func TestMinimalExample(t *testing.T) {
	if lines := bytes.Count(examples.Minimal, []byte("\n")); lines > 25 {
		t.Errorf("it has %d lines", lines)
	}
	r := mustParse(t, string(examples.Minimal)).Repository("example/project")
	equal(t, r.Rules, Rules{true, true, true, true, true, true, true, 10 * time.Second})
	equal(t, r.Merge, Merge{Automatic: true, Method: "squash", WaitForCompanions: true, FreshFor: 7 * 24 * time.Hour})
	equal(t, r.Signers().Logins, list("gpu-reviewer maintainer"))
	equal(t, r.OwnersOf("src/add.cu"), list("core gpu"))
	equal(t, r.OwnersOf("README.md"), nil)
	equal(t, r.Branch("main").Pipeline.Stage("gpu").GPU, &GPUNeed{Count: 1})
}

func TestCMSOwnership(t *testing.T) {
	config := mustParse(t, string(examples.CMS))
	cmssw, cmsdist := config.Repository("cms-sw/cmssw"), config.Repository("cms-sw/cmsdist")
	equal(t, cmssw.OwnersOf("RecoTracker/PixelSeeding/src/a.cc"), list("heterogeneous reconstruction"))
	equal(t, cmssw.OwnersOf("FWCore/FrameworkTest/a.cc"), nil)
	equal(t, cmsdist.OwnersOf("FWCore/Framework/a.cc"), list("externals"))
	equal(t, cmsdist.OwnersOfPackage("FWCore/Framework"), list("core"))
	equal(t, cmsdist.OwnersOfPackage("No/Such"), nil)
	equal(t, cmssw.OwnersOfPackage("FWCore"), nil)
	equal(t, cmssw.Coordinators().Logins, list("coordinator"))
	equal(t, cmssw.Merge, Merge{Automatic: true, Method: "merge", FreshFor: 7 * 24 * time.Hour})
	equal(t, cmssw.Types[0], TypeLabel{Label: "bug-fix", Spellings: list("bug-fix bug bugfix"), Exclusive: true})
}

func TestCMSBranches(t *testing.T) {
	config := mustParse(t, string(examples.CMS))
	cmssw, cmsdist := config.Repository("cms-sw/cmssw"), config.Repository("cms-sw/cmsdist")
	equal(t, cmssw.Branch("master").Target.String(), "CMSSW_15_1_X/el8_amd64_gcc12")
	equal(t, cmssw.Branch("CMSSW_15_1_X").RetargetTo, "master")
	equal(t, cmssw.Branch("CMSSW_13_1_X").Closed, true)
	for name, required := range map[string]bool{"master": true, "CMSSW_15_0_X": false, "un/listed": false} {
		equal(t, cmssw.Branch(name).Precheck.Name, "code-checks")
		equal(t, cmssw.Branch(name).PrecheckRequired, required)
	}
	equal(t, cmsdist.Branch("IB/CMSSW_14_0_X/master").Precheck, nil)
	equal(t, cmsdist.Branch("old/IB/CMSSW_14_0_X") == nil, true)
	equal(t, cmssw.Targets, cmsdist.Targets)
	equal(t, len(cmssw.Targets.Releases), 7)
}

func TestCMSFlavours(t *testing.T) {
	gpus := mustParse(t, string(examples.CMS)).GPUs
	equal(t, gpus.Brands(), list("amd nvidia"))
	for asked, want := range map[string]string{
		"":               "amd_mi300x amd_w7900 nvidia_h100 nvidia_l40s",
		"CUDA":           "nvidia_h100 nvidia_l40s",
		"NVIDIA_T4 rocm": "amd_mi300x amd_w7900 nvidia_t4",
		"intel":          "",
	} {
		equal(t, gpus.Expand(list(asked)), list(want))
	}
}

func TestCMSParameters(t *testing.T) {
	r := mustParse(t, string(examples.CMS)).Repositories[0]
	for line, want := range map[string]string{
		"workflows_gpu = 12834.403, 12834.402,12834.403": "MATRIX_EXTRAS_GPU=12834.402,12834.403",
		"workflow_profiling = 2.0,1.0":                   "PROFILING_WORKFLOWS=2.0,1.0",
		"relvals_opt = --what upgrade,standard":          "EXTRA_MATRIX_ARGS=--what upgrade,standard",
		"Workflow_Opts_Input = -i all":                   "EXTRA_MATRIX_ARGS_INPUT=-i all",
		"full = True":                                    "BUILD_FULL_CMSSW=true",
		"addpkg = RecoTracker,FWCore/Utilities":          "EXTRA_CMSSW_PACKAGES=FWCore/Utilities,RecoTracker",
		"skip_tests = static,header":                     "SKIP_TESTS=static,header",
		"ignore_tests = build-warnings":                  "IGNORE_BOT_TESTS=BUILD-WARNINGS",
		"container = cmssw/el8:latest":                   "DOCKER_IMGAGE=cmssw/el8:latest",

		"full = maybe":                        "That value is not allowed. It takes true or false.",
		"full = ":                             "The value is missing. It takes true or false.",
		"full = true\nx":                      "The value holds a control character or an invisible one. It takes true or false.",
		"full = " + strings.Repeat("x", 5000): "The value is longer than 4096 characters. It takes true or false.",
		"skip_tests = static,all":             "Item 2 of the list is not allowed. It takes a list, separated by commas, of static or header.",
		"relvals_opt = -n $(id)":              "That value is not allowed. It takes command-line options, such as -n 10.",
	} {
		key, text, _ := strings.Cut(line, " = ")
		p, variable := r.Parameter(key)
		value, err := p.Value(text)
		if err != nil {
			equal(t, err.Error(), want)
		} else {
			equal(t, variable+"="+value, want)
		}
	}
	bare, _ := r.Parameter("workflows")
	equal(t, bare.Sets, FieldWorkflows)
	unknown, _ := r.Parameter("workflows_input")
	equal(t, unknown == nil, true)
	full, _ := r.Parameter("full")
	equal(t, full.Using, []UsingPhrase{{Words: "full cmssw", Value: "true"}})
}

func TestParameterWithoutARuleTakesPlainWords(t *testing.T) {
	p, _ := mustParse(t, oneRepository+onePipeline+"parameters: {keys: a, variable: A}").Repositories[0].Parameter("a")
	for text, ok := range map[string]bool{"v1.2/x": true, "a b": false, "-rf": false, "a;b": false, "`id`": false} {
		if _, err := p.Value(text); (err == nil) != ok {
			t.Errorf("%q: %v", text, err)
		}
	}
}
