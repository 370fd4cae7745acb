package labels

import (
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// To merge a pull request of a stack merges all below it, and pins none of their heads. So only the lowest
// ever merges. GitHub then moves the next one onto the stack's base, and rebases it.

// stack is stored data, like the types in stored.go.
type stack struct {
	// Base is the branch that the stack ends on.
	Base string `json:"base,omitempty"`
	// Below is the next open pull request down, as it was while this one's base branch was BelowOn.
	Below   int    `json:"below,omitempty"`
	BelowOn string `json:"below_on,omitempty"`
	// Passed is the required run from before the last move within the stack, and Files are those that it tested.
	Passed *run   `json:"passed,omitempty"`
	Files  []file `json:"files,omitempty"`
}

// Stack is where a pull request lies in one of GitHub's stacks.
type Stack struct {
	// In says that it is in one, and Raised that it is not on the stack's base yet.
	In, Raised bool
	// BelowKnown says that a StackRead has been applied for the present base branch.
	BelowKnown bool
}

// StackRead names the next open pull request down the stack, or is 0.
type StackRead struct{ Below int }

func (f StackRead) apply(st *step) { st.Stack.Below, st.Stack.BelowOn = f.Below, st.Head.Base }

func (r *reading) isRaised() bool { return r.Stack.Base != "" && r.Stack.Base != r.Head.Base }

func (r *reading) stackView() Stack {
	return Stack{In: r.Stack.Base != "", Raised: r.isRaised(), BelowKnown: r.Stack.BelowOn == r.Head.Base}
}

// noteStack takes a snapshot's word, except that a webhook need not mention the stack.
func (st *step) noteStack(f Snapshot) {
	switch {
	case f.StackBase != "":
		st.Stack.Base = f.StackBase
	case f.Cause == Read:
		st.Stack = stack{}
	}
}

// leaveHeadInStack comes before a change of head or base.
func (st *step) leaveHeadInStack() {
	if !st.isRaised() {
		return
	}
	// The new base and the rebased head come in two events. Between them it would seem to change other files.
	st.Thread.Stale = true
	if ran, tested := lists.Find(st.decidingRuns(), st.isRequired); tested && ran.is(RunPassed) && st.contentCurrent() {
		st.Stack.Passed, st.Stack.Files = &ran, st.Content.Files
	}
}

// lapseForNewBase keeps only the signatures that were given in a stack that ends on the new base, under the same rules.
func (st *step) lapseForNewBase(oldBase string) {
	sameRules := st.policy.Branch(oldBase) == st.branch()
	for category, signed := range st.Signatures {
		if signed.Status != "" && (signed.StackBase != st.Head.Base || !sameRules) {
			st.lapse(category, lapsedByChange, nil)
		}
	}
}

// hasPassToRepeat tells whether a pull request that passed higher up its stack has reached the bottom with the
// very same files. All else in it is then merged code, so to test it runs nothing that nobody asked for.
func (r *reading) hasPassToRepeat() bool {
	passed := r.Stack.Passed
	same := func(a, b file) bool { return a.Path == b.Path && a.Mode == b.Mode && a.Blob == b.Blob }
	return passed != nil && r.Stack.Base == r.Head.Base && r.contentCurrent() && !r.awaitsPrecheck() && !r.policy.Shadow &&
		r.isRequired(*passed) && len(r.decidingRuns()) == 0 && slices.EqualFunc(r.Stack.Files, r.Content.Files, same)
}

// repeatAtBottom tests a pull request again that has come down its stack.
func (j *judging) repeatAtBottom() Need {
	if !j.hasPassToRepeat() {
		if !j.isRaised() && len(j.decidingRuns()) > 0 {
			j.Stack.Passed, j.Stack.Files = nil, nil
		}
		return nil
	}
	need := j.repeat(*j.Stack.Passed)
	if need == nil {
		j.Stack.Passed, j.Stack.Files = nil, nil
	}
	return need
}

func (r *reading) stackBlockers() []Blocker {
	if !r.isRaised() {
		return nil
	}
	return []Blocker{{Kind: BlockedByStack, Why: r.whyRaised()}}
}

func (r *reading) whyRaised() string {
	below := "the pull request of " + code(r.Head.Base)
	if r.Stack.Below != 0 && r.Stack.BelowOn == r.Head.Base {
		below = fmt.Sprint("#", r.Stack.Below)
	}
	return "It lies above " + below + " in a stack, and waits until all below it have been merged into " + code(r.Stack.Base) + ", each on its own."
}
