package protocol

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
