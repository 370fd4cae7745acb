package gpu

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// exiting installs a program that prints its whole answer to some arguments, and then exits with a code.
func (h *host) exiting(name, arguments, output string, code int) *host {
	return h.script(name, fmt.Sprintf(`case "$*" in %s) cat '%s'; exit %d ;; *) exit 2 ;; esac`, arguments, h.write("answers/"+name, output), code))
}

func TestOnlyAVitalFieldMustBeReadable(t *testing.T) {
	for _, c := range []struct {
		column, path string
		vital        bool
	}{
		{"fan.speed [%]", "fan_speed", false},
		{"power.draw [W]", "gpu_power_readings/power_draw", false},
		{"temperature.gpu", "temperature/gpu_temp", false},
		{"clocks.current.memory [MHz]", "clocks/mem_clock", false},
		{"utilization.gpu [%]", "utilization/gpu_util", false},
		{"serial", "bar1_memory_usage/total", false},
		{"ecc.errors.uncorrected.aggregate.total", "ecc_errors/aggregate/dram_uncorrectable", false},
		{"ecc.errors.corrected.volatile.total", "ecc_errors/volatile/dram_correctable", false},
		{"ecc.errors.uncorrected.volatile.total", "ecc_errors/volatile/dram_uncorrectable", true},
		{"memory.total [MiB]", "fb_memory_usage/total", true},
		{"remapped_rows.failure", "remapped_rows/remapped_row_failure", true},
		{"compute_mode", "compute_mode", true},
	} {
		for _, words := range []string{"Unknown Error", "ERR!", "GPU is lost"} {
			column, _, _ := strings.Cut(c.column, " ")
			element := words
			for path := c.path; path != "."; path = filepath.Dir(path) {
				element = fmt.Sprintf("<%s>%s</%[1]s>", filepath.Base(path), element)
			}
			for name, output := range map[string]string{
				column: "uuid, name, " + c.column + "\nGPU-aaaa-1, NVIDIA L4, [" + words + "]\n",
				c.path: xmlOf(element),
			} {
				want := ""
				if c.vital || words == "GPU is lost" {
					want = fmt.Sprintf("nvidia-smi reports %q for %s", words, name)
				}
				equal(t, parseNVIDIA(output).cards[0].problem, want)
			}
		}
	}
	equal(t, parseNVIDIA("GPU 0: Unknown Error (UUID: GPU-aaaa-1)\n").cards[0].problem, `nvidia-smi reports "Unknown Error" for name`)
	equal(t, parseAMD(`[{"gpu": 0, "ecc": {"total_uncorrectable_count": "Unknown Error"}}]`).cards[0].problem,
		`amd-smi reports "Unknown Error" for ecc.total_uncorrectable_count`)
}

func TestAProgramThatFailsOverASensorLeavesItsCardsFit(t *testing.T) {
	const warning = "ERROR: GPU[0] : fan: Unknown Error\n"
	for _, c := range [][3]string{
		{"nvidia-smi", "--query*", "uuid, name, fan.speed [%]\nGPU-aaaa-1, NVIDIA L4, [Unknown Error]\n"},
		{"nvidia-smi", "-q*", xmlOf("<fan_speed>Unknown Error</fan_speed>")},
		{"rocm-smi", "*--json", warning + `{"card0": {"Device ID": "0x740f", "Temperature (Sensor edge) (C)": "Unknown Error"}}`},
		{"rocm-smi", "''", warning + "0 [0x74a1 : 0x00] N/A Unknown Error\n  AMD Instinct MI300X\n"},
		{"amd-smi", "*--json", `[{"gpu": 0, "asic": {"device_id": "0x740f"}, "fan": {"speed": "Unknown Error"}, "ecc": "N/A"}]`},
	} {
		for _, code := range []int{0, 255} {
			equal(t, each(newHost(t).exiting(c[0], c[1], c[2], code).probe(), problem), []string{""})
		}
	}
}

func TestRecordedXMLWithEverySensorUnreadable(t *testing.T) {
	sensor := regexp.MustCompile(`>(?:[\d.]+ (?:%|C|W|MHz)(<)|N/A(</fan_speed>))`)
	for _, name := range []string{"gpu-h200/query.xml", "gpu/nvidia-smi-q-t4.xml"} {
		recorded := string(must.Get(os.ReadFile(filepath.Join(must.Sample(t), name))))
		broken := sensor.ReplaceAllString(recorded, ">Unknown Error$1$2")
		must.Contain(t, broken, "<fan_speed>Unknown Error", "<gpu_temp>Unknown Error")
		equal(t, each(newHost(t).answers("nvidia-smi", "-q*", broken).probe(), problem), []string{""})
	}
}
