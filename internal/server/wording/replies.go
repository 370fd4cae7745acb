package wording

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/labels"
)

var reactions = map[labels.Verdict]string{labels.Done: "+1", labels.Waiting: "eyes", labels.Refused: "-1", labels.Unclear: "confused"}

// Reaction returns the reaction for a verdict, or "" for none.
func Reaction(verdict labels.Verdict) string { return reactions[verdict] }

// Reply returns the comment that answers a command.
func (t Thread) Reply(a labels.Answer) string {
	var p page
	to := address(a.To.Login) + " "
	switch mistake := a.Command.Mistake; {
	case a.Verdict == labels.Done && a.Command.Kind == commands.Help:
		p.add(to + "A command is the first line of a comment. These work here:")
		t.addHelp(&p)
	case a.Verdict == labels.Done && a.Command.Kind == commands.Quarantine:
		p.add(to + t.quarantineBegun(a.Command))
	case a.Verdict == labels.Done && a.Why != "":
		p.add(to + "**Started.** " + a.Why)
	case a.Verdict == labels.Done:
		_, title := t.Verdict()
		p.add(to + "**" + plain(title) + ".**")
		t.addBlockers(&p)
		for _, run := range t.View.Runs {
			t.addRun(&p, run, true)
		}
	case a.Why == "" && mistake != nil:
		p.add(to + "**Not understood.** " + plain(mistake.Problem))
		addHints(&p, mistake)
	default:
		p.add(to + "**" + notDone(a) + "** " + a.Why)
		if !a.Who.Empty() {
			p.add("You can ask " + names(a.Who) + ".")
		}
		if a.Retry != "" {
			p.add("If you mean the pull request as it is now, comment:")
			p.add(block(a.Retry))
		}
	}
	return p.String()
}

func notDone(a labels.Answer) string {
	switch {
	case a.Source.Origin == labels.FromReview:
		return "Your review does not count as a signature."
	case a.Command.Kind == commands.Merge:
		return "Not merged."
	case a.Command.Kind == commands.Approve:
		return "Not signed."
	case slices.Contains([]commands.Kind{commands.Test, commands.Build, commands.Retest}, a.Command.Kind):
		return "Not started."
	}
	return "Nothing was done."
}

func addHints(p *page, mistake *commands.Mistake) {
	if mistake.Suggestion != "" {
		p.add("Did you mean this?")
		p.add(block(mistake.Suggestion))
	}
	switch {
	case len(mistake.Choices) > 2*maxNames:
		p.fold("The choices", codes(mistake.Choices, 300))
	case len(mistake.Choices) > 0:
		p.add("The choices: " + codes(mistake.Choices, 2*maxNames) + ".")
	}
}

func (t Thread) addHelp(p *page) {
	var items []string
	for _, spec := range commands.Table() {
		roles := spec.Who
		if !t.View.PullRequest {
			roles = spec.WhoOnIssues
		}
		examples := commands.Examples(spec.Kind, t.Policy)
		if len(roles) == 0 || len(examples) == 0 {
			continue
		}
		who := lists.Map(roles, func(role commands.Role) string { return string(role) })
		example, _, _ := strings.Cut(examples[0], "\n")
		gist, _, _ := strings.Cut(spec.Summary, ". ")
		items = append(items, Code(example)+" ("+strings.Join(who, ", ")+"): "+strings.TrimSuffix(gist, ".")+".")
	}
	p.foldedList(Plural(len(items), "command"), items)
	if url := t.Links.to("/commands"); url != "" {
		p.add(link("The full reference", url))
	}
}
