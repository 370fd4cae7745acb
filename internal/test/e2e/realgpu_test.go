//go:build realgpu

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// These tests need nvcc and a whole NVIDIA card, and fail without them.
// PLEASETEST_TEST_BINARY names a built program, for a machine without Go.
func init() {
	if path := os.Getenv("PLEASETEST_TEST_BINARY"); path != "" {
		buildOnce = func() (string, error) { return filepath.Abs(path) }
	}
}

func probeRealCard(t *testing.T) (gpu.Card, gpu.Report) {
	t.Helper()
	probe := Run(t, "runner", "probe", "--json")
	var report gpu.Report
	must.OK(t, json.Unmarshal([]byte(probe.Stdout()), &report))
	if len(report.GPUs) == 0 || len(report.Problems) > 0 {
		t.Fatal("the probe must find a card, and no problem")
	}
	return report.GPUs[0], report
}

func TestRealGPUProbeAgreesWithTheDriver(t *testing.T) {
	card, report := probeRealCard(t)
	told := must.Get(exec.Command("nvidia-smi", "--id="+card.ID, "--query-gpu=name,compute_cap,memory.total,driver_version", "--format=csv,noheader").Output())
	capability := strings.TrimPrefix(card.Architecture, "sm_")
	minor := len(capability) - 1
	want(t, "the card", fmt.Sprintf("%s, %s.%s, %d MiB, %s\n", card.Name, capability[:minor], capability[minor:], card.MemoryMiB, report.Environment["nvidia_driver"]), string(told))
}

func TestRealGPURunsAKernelBuiltForItAndNoOther(t *testing.T) {
	card, _ := probeRealCard(t)
	w := NewWorld(t, storetest.SQLite(t), strings.Replace(cudaExample("pleasetest.yaml"), "nvidia_h100: sm_90", card.Flavour+": "+card.Architecture, 1))
	server := w.Serve()
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	// The sandbox must hide the card from a CPU job that ignores its variables.
	flags, onCPU := []string{"--no-sandbox=false"}, "env -u CUDA_VISIBLE_DEVICES build/saxpy"
	if os.Getenv("PLEASETEST_TEST_NO_SANDBOX") != "" {
		flags, onCPU = []string{"--no-sandbox"}, "build/saxpy"
	}
	w.Runner(server, "real", flags...)

	// Machine code runs only within its own major architecture.
	other := "sm_80"
	if strings.HasPrefix(card.Architecture, "sm_8") {
		other = "sm_90"
	}
	result := func(build string) string {
		pull := w.OpenPull("contributor", map[string]string{"saxpy.cu": cudaExample("saxpy.cu"), "build.sh": build})
		for _, command := range []string{"enable gpu", "please test"} {
			want(t, command, w.Ask(pull, "maintainer", command), "+1")
		}
		comment := w.AwaitComment(pull, "result")
		t.Log(comment)
		return comment
	}

	passed := result(cudaExample("build.sh") + onCPU + " 2>&1 | grep 'CUDA error'\n")
	want(t, "the result for "+card.Architecture, strings.Fields(passed)[0], "+1")
	must.Contain(t, passed, card.Flavour)
	want(t, "the result speaks of simulation", strings.Contains(passed, "simulated"), false)

	failed := result("PLEASETEST_GPU_ARCHS=" + other + "\n" + cudaExample("build.sh"))
	want(t, "the result for "+other, strings.Fields(failed)[0], "-1")
	must.Contain(t, failed, card.Flavour, "cudaErrorNoKernelImageForDevice: no kernel image is available")
}

// The probe runs beside each shard but the first, and must not take its kernels for a fault.
func TestRealGPUGoesFromOneJobToTheNext(t *testing.T) {
	card, _ := probeRealCard(t)
	w := NewWorld(t, storetest.SQLite(t), strings.NewReplacer(
		"nvidia_h100: sm_90", card.Flavour+": "+card.Architecture,
		"run: build/saxpy", `shards: 6, run: 'date "+at %s%3N"; build/saxpy; build/saxpy; date "+at %s%3N"'`,
	).Replace(cudaExample("pleasetest.yaml")))
	server := w.Serve()
	w.GitHub.DeliverTo(server.URL+"/webhook", nil)
	w.Runner(server, "real", "--no-sandbox="+strconv.FormatBool(os.Getenv("PLEASETEST_TEST_NO_SANDBOX") != ""))
	pull := w.OpenPull("contributor", map[string]string{"saxpy.cu": cudaExample("saxpy.cu"), "build.sh": cudaExample("build.sh")})
	for _, command := range []string{"enable gpu", "please test"} {
		want(t, command, w.Ask(pull, "maintainer", command), "+1")
	}
	want(t, "the result", strings.Fields(w.AwaitComment(pull, "result"))[0], "+1")

	var times []int
	for job := 2; job <= 7; job++ {
		_, log := server.Get(fmt.Sprintf("/api/v1/jobs/%d/log", job))
		for _, at := range regexp.MustCompile(`(?m)^at (\d+)$`).FindAllStringSubmatch(log, -1) {
			times = append(times, must.Get(strconv.Atoi(at[1])))
		}
	}
	want(t, "the shards' starts and ends", len(times), 12)
	want(t, "one shard at a time", slices.IsSorted(times), true)
	for i := 2; i < len(times); i += 2 {
		t.Logf("the card was idle for %d ms", times[i]-times[i-1])
	}
}

func cudaExample(name string) string {
	return string(must.Get(os.ReadFile(filepath.Join("../../../examples/cuda", name))))
}
