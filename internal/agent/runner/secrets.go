package runner

import (
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/pleasetest/pleasetest/internal/ci/report"
)

// withoutSecretNumbers leaves out the numbers that give a secret away, since a number cannot be masked.
func (a *attempt) withoutSecretNumbers(results report.Results, output *spool) report.Results {
	for _, name := range slices.Sorted(maps.Keys(results.Numbers)) {
		if a.isSecret(results.Numbers[name]) {
			delete(results.Numbers, name)
			output.note("Left out the number %s, whose value is a secret", name)
		}
	}
	return results
}

// isSecret also compares as numbers, since parsing drops leading zeros and rounds a long secret's last digits.
func (a *attempt) isSecret(number float64) bool {
	for _, secret := range a.Secrets {
		if value, err := strconv.ParseFloat(secret, 64); err == nil && value == number {
			return true
		}
	}
	_, err := io.WriteString(a.secrets.NewDetector(), strconv.FormatFloat(number, 'f', -1, 64))
	return err != nil
}
