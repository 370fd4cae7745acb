package gpu

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var nvidiaSMI = program{name: "nvidia-smi", parse: parseNVIDIA}

// A driver refuses the whole query if it lacks one field.
const (
	basicFields = "index,uuid,name,compute_cap,memory.total,driver_version,mig.mode.current,ecc.errors.uncorrected.volatile.total,pci.bus_id," +
		"compute_mode,retired_pages.pending"
	remapFields    = ",remapped_rows.pending,remapped_rows.failure"
	recoveryFields = ",gpu_recovery_action"
)

// probeNVIDIA starts with the query, which is the quickest form. The XML adds
// the CUDA version and serves old drivers; only the list names MIG instances.
func (m machine) probeNVIDIA(ctx context.Context, quick bool) listing {
	if m.find(nvidiaSMI.name) == "" {
		if len(m.names("/dev", "nvidiactl")) > 0 {
			return listing{problems: []string{"an NVIDIA driver is loaded, but nvidia-smi is not on the PATH"}}
		}
		return listing{}
	}
	// Side by side, two calls wait only once for a driver that has to start the cards.
	var details listing
	var asking sync.WaitGroup
	askDetails := func() { details, _ = m.ask(ctx, nvidiaSMI, "-q", "-x") }
	if !quick {
		asking.Go(askDetails)
	}
	found, failure := m.askUntilAnswered(ctx, nvidiaSMI,
		[]string{"--query-gpu=" + basicFields + remapFields + recoveryFields, "--format=csv"},
		[]string{"--query-gpu=" + basicFields + remapFields, "--format=csv"},
		[]string{"--query-gpu=" + basicFields, "--format=csv"})
	asking.Wait()
	if quick && found.fault == "" && len(found.cards) == 0 {
		askDetails()
	}
	found.merge(details)
	if found.fault == "" && (len(found.cards) == 0 || slices.ContainsFunc(found.cards, func(card observation) bool { return card.partitioned })) {
		list, _ := m.ask(ctx, nvidiaSMI, "-L")
		found.merge(list)
	}
	if len(found.cards) == 0 && found.fault == "" && len(found.problems) == 0 {
		found.fault = cmp.Or(failure, "nvidia-smi listed no card")
	}
	// CUDA makes this node at its first use, by a setuid helper that cannot work in a sandbox.
	if len(found.cards) > 0 && len(m.names("/dev", "nvidiactl")) > 0 && len(m.names("/dev", "nvidia-uvm")) == 0 {
		found.problems = append(found.problems, "/dev/nvidia-uvm is missing, so CUDA cannot start in a sandbox: run `nvidia-modprobe -u -c 0` at boot")
	}
	return found
}

func parseNVIDIA(text string) listing {
	if start := strings.Index(text, "<nvidia_smi_log"); start >= 0 {
		return parseNVIDIAXML(text[start:])
	}
	if found := parseNVIDIAList(text); found.understood {
		return found
	}
	return parseNVIDIAQuery(text)
}

var (
	listedCard     = regexp.MustCompile(`^GPU (\d+): (.*) \(UUID: ([^)]*)\)`)
	listedInstance = regexp.MustCompile(`^MIG (\S+)\s+Device\s+(\d+): \(UUID: ([^)]*)\)`)
)

// parseNVIDIAList reads `nvidia-smi -L`.
func parseNVIDIAList(text string) (found listing) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if match := listedCard.FindStringSubmatch(line); match != nil {
			problem := health{program: "nvidia-smi", fields: []field{{"name", match[2]}, {"uuid", match[3]}}}.problem()
			found.add(observation{index: number(match[1]), name: knownValue(match[2]), uuid: uuidOf(match[3]), problem: problem})
		} else if match := listedInstance.FindStringSubmatch(line); match != nil && len(found.cards) > 0 {
			parent := &found.cards[len(found.cards)-1]
			parent.partitioned = true
			if uuid := uuidOf(match[3]); uuid != "" && len(parent.instances) < maxInstances {
				parent.instances = append(parent.instances, instance{profile: brief(match[1]), index: number(match[2]), uuid: uuid})
			}
		}
	}
	return found
}

// parseNVIDIAQuery reads `nvidia-smi --query-gpu` by its header, with any
// columns in any order. The program quotes nothing.
func parseNVIDIAQuery(text string) (found listing) {
	var header []string
	for line := range strings.Lines(text) {
		cells := strings.Split(line, ",")
		if header == nil {
			header = queryHeader(cells)
			continue
		}
		if strings.TrimSpace(line) == "" || lostPattern.MatchString(line) {
			continue
		}
		if len(cells) != len(header) {
			if len(cells) > 1 && len(found.problems) == 0 && !strings.HasPrefix(line, "WARNING") {
				found.problems = append(found.problems, "nvidia-smi printed a row that does not fit its header: "+brief(line))
			}
			continue
		}
		row := make(map[string]string, len(header))
		fields := make([]field, len(header))
		for i, column := range header {
			row[column] = strings.TrimSpace(cells[i])
			fields[i] = field{column, row[column]}
		}
		found.note("nvidia_driver", row["driver_version"])
		found.add(queriedCard(row, fields, len(found.cards)))
	}
	return found
}

// queryHeader returns the columns without their units, or nil for another line.
func queryHeader(cells []string) []string {
	for i, cell := range cells {
		cells[i], _, _ = strings.Cut(strings.TrimPrefix(strings.TrimSpace(cell), "gpu_"), " [")
	}
	if slices.Contains(cells, "name") || slices.Contains(cells, "uuid") {
		return cells
	}
	return nil
}

func queriedCard(row map[string]string, fields []field, position int) observation {
	if digits(row["index"]) != "" {
		position = number(row["index"])
	}
	return observation{
		index: position, uuid: uuidOf(row["uuid"]), bus: busAddress(row["pci.bus_id"]), name: knownValue(row["name"]),
		architecture: smArchitecture(row["compute_cap"]), memoryMiB: number(row["memory.total"]),
		partitioned: row["mig.mode.current"] == "Enabled",
		problem: health{
			program:        "nvidia-smi",
			fields:         fields,
			uncorrected:    max(number(row["ecc.errors.uncorrected.volatile.total"]), number(row["ecc.errors.uncorrected.volatile.dram"])),
			recoveryAction: row["recovery_action"],
			computeMode:    row["compute_mode"],
			repairPending:  isYes(row["remapped_rows.pending"]) || isYes(row["retired_pages.pending"]),
			repairFailed:   isYes(row["remapped_rows.failure"]),
		}.problem(),
	}
}

func isYes(value string) bool {
	return strings.EqualFold(knownValue(value), "yes") || number(value) > 0
}

var lostPattern = regexp.MustCompile(`(?im)^.*Unable to determine the device handle.*$`)

// markLost reads the lines that nvidia-smi prints in place of a card that it cannot reach.
func (l *listing) markLost(text string) {
	for _, line := range lostPattern.FindAllString(text, maxCards) {
		problem := "nvidia-smi: " + brief(line)
		if !slices.Contains(l.problems, problem) {
			l.lost++
		}
		l.problems = append(l.problems, problem)
		for i, card := range l.cards {
			if card.bus != "" && card.bus == busAddress(line) {
				l.cards[i].problem = problem
			}
		}
	}
}
