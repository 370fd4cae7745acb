// Package gpu finds a machine's NVIDIA and AMD cards through the vendors' own
// programs, says whether each is fit for work, and tells how to give a job
// some cards and no others.
package gpu

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The brands, each also the first word of its flavours.
const (
	NVIDIA = "nvidia"
	AMD    = "amd"
)

const (
	// DefaultTimeout is how long one call of a vendor's program may take. Without
	// persistence mode, nvidia-smi can need over 25 s on a healthy machine.
	DefaultTimeout = 45 * time.Second
	// slowCall is the time past which a call is worth telling the operator of.
	slowCall = 5 * time.Second
)

// Card is one device that a job can be given: a GPU, or a MIG instance.
type Card struct {
	// ID is the UUID where the card has one, and otherwise such as amd-0.
	ID string `json:"id"`
	// Index counts the cards of one brand. MIG instances have their parent's.
	Index   int    `json:"index"`
	Name    string `json:"name"`
	Flavour string `json:"flavour"`
	Brand   string `json:"brand"`
	// Architecture is what to compile for, such as sm_90 or gfx942. It is empty, and MemoryMiB is zero, if no program reported it.
	Architecture string `json:"architecture"`
	MemoryMiB    int    `json:"memory_mib"`
	// Problem says why the card must get no job. It is empty for a fit one.
	Problem string `json:"problem,omitempty"`
	// Group is shared by cards of which one process can use only one. It is empty for most.
	Group string `json:"group,omitempty"`
	// Bus is the PCI address, such as 0000:c6:00.0.
	Bus string `json:"bus,omitempty"`
	// DeviceFiles are the card's own nodes under /dev.
	DeviceFiles []string `json:"device_files,omitempty"`
}

// Report is what a probe found. Its lists and its map are never nil.
type Report struct {
	// GPUs are the cards that this process was given, unfit ones included.
	GPUs []Card `json:"gpus"`
	// Problems has each card's problem, and those of drivers and programs.
	Problems []string `json:"problems"`
	// Environment has the facts that often explain a GPU failure.
	Environment map[string]string `json:"environment"`
	// Slow says which program was slow to answer, and what may help. That alone makes no card unfit.
	Slow string `json:"slow,omitempty"`
}

// Options change how a probe is made. The zero value probes this machine.
type Options struct {
	// Brand limits the probe to one brand's programs, and to the fewest calls
	// that tell of health, as suits the check of cards that are already known.
	Brand string
	// Timeout replaces DefaultTimeout.
	Timeout time.Duration
	// Environ replaces the process's environment, PATH included.
	Environ []string
	// Root is where /dev, /proc and /sys are looked for.
	Root string
}

// ProblemWith says why a card that an earlier probe found must get no job
// now. It is empty if the card is still there and fit.
func (r Report) ProblemWith(card Card) string {
	for _, found := range r.GPUs {
		// An id that is only a number passes to the next card when one is lost.
		if found.ID == card.ID && (isUUID(card.ID) || withoutDomain(found.Bus) == withoutDomain(card.Bus)) {
			return found.Problem
		}
	}
	return strings.Join(append([]string{"the card is no longer found"}, r.Problems...), ": ")
}

// VisibleVariables are the environment variables that show a job these cards
// and no others. With no cards, they hide all.
func VisibleVariables(cards []Card) map[string]string {
	var cuda, rocr, hip []string
	for _, card := range cards {
		switch card.Brand {
		case NVIDIA:
			cuda = append(cuda, card.selector())
		case AMD:
			// HIP counts among the cards that ROCr shows. Left unset, it
			// would obey the empty CUDA_VISIBLE_DEVICES.
			hip = append(hip, strconv.Itoa(len(rocr)))
			rocr = append(rocr, card.selector())
		}
	}
	variables := map[string]string{
		cudaVisible: strings.Join(cuda, ","),
		rocrVisible: strings.Join(rocr, ","),
		hipVisible:  strings.Join(hip, ","),
	}
	if len(cuda) > 0 {
		variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID" // the order of nvidia-smi
	}
	return variables
}

// selector prefers the UUID, which stays right when a sandbox hides other cards.
func (c Card) selector() string {
	if isUUID(c.ID) {
		return c.ID
	}
	return strconv.Itoa(c.Index)
}

func isUUID(id string) bool {
	return len(id) > len("GPU-XX") && (strings.HasPrefix(id, "GPU-") || strings.HasPrefix(id, "MIG-"))
}

var sharedDeviceFiles = map[string][]string{
	NVIDIA: {"/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools"},
	AMD:    {"/dev/kfd"},
}

// Devices are the existing nodes that a job with just these cards needs,
// with those that all cards of a brand share. The drivers also read /sys.
func Devices(cards []Card) []string {
	var files []string
	for _, card := range cards {
		files = slices.Concat(files, card.DeviceFiles, sharedDeviceFiles[card.Brand])
	}
	slices.Sort(files)
	return slices.DeleteFunc(slices.Compact(files), func(file string) bool {
		_, err := os.Stat(file)
		return err != nil
	})
}
