package importer

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/cmsbot/pydata"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const periodsFile = "cmssw_l2/l2.json"

// signer is a person's categories, sorted.
type signer struct {
	pydata.Pos
	categories []string
}

// signers are by login, in lower case.
type signers map[string]signer

// addSigner keeps what two spellings of a login agree on, since only one of them is the person's to cms-bot.
func (m *importer) addSigner(to signers, name pydata.Str, categories []string) {
	login, ok := m.login(name)
	if !ok {
		return
	}
	categories = sortedSet(categories)
	if other, repeated := to[login]; repeated && !slices.Equal(other.categories, categories) {
		m.note(name.Pos, "%s is spelt another way on line %d, and keeps only the categories that both have", login, other.Line)
		categories = slices.DeleteFunc(categories, func(c string) bool { return !slices.Contains(other.categories, c) })
	}
	to[login] = signer{name.Pos, categories}
}

func (m *importer) signers(r repository) signers {
	listed := signers{}
	written := m.get(m.categories, "CMSSW_L2")
	pairs, complete := m.pairs(written, "CMSSW_L2")
	for _, p := range pairs {
		names, all := m.texts(p.value, "CMSSW_L2")
		complete = complete && all
		categories := lists.Map(names, func(name pydata.Str) string { return name.Text })
		m.addSigner(listed, p.key, categories)
	}
	file := path.Join(m.dataDir, "l2.json")
	if !r.official {
		return listed
	}
	if m.lostDataDir != nil {
		m.alarm(m.lostDataDir.Where(), "nobody signs, since this line leaves it open which l2.json decides; after it, set CONFIG_DIR to a directory of the checkout")
		return nil
	}
	text, err := m.readFile(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && strings.Join(strings.Fields(text), "") == "{}" {
		file = periodsFile
		text, err = m.readFile(file)
	}
	if errors.Is(err, fs.ErrNotExist) {
		m.note(top(file), "the file is missing, so the signers are those of CMSSW_L2")
		return listed
	} else if err != nil {
		m.alarm(top(file), "cannot read the whole file, so nobody signs: %v", err)
		return nil
	}
	current, ok := m.currentSigners(file, text)
	if ok && written != nil {
		m.compareSigners(listed, current, complete, file)
	}
	return current
}

func (m *importer) compareSigners(listed, current signers, complete bool, file string) {
	for login, person := range listed {
		for _, category := range person.categories {
			if !slices.Contains(current[login].categories, category) && !slices.Contains(machineCategories, category) {
				m.note(person.Pos, "%s does not sign %s: %s decides, and has no such period now", login, quote(category), file)
			}
		}
	}
	for login, person := range current {
		for _, category := range person.categories {
			if complete && !slices.Contains(listed[login].categories, category) && !slices.Contains(machineCategories, category) {
				m.note(person.Pos, "%s signs %s by this file, as under cms-bot, though CMSSW_L2 does not say so", login, quote(category))
			}
		}
	}
}

// history is one person's periods, still as JSON.
type history struct {
	name    pydata.Str
	periods json.RawMessage
}

func (m *importer) histories(file, text string) (histories []history, ok bool) {
	var whole map[string]json.RawMessage
	if err := json.Unmarshal([]byte(text), &whole); err != nil || whole == nil {
		at, cause := top(file), "it is not a JSON object"
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			cause = "it is not JSON: " + syntax.Error()
			at.Line += strings.Count(text[:max(syntax.Offset-1, 0)], "\n")
		}
		m.alarm(at, "cannot read the whole file, so nobody signs: %s", cause)
		return nil, false
	}
	// Once more, for the lines. The text is valid, so nothing fails.
	decoder := json.NewDecoder(strings.NewReader(text))
	_, _ = decoder.Token()
	at, counted, seen := top(file), int64(0), map[string]int{}
	for decoder.More() {
		token, _ := decoder.Token()
		name, _ := token.(string)
		at.Line += strings.Count(text[counted:decoder.InputOffset()], "\n")
		counted = decoder.InputOffset()
		_ = decoder.Decode(new(json.RawMessage))
		if first, repeated := seen[name]; repeated {
			m.note(histories[first].name.Pos, "%s is given again on line %d, and only the last one counts", quote(name), at.Line)
			histories[first].name.Pos = at
		} else {
			seen[name], histories = len(histories), append(histories, history{pydata.Str{Pos: at, Text: name}, whole[name]})
		}
	}
	return histories, true
}

type period struct {
	categories []string
	start, end time.Time
}

func parsePeriods(data json.RawMessage) (periods []period, ok bool) {
	var written []map[string]json.RawMessage
	if json.Unmarshal(data, &written) != nil {
		return nil, false
	}
	ok = true
	date := func(field json.RawMessage) time.Time {
		var seconds *float64
		if json.Unmarshal(field, &seconds) != nil || seconds == nil || *seconds < 0 || *seconds > 1e11 {
			ok = false
			return time.Time{}
		}
		return time.Unix(int64(*seconds), 0).UTC()
	}
	for _, fields := range written {
		p := period{start: date(fields["start_date"])}
		known := 2
		if end, ends := fields["end_date"]; ends {
			p.end, known = date(end), 3
		}
		// Another field may be a misspelt end.
		ok = ok && json.Unmarshal(fields["category"], &p.categories) == nil && len(fields) == known
		periods = append(periods, p)
	}
	return periods, ok
}

func (m *importer) currentSigners(file, text string) (current signers, ok bool) {
	histories, ok := m.histories(file, text)
	current, ended := signers{}, 0
	for _, h := range histories {
		periods, readable := parsePeriods(h.periods)
		if !readable {
			m.note(h.name.Pos, "cannot read the periods of %s, who signs nothing; each takes category, start_date and perhaps end_date, in Unix seconds", quote(h.name.Text))
			continue
		}
		// As in cms-bot, the first period that has not ended decides.
		for len(periods) > 0 && !periods[0].end.IsZero() && !m.options.Now.Before(periods[0].end) && !m.options.Now.Before(periods[0].start) {
			periods, ended = periods[1:], ended+1
		}
		if len(periods) > 0 && !m.options.Now.Before(periods[0].start) {
			m.addSigner(current, h.name, periods[0].categories)
			if end := periods[0].end; !end.IsZero() {
				m.note(h.name.Pos, "the period of %s ends on %s; a configuration has no dates, so change it then", quote(h.name.Text), end.Format(time.DateOnly))
			}
			periods = periods[1:]
		}
		for _, later := range periods {
			m.note(h.name.Pos, "the period of %s from %s is not in force, and is left out", quote(h.name.Text), later.start.Format(time.DateOnly))
		}
	}
	if ended > 0 {
		m.note(top(file), "periods that have ended are left out: %d", ended)
	}
	return current, ok
}
