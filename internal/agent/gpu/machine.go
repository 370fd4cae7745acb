package gpu

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// machine is what a probe looks at.
type machine struct {
	root    string
	environ []string
	timeout time.Duration
}

func (m machine) variable(name string) (value string, set bool) {
	for _, entry := range slices.Backward(m.environ) {
		if value, set = strings.CutPrefix(entry, name+"="); set {
			return value, true
		}
	}
	return "", false
}

// read returns nothing for a file that this machine lacks.
func (m machine) read(path string) string {
	data, _ := os.ReadFile(filepath.Join(m.root, path))
	return strings.TrimSpace(string(data))
}

// names lists the entries of a directory that start with a prefix.
func (m machine) names(dir, prefix string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(m.root, dir))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (m machine) paths(dir, prefix string) []string {
	paths := m.names(dir, prefix)
	for i, name := range paths {
		paths[i] = dir + "/" + name
	}
	return paths
}

// facts are those that need no vendor's program.
func (m machine) facts() map[string]string {
	found := listing{facts: map[string]string{}}
	found.note("kernel", m.read("/proc/sys/kernel/osrelease"))
	found.note("iommu", m.iommu())
	found.note("rdma_devices", strings.Join(m.names("/sys/class/infiniband", ""), ","))
	found.note("amd_driver", m.read("/sys/module/amdgpu/version"))
	found.note("nvidia_driver", m.read("/sys/module/nvidia/version"))
	found.note("rocm", m.read(m.rocmPath()+"/.info/version"))
	return found.facts
}

func (m machine) rocmPath() string {
	path, _ := m.variable("ROCM_PATH")
	return cmp.Or(path, "/opt/rocm")
}

func (m machine) iommu() string {
	switch {
	case len(m.names("/sys", "class")) == 0:
		return ""
	case len(m.names("/sys/class/iommu", "")) == 0:
		return "off"
	case slices.Contains(strings.Fields(m.read("/proc/cmdline")), "iommu=pt"),
		m.read("/sys/kernel/iommu_groups/0/type") == "identity":
		return "passthrough"
	}
	return "on"
}

var minorPattern = regexp.MustCompile(`Device Minor:\s*(\d+)`)

// minorNumber is the N of a card's /dev/nvidiaN, which need not be its index.
func (m machine) minorNumber(seen observation) string {
	if match := minorPattern.FindStringSubmatch(m.read("/proc/driver/nvidia/gpus/" + seen.bus + "/information")); match != nil {
		return match[1]
	}
	if seen.minor == "" {
		// A container has only its own cards' nodes, under the host's numbers.
		var minors []int
		for _, node := range m.paths("/dev", "nvidia") {
			if minor, err := strconv.Atoi(strings.TrimPrefix(node, "/dev/nvidia")); err == nil {
				minors = append(minors, minor)
			}
		}
		if slices.Sort(minors); seen.index < len(minors) {
			return strconv.Itoa(minors[seen.index])
		}
	}
	return cmp.Or(seen.minor, strconv.Itoa(seen.index))
}

// renderNodes finds an AMD card's node in the driver's topology, or by its
// address. A card without a UUID is chosen by index, which is right only if
// the job can open every card.
func (m machine) renderNodes(card Card) []string {
	if unique, hasUUID := strings.CutPrefix(card.ID, "GPU-"); hasUUID {
		id, _ := strconv.ParseUint(unique, 16, 64)
		for _, node := range m.paths("/sys/class/kfd/kfd/topology/nodes", "") {
			properties := m.read(node + "/properties")
			if minor := property(properties, "drm_render_minor"); minor != "" && property(properties, "unique_id") == fmt.Sprint(id) {
				return []string{"/dev/dri/renderD" + minor}
			}
		}
		if names := m.names("/sys/bus/pci/devices/"+card.Bus+"/drm", "renderD"); len(names) > 0 {
			return []string{"/dev/dri/" + names[0]}
		}
	}
	return m.paths("/dev/dri", "renderD")
}

// property reads the number on a line such as "drm_render_minor 128".
func property(text, name string) string {
	for line := range strings.Lines(text) {
		if value, found := strings.CutPrefix(line, name+" "); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
