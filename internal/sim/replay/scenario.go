// Package replay plays scenarios through the real bot, against the stand-in for
// GitHub and on a simulated clock. docs/reference/replay.md describes the format.
package replay

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const (
	// threadNumber is the number of the pull request or issue under test.
	threadNumber = 100
	defaultGap   = 10 * time.Minute
)

// The words that the format takes as values.
const (
	kindPull  = "pr"
	kindIssue = "issue"

	stateOpen   = "open"
	stateClosed = "closed"
	stateMerged = "merged"

	success = "success"
	failure = "failure"
	pending = "pending"
	none    = "none"

	deliverTwice = "twice"
	deliverNever = "never"
	deliverLate  = "late"
)

type (
	text   = yamlfile.Value[string]
	number = yamlfile.Value[int]
	// files maps a path to its content, or to nil to remove it.
	files = map[string]*string
	// testResults maps a flavour and a test to its failure text, or to nil for a pass.
	testResults = map[string]map[string]*string
	// jobNumbers maps a stage or a flavour, and then a name, to a number as it is written.
	jobNumbers = yamlfile.Map[yamlfile.Map[string]]
)

type scenario struct {
	yamlfile.Pos
	Name    string                  `yaml:"name"`
	Repo    text                    `yaml:"repo"`
	Kind    text                    `yaml:"kind"`
	Base    string                  `yaml:"base"`
	Author  text                    `yaml:"author"`
	Private bool                    `yaml:"private"`
	Writers []text                  `yaml:"writers"`
	Teams   yamlfile.Map[[]text]    `yaml:"teams"`
	Others  []otherPull             `yaml:"others"`
	Steps   yamlfile.Value[[]*step] `yaml:"steps"`

	BaseFiles map[string]string `yaml:"base_files"`
}

// otherPull is a pull request beside the one under test. As an action it changes that one's state.
type otherPull struct {
	yamlfile.Pos
	Repo   text `yaml:"repo"`
	Number int  `yaml:"number"`
	State  text `yaml:"state"`
}

type step struct {
	yamlfile.Pos
	Open       yamlfile.Value[openAction]     `yaml:"open"`
	Comment    yamlfile.Value[commentAction]  `yaml:"comment"`
	Edit       yamlfile.Value[editAction]     `yaml:"edit"`
	Delete     yamlfile.Value[deleteAction]   `yaml:"delete"`
	Review     yamlfile.Value[reviewAction]   `yaml:"review"`
	Dismiss    yamlfile.Value[dismissAction]  `yaml:"dismiss"`
	Push       yamlfile.Value[pushAction]     `yaml:"push"`
	Rebase     yamlfile.Value[rebaseAction]   `yaml:"rebase"`
	Race       yamlfile.Value[raceAction]     `yaml:"race"`
	Retarget   yamlfile.Value[retargetAction] `yaml:"retarget"`
	Ready      yamlfile.Value[readyAction]    `yaml:"ready"`
	Draft      yamlfile.Value[draftAction]    `yaml:"draft"`
	Button     yamlfile.Value[buttonAction]   `yaml:"button"`
	Label      yamlfile.Value[labelAction]    `yaml:"label"`
	Rerun      yamlfile.Value[rerunAction]    `yaml:"rerun"`
	Other      yamlfile.Value[otherPull]      `yaml:"other"`
	Land       yamlfile.Value[landAction]     `yaml:"land"`
	Finish     yamlfile.Value[finishAction]   `yaml:"finish"`
	CodeChecks yamlfile.Value[precheckAction] `yaml:"code_checks"`
	Restart    yamlfile.Value[restartAction]  `yaml:"restart"`
	Reload     yamlfile.Value[reloadAction]   `yaml:"reload"`
	IB         yamlfile.Value[ibAction]       `yaml:"ib"`

	After   number      `yaml:"after"`
	Deliver text        `yaml:"deliver"`
	Expect  expectation `yaml:"expect"`

	// action is the one that the step holds, once the scenario has been checked.
	action action
}

// action is what happens in a step.
type action interface {
	// check reports what is wrong with the action as written, and fills in its defaults.
	check(c *checker)
	do(p *player) error
	// String describes the action in one line.
	String() string
}

// givenAction is an action with its key and place in the file.
type givenAction struct {
	yamlfile.Pos
	key    string
	set    bool
	action action
}

func given[T any, A interface {
	*T
	action
}](key string, value *yamlfile.Value[T]) givenAction {
	return givenAction{value.Pos, key, value.Set, A(&value.V)}
}

// actions lists every action that a step can hold, given or not.
func (s *step) actions() []givenAction {
	return []givenAction{
		given("open", &s.Open), given("comment", &s.Comment), given("edit", &s.Edit), given("delete", &s.Delete),
		given("review", &s.Review), given("dismiss", &s.Dismiss), given("push", &s.Push), given("rebase", &s.Rebase),
		given("race", &s.Race), given("retarget", &s.Retarget), given("ready", &s.Ready), given("draft", &s.Draft),
		given("button", &s.Button), given("label", &s.Label), given("rerun", &s.Rerun), given("other", &s.Other),
		given("finish", &s.Finish), given("code_checks", &s.CodeChecks), given("restart", &s.Restart), given("ib", &s.IB),
		given("reload", &s.Reload), given("land", &s.Land),
	}
}

// gap is the time from the previous step to this one.
func (s *step) gap() time.Duration {
	if s.After.Set {
		return time.Duration(s.After.V) * time.Second
	}
	return defaultGap
}
