package gpu

import (
	"fmt"
	"regexp"
)

// field is one value that a program printed of a card, under the program's own name for it.
type field struct{ name, value string }

// health is what decides whether a card is fit.
type health struct {
	program string
	// fields are all that was printed of the card.
	fields []field
	// uncorrected counts since the last reset: older errors have been mapped out.
	uncorrected                 int
	recoveryAction, computeMode string
	repairPending, repairFailed bool
}

var (
	// cardFault is about the whole card, in whichever field it stands.
	cardFault = regexp.MustCompile(`(?i)GPU is lost|(GPU )?requires reset|fallen off the bus`)
	// unreadable is about one field.
	unreadable = regexp.MustCompile(`(?i)ERR!|Unknown Error`)
	// vitalField matches those that tell what a card is or whether it is sound: the query's, the XML's and
	// amd-smi's. Any other, such as a fan's speed, may be unreadable on a card that works.
	vitalField = regexp.MustCompile(`^(uuid|name|compute_cap|memory\.total|pci\.bus_id|compute_mode|mig\.mode\.current|(gpu_)?recovery_action|` +
		`ecc\.errors\.uncorrected\.volatile\..*|remapped_rows\.(pending|failure)|retired_pages\.pending|` +
		`product_name|fb_memory_usage/total|mig_mode/current_mig|gpu_reset_status/reset_required|` +
		`ecc_errors/volatile/(\w*uncorrectable\w*|double_bit/.*)|remapped_rows/remapped_row_(pending|failure)|retired_pages/pending_retirement|` +
		`ecc\.total_uncorrectable\w*)$`)
)

func (h health) problem() string {
	switch reported := h.reportedFault(); {
	case reported != "":
		return reported
	case h.uncorrected > 0:
		return fmt.Sprintf("uncorrected ECC errors since its last reset: %d", h.uncorrected)
	case h.repairFailed:
		return "its faulty memory could not be remapped"
	case h.repairPending:
		return "it requires a reset to retire faulty memory"
	case knownValue(h.recoveryAction) != "":
		return "the driver asks for recovery: " + knownValue(h.recoveryAction)
	case knownValue(h.computeMode) == "Prohibited":
		return "its compute mode is Prohibited"
	}
	return ""
}

func (h health) reportedFault() string {
	for _, f := range h.fields {
		words := cardFault.FindString(f.value)
		if words == "" && vitalField.MatchString(f.name) {
			words = unreadable.FindString(f.value)
		}
		if words != "" {
			return fmt.Sprintf("%s reports %q for %s", h.program, words, brief(f.name))
		}
	}
	return ""
}
