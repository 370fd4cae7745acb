package gpu

import (
	"fmt"
	"strings"
	"testing"
)

func agent(architecture, uuid, name string, node, bus int) string {
	return fmt.Sprintf(`  Name:  %s
  Uuid:  %s
  Marketing Name:  %s
  Device Type:  GPU
  Cacheline Size:  64(0x40)
  BDFID:  %d
  Internal Node ID:  %d
      Segment:  GLOBAL; FLAGS: COARSE GRAINED
      Size:  67092480(0x3ffc000) KB
      Name:  amdgcn-amd-amdhsa--%[1]s
`, architecture, uuid, name, bus<<8, node)
}

const (
	done       = "*** Done ***\n"
	amdSMICard = `{"gpu": %d, "asic": {"market_name": "AMD Instinct MI210", "device_id": "0x740f"}, "bus": {"bdf": "0000:%s:00.0"}}`
	rocmSMI    = `WARNING: a card is in a low-power state
{"card0": {"Unique ID": "0xb2", "PCI Bus": "0000:20:00.0", "Device ID": "0x740f"},
 "card1": {"Unique ID": "0xa1", "PCI Bus": "0000:10:00.0", "Device ID": "0x740f"}}`
)

var (
	twoAgents = agent("gfx90a", "GPU-00000000000000a1", "AMD Instinct MI210", 1, 0x10) +
		agent("gfx90a", "GPU-00000000000000b2", "AMD Instinct MI210", 2, 0x20) + done
	amdSMI = "[" + fmt.Sprintf(amdSMICard, 0, "20") + "," + fmt.Sprintf(amdSMICard, 1, "10") + "]"
)

func TestAMDProgramsThatNumberTheCardsDifferently(t *testing.T) {
	h := newHost(t).answers("rocminfo", "''", twoAgents).answers("rocm-smi", "*", rocmSMI).answers("amd-smi", "static*", amdSMI,
		"metric*", `[{"gpu": 0, "ecc": {"total_uncorrectable_count": 4}}, {"gpu": 1, "ecc": {"total_uncorrectable_count": "N/A"}}]`)
	h.write("sys/class/kfd/kfd/topology/nodes/1/properties", "unique_id 161\ndrm_render_minor 129\n")
	h.write("sys/bus/pci/devices/0000:20:00.0/drm/renderD128/dev", "")
	report := h.probe()
	equal(t, each(report, summary), []string{"GPU-00000000000000a1 amd_mi210 gfx90a 65520", "GPU-00000000000000b2 amd_mi210 gfx90a 65520"})
	equal(t, each(report, problem), []string{"", "uncorrected ECC errors since its last reset: 4"})
	equal(t, each(report, files), []string{"/dev/dri/renderD129", "/dev/dri/renderD128"})
}

func TestACardWithTwoUUIDsIsOneCard(t *testing.T) {
	report := newHost(t).answers("rocminfo", "''", twoAgents).answers("rocm-smi", "*", strings.Replace(rocmSMI, "0xb2", "0xc3", 1)).probe()
	equal(t, each(report, id), []string{"GPU-00000000000000a1", "GPU-00000000000000b2"})
	equal(t, report.Problems, nil)
}

func TestACardThatTheRuntimeLacksIsUnfit(t *testing.T) {
	one := agent("gfx90a", "GPU-00000000000000a1", "AMD Instinct MI210", 1, 0x10) + done
	report := newHost(t).answers("rocminfo", "''", one).answers("rocm-smi", "*", rocmSMI).probe()
	equal(t, each(report, problem), []string{"", "rocminfo does not list it, so jobs could not use it"})

	const denied = "Unable to open /dev/kfd read-write: Permission denied"
	report = newHost(t).answers("rocminfo", "''", denied).answers("rocm-smi", "*", rocmSMI).probe()
	equal(t, each(report, problem), []string{"rocminfo: " + denied, "rocminfo: " + denied})
}

func TestALostCardIsNotMistakenForTheOneThatGetsItsNumber(t *testing.T) {
	first, second := agent("gfx908", "GPU-XX", "AMD Instinct MI100", 1, 0x10), agent("gfx908", "GPU-XX", "AMD Instinct MI100", 2, 0x20)
	h := newHost(t).answers("rocminfo", "''", first+second+done)
	before := h.probe()
	equal(t, each(before, id), []string{"amd-0", "amd-1"})
	equal(t, each(before, before.ProblemWith), []string{"", ""})
	equal(t, h.answers("rocminfo", "''", second+done).probe().ProblemWith(before.GPUs[0]), "the card is no longer found")
}

func TestAProcessorsGraphicsAreLeftOutButCounted(t *testing.T) {
	agents := agent("gfx1036", "GPU-XX", "AMD Radeon Graphics", 1, 0x10) + agent("gfx1201", "GPU-XX", "AMD Radeon Graphics", 2, 0x20) + done
	equal(t, each(newHost(t).answers("rocminfo", "''", agents).probe(), summary), []string{"amd-1 amd_gfx1201 gfx1201 65520"})
}
