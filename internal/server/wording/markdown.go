// Package wording holds everything that the bot writes on GitHub, apart from the
// decisions. Whatever comes from people or jobs is shown as text: no markup,
// mention or command gets through.
package wording

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

const (
	// maxBody is in bytes, and leaves room under GitHub's 65,535 for the hidden key.
	maxBody = 60000
	maxCode = 300
	// maxMentions stays under the 50 or so that GitHub notifies from one comment.
	maxMentions = 45
	maxNames    = 8
	// unfolded is how many items a list shows before the rest is folded away, if it has more than maxUnfolded.
	unfolded    = 6
	maxUnfolded = unfolded + 2
)

func clip(text string, runes int) string {
	if utf8.RuneCountInString(text) <= runes {
		return text
	}
	return string([]rune(text)[:runes]) + "…"
}

// fenceFor returns a run of at least least backticks that text does not hold.
func fenceFor(text string, least int) string {
	fence := strings.Repeat("`", least)
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence
}

// Code shows one line of any text exactly as it is.
func Code(text string) string {
	text = strings.TrimSpace(safetext.Printable(clip(text, maxCode)))
	if text == "" {
		return "` `"
	}
	if fence := fenceFor(text, 1); len(fence) > 1 {
		return fence + " " + text + " " + fence
	}
	return "`" + text + "`"
}

// block shows several lines of any text exactly as they are.
func block(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(safetext.Printable(clip(line, 1000)), " ")
	}
	text = strings.Join(lines, "\n")
	fence := fenceFor(text, 3)
	return fence + "text\n" + text + "\n" + fence
}

var (
	// An underscore inside a word is not markup, and names read better without a backslash.
	markup = regexp.MustCompile("[\\\\`*\\[\\]<>|~&!$]|\\b_|_\\b")
	// GitHub turns these into mentions and links whatever is escaped.
	linking = strings.NewReplacer("@", "@\u200b", "#", "#\u200b", "://", ":\u200b//", "www.", "www\u200b.")
)

// plain shows a sentence that may quote anything, as running text.
func plain(text string) string {
	return linking.Replace(markup.ReplaceAllString(safetext.Printable(clip(text, 2*maxCode)), `\$0`))
}

// codes quotes the first few of some names.
func codes(names []string, most int) string {
	text := strings.Join(lists.Map(names[:min(len(names), most)], Code), ", ")
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}

// joined is codes for a sentence, with a conjunction before the last name.
func joined(names []string, conjunction string, most int) string {
	if last := len(names) - 1; last > 0 && last < most {
		return codes(names[:last], most) + " " + conjunction + " " + Code(names[last])
	}
	return codes(names, most)
}

// names lists people of whom any one will do, without notifying them.
func names(people config.People) string {
	return joined(slices.Concat(people.Teams, people.Logins), "or", maxNames)
}

var mentionable = regexp.MustCompile(`^\w[\w-]*$`)

// address notifies one person. Any other name, such as an App's, is only shown.
func address(login string) string {
	if !mentionable.MatchString(login) {
		return Code(login)
	}
	return "@" + login
}

// Commit shows a commit by its short name.
func Commit(sha string) string { return Code(sha[:min(len(sha), 7)]) }

func link(text, url string) string {
	if url == "" {
		return text
	}
	return "[" + text + "](" + url + ")"
}

// Plural gives a count with its noun, as in "2 jobs".
func Plural(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

func duration(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", int(d.Seconds()))
	case d < time.Hour:
		return fmt.Sprintf("%d min", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h %d min", int(d.Hours()), int(d.Minutes())%60)
	}
	return Plural(int(d.Hours()/24), "day")
}

// page gathers paragraphs, and leaves out what would take it over GitHub's limit.
type page struct {
	text strings.Builder
	cut  bool
}

const cutNote = "The rest is left out: it would not fit in a comment."

func (p *page) add(paragraph string) {
	switch {
	case paragraph == "":
	case p.text.Len()+len(paragraph) > maxBody:
		p.cut = true
	default:
		p.text.WriteString(paragraph + "\n\n")
	}
}

func (p *page) addf(format string, args ...any) { p.add(fmt.Sprintf(format, args...)) }

// mention adds a line that notifies people, if there are any.
func (p *page) mention(people config.People) {
	all := slices.Concat(people.Teams, people.Logins)
	if len(all) > maxMentions {
		p.addf("cc @%s (and %d more, whom one comment cannot notify)", strings.Join(all[:maxMentions], " @"), len(all)-maxMentions)
	} else if len(all) > 0 {
		p.add("cc @" + strings.Join(all, " @"))
	}
}

// list adds a bulleted list, with all but the first few items folded.
func (p *page) list(items []string) {
	if len(items) <= maxUnfolded {
		p.add(p.bullets(items))
		return
	}
	p.add(p.bullets(items[:unfolded]))
	p.foldedList(fmt.Sprintf("%d more", len(items)-unfolded), items[unfolded:])
}

func (p *page) foldedList(summary string, items []string) { p.fold(summary, p.bullets(items)) }

// fold adds a section that is closed until clicked. The summary is HTML.
func (p *page) fold(summary, body string) {
	if body != "" {
		p.add("<details><summary>" + summary + "</summary>\n\n" + body + "\n\n</details>")
	}
}

// bullets formats as many items as fit in half of the room that is left.
func (p *page) bullets(items []string) string {
	var text strings.Builder
	room := (maxBody - p.text.Len()) / 2
	for i, item := range items {
		if text.Len()+len(item) > room {
			fmt.Fprintf(&text, "- and %d more\n", len(items)-i)
			break
		}
		text.WriteString("- " + item + "\n")
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func (p *page) String() string {
	if p.cut {
		return p.text.String() + cutNote
	}
	return strings.TrimSuffix(p.text.String(), "\n\n")
}

// WithoutMarkup turns one of the state machine's reasons into plain text.
func WithoutMarkup(reason string) string { return strings.ReplaceAll(reason, "`", "") }
