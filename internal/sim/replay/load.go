package replay

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const (
	// maxSeconds bounds a length of time in a scenario: ten years.
	maxSeconds = 10 * 365 * 24 * 60 * 60
	maxNumber  = 100_000_000
)

var (
	loginPattern = regexp.MustCompile(`^[\w.-]+(\[bot\])?$`)
	pairPattern  = regexp.MustCompile(`^[\w.-]+/[\w.-]+$`)
)

// Find replaces each directory among paths by the JSON and YAML files below it,
// in order of name. Other paths stay, to be reported when they are read.
func Find(paths []string) ([]string, error) {
	var found []string
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			found = append(found, path)
			continue
		}
		below, err := scenariosBelow(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if len(below) == 0 {
			return nil, fmt.Errorf("%s holds no .json, .yaml or .yml file", path)
		}
		found = append(found, below...)
	}
	return found, nil
}

func scenariosBelow(directory string) (found []string, err error) {
	err = fs.WalkDir(os.DirFS(directory), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && !entry.IsDir() && slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(name))) {
			found = append(found, filepath.Join(directory, name))
		}
		return nil
	})
	return found, err
}

func nameOfFile(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

func load(path string, options Options) (*scenario, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	return parse(path, data, options)
}

// parse returns a scenario with its defaults filled in, or yamlfile.Problems.
func parse(path string, data []byte, options Options) (*scenario, error) {
	c := &checker{Report: &yamlfile.Report{File: path}, scenario: &scenario{}, configuration: options.Config, execute: options.Execute}
	if yamlfile.Decode(c.Report, data, c.scenario) {
		c.scenario.Name = cmp.Or(c.scenario.Name, nameOfFile(path))
		c.checkRepository()
		c.checkPeople()
		c.checkOthers()
		c.checkSteps()
	}
	return c.scenario, c.Err()
}

// checker finds what is wrong with a scenario before any of it is played.
type checker struct {
	*yamlfile.Report
	scenario *scenario
	// index and given are the step being checked and its action.
	index int
	given givenAction
	// opened tells whether an earlier step opened the thread.
	opened bool
	// configuration is the one in force at the step.
	configuration *config.Config
	execute       bool
}

func (c *checker) checkRepository() {
	s, configuration := c.scenario, c.configuration
	names := plan.RepositoryNames(configuration)
	switch policy := configuration.Repository(strings.TrimSpace(s.Repo.V)); {
	case policy != nil:
		s.Repo.V = policy.Name
	case s.Repo.V != "":
		c.Unknown(s.Repo.Pos, "repository", s.Repo.V, names)
	case len(names) == 1:
		s.Repo.V = names[0]
	default:
		c.Add(s.Pos, "nothing says which repository this plays in", `add "repo:" with one of: `+strings.Join(names, ", "))
	}
	c.choice(&s.Kind, "kind", kindPull, kindIssue)
	s.Kind.V, s.Base = cmp.Or(s.Kind.V, kindPull), strings.TrimSpace(s.Base)
}

func (c *checker) checkPeople() {
	s := c.scenario
	s.Author.V = cmp.Or(s.Author.V, "author")
	c.login(&s.Author)
	for i := range s.Writers {
		c.login(&s.Writers[i])
	}
	for i := range s.Teams {
		team := &s.Teams[i]
		if team.Key = strings.ToLower(strings.TrimPrefix(team.Key, "@")); !pairPattern.MatchString(team.Key) {
			c.Add(team.Pos, yamlfile.Quote(team.Key)+" is not a team", `write it as "organisation/team"`)
		}
		for j := range team.Value {
			c.login(&team.Value[j])
		}
	}
}

func (c *checker) checkOthers() {
	others := c.scenario.Others
	for i := range others {
		other := &others[i]
		c.checkOther(other)
		other.State.V = cmp.Or(other.State.V, stateOpen)
		underTest := otherPull{Repo: c.scenario.Repo, Number: threadNumber}
		if other.is(underTest) || slices.ContainsFunc(others[:i], other.is) {
			c.Add(other.Pos, other.name()+" exists already", fmt.Sprintf("give it another number; the one under test is %d", threadNumber))
		}
	}
}

func (c *checker) checkOther(other *otherPull) {
	other.Repo.V = cmp.Or(strings.TrimSpace(other.Repo.V), c.scenario.Repo.V)
	if other.Repo.Set && !pairPattern.MatchString(other.Repo.V) {
		c.Add(other.Repo.Pos, yamlfile.Quote(other.Repo.V)+" is not a repository", `write it as "owner/name"`)
	}
	if other.Number < 1 {
		c.Add(other.Pos, "this pull request has no number", `add "number:" with 1 or more`)
	}
	c.choice(&other.State, "state", stateOpen, stateClosed, stateMerged)
}

func (c *checker) checkSteps() {
	steps := c.scenario.Steps
	if len(steps.V) == 0 {
		c.Add(cmp.Or(steps.Pos, c.scenario.Pos), "the scenario has no steps", `list them under "steps:", starting with "- open:"`)
	}
	for i, s := range steps.V {
		c.index = i
		if c.pickAction(s) {
			s.action.check(c)
		}
		c.choice(&s.Deliver, "way to deliver", deliverTwice, deliverNever, deliverLate)
		c.within(s.After, "after", 0, maxSeconds)
		s.Expect.check(c, s)
	}
}

func (c *checker) pickAction(s *step) bool {
	var keys []string
	for _, candidate := range s.actions() {
		keys = append(keys, candidate.key)
		switch {
		case !candidate.set:
		case s.action == nil:
			s.action, c.given = candidate.action, candidate
		default:
			c.Add(candidate.Pos, fmt.Sprintf("step %d has two actions, %q and %q", c.index, c.given.key, candidate.key),
				`give each its own step, starting with "- "`)
		}
	}
	if s.action == nil {
		c.Add(s.Pos, fmt.Sprintf("step %d has no action", c.index), "give it one of: "+strings.Join(keys, ", "))
	}
	return s.action != nil
}

// refuse reports a problem with the action being checked.
func (c *checker) refuse(cause, fix string) {
	c.Add(c.given.Pos, fmt.Sprintf("%q %s", c.given.key, cause), fix)
}

// needMadeUpJobs is for what says how jobs end.
func (c *checker) needMadeUpJobs() {
	if c.execute {
		c.refuse("says how jobs end, and with --execute their scripts decide that", "remove it; a step lasts until its jobs have ended")
	}
}

func (c *checker) needThread() {
	if !c.opened {
		c.refuse("comes before the thread is opened", `put an "open" step before it`)
		c.opened = true // once is enough
	}
}

func (c *checker) needPull() {
	c.needThread()
	if c.scenario.Kind.V == kindIssue {
		c.refuse("needs a pull request, and this is an issue", `remove the step, or write "kind: pr"`)
	}
}

func (c *checker) need(key string, present bool) {
	if !present {
		c.refuse(fmt.Sprintf("needs %q", key), "add it")
	}
}

// by checks who acts. Without a fallback the action must say.
func (c *checker) by(login *text, fallback string) {
	if login.V = cmp.Or(login.V, fallback); login.V == "" {
		c.need("by", false)
	} else if login.Set {
		c.login(login)
	}
}

func (c *checker) login(login *text) {
	if login.V = strings.TrimPrefix(strings.TrimSpace(login.V), "@"); !loginPattern.MatchString(login.V) {
		c.Add(login.Pos, yamlfile.Quote(login.V)+" is not a login", "use letters, digits and hyphens")
	}
}

// choice checks a word, if it is given, and puts it in lower case.
func (c *checker) choice(value *text, what string, known ...string) {
	if value.V = strings.ToLower(strings.TrimSpace(value.V)); value.V != "" && !slices.Contains(known, value.V) {
		c.Unknown(value.Pos, what, value.V, known)
	}
}

func (c *checker) within(value number, key string, least, most int) {
	if value.Set && (value.V < least || value.V > most) {
		c.Add(value.Pos, fmt.Sprintf("%q is %d", key, value.V), fmt.Sprintf("give a number from %d to %d", least, most))
	}
}

// earlier returns the step that a reference names, or nil if it is absent or wrong.
func (c *checker) earlier(reference number) *step {
	if !reference.Set {
		return nil
	}
	if reference.V < 0 || reference.V >= c.index {
		c.Add(reference.Pos, fmt.Sprintf("step %d does not come before this one, which is step %d", reference.V, c.index), "count the steps from 0")
		return nil
	}
	return c.scenario.Steps.V[reference.V]
}

// earlierOf returns the action that a required reference names, which must be of type A.
func earlierOf[A any](c *checker, reference number, what string) (action A, ok bool) {
	c.need("step", reference.Set)
	if s := c.earlier(reference); s != nil {
		if action, ok = s.action.(A); !ok {
			c.Add(reference.Pos, fmt.Sprintf("step %d is not a %s", reference.V, what), "count the steps from 0")
		}
	}
	return action, ok
}
