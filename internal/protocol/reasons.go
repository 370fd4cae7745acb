package protocol

import "regexp"

// Reason is why a runner hands a job back.
type Reason string

// The reasons. A server takes one that it does not know as none.
const (
	// ReasonUnfitCard is for a card that failed its probe.
	ReasonUnfitCard Reason = "unfit_card"
	// ReasonNotPrepared answers an attempt that is ReportOnly, if the runner has no fault to report.
	ReasonNotPrepared Reason = "not_prepared"
	// ReasonShutdown is for a runner that was told to stop.
	ReasonShutdown Reason = "shutdown"
	// ReasonOutage is for a fetch that GitHub could not serve, or that did not reach it.
	ReasonOutage Reason = "outage"
	// ReasonFetchFailed is for any other failed fetch.
	ReasonFetchFailed Reason = "fetch_failed"
	// ReasonCrowdedOut is for a job that lost a process, or could not start one, because of what others took.
	ReasonCrowdedOut Reason = "crowded_out"
	// ReasonDiskFilled is for a disk that the job filled.
	ReasonDiskFilled Reason = "disk_filled"
	// ReasonDiskWasFull is for a disk that the job did not fill, as when it was full before the job began.
	ReasonDiskWasFull Reason = "disk_was_full"
)

// HandBack is the result of a job that is handed back.
func HandBack(reason Reason, detail string) Result {
	return Result{Outcome: OutcomeInfraError, Detail: detail, Reason: reason, Returned: reason != ReasonFetchFailed}
}

var (
	// lastingFault is a redirect, a 4xx but for a time-out or a limit, or a fault of the local disk.
	lastingFault = regexp.MustCompile(`returned error: (3\d\d|40[0-79]|41\d|42[0-8]|4[3-9]\d)|No space left|quota exceeded|File too large`)
	brokenOff    = regexp.MustCompile(`unable to access|RPC failed|early EOF|unexpected disconnect|hung up unexpectedly|expected flush|` +
		`bytes of (body|length header)|Internal Server Error`)
	throttled = regexp.MustCompile(`(?i)rate limit|temporarily limiting`)
)

// IsOutage tells from what a failed `git fetch` printed, in the C locale, whether the host was down, busy or out of reach.
func IsOutage(gitOutput string) bool {
	return throttled.MatchString(gitOutput) || brokenOff.MatchString(gitOutput) && !lastingFault.MatchString(gitOutput)
}
