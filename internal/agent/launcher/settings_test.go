package launcher

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// asWindowsSaves adds a byte order mark, trailing spaces and CRLF.
func asWindowsSaves(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", " \r\n") }

func TestAFlavourOverridesTheDefaultsAndTheyTheFlags(t *testing.T) {
	const text = `defaults:
  max: 8
  sbatch: {account: ci, partition: gpu, exclusive: true}
flavours:
  NVIDIA_H100:
    gres: gpu:h100
    max: 2
    runner_flags: [--container=apptainer]
    sbatch: {partition: hopper, exclusive: false, cpus_per_task: 16, time: "04:00:00"}
`
	for _, text := range []string{text, asWindowsSaves(text)} {
		settings, err := LoadSlurm(Flags{File: must.WriteFile(t, t.TempDir()+"/s.yaml", text), Flavours: []string{"cpu"}, Max: 4, Program: "p"})
		must.OK(t, err)
		gpu, plain := settings.pools[h100], settings.pools[""]
		if gpu.max != 2 || !gpu.containers || gpu.fixedTime != 4*time.Hour || !slices.Equal(gpu.slurm.options, []string{"--account=ci", "--partition=hopper", "--cpus-per-task=16"}) {
			t.Errorf("the flavour is %+v", gpu)
		}
		if plain.max != 8 || plain.containers || plain.fixedTime != 0 || !slices.Equal(plain.slurm.options, []string{"--account=ci", "--partition=gpu", "--exclusive"}) {
			t.Errorf("cpu is %+v", plain)
		}
	}
}

func TestBadSettingsNameTheCause(t *testing.T) {
	for _, c := range []struct {
		load                 func(Flags) (Settings, error)
		flavours, pod, error string
	}{
		{LoadSlurm, "", "", "no flavour to launch"},
		{LoadSlurm, "cpu: {mx: 1}", "", `s.yaml:1:18: unknown key "mx"; did you mean "max"?`},
		{LoadSlurm, "cpu: {}, CPU: {}", "", "is given twice"},
		{LoadSlurm, "'a b': {gres: gpu}", "", `"a b" cannot name a flavour`},
		{LoadSlurm, "cpu: {max: -1}", "", "max is negative"},
		{LoadSlurm, "cpu: {margin: 1m}", "", "no time to start"},
		{LoadSlurm, "cpu: {runner_flags: [--slots=4]}", "", "the launcher sets the runner's --slots"},
		{LoadSlurm, "cpu: {runner_flags: [--mount /cvmfs]}", "", "write --flag=value"},
		{LoadSlurm, "cpu: {gres: gpu}", "", "cpu runners have no cards"},
		{LoadSlurm, "nvidia_h100: {}", "", "needs a gres"},
		{LoadSlurm, "nvidia_h100: {gres: 'gpu:h100:2'}", "", "without a count"},
		{LoadSlurm, "cpu: {srun: true}", "", "outside any sandbox"},
		{LoadSlurm, "cpu: {srun: true, runner_flags: [--no-sandbox, --network=private]}", "", "cannot reach srun"},
		{LoadSlurm, "cpu: {sbatch: {p: gpu}}", "", "not a long option"},
		{LoadSlurm, "cpu: {sbatch: {job_name: x}}", "", "your own --job-name"},
		{LoadSlurm, "cpu: {sbatch: {arr: 1-4}}", "", "your own --arr"},
		{LoadSlurm, "cpu: {sbatch: {time: soon}}", "", `"soon" is not a time`},
		{LoadSlurm, "cpu: {sbatch: {time: 10}}", "", "10m0s leaves nothing beside the margin"},
		{LoadKubernetes, "cpu: {}", "", "has no image"},
		{LoadKubernetes, "intel_max: {image: i}", "", "give its `resource`"},
		{LoadKubernetes, "cpu: {image: i, node_selector: {a: ''}}", "", "needs a label and a value"},
		{LoadKubernetes, "cpu: {pod_template: other.yaml}", "", "other.yaml"},
		{LoadKubernetes, "cpu: {pod_template: pod.yaml}", "", "pod.yaml is empty"},
		{LoadKubernetes, "cpu: {pod_template: pod.yaml}", "containers: []", `has the key "containers" at its top`},
		{LoadKubernetes, "cpu: {pod_template: pod.yaml}", "spec: {containers: runner}", "pod.yaml: spec.containers cannot be a YAML string"},
		{LoadKubernetes, "cpu: {image: i, pod_template: pod.yaml}", "spec: {activeDeadlineSeconds: 60}", "leaves nothing beside the margin"},
	} {
		dir := t.TempDir()
		must.WriteFile(t, dir+"/pod.yaml", c.pod)
		_, err := c.load(Flags{File: must.WriteFile(t, dir+"/s.yaml", "flavours: {"+c.flavours+"}\n"), Program: "p"})
		must.Fail(t, err, c.error)
	}
	_, err := LoadSlurm(Flags{Flavours: []string{h100}, Program: "p"})
	must.Fail(t, err, "--flavour nvidia_h100: the flavour needs a gres")
}

func TestTheManualsSettingsLoad(t *testing.T) {
	manual := must.Get(os.ReadFile("../../../docs/operating/launchers.md"))
	examples := regexp.MustCompile("(?m)^defaults:[^`]+").FindAllString(string(manual), -1)
	for i, load := range []func(Flags) (Settings, error){LoadSlurm, LoadKubernetes} {
		dir := t.TempDir()
		must.WriteFile(t, dir+"/h100-pod.yaml", asWindowsSaves("kind: Pod\nspec:\n  priorityClassName: ci\n"))
		if _, err := load(Flags{File: must.WriteFile(t, dir+"/s.yaml", examples[i]), Program: "p"}); err != nil {
			t.Error(err)
		}
	}
}
