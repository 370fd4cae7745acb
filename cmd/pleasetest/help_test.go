package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func execute(args ...string) (stdout string, err error) {
	stdout, _, err = executeWithNotes(args...)
	return stdout, err
}

func executeWithNotes(args ...string) (stdout, stderr string, err error) {
	var out, notes strings.Builder
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(&notes)
	err = root.Execute()
	return out.String(), notes.String(), err
}

func TestEveryCommandHasHelpAndAnExampleWithItsOwnFlags(t *testing.T) {
	walkCommands(newRootCommand(), func(cmd *cobra.Command) {
		path := cmd.CommandPath()
		if cmd.Hidden {
			return
		}
		if cmd.Short == "" || !strings.Contains(cmd.Example, path) {
			t.Errorf("`%s` needs a Short, and an Example that uses it", path)
		}
		if name := cmd.Name(); (name == "list" || name == "show" || name == "status") && cmd.Flag("json") == nil {
			t.Errorf("`%s` has no --json", path)
		}
		for _, word := range strings.Fields(cmd.Example) {
			flag, isFlag := strings.CutPrefix(word, "--")
			if flag, _, _ = strings.Cut(flag, "="); isFlag && flag != "" && !cmd.HasSubCommands() && cmd.Flag(flag) == nil {
				t.Errorf("the example of `%s` has the unknown flag %s", path, word)
			}
		}
	})
}

func TestHelpOffersTheDatabaseOnlyWhereItServes(t *testing.T) {
	for command, serves := range map[string]bool{"adopt": false, "run start": false, "run list": true} {
		help, err := execute(strings.Fields(command + " --help")...)
		if err != nil || strings.Contains(help, "database") != serves || !strings.Contains(help, "$PLEASETEST_SERVER") {
			t.Errorf("%s: got %v and\n%s", command, err, help)
		}
	}
}

func TestTheManualListsEveryCommand(t *testing.T) {
	manual := must.Get(os.ReadFile("../../docs/reference/cli.md"))
	for _, cmd := range newRootCommand().Commands() {
		if listed := regexp.MustCompile("(?m)^\\|[^|]*`" + cmd.Name() + "[` ]"); !cmd.Hidden && cmd.Name() != "help" && !listed.Match(manual) {
			t.Errorf("the table in docs/reference/cli.md lacks `%s`", cmd.Name())
		}
	}
}

func TestAnUnknownCommandIsAnErrorAtEveryLevel(t *testing.T) {
	walkCommands(newRootCommand(), func(cmd *cobra.Command) {
		if !cmd.HasSubCommands() {
			return
		}
		args := strings.Fields(cmd.CommandPath() + " xyzzy")[1:]
		for _, args := range [][]string{args, append([]string{"help"}, args...)} {
			if _, err := execute(args...); err == nil || !strings.Contains(err.Error(), "see `"+cmd.CommandPath()+" --help`") {
				t.Errorf("%q: got %v", args, err)
			}
		}
	})
}

func TestMistakesNameTheNextStep(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, next := range map[string]string{
		"run lsit":                      "did you mean `pleasetest run list`?",
		"run show":                      "as in `pleasetest run show 42`",
		"run show latest":               "see `pleasetest run list`",
		"run list all":                  "takes only flags",
		"run list":                      "--server",
		"run start":                     "give --ref",
		"run start --ref x":             "only a running server can",
		"run start --ref x --param key": "KEY=VALUE",
		"run local --slots 0":           "at least 1",
		"logs build":                    "`pleasetest run show RUN`",
	} {
		if _, err := execute(strings.Fields(line)...); err == nil || !strings.Contains(err.Error(), next) {
			t.Errorf("%s: got %v, want it to say %s", line, err, next)
		}
	}
}

func TestTheVersionFlagAndCommandAgree(t *testing.T) {
	flag, flagErr := execute("--version")
	command, err := execute("version")
	if flagErr != nil || err != nil || flag != command || !strings.HasPrefix(flag, "pleasetest "+currentVersion().Version) {
		t.Errorf("got %q (%v) and %q (%v)", flag, flagErr, command, err)
	}
}

func TestCompletionOffersWhatTheConfigurationHas(t *testing.T) {
	t.Chdir(t.TempDir())
	err := os.WriteFile(usualConfigFile, []byte(`
repositories: [example/project]
categories: {core: {signers: [signer], paths: ["**"]}}
gpus: {nvidia_h100: sm_90, amd_mi300x: gfx942}
parameters: [{keys: build_type, variable: BUILD_TYPE}]
pipelines: {default: {stages: {build: make, kernels: {gpu: true, run: make check}}}}
`), 0o600)
	must.OK(t, err)
	for line, offered := range map[string]string{
		"run local --stage k":        "kernels\n:4\n",
		"run local --simulate-gpu n": "nvidia_h100\n:4\n",
		"run start --param bu":       "build_type=\n:6\n",
		"run list --repo e":          "example/project\n:4\n",
		"flavour pause a":            "amd_mi300x\n:4\n",
		"run show 1":                 ":4\n",
		"config check p":             ":0\n",
	} {
		if got, err := execute(append([]string{cobra.ShellCompRequestCmd}, strings.Fields(line)...)...); err != nil || got != offered {
			t.Errorf("%s: got %q (%v), want %q", line, got, err, offered)
		}
	}
	if left, _ := os.ReadDir("."); len(left) != 1 {
		t.Errorf("completion left files behind: %v", left)
	}
}
