package api

// The fields of the multipart form that "uploads" takes. Each is what a job of cms-bot's knows.
const (
	// UploadPullRequest is "owner/name#number". Only the first of several counts.
	UploadPullRequest = "pull_request"
	UploadCommit      = "commit"
	UploadRelease     = "release"
	UploadBuildOnly   = "build_only"
	// UploadIB names an integration build, in place of the four above.
	UploadIB   = "ib"
	UploadArch = "arch"

	UploadStage   = "stage"
	UploadFlavour = "flavour"
	// UploadEnd ends an integration build as "passed" or "failed".
	UploadEnd = "end"

	// These are files. There may be many reports, and one log.
	UploadReport = "report"
	UploadLog    = "log"
)

// MaxUploadBytes bounds the whole form.
const MaxUploadBytes = 512 << 20

// Uploaded answers an upload.
type Uploaded struct {
	Run int64 `json:"run"`
	// Job is 0 for an upload that only ends a build.
	Job    int64 `json:"job,omitempty"`
	Tests  int   `json:"tests"`
	Failed int   `json:"failed"`
	// Problems say why the tests may not all have been read.
	Problems []string `json:"problems,omitempty"`
	// Outcome is the run's, if it has ended.
	Outcome string `json:"outcome,omitempty"`
}
