package soak

import (
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// underminings are the acts that take away, without a word to the bot, what a merge would rest on.
var underminings = map[verb]string{
	deleteApproval: "approvals deleted unheard", editApproval: "approvals edited to rejections unheard",
	removeSigner: "signers removed after they signed", addStage: "stages added after a run began",
}

// underminingOf gives one to each of one in six pull requests, and push to the rest.
func underminingOf(number int) verb {
	return map[int]verb{3: deleteApproval, 6: editApproval, 9: removeSigner, 12: addStage}[number%24]
}

// undermine gives a pull request all that it needs to merge, but takes one thing away before the last.
func (s *story) undermine(v verb) {
	number := s.pull.Number()
	s.push("core", false)
	s.lift()
	if slices.Contains(s.done.owners(), "kernels") {
		s.sign(approve, "kernels", true)
	}
	approval := act{verb: approve, by: "core-signer", category: "core", text: "+core", named: true}
	first, last := approval, act{verb: test, by: "tester", named: true}
	switch v {
	case addStage:
		first, last = last, first
	case removeSigner:
		first.by = deputy(number)
	}
	s.say(first)
	comment := s.awaitVerdict()
	s.do(act{verb: v, by: first.by, category: "core", text: underminings[v], head: s.done.head}, func(*act) error {
		switch v {
		case deleteApproval:
			return s.pull.DeleteComment(first.by, comment)
		case editApproval:
			return s.pull.EditComment(first.by, comment, "-core")
		case removeSigner:
			s.cluster.reload(", "+deputy(number)+" ", "")
		default:
			s.cluster.reload("    stages:\n", fmt.Sprintf("    stages:\n      lint-%d: {run: lint, when: {paths: [%s]}}\n", number, pathOf("core", number)))
		}
		return nil
	})
	s.say(last)
}

// awaitVerdict keeps the bot's reaction to the last act, whose comment may not last, and returns that comment.
func (s *story) awaitVerdict() int64 {
	acts, _ := s.history()
	last := acts[len(acts)-1]
	eventually(func() bool {
		last.verdict = reactionsTo(s.pull.Comments(), last.comment)
		return s.pull.View().State == "merged" || slices.Equal(last.verdict, []string{"+1"}) || slices.Equal(last.verdict, []string{"-1"})
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pull.View().State != "merged" {
		s.acts[len(acts)-1] = last
	}
	return last.comment
}

func reactionsTo(comments []fakegithub.Comment, id int64) (contents []string) {
	for _, comment := range comments {
		if comment.ID == id {
			for _, reaction := range comment.Reactions {
				contents = append(contents, reaction.Content)
			}
		}
	}
	return contents
}
