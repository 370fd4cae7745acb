// Package commands reads a comment and returns the command in it, typed and
// checked against a repository's policy. It does no I/O.
package commands

import (
	"time"

	"github.com/pleasetest/pleasetest/config"
)

// Kind names a row of the command table.
type Kind string

// The commands.
const (
	Approve        Kind = "approve"
	Reject         Kind = "reject"
	Assign         Kind = "assign"
	Unassign       Kind = "unassign"
	Hold           Kind = "hold"
	Unhold         Kind = "unhold"
	Test           Kind = "test"
	Build          Kind = "build"
	Retest         Kind = "retest"
	Enable         Kind = "enable"
	IgnoreChecks   Kind = "ignore"
	TestParameters Kind = "test parameters"
	Abort          Kind = "abort"
	Override       Kind = "ignore tests-rejected"
	Quarantine     Kind = "quarantine"
	Unquarantine   Kind = "unquarantine"
	Allow          Kind = "allow"
	Precheck       Kind = "code-checks"
	Type           Kind = "type"
	Urgent         Kind = "urgent"
	Backport       Kind = "backport"
	Merge          Kind = "merge"
	Close          Kind = "close"
	Reopen         Kind = "reopen"
	Revert         Kind = "revert"
	AllowCommits   Kind = "+commit-count"
	AllowFiles     Kind = "+file-count"
	Help           Kind = "help"
	Status         Kind = "status"
)

// Command is what a comment asks for. Kind tells which other fields apply.
// The zero Command is prose.
type Command struct {
	Kind Kind
	// Mistake is set when the comment was meant as a Kind command but cannot be
	// run as written. No other field is then set.
	Mistake *Mistake

	// At is the commit, or a prefix of it in lower case, that the writer named.
	// Approve, Reject, Test, Build, Retest, Override and Merge take it.
	At string
	// Categories are those of Approve and Reject (none: all of the writer's), and
	// those of Assign and Unassign, with packages resolved to their owners.
	Categories []string
	// Labels are the path labels of the packages that Assign names.
	Labels []string
	// Options are those of Test, Build, Retest, Enable, IgnoreChecks and TestParameters.
	Options Options
	// Flavours narrow Retest. Brands are expanded to all their flavours.
	Flavours []string
	// Reason is that of Override and Quarantine.
	Reason string
	// Test is the name that Quarantine and Unquarantine give, and Until the start of a quarantine's last day, in UTC.
	Test  string
	Until time.Time
	// Login is the account that Allow names, as written but without "@".
	Login string
	// Types are the changes that Type asks for, in the order written.
	Types []TypeChange
	// Original is the pull request that Backport names.
	Original Ref
	// Wording is what follows the command's name, in the policy's own words.
	// Parse sets it where the other fields are not enough for String and Line.
	Wording string
}

// Mistake tells why a comment that was meant as a command is not one.
type Mistake struct {
	// Problem is one plain sentence, such as `There is no test named "gpus".`
	// It is text, not Markdown, and quotes at most a short piece of the comment.
	Problem string
	// Suggestion is the line that the writer probably meant, or empty.
	Suggestion string
	// Choices are the values that would have been right, or empty.
	Choices []string
	// Guess is true when even Kind is a guess, as for "plese test".
	Guess bool
}

// Options are the settings that a request or a block gives. Names are spelt as
// in the configuration. Lists are sorted and free of repeats, except With.
type Options struct {
	// Stages narrow Test and Retest. They are in lower case, and may be unknown to the policy.
	Stages []string
	// SetsEnable tells `enable none` from saying nothing about tests.
	SetsEnable bool
	// Enable holds optional tests. Naming a brand or flavour adds config.GPUTest.
	Enable []string
	// GPUs holds flavours and brands as asked for; cuda reads as nvidia and rocm as amd.
	GPUs []string
	// Ignore holds ignorable checks; it is empty for `ignore none`.
	Ignore    []string
	Workflows []string
	// With holds companion pull requests in the order written.
	With   []Ref
	Target config.Target
	// Variables are validated values by environment variable name.
	Variables map[string]string
}

// Ref names a pull request.
type Ref struct {
	// Repo is "owner/name" in lower case. A bare "#1" gets the policy's repository.
	Repo   string
	Number int
}

// TypeChange adds or removes a type label or a path label.
type TypeChange struct {
	Label  string
	Remove bool
}

// Role gives the right to some commands.
type Role string

// The roles. A lead is a signer or a release manager; a tester is a lead, anyone
// listed as one, or anyone allowed on the pull request.
const (
	Anyone         Role = "anyone"
	Author         Role = "author"
	Tester         Role = "tester"
	Signer         Role = "signer"
	Lead           Role = "lead"
	HoldManager    Role = "hold manager"
	IssueTracker   Role = "issue tracker"
	ReleaseManager Role = "release manager"
)

// Spec is one row of the command table.
type Spec struct {
	Kind Kind
	// Syntax holds the forms of the command, for people to read.
	Syntax []string
	// Summary says what the command does, in a sentence or two of Markdown.
	Summary string
	// Who may give the command on a pull request: any one role is enough.
	Who []Role
	// WhoOnIssues is the same for an issue, and empty if it has no meaning there.
	WhoOnIssues []Role
}

// IsVeto tells whether the command is a hold or a rejection.
func (c Command) IsVeto() bool { return c.Mistake == nil && (c.Kind == Hold || c.Kind == Reject) }
