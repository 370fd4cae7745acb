package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/examples"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestReportPrintsEachFileAndFailsUnlessAllPass(t *testing.T) {
	configPath := filepath.Join(t.TempDir(), "pleasetest.yaml")
	must.OK(t, os.WriteFile(configPath, []byte("log_patterns: {passed: '^GOOD (?P<test>.+)'}\n"+string(examples.Minimal)), 0o600))
	const passed = `{"file":"-","tests":1,"passed":1,"failed":0,"errored":0,"skipped":0,"ok":true,"headline":"","failures":[],"error":""}` + "\n"
	for _, c := range []struct {
		args          []string
		input, output string
		err           error
	}{
		{[]string{"--json", "-"}, "1..1\nok 1\n", passed, nil},
		{[]string{"--json", "--config", configPath, "-"}, "GOOD a\n", passed, nil},
		{[]string{"--json", "-"}, "1..1\nnot ok 1 - a\n# KeyError: k\n", `{"file":"-","tests":1,"passed":0,"failed":1,"errored":0,"skipped":0,"ok":false,` +
			`"headline":"KeyError: k","failures":[{"test":"a","headline":"KeyError: k"}],"error":""}` + "\n", exitFailed},
		{[]string{"-"}, "1/1 Test #1: a ...***Failed 0.1 sec\n    Test #1: a ...   Passed 0.1 sec\n", "-: ok: 1 passed, 0 failed, 0 errored, 0 skipped\n  passed on a retry: a\n", nil},
		{[]string{"absent.xml", "-"}, "1..1\nok 1\n",
			"absent.xml: not ok: no tests\n  open absent.xml: no such file or directory\n-: ok: 1 passed, 0 failed, 0 errored, 0 skipped\n", exitFailed},
	} {
		var output strings.Builder
		root := newRootCommand()
		root.SetIn(strings.NewReader(c.input))
		root.SetOut(&output)
		root.SetArgs(append([]string{"report"}, c.args...))
		if err := root.Execute(); !errors.Is(err, c.err) || output.String() != c.output {
			t.Errorf("%v: got %v and %q", c.args, err, output.String())
		}
	}
}

func TestReportPrefersALineThatTheBaselineLacks(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		must.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		return filepath.Join(dir, name)
	}
	failed := write("failed.log", "KeyError: 'cache'\ncannot load the mesh\n")
	output, err := execute("report", "--baseline", write("passed.log", "KeyError: 'cache'\n"), failed)
	if !errors.Is(err, exitFailed) || !strings.Contains(output, "cannot load the mesh") {
		t.Errorf("got %v and %q", err, output)
	}
	for baseline, problem := range map[string]string{
		filepath.Join(dir, "absent.log"): "no such file",
		dir:                              "is a directory",
		write("empty.log", "\n"):         "is empty",
		write("passed.gz", "\x1f\x8bab"): "is compressed",
	} {
		if _, err := execute("report", "--baseline", baseline, failed); err == nil || !strings.Contains(err.Error(), baseline) || !strings.Contains(err.Error(), problem) {
			t.Errorf("the baseline %s: got %v, want %q", baseline, err, problem)
		}
	}
}
