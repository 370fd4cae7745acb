package gpu

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestEachCallHasTheTimeLimitToItself(t *testing.T) {
	// Each refuses its first arguments, as an older release does.
	nvidia, amd := newHost(t), newHost(t)
	nvidia.script("nvidia-smi", "sleep 1.2; case $1 in *remapped*) exit 2 ;; --query*) echo '"+twoCards+"' ;; esac")
	amd.script("rocm-smi", "sleep 1.2; case $1 in '') echo '"+rocmSMI+"' ;; *) exit 2 ;; esac")
	for advice, h := range map[string]*host{"run nvidia-persistenced": nvidia, "rocm-smi is slow": amd} {
		t.Run(advice, func(t *testing.T) {
			t.Parallel()
			h.Options.Timeout = 3500 * time.Millisecond
			report := h.probe()
			equal(t, each(report, problem), []string{"", ""})
			equal(t, report.Problems, nil)
			must.Contain(t, report.Slow, advice)
		})
	}
}

func TestPersistenceModeIsAdvisedOnlyWhereItIsOff(t *testing.T) {
	for mode, want := range map[string]string{"Enabled": "although persistence mode is on", "Disabled": "nvidia-smi -pm 1"} {
		found := listing{slow: "nvidia-smi"}
		found.merge(parseNVIDIA(xmlOf("<persistence_mode>" + mode + "</persistence_mode>")))
		must.Contain(t, found.slowness(), want)
	}
}

func TestNoProgramIsWaitedForWhereNoCardWasGiven(t *testing.T) {
	for _, environ := range []string{"CUDA_VISIBLE_DEVICES= ROCR_VISIBLE_DEVICES=", "SLURM_JOB_ID=5"} {
		h := newHost(t, strings.Fields(environ)...)
		called := h.write("called", "")
		h.script("nvidia-smi", "echo nvidia >>"+called).script("rocminfo", "echo amd >>"+called).probe()
		equal(t, string(must.Get(os.ReadFile(called))), "")
	}
}

func TestInstancesOfWhichAProcessSeesOneShareAGroup(t *testing.T) {
	const list = migList + "GPU 2: NVIDIA A100-SXM4-40GB (UUID: GPU-eeee-5)\n" +
		"  MIG 1c.3g.20gb Device 0: (UUID: MIG-ffff-6)\n  MIG 1c.3g.20gb Device 1: (UUID: MIG-ffff-7)\n"
	group := func(card Card) string { return card.Group }
	one := []string{"mig", "mig", "", "mig", "mig"}
	for driver, want := range map[string][]string{"450.80.02": one, "525.60.13": one, "N/A": one, "570.1": {"", "", "", "gpu2/3g.20gb", "gpu2/3g.20gb"}} {
		query := strings.ReplaceAll(strings.Replace(twoCards, "Disabled", "Enabled", 1), "570.1", driver)
		equal(t, each(newHost(t).answers("nvidia-smi", "--query*", query, "-L", list).probe(), group), want)
	}
	parent := observation{slices: []slice{{index: 0, gpuInstance: 1}, {index: 1, gpuInstance: 2}}}
	equal(t, groupOf(instance{index: 1, profile: "1c.3g.20gb"}, parent, "580.65"), "gpu0/gi2")
}

func TestSlurmsNumbersAreTheNodes(t *testing.T) {
	const a, b = "GPU-aaaa-1", "GPU-bbbb-2"
	const lost = "Unable to determine the device handle for GPU1: 0000:2C:00.0: Unknown Error\n"
	first, partitioned := columns+firstCard+healthy, strings.Replace(twoCards, "Disabled", "Enabled", 1)
	for _, c := range []struct {
		name, environ, query string
		cards                []string
		problem              string
	}{
		{"no cgroup", "SLURM_JOB_GPUS=1", twoCards, []string{b}, ""},
		{"a cgroup", "SLURM_JOB_GPUS=3", first, []string{a}, ""},
		{"numbers on both sides of the count", "SLURM_JOB_GPUS=1,2", twoCards, []string{a, b}, ""},
		{"Slurm's own renumbering", "SLURM_JOB_GPUS=1,2 CUDA_VISIBLE_DEVICES=0,1", twoCards, []string{a, b}, ""},
		{"a site's copy", "SLURM_JOB_GPUS=2,3 CUDA_VISIBLE_DEVICES=2,3", twoCards, []string{a, b}, ""},
		{"an operator's narrower choice", "SLURM_JOB_GPUS=2,3 CUDA_VISIBLE_DEVICES=1", twoCards, []string{b}, ""},
		{"a step", "SLURM_JOB_GPUS=0,1 SLURM_STEP_GPUS=1", twoCards, []string{b}, ""},
		{"the allocated card is lost", "SLURM_JOB_GPUS=1", first + lost, nil, "does not name one"},
		{"one of two in a cgroup is lost", "SLURM_JOB_GPUS=2,3", first + lost, []string{a}, "Unable to determine"},
		{"MIG with no cgroup", "SLURM_JOB_GPUS=0", partitioned, nil, "do not tell MIG instances apart"},
		{"MIG by UUID", "SLURM_JOB_GPUS=1 CUDA_VISIBLE_DEVICES=MIG-dddd-4", partitioned, []string{"MIG-dddd-4"}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			report := newHost(t, strings.Fields("SLURM_JOB_ID=5 "+c.environ)...).answers("nvidia-smi", "--query*", c.query, "-L", migList).probe()
			equal(t, each(report, id), c.cards)
			equal(t, len(report.Problems) > 0, c.problem != "")
			must.Contain(t, strings.Join(report.Problems, "\n"), c.problem)
		})
	}
}

func TestACardInACgroupKeepsTheNodesDeviceFile(t *testing.T) {
	h := newHost(t, "SLURM_JOB_ID=5", "SLURM_JOB_GPUS=1").answers("nvidia-smi", "--query*", columns+firstCard+healthy)
	h.write("dev/nvidia0", "")
	h.write("dev/nvidia1", "")
	h.write("proc/driver/nvidia/gpus/0000:1b:00.0/information", "Device Minor: 1\n")
	equal(t, each(h.probe(), files), []string{"/dev/nvidia1"})

	// rocm-smi lists the node's other card too.
	own := agent("gfx90a", "GPU-00000000000000b2", "AMD Instinct MI210", 2, 0x20) + done
	report := newHost(t, "SLURM_JOB_ID=5", "SLURM_JOB_GPUS=1").answers("rocminfo", "''", own).answers("rocm-smi", "*", rocmSMI).probe()
	equal(t, each(report, id), []string{"GPU-00000000000000b2"})
	equal(t, report.Problems, nil)
}
