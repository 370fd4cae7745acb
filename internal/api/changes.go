package api

// StartRun asks for an admin's run. Only Ref is required.
type StartRun struct {
	// Ref is a branch, a tag, a commit or "pull/N".
	Ref string `json:"ref"`
	// Repository may be left out if only one is configured.
	Repository string `json:"repository,omitempty"`
	// Branch is the one whose policy applies to a tag or a commit, in place of the default branch.
	Branch     string            `json:"branch,omitempty"`
	Pipeline   string            `json:"pipeline,omitempty"`
	Stages     []string          `json:"stages,omitempty"`
	Flavours   []string          `json:"flavours,omitempty"`
	Enable     []string          `json:"enable,omitempty"`
	Parameters map[string]string `json:"parameters,omitempty"`
	Release    string            `json:"release,omitempty"`
	Arch       string            `json:"arch,omitempty"`
}

// StartedRun answers StartRun.
type StartedRun struct {
	ID int64 `json:"id"`
	// Restricted says that the code may be a pull request's, so the run has only the secrets of one, and no caches.
	Restricted bool `json:"restricted"`
	// URL is the run's page, if the server knows its own address.
	URL string `json:"url,omitempty"`
}
