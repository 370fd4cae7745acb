package ci

// Repository is a repository that the App is installed on.
type Repository struct {
	ID int64 `json:"id"`
	// Name is "owner/name".
	Name           string `json:"name"`
	InstallationID int64  `json:"installation_id"`
}

// Checkout is a repository at a pinned base, with pinned heads merged in order.
type Checkout struct {
	Repository Repository `json:"repository"`
	CloneURL   string     `json:"clone_url"`
	Private    bool       `json:"private,omitempty"`
	BaseBranch string     `json:"base_branch"`
	BaseSHA    string     `json:"base_sha"`
	Heads      []Head     `json:"heads,omitempty"`
}

// Head is the pinned commit of a pull request.
type Head struct {
	PullRequest int    `json:"pull_request"`
	SHA         string `json:"sha"`
}

// Conflict names the head that did not merge.
type Conflict struct {
	Repository  string   `json:"repository"`
	PullRequest int      `json:"pull_request"`
	Files       []string `json:"files,omitempty"`
}
