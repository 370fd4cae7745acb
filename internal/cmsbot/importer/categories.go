package importer

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cmsbot/pydata"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// These names are in cms-bot's code.
const (
	releaseCategory  = "orp"
	externalCategory = "externals"
)

// unreadCategory owns the paths whose owners are not all known. Nobody signs it,
// so it holds their pull requests back and gives nobody a right.
const unreadCategory = "unread-owners"

// machineCategories are signed by results here, not by people.
var machineCategories = []string{"tests", "code-checks"}

type category struct {
	signers, watchers []string
	packages          []pydata.Str
	approvedByTests   bool
}

// ownership is the categories, by their names in cms-bot.
type ownership struct {
	categories map[string]*category
	refused    map[string]bool
	// incomplete is set if any package may have an owner that is not known.
	incomplete bool
}

// category returns nil for a name that cannot be one here.
func (m *importer) category(o *ownership, name pydata.Str) *category {
	if o.categories[name.Text] == nil && !o.refused[name.Text] {
		const trial = "repositories: [a/b]\npipelines: {p: {stages: {s: s}}}\ncategories: {%s: {vacant: true}}"
		parsed, err := config.Parse("", fmt.Appendf(nil, trial, yamlfile.Text(name.Text)))
		if err == nil && parsed.Repositories[0].Categories[0].Name == strings.ToLower(name.Text) && !o.clashes(name.Text) {
			o.categories[name.Text] = &category{}
		} else {
			o.refused[name.Text] = true
			m.alarm(name.Pos, "%s cannot be the name of a category here; nobody signs it, and its packages wait for %s", quote(name.Text), unreadCategory)
		}
	}
	return o.categories[name.Text]
}

// clashes tells whether name would be taken for another category, whose signers would then sign for both.
func (o *ownership) clashes(name string) bool {
	others := slices.AppendSeq([]string{unreadCategory, releaseCategory, externalCategory}, maps.Keys(o.categories))
	return name == unreadCategory || slices.ContainsFunc(others, func(other string) bool { return other != name && strings.EqualFold(other, name) })
}

func (o *ownership) unread() *category {
	if o.categories[unreadCategory] == nil {
		o.categories[unreadCategory] = &category{}
	}
	return o.categories[unreadCategory]
}

const maxCategories = 500

func (m *importer) ownership(r repository, account string) *ownership {
	o := &ownership{categories: map[string]*category{}, refused: map[string]bool{unreadCategory: true}}
	owners := ofRepository(m.get(m.categories, "CMSSW_CATEGORIES"), r)
	pairs, complete := m.pairs(owners, "CMSSW_CATEGORIES")
	for _, p := range pairs {
		packages, all := m.texts(p.value, "CMSSW_CATEGORIES")
		complete = complete && all
		if len(packages) == 0 && slices.Contains(machineCategories, p.key.Text) || m.tooManyCategories(o, p.key.Pos) {
			continue
		}
		if c := m.ownCategory(o, p.key); c != nil {
			c.packages = packages
		} else if len(packages) > 0 {
			o.unread().packages = append(o.unread().packages, packages...)
		}
	}
	if o.incomplete = !complete; o.incomplete {
		m.alarm(owners.Where(), "not all owners are known, so every pull request waits for %s, which nobody signs; mend the lines and import again", unreadCategory)
		o.unread()
	}
	m.addSigners(o, r, account)
	if r.official {
		m.category(o, pydata.Str{Text: releaseCategory})
	}
	automatic, _ := m.texts(m.get(m.categories, "CATS_TO_APPROVE_ON_TEST"), "CATS_TO_APPROVE_ON_TEST")
	for _, name := range automatic {
		if c := o.categories[name.Text]; c != nil && name.Text != releaseCategory && name.Text != unreadCategory {
			c.approvedByTests = true
		} else {
			m.note(name.Pos, "%s is no category that tests can approve", quote(name.Text))
		}
	}
	return o
}

// ownCategory is category for a name from the checkout, which may not be unreadCategory.
func (m *importer) ownCategory(o *ownership, name pydata.Str) *category {
	if name.Text == unreadCategory {
		m.note(name.Pos, "%s is the import's own category, and nobody signs it", unreadCategory)
		return nil
	}
	return m.category(o, name)
}

func (m *importer) tooManyCategories(o *ownership, at pydata.Pos) bool {
	if len(o.categories)+len(o.refused) > maxCategories && m.err == nil {
		m.err = fmt.Errorf("%s: there are more than %d categories", at, maxCategories)
	}
	return m.err != nil
}

func (m *importer) addSigners(o *ownership, r repository, account string) {
	people := m.signers(r)
	for _, login := range slices.Sorted(maps.Keys(people)) {
		person := people[login]
		for _, name := range person.categories {
			switch {
			case m.tooManyCategories(o, person.Pos):
				return
			case slices.Contains(machineCategories, name) && login != account:
				m.note(person.Pos, "%s cannot sign %s: here only results do", login, name)
			case slices.Contains(machineCategories, name):
			default:
				if c := m.ownCategory(o, pydata.Str{Pos: person.Pos, Text: name}); c != nil {
					c.signers = append(c.signers, login)
				}
			}
		}
	}
}

// owning returns the categories that list one of these packages.
func (o *ownership) owning(packages ...string) []string {
	var names []string
	for name, c := range o.categories {
		if slices.ContainsFunc(c.packages, func(p pydata.Str) bool { return slices.Contains(packages, p.Text) }) {
			names = append(names, name)
		}
	}
	return names
}

// wholeOwners returns the categories of a repository whose files are all one package.
func (m *importer) wholeOwners(o *ownership, r repository) (names []string, whole bool) {
	function, argument := m.get(m.settings, "file2Package"), pydata.Value(&pydata.Unknown{})
	var packages []string
	if r.external {
		m.category(o, pydata.Str{Text: externalCategory})
		names, packages = []string{externalCategory}, []string{externalCategory + "/" + r.String()}
		function, argument = m.get(m.categories, "external_to_package"), pydata.Str{Text: r.String()}
	} else if function == nil {
		return nil, false
	}
	known := true
	if function != nil {
		var name pydata.Str
		if name, known = m.py.Call(function, argument).(pydata.Str); known {
			packages = append(packages, name.Text)
		} else {
			m.alarm(function.Where(), "cannot tell which package this gives, so every pull request of %s waits for %s, which nobody signs", r, unreadCategory)
		}
	}
	if !known || o.incomplete {
		o.unread()
		names = append(names, unreadCategory)
	}
	return sortedSet(names, o.owning(packages...)), true
}

var plainPath = regexp.MustCompile(`^\w[\w.+-]*(/\w[\w.+-]*)*/?$`)

// paths returns the patterns of a category's packages. To cms-bot a file's
// package is the first two parts of its path, so one part is a file in the root.
func (m *importer) paths(c *category) []string {
	var patterns []string
	for _, p := range c.packages {
		switch parts := strings.Split(p.Text, "/"); {
		case len(parts) == 3 && parts[0] == externalCategory:
			m.note(p.Pos, "%s is another repository, and counts when that is imported", quote(p.Text))
		case len(parts) > 2 || slices.Contains(parts, "") || safetext.Printable(p.Text) != p.Text:
			m.note(p.Pos, "%s is no package or root file, so it never matched, and is left out", quote(p.Text))
		case len(parts) == 1:
			patterns = append(patterns, expression(regexp.QuoteMeta(p.Text)+"$"))
		case plainPath.MatchString(p.Text):
			patterns = append(patterns, p.Text)
		default:
			patterns = append(patterns, expression(regexp.QuoteMeta(p.Text)+"(/|$)"))
		}
	}
	return sortedSet(patterns)
}

func (m *importer) writeCategories(doc *document, o *ownership, byPath bool) {
	doc.section("categories:")
	for _, name := range slices.Sorted(maps.Keys(o.categories)) {
		c := o.categories[name]
		if name == unreadCategory {
			doc.add(1, "# The import could not read all the owners of these paths. Nobody signs this category.")
		}
		doc.add(1, "%s:", yamlfile.Text(name))
		doc.list(2, "signers", c.signers)
		if c.approvedByTests {
			doc.add(2, "approved_by_tests: true")
		} else if len(c.signers) == 0 {
			doc.add(2, "vacant: true")
		}
		doc.list(2, "watchers", sortedSet(c.watchers))
		if name == unreadCategory && o.incomplete {
			doc.list(2, "paths", []string{"**"})
		} else if byPath {
			doc.list(2, "paths", m.paths(c))
		}
	}
}
