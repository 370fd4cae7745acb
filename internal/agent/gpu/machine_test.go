package gpu

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// host is a machine made of files, with scripts in place of the vendors' programs.
// Its tests are not parallel: a script cannot start while a fork holds it open for writing.
type host struct {
	t       *testing.T
	Options Options
}

func newHost(t *testing.T, environ ...string) *host {
	root := t.TempDir()
	return &host{t, Options{Root: root, Timeout: time.Minute, Environ: append(environ, "PATH="+root+"/bin")}}
}

func (h *host) write(path, content string) string {
	h.t.Helper()
	return must.WriteFile(h.t, filepath.Join(h.Options.Root, path), content)
}

func (h *host) script(name, body string) *host {
	h.write("bin/"+name, "#!/bin/sh\nPATH=/usr/bin:/bin\n"+body+"\n")
	return h
}

// answers installs a program from pairs of a shell pattern for its arguments and what it then prints.
func (h *host) answers(name string, pairs ...string) *host {
	body := `case "$*" in`
	for i := 0; i < len(pairs); i += 2 {
		body += fmt.Sprintf("\n%s) cat '%s' ;;", pairs[i], h.write(fmt.Sprint("answers/", name, i), pairs[i+1]))
	}
	return h.script(name, body+"\n*) echo 'Invalid option'; exit 2 ;;\nesac")
}

func (h *host) probe() Report { return Probe(h.t.Context(), h.Options) }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	must.Equal(t, got, want, cmpopts.EquateEmpty())
}

func each[T any](report Report, of func(Card) T) []T { return lists.Map(report.GPUs, of) }

func id(card Card) string      { return card.ID }
func problem(card Card) string { return card.Problem }
func files(card Card) string   { return strings.Join(card.DeviceFiles, " ") }
func summary(card Card) string {
	return fmt.Sprint(card.ID, " ", card.Flavour, " ", card.Architecture, " ", card.MemoryMiB)
}

func TestAMachineWithoutCardsHasNoProblem(t *testing.T) {
	report := newHost(t).probe()
	if report.GPUs == nil || report.Problems == nil || report.Environment == nil {
		t.Errorf("JSON would have null: %#v", report)
	}
	equal(t, report, Report{})
}

func TestEnvironment(t *testing.T) {
	h := newHost(t, "ROCM_PATH=/sw/rocm").answers("nvidia-smi", "--query*", twoCards, "-q*", xmlOf(""))
	h.write("proc/sys/kernel/osrelease", "5.14.0-el9\n")
	h.write("sys/class/infiniband/mlx5_0/node_type", "")
	h.write("sys/class/infiniband/mlx5_1/node_type", "")
	h.write("sys/module/amdgpu/version", "6.8.5\n")
	h.write("sw/rocm/.info/version", "6.2.4-139\n")
	equal(t, h.probe().Environment, map[string]string{
		"kernel": "5.14.0-el9", "iommu": "off", "rdma_devices": "mlx5_0,mlx5_1",
		"nvidia_driver": "570.1", "cuda": "12.8", "amd_driver": "6.8.5", "rocm": "6.2.4-139",
	})
	h.write("sys/class/iommu/dmar0/uevent", "")
	equal(t, h.probe().Environment["iommu"], "on")
	h.write("proc/cmdline", "quiet iommu=pt\n")
	equal(t, h.probe().Environment["iommu"], "passthrough")
}

func TestAHangingProgramIsGivenUp(t *testing.T) {
	for _, name := range []string{"nvidia-smi", "rocminfo", "amd-smi", "rocm-smi"} {
		h := newHost(t).script(name, "trap '' TERM; sleep 600 & wait")
		h.Options.Timeout = 50 * time.Millisecond
		equal(t, h.probe().Problems, []string{name + " timed out: it gave no answer within 50ms"})
	}
}

func TestAChildThatHoldsTheOutputDoesNotHoldTheProbe(t *testing.T) {
	h := newHost(t).script("nvidia-smi", "echo '"+twoCards+"'; sleep 600 &")
	h.Options.Brand = NVIDIA
	report := h.probe()
	equal(t, each(report, id), []string{"GPU-aaaa-1", "GPU-bbbb-2"})
	equal(t, report.Problems, nil)
}

func TestEndlessOutputIsRefused(t *testing.T) {
	equal(t, newHost(t).script("nvidia-smi", "yes").probe().Problems, []string{"nvidia-smi was stopped: it printed more than 8 MiB"})
}

func TestProgramsGetNeitherTheTokenNorTheChoiceOfCards(t *testing.T) {
	h := newHost(t, "PLEASETEST_TOKEN=secret", "ROCR_VISIBLE_DEVICES=1", "KEPT=yes")
	h.script("rocminfo", `echo "[$PLEASETEST_TOKEN$ROCR_VISIBLE_DEVICES$KEPT]"; exit 1`)
	equal(t, h.probe().Problems, []string{"rocminfo failed (exit status 1): [yes]"})
}

func TestOnlyGivenCardsAreOffered(t *testing.T) {
	const a, b, x, y = "GPU-aaaa-1", "GPU-bbbb-2", "GPU-00000000000000a1", "GPU-00000000000000b2"
	for _, c := range []struct {
		environ  string
		cards    []string
		problems int
	}{
		{"", []string{a, b, x, y}, 0},
		{"CUDA_VISIBLE_DEVICES=1", []string{b, x, y}, 0},
		{"CUDA_VISIBLE_DEVICES=1,0,1 ROCR_VISIBLE_DEVICES=", []string{b, a}, 0},
		{"CUDA_VISIBLE_DEVICES=GPU-BBB ROCR_VISIBLE_DEVICES=" + y, []string{b, y}, 0},
		{"CUDA_VISIBLE_DEVICES=0,-1,1 HIP_VISIBLE_DEVICES=1", []string{a, y}, 0},
		{"CUDA_VISIBLE_DEVICES=GPU-lost,GPU-bbbb-2 ROCR_VISIBLE_DEVICES=7", []string{b}, 2},
		{"CUDA_VISIBLE_DEVICES= ROCR_VISIBLE_DEVICES=GPU-0000", nil, 1},
		{"CUDA_VISIBLE_DEVICES=NoDevFiles ROCR_VISIBLE_DEVICES=1,0 HIP_VISIBLE_DEVICES=1", []string{x}, 0},
		{"CUDA_VISIBLE_DEVICES=-1 ROCR_VISIBLE_DEVICES=1 HIP_VISIBLE_DEVICES=1", []string{y}, 0},
		{"SLURM_JOB_ID=5", nil, 0},
		{"SLURM_JOB_ID=5 SLURM_JOB_GPUS=1", []string{b, y}, 0},
		{"SLURM_JOB_ID=5 SLURM_JOB_GPUS=3 CUDA_VISIBLE_DEVICES=0 ROCR_VISIBLE_DEVICES=", []string{a}, 0},
	} {
		t.Run(c.environ, func(t *testing.T) {
			report := newHost(t, strings.Fields(c.environ)...).answers("nvidia-smi", "--query*", twoCards).answers("rocminfo", "''", twoAgents).probe()
			equal(t, each(report, id), c.cards)
			equal(t, len(report.Problems), c.problems)
		})
	}
}

func TestAJobIsShownOnlyItsCards(t *testing.T) {
	equal(t, VisibleVariables(nil), map[string]string{cudaVisible: "", rocrVisible: "", hipVisible: ""})
	equal(t, VisibleVariables([]Card{{Brand: NVIDIA, ID: "MIG-abc-1"}, {Brand: NVIDIA, ID: "nvidia-3", Index: 3}}),
		map[string]string{cudaVisible: "MIG-abc-1,3", rocrVisible: "", hipVisible: "", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"})
	equal(t, VisibleVariables([]Card{{Brand: AMD, ID: "amd-5", Index: 5}, {Brand: AMD, ID: "GPU-00a1"}}),
		map[string]string{cudaVisible: "", rocrVisible: "5,GPU-00a1", hipVisible: "0,1"})
	equal(t, Devices([]Card{{DeviceFiles: []string{"/dev/zero", "/dev/absent"}}, {DeviceFiles: []string{"/dev/null", "/dev/zero"}}}),
		[]string{"/dev/null", "/dev/zero"})
}

func TestFlavours(t *testing.T) {
	for name, want := range map[string]string{
		"NVIDIA A100-SXM4-80GB": "nvidia_a100 sm_80", "NVIDIA H100 NVL": "nvidia_h100 sm_90", "Tesla V100S-PCIE-32GB": "nvidia_v100s sm_70",
		"NVIDIA GH200 480GB": "nvidia_gh200 sm_90", "NVIDIA GeForce RTX 4070 Ti SUPER": "nvidia_rtx4070tisuper ",
		"NVIDIA RTX 6000 Ada Generation": "nvidia_rtx6000ada ", "AMD Radeon PRO W7900 Dual Slot": "amd_w7900 gfx1100",
		"AMD Instinct MI300X VF": "amd_mi300x gfx942", "AMD Radeon RX 7900 XTX": "amd_rx7900xtx gfx1100",
	} {
		brand, _, _ := strings.Cut(want, "_")
		flavour, architecture := identify(brand, observation{name: name})
		equal(t, flavour+" "+architecture, want)
	}
}

func TestRecordedOutputs(t *testing.T) {
	dir := must.Sample(t)
	const (
		zeros = "GPU-00000000-0000-0000-0000-000000000000 "
		h200  = "GPU-00000000-1111-2222-3333-444444444444 nvidia_h200 sm_90 "
		smi   = "nvidia-smi"
	)
	type answer struct{ program, arguments, file string }
	query := func(file string) answer { return answer{smi, "--query*", file} }
	list := func(file string) answer { return answer{smi, "-L", file} }
	xml := func(file string) answer { return answer{smi, "-q*", file} }
	rocm := func(name string) answer { return answer{"rocm-smi", "*--json", "gpu/rocm-smi-" + name + ".json"} }
	info := func(name string) answer { return answer{"rocminfo", "''", "gpu/rocminfo-" + name + ".txt"} }
	for _, c := range []struct {
		answers []answer
		count   int
		last    string
		facts   map[string]string
		problem string
	}{
		{answers: []answer{query("gpu-h200/query.csv"), xml("gpu-h200/query.xml"), list("gpu-h200/list.txt")},
			count: 1, last: h200 + "143771", facts: map[string]string{"nvidia_driver": "580.178.04", "cuda": "13.0"}},
		{answers: []answer{xml("gpu-h200/query.xml")}, count: 1, last: h200 + "143771"},
		{answers: []answer{list("gpu-h200/list.txt")}, count: 1, last: h200 + "0"},
		{answers: []answer{query("gpu/nvidia-smi-query-l40s.csv")}, count: 1, last: zeros + "nvidia_l40s sm_89 46068"},
		{answers: []answer{list("gpu/nvidia-smi-list-l40s.txt")}, count: 1, last: zeros + "nvidia_l40s sm_89 0"},
		{answers: []answer{xml("gpu/nvidia-smi-q-t4.xml")},
			count: 1, last: "GPU-d37e67a5-91dd-3774-a5cb-99096249601a nvidia_t4 sm_75 15360", facts: map[string]string{"cuda": "11.7"}},
		{answers: []answer{query("gpu/nvidia-smi-query-h100-mig.csv"), list("gpu/nvidia-smi-list-h100-mig.txt")},
			count: 4, last: "MIG-00000003-0000-0000-0000-000000000003 nvidia_h100_mig_1g_10gb sm_90 9536"},
		{answers: []answer{{smi, "*", "gpu/nvidia-smi-no-driver.txt"}}, problem: "couldn't communicate with the NVIDIA driver"},
		{answers: []answer{{smi, "*", "gpu/nvidia-smi-version-mismatch.txt"}}, problem: "Driver/library version mismatch"},
		{answers: []answer{rocm("mi100-rocm571")}, count: 6, last: "amd-5 amd_mi100 gfx908 32752", facts: map[string]string{"amd_driver": "6.2.4"}},
		{answers: []answer{rocm("mi100-rocm602")}, count: 4, last: "GPU-1b9dd972253c3736 amd_mi100 gfx908 32752"},
		{answers: []answer{rocm("mi250")}, count: 1, last: "GPU-1f9de0957d137942 amd_mi250 gfx90a 0"},
		{answers: []answer{rocm("mi250x")}, count: 1, last: "amd-0 amd_mi250x gfx90a 0"},
		{answers: []answer{rocm("rx7800xt")}, count: 1, last: "GPU-5c88007d760374f3 amd_rx7800xt gfx1101 16368"},
		{answers: []answer{rocm("rx7800xt"), info("rx7800xt")}, count: 1, last: "GPU-5c88007d760374f3 amd_rx7800xt gfx1101 16368"},
		{answers: []answer{info("w7900")}, count: 1, last: "GPU-9e8b159eef31d025 amd_w7900 gfx1100 46064"},
		{answers: []answer{info("mi300x-excerpt")}, count: 1, last: "GPU-ababaeeffecddc50 amd_mi300x gfx942 196592"},
		{answers: []answer{{"rocm-smi", "''", "gpu/rocm-smi-mi300x-table.txt"}}, count: 8, last: "amd-7 amd_mi300x gfx942 0"},
		{answers: []answer{{"amd-smi", "static*", "gpu/amd-smi-static-mi210.json"}}, count: 1, last: "amd-0 amd_mi210 gfx90a 65520"},
	} {
		t.Run(c.answers[0].file, func(t *testing.T) {
			h, pairs := newHost(t), map[string][]string{}
			for _, a := range c.answers {
				output := must.Get(os.ReadFile(filepath.Join(dir, a.file)))
				pairs[a.program] = append(pairs[a.program], a.arguments, string(output))
				h.answers(a.program, pairs[a.program]...)
			}
			report := h.probe()
			if len(report.GPUs) != c.count || (len(report.Problems) > 0) != (c.problem != "") {
				t.Fatalf("got %+v", report)
			}
			must.Contain(t, strings.Join(report.Problems, "\n"), c.problem)
			if c.count > 0 {
				equal(t, summary(report.GPUs[c.count-1]), c.last)
			}
			for fact, value := range c.facts {
				equal(t, report.Environment[fact], value)
			}
		})
	}
}
