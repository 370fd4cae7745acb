package api

// Reference is the comment language, with the names of one policy.
type Reference struct {
	// Repositories are those that it holds for, and OtherRepositories those with another.
	Repositories      []string `json:"repositories"`
	OtherRepositories []string `json:"other_repositories"`

	BotNames   []string             `json:"bot_names"`
	Commands   []ReferenceCommand   `json:"commands"`
	Roles      []ReferenceRole      `json:"roles"`
	Categories []ReferenceCategory  `json:"categories"`
	Vocabulary []ReferenceWords     `json:"vocabulary"`
	Parameters []ReferenceParameter `json:"parameters"`
}

// ReferenceCommand is one command.
type ReferenceCommand struct {
	Name     string   `json:"name"`
	Syntax   []string `json:"syntax"`
	Summary  string   `json:"summary"`
	Examples []string `json:"examples"`
	// Who and WhoOnIssues are roles, of which any one is enough.
	Who         []string `json:"who"`
	WhoOnIssues []string `json:"who_on_issues"`
}

// ReferenceRole is a role, with the logins and teams that are listed for it.
type ReferenceRole struct {
	Name    string   `json:"name"`
	Meaning string   `json:"meaning"`
	Listed  []string `json:"listed"`
}

// ReferenceCategory is a category, with the logins and teams that sign it.
type ReferenceCategory struct {
	Name    string   `json:"name"`
	Signers []string `json:"signers"`
}

// ReferenceWords are the names of one kind that commands take.
type ReferenceWords struct {
	Kind  string   `json:"kind"`
	Words []string `json:"words"`
}

// ReferenceParameter is one key of a `test parameters` block.
type ReferenceParameter struct {
	Keys  []string `json:"keys"`
	Takes string   `json:"takes"`
}
