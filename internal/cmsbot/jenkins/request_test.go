package jenkins

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/sim/fakejenkins"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// pull is a test of cms-sw/cmssw#12 under the example's policy, which has one loose parameter more.
func pull(t *testing.T) pullRequest {
	t.Helper()
	example := must.Get(os.ReadFile("../../../examples/cms/pleasetest.yaml"))
	cfg := must.Get(config.Parse("example", append(example, "  - {keys: loose, variable: LOOSE, pattern: '.*', spaces: true}\n"...)))
	return pullRequest{
		Run: ci.RunSpec{
			Owner: ci.ThreadOwner(0, 12, 0), Kind: ci.KindTest, Repository: ci.Repository{Name: "cms-sw/cmssw"},
			Target: config.Target{Release: "CMSSW_15_1_X", Arch: "el8_amd64_gcc12"},
		},
		Jenkins: &config.Jenkins{}, Policy: cfg.Repository("cms-sw/cmssw"), Context: "cms",
	}
}

func TestFilesAreSpeltAsCMSBots(t *testing.T) {
	const (
		plain  = "BUILD_ONLY=False\nCONTEXT_PREFIX=cms/12\nEXTRA_RELVALS_TESTS=THREADING GPU HIGH_STATS NANO RNTUPLE\nPULL_REQUESTS=cms-sw/cmssw#12\n"
		tests  = "trigger-tests-cms-sw-cmssw-12.properties"
		labels = "RUN_LABEL=nodes && big\n"
	)
	labelled := func(p *pullRequest) { p.Jenkins.Parameters = map[string]string{"RUN_LABEL": "nodes && big"} }
	for name, c := range map[string]struct {
		change     func(*pullRequest)
		ask        func(pullRequest) (Request, error)
		file, text string
	}{
		"test":  {labelled, pullRequest.Start, tests, plain + labels},
		"abort": {labelled, pullRequest.Abort, "trigger-abort-cms-sw-cmssw-12.properties", plain},
		"abort with configured keys": {func(p *pullRequest) {
			p.Jenkins.Parameters = map[string]string{"RUN_LABEL": "big", "RELEASE_FORMAT": "R1"}
		},
			pullRequest.Abort, "trigger-abort-cms-sw-cmssw-12.properties", plain + "RELEASE_FORMAT=R1\n"},
		"user test": {func(p *pullRequest) { p.Jenkins.UserTests = true }, pullRequest.Start, "trigger-user-tests-cms-sw-cmssw-12.properties", plain},
		"build": {func(p *pullRequest) { p.Run.Kind = ci.KindBuild }, pullRequest.Start, tests,
			strings.NewReplacer("False", "True", "cms/12", "cms/12/build").Replace(plain)},
		"pre-check": {func(p *pullRequest) { p.Run.Kind = ci.KindPrecheck }, pullRequest.Start, "trigger-code-checks-cms-sw-cmssw-12.properties",
			"APPLY_PATCH=false\nCMSSW_TOOL_CONF=\nCONTEXT_PREFIX=cms/12\nPULL_REQUEST=12\n"},
		"all that a request names": {func(p *pullRequest) {
			p.Run.AskedTarget = config.Target{Release: "CMSSW_15_1_ROOT6_X", Arch: "el9_amd64_gcc14"}
			p.Run.With = []string{"cms-sw/cmsdist#7", "cms-sw/cmssw#3"}
			p.Run.Enabled, p.Run.GPUs, p.Run.Workflows = []string{"hlt_p2_timing", "gpu"}, []string{"nvidia_t4", "amd"}, []string{"4.53", "11634.0"}
		}, pullRequest.Start, tests, "ARCHITECTURE_FILTER=el9_amd64_gcc14\nBUILD_ONLY=False\nCONTEXT_PREFIX=cms/12\nENABLE_BOT_TESTS=GPU,HLT_P2_TIMING\n" +
			"EXTRA_RELVALS_TESTS=THREADING GPU HIGH_STATS NANO RNTUPLE\nMATRIX_EXTRAS=11634.0,4.53\n" +
			"PULL_REQUESTS=cms-sw/cmssw#12 cms-sw/cmsdist#7 cms-sw/cmssw#3\nRELEASE_FORMAT=CMSSW_15_1_ROOT6_X\nSELECTED_GPU_TYPES=amd,nvidia_t4\n"},
	} {
		p := pull(t)
		c.change(&p)
		if r, err := c.ask(p); err != nil || r.File != c.file || string(r.Properties()) != c.text {
			t.Errorf("%s: %v, %s:\n%s\nwant %s:\n%s", name, err, r.File, r.Properties(), c.file, c.text)
		}
	}
}

func TestIBFileIsSpeltAsCMSBots(t *testing.T) {
	r, err := ibRequest(&config.IntegrationBuild{
		Name: "CMSSW_16_1_X", Target: config.Target{Arch: "el8_amd64_gcc13"},
		Pipeline:   &config.Pipeline{Jenkins: &config.Jenkins{Parameters: map[string]string{"DOCKER_IMG": "any", "CMS_BOT_BRANCH": "master"}}},
		Parameters: map[string]string{"DOCKER_IMG": "cmssw", "PRODUCTION_ARCH": "1", "RELEASE_NAME": "not this"},
	}, "CMSSW_16_1_X_2026-02-03-1100-2", 7)
	const want = "ARCHITECTURE=el8_amd64_gcc13\nBUILD_OPTS=\nBUILD_PATCH_RELEASE=false\nCMS_BOT_BRANCH=master\nDATE_FORMAT=2026-02-03-1100\n" +
		"DEBUG_EXTERNALS=\nDOCKER_IMG=cmssw\nFORCE_FULL_IB=false\nPRODUCTION_ARCH=1\nRELEASE_LIST=\nRELEASE_NAME=CMSSW_16_1_X_2026-02-03-1100-2\n" +
		"RELEASE_QUEUE=CMSSW_16_1_X\nSKIP_TESTS=false\nSLAVE_LABELS=\n"
	if err != nil || r.File != "properties-007-CMSSW_16_1_X_2026-02-03-1100-2-el8_amd64_gcc13.txt" || string(r.Properties()) != want {
		t.Errorf("%v, %s:\n%s", err, r.File, r.Properties())
	}
}

func TestRecordedParametersArriveUnchanged(t *testing.T) {
	paths, _ := filepath.Glob("../../sim/replay/testdata/cms/*.json")
	p, compared := pull(t), 0
	for _, path := range paths {
		var scenario struct {
			Steps []struct {
				Expect struct {
					Run struct{ Params map[string]string }
				}
			}
		}
		if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &scenario) != nil {
			t.Fatalf("cannot read %s", path)
		}
		for _, step := range scenario.Steps {
			p.Run.Variables = step.Expect.Run.Params
			r, err := p.Start()
			read := fakejenkins.ReadProperties(r.Properties())
			for name, value := range p.Run.Variables {
				if compared++; err != nil || read[name] != value {
					t.Errorf("%s: %s is %q, want %q (%v)", path, name, read[name], value, err)
				}
			}
		}
	}
	if compared < 19 {
		t.Errorf("only %d recorded values were found", compared)
	}
}

func TestUnsafeValuesAreRefused(t *testing.T) {
	p := pull(t)
	for _, c := range []struct{ name, value, refusal string }{
		{"RUN_ON_SLAVE", "(gpu || big) && !arm", ""},
		{"EXTRA_MATRIX_COMMAND_ARGS_GPU", "--customise 'a b'", ""},
		{"EXTRA_MATRIX_ARGS", "-n 'a", "leaves a quote open"},
		{"EXTRA_MATRIX_ARGS", "-n 1 && true", `EXTRA_MATRIX_ARGS holds "&"`},
		{"UNCONFIGURED", "a|b", `holds "|"`},
		{"UNCONFIGURED", "a #b", `holds "#"`},
		{"LOOSE", "a\nRUN_LABEL=b", `holds "\n"`},
		{"LOOSE", "a\rb", `holds "\r"`},
		{"LOOSE", `a\`, `holds "\\"`},
		{"LOOSE", `a\u000ab`, `holds "\\"`},
		{"LOOSE", "${HOME}", `holds "$"`},
		{"LOOSE", "`true`", "holds \"`\""},
		{"LOOSE", "a;b", `holds ";"`},
		{"LOOSE", "a\u0085b", `holds "\u0085"`},
		{"PULL_REQUESTS", "other/repo#1", "cannot set"},
		{"A=B", "c", "cannot set"},
	} {
		p.Run.Variables = map[string]string{c.name: c.value}
		for _, ask := range []func() (Request, error){p.Start, p.Abort} {
			if _, err := ask(); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%s=%q: %v, want %q", c.name, c.value, err, c.refusal)
			}
		}
	}
	p.Run.Variables, p.Run.Workflows = nil, []string{"4.53(x)"}
	_, err := p.Start()
	must.Fail(t, err, `MATRIX_EXTRAS holds "("`)
}

func TestWhatIsAcceptedIsReadBackExactly(t *testing.T) {
	p, random, accepted := pull(t), rand.New(rand.NewPCG(1, 2)), 0
	letters := []rune("aaaun0 =:#!'&\\\n\r\té")
	for range 2000 {
		value := "a"
		for range random.IntN(6) {
			value += string(letters[random.IntN(len(letters))])
		}
		p.Run.Variables = map[string]string{"LOOSE": value}
		if r, err := p.Start(); err == nil {
			accepted++
			if read := fakejenkins.ReadProperties(r.Properties()); !maps.Equal(read, r.Parameters) {
				t.Fatalf("%q was read as %q", value, read)
			}
		}
	}
	if accepted < 200 {
		t.Errorf("only %d values were accepted", accepted)
	}
}
