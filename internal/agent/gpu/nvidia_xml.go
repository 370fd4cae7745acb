package gpu

import (
	"encoding/xml"
	"regexp"
	"strings"
)

// xmlLog is the part of `nvidia-smi -q -x` that matters here.
type xmlLog struct {
	Driver string    `xml:"driver_version"`
	CUDA   string    `xml:"cuda_version"`
	Cards  []xmlCard `xml:"gpu"`
}

type xmlCard struct {
	Bus           string `xml:"id,attr"`
	Name          string `xml:"product_name"`
	Generation    string `xml:"product_architecture"`
	UUID          string `xml:"uuid"`
	Minor         string `xml:"minor_number"`
	Memory        string `xml:"fb_memory_usage>total"`
	MIG           string `xml:"mig_mode>current_mig"`
	Persistence   string `xml:"persistence_mode"`
	Recovery      string `xml:"gpu_recovery_action"`
	ComputeMode   string `xml:"compute_mode"`
	ResetRequired string `xml:"gpu_reset_status>reset_required"`
	RemapPending  string `xml:"remapped_rows>remapped_row_pending"`
	RemapFailed   string `xml:"remapped_rows>remapped_row_failure"`
	RetirePending string `xml:"retired_pages>pending_retirement"`
	Errors        struct {
		Text      string `xml:",innerxml"`
		DoubleBit string `xml:"double_bit>total"` // in older drivers
	} `xml:"ecc_errors>volatile"`
	Slices []struct {
		Index           string `xml:"index"`
		GPUInstance     string `xml:"gpu_instance_id"`
		ComputeInstance string `xml:"compute_instance_id"`
		Memory          string `xml:"fb_memory_usage>total"`
	} `xml:"mig_devices>mig_device"`
	Text string `xml:",innerxml"`
}

// generations has those whose cards all have one compute capability, which the XML lacks.
var generations = map[string]string{"Volta": "sm_70", "Turing": "sm_75", "Ada Lovelace": "sm_89", "Hopper": "sm_90"}

var uncorrectablePattern = regexp.MustCompile(`<\w*uncorrectable\w*>\s*(\d+)`)

func parseNVIDIAXML(text string) (found listing) {
	var log xmlLog
	if xml.NewDecoder(strings.NewReader(text)).Decode(&log) != nil {
		return found
	}
	found.understood = true
	found.note("nvidia_driver", log.Driver)
	found.note("cuda", log.CUDA)
	found.persistent = len(log.Cards) > 0
	for index, card := range log.Cards {
		found.persistent = found.persistent && knownValue(card.Persistence) == "Enabled"
		seen := observation{
			index: index, uuid: uuidOf(card.UUID), bus: busAddress(card.Bus), name: knownValue(card.Name), minor: digits(card.Minor),
			architecture: generations[knownValue(card.Generation)], memoryMiB: number(card.Memory),
			partitioned: knownValue(card.MIG) == "Enabled", problem: card.health().problem(),
		}
		for _, s := range card.Slices {
			seen.slices = append(seen.slices, slice{
				index: number(s.Index), gpuInstance: number(s.GPUInstance), computeInstance: number(s.ComputeInstance), memoryMiB: number(s.Memory),
			})
		}
		found.add(seen)
	}
	return found
}

func (c xmlCard) health() health {
	h := health{
		program: "nvidia-smi", fields: xmlFields(c.Text), uncorrected: number(c.Errors.DoubleBit),
		recoveryAction: c.Recovery, computeMode: c.ComputeMode,
		repairPending: isYes(c.RemapPending) || isYes(c.RetirePending), repairFailed: isYes(c.RemapFailed),
	}
	if isYes(c.ResetRequired) {
		h.recoveryAction = "Reset"
	}
	for _, match := range uncorrectablePattern.FindAllStringSubmatch(c.Errors.Text, -1) {
		h.uncorrected += number(match[1])
	}
	return h
}

// maxFieldDepth is above that of any of nvidia-smi's elements.
const maxFieldDepth = 8

// xmlFields names each value by its path, such as temperature/gpu_temp.
func xmlFields(text string) (fields []field) {
	var path []string
	decoder := xml.NewDecoder(strings.NewReader(text))
	for {
		token, err := decoder.Token()
		if err != nil {
			return fields
		}
		switch token := token.(type) {
		case xml.StartElement:
			path = append(path, token.Name.Local)
		case xml.EndElement:
			path = path[:len(path)-1]
		case xml.CharData:
			if value := strings.TrimSpace(string(token)); value != "" {
				fields = append(fields, field{strings.Join(path[:min(len(path), maxFieldDepth)], "/"), value})
			}
		}
	}
}
