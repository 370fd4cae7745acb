package gpu

import (
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	columns = "index, uuid, name, compute_cap, memory.total [MiB], driver_version, pci.bus_id, mig.mode.current, " +
		"ecc.errors.uncorrected.volatile.total, compute_mode, remapped_rows.pending, remapped_rows.failure, gpu_recovery_action\n"
	healthy   = "Disabled, 0, Default, No, No, None\n"
	firstCard = "0, GPU-aaaa-1, NVIDIA A100-SXM4-40GB, 8.0, 40960 MiB, 570.1, 00000000:1B:00.0, "
	otherCard = "1, GPU-bbbb-2, NVIDIA L4, 8.9, 23034 MiB, 570.1, 00000000:2C:00.0, "
	twoCards  = columns + firstCard + healthy + otherCard + healthy
	migList   = `GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-aaaa-1)
  MIG 3g.20gb     Device  0: (UUID: MIG-cccc-3)
  MIG 1g.5gb      Device  1: (UUID: MIG-dddd-4)
GPU 1: NVIDIA L4 (UUID: GPU-bbbb-2)
`
)

// xmlOf describes the first card, with more elements.
func xmlOf(more string) string {
	return `<?xml version="1.0" ?><nvidia_smi_log><driver_version>570.1</driver_version><cuda_version>12.8</cuda_version>
<gpu id="00000000:1B:00.0"><product_name>NVIDIA A100-SXM4-40GB</product_name><uuid>GPU-aaaa-1</uuid><minor_number>2</minor_number>
<fb_memory_usage><total>40960 MiB</total></fb_memory_usage>` + more + "</gpu></nvidia_smi_log>\n"
}

func TestNVIDIACards(t *testing.T) {
	for _, output := range []string{twoCards, "\ufeff" + strings.ReplaceAll(twoCards, "\n", " \r\n"), "WARNING: infoROM is corrupted\n" + twoCards} {
		h := newHost(t).answers("nvidia-smi", "--query*", output, "-q*", xmlOf(""))
		h.write("proc/driver/nvidia/gpus/0000:2c:00.0/information", "Model: NVIDIA L4\nDevice Minor: \t 0\n")
		report := h.probe()
		equal(t, each(report, summary), []string{"GPU-aaaa-1 nvidia_a100 sm_80 40960", "GPU-bbbb-2 nvidia_l4 sm_89 23034"})
		equal(t, each(report, files), []string{"/dev/nvidia2", "/dev/nvidia0"})
		equal(t, report.Problems, nil)
	}
}

func TestAContainerHasItsCardsUnderTheHostsNumbers(t *testing.T) {
	h := newHost(t).answers("nvidia-smi", "--query*", twoCards)
	for _, node := range []string{"nvidia10", "nvidia6", "nvidiactl", "nvidia-uvm"} {
		h.write("dev/"+node, "")
	}
	equal(t, each(h.probe(), files), []string{"/dev/nvidia6", "/dev/nvidia10"})
}

func TestOnlyTheFaultyCardIsUnfit(t *testing.T) {
	for cells, want := range map[string]string{
		"Disabled, 2, Default, No, No, None":                    "uncorrected ECC errors since its last reset: 2",
		"Disabled, 0, Default, Yes, No, None":                   "it requires a reset to retire faulty memory",
		"Disabled, 0, Default, No, Yes, None":                   "its faulty memory could not be remapped",
		"Disabled, 0, Default, No, No, Node Reboot":             "the driver asks for recovery: Node Reboot",
		"Disabled, 0, Prohibited, No, No, None":                 "its compute mode is Prohibited",
		"Disabled, [GPU requires reset], Default, No, No, None": `nvidia-smi reports "GPU requires reset" for ecc.errors.uncorrected.volatile.total`,
		"[N/A], [N/A], Exclusive_Process, [N/A], [N/A], [N/A]":  "",
	} {
		h := newHost(t).answers("nvidia-smi", "--query*", columns+firstCard+cells+"\n"+otherCard+healthy)
		h.Options.Brand = NVIDIA
		report := h.probe()
		equal(t, each(report, problem), []string{want, ""})
		equal(t, report.ProblemWith(Card{ID: "GPU-aaaa-1"}), want)
		must.Contain(t, strings.Join(report.Problems, "\n"), want)
	}
}

func TestADriverThatLacksTheNewestFieldStillReportsItsMemory(t *testing.T) {
	h := newHost(t).script("nvidia-smi", `case "$1" in
*gpu_recovery_action*) echo 'Field "gpu_recovery_action" is not a valid field to query.'; exit 2 ;;
*remapped_rows.failure*) printf 'uuid, name, remapped_rows.failure\nGPU-aaaa-1, NVIDIA A30, Yes\n' ;;
*) printf 'uuid, name\nGPU-aaaa-1, NVIDIA A30\n' ;;
esac`)
	h.Options.Brand = NVIDIA
	equal(t, h.probe().Problems, []string{"GPU-aaaa-1 (nvidia_a30): its faulty memory could not be remapped"})
}

func TestHealthInXML(t *testing.T) {
	for more, want := range map[string]string{
		"<ecc_errors><volatile><dram_uncorrectable>3</dram_uncorrectable></volatile></ecc_errors>":    "uncorrected ECC errors since its last reset: 3",
		"<ecc_errors><volatile><double_bit><total>1</total></double_bit></volatile></ecc_errors>":     "uncorrected ECC errors since its last reset: 1",
		"<ecc_errors><aggregate><dram_uncorrectable>3</dram_uncorrectable></aggregate></ecc_errors>":  "",
		"<ecc_errors><volatile><dram_correctable>9</dram_correctable></volatile></ecc_errors>":        "",
		"<gpu_reset_status><reset_required>Yes</reset_required></gpu_reset_status>":                   "the driver asks for recovery: Reset",
		"<compute_mode>Prohibited</compute_mode>":                                                     "its compute mode is Prohibited",
		"<processes><process_name>GPU is lost & Failed to initialize NVML</process_name></processes>": "",
	} {
		equal(t, each(newHost(t).answers("nvidia-smi", "-q*", xmlOf(more)).probe(), problem), []string{want})
	}
}

func TestALostCardLeavesTheOthersFit(t *testing.T) {
	const lost = "Unable to determine the device handle for GPU0: 0000:1B:00.0: Unknown Error"
	report := newHost(t).script("nvidia-smi", "echo '"+lost+"\n"+columns+otherCard+healthy+"'; exit 255").probe()
	equal(t, report.ProblemWith(Card{ID: "GPU-bbbb-2"}), "")
	equal(t, report.ProblemWith(Card{ID: "GPU-aaaa-1"}), "the card is no longer found: nvidia-smi: "+lost)
}

func TestDriverProblems(t *testing.T) {
	for script, want := range map[string]string{
		"echo 'Failed to initialize NVML: Unknown Error' >&2; exit 255": "nvidia-smi: Failed to initialize NVML: Unknown Error",
		"echo No devices were found; exit 6":                            "nvidia-smi failed (exit status 6): No devices were found",
		"kill -KILL $$":                                                 "nvidia-smi failed (signal: killed): it printed nothing",
		"true":                                                          "nvidia-smi listed no card: it printed nothing",
	} {
		equal(t, newHost(t).script("nvidia-smi", script).probe(), Report{Problems: []string{want}})
	}
	h := newHost(t)
	h.write("dev/nvidiactl", "")
	equal(t, h.probe().Problems, []string{"an NVIDIA driver is loaded, but nvidia-smi is not on the PATH"})
	must.Contain(t, strings.Join(h.answers("nvidia-smi", "--query*", twoCards).probe().Problems, ""), "nvidia-modprobe")
	h.write("dev/nvidia-uvm", "")
	equal(t, h.probe().Problems, nil)
}

func TestMIGInstancesStandInForTheirCard(t *testing.T) {
	query := strings.Replace(twoCards, "Disabled", "Enabled", 1)
	h := newHost(t).answers("nvidia-smi", "--query*", query, "-L", migList, "-q*", xmlOf(`<mig_devices><mig_device><index>0</index>
<gpu_instance_id>1</gpu_instance_id><compute_instance_id>0</compute_instance_id><fb_memory_usage><total>19968 MiB</total></fb_memory_usage>
</mig_device></mig_devices>`))
	h.write("proc/driver/nvidia-caps/mig-minors", "gpu0/gi1/access 12\ngpu2/gi1/access 282\ngpu2/gi1/ci0/access 283\n")
	report := h.probe()
	equal(t, each(report, summary), []string{
		"MIG-cccc-3 nvidia_a100_mig_3g_20gb sm_80 19968", "MIG-dddd-4 nvidia_a100_mig_1g_5gb sm_80 4768", "GPU-bbbb-2 nvidia_l4 sm_89 23034",
	})
	equal(t, each(report, files)[0], "/dev/nvidia-caps/nvidia-cap282 /dev/nvidia-caps/nvidia-cap283 /dev/nvidia2")

	h.Options.Brand, h.Options.Environ = NVIDIA, append(h.Options.Environ, "CUDA_VISIBLE_DEVICES=MIG-dddd-4")
	equal(t, each(h.probe(), id), []string{"MIG-dddd-4"})

	report = newHost(t).answers("nvidia-smi", "--query*", query).probe()
	equal(t, each(report, id), []string{"GPU-bbbb-2"})
	must.Contain(t, strings.Join(report.Problems, ""), "is in MIG mode and lists no instance")
}
