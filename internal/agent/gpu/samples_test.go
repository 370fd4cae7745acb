package gpu

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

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
