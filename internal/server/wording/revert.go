package wording

import (
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/labels"
)

// KindRevert is the kind of a revert's description, and of the comment that names it.
const KindRevert = "revert"

// maxRevertedTitle leaves room under GitHub's 256 characters.
const maxRevertedTitle = 240

// RevertTitle quotes a pull request's title. A merge copies it into a commit's message, where it must not mention or close anything.
func RevertTitle(title string) string {
	return `Revert "` + clip(linking.Replace(strings.TrimSpace(safetext.Printable(title))), maxRevertedTitle) + `"`
}

// RevertDescription describes the revert of a pull request. The reason is Markdown.
func RevertDescription(reverted int, why string) string {
	var p page
	p.addf("Reverts #%d.", reverted)
	p.add(why)
	return p.String()
}

// RevertAskedBy is the reason for a revert that someone asked for.
func RevertAskedBy(login string) string { return Code(login) + " asked for it there." }

// RevertedBy names the revert of a pull request, by its state.
func RevertedBy(revert int, state string) string {
	switch labels.ThreadState(state) {
	case labels.Merged:
		return fmt.Sprintf("This pull request has been reverted by #%d.", revert)
	case labels.Closed:
		return fmt.Sprintf("The revert of this pull request, #%d, was closed, so no other is opened. Reopen it if it is still wanted.", revert)
	}
	return fmt.Sprintf("Pull request #%d reverts this one. It needs tests and signatures like any other.", revert)
}

// RevertNeeds says that a revert failed for lack of a permission.
func RevertNeeds(permission string) string {
	return fmt.Sprintf("No revert was opened: the App lacks the permission %s. An owner can grant it, and a lead can then comment `revert`. "+
		"Anyone with write access can press **Revert** on this page instead.", Code(permission+": write"))
}

// RevertRefused passes on GitHub's refusal to revert a pull request.
func RevertRefused(message, branch string) string {
	return fmt.Sprintf("No revert was opened. GitHub says: %s\n\nIf later changes conflict with it, run `git revert` on a branch from %s, "+
		"resolve the conflicts and open a pull request.", plain(message), Code(branch))
}
