package forge

import "time"

// RedeliveryWindow is as far back as GitHub redelivers.
const RedeliveryWindow = 3 * 24 * time.Hour

// Lost picks, from attempts listed newest first, the last one of each event that never arrived.
// A ping is left out: GitHub sends it before any server can have the App's secret.
func Lost(attempts []DeliveryAttempt) (lost []DeliveryAttempt) {
	handled := map[string]bool{}
	for _, attempt := range attempts {
		handled[attempt.GUID] = handled[attempt.GUID] || !attempt.Failed() || attempt.Event == "ping"
	}
	for _, attempt := range attempts {
		if !handled[attempt.GUID] {
			lost, handled[attempt.GUID] = append(lost, attempt), true
		}
	}
	return lost
}
