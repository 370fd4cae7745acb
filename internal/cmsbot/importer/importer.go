// Package importer turns a checkout of cms-bot into a configuration, without
// running any of it. What it cannot carry over it lists, and what it cannot
// read it takes in the sense that gives the fewest rights.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/cmsbot/pydata"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Result is an imported checkout.
type Result struct {
	// Configuration is YAML that has been checked.
	Configuration []byte
	// Notes say what was not carried over, by file and line.
	Notes []Note
}

// importer holds what is known of a checkout while it is read.
type importer struct {
	options Options
	root    *os.Root
	py      *pydata.Reader
	// overlay is the repository's directory under repos/, or "".
	overlay string
	// dataDir has the files that are not Python.
	dataDir string
	// lostDataDir is set if the checkout names one that cannot be found, so that dataDir is a guess.
	lostDataDir pydata.Value

	static, settings, categories, releases, labels modules
	// opened are the files and used the variables that were looked at, and logins all that were met, in lower case.
	opened, used, logins map[string]bool
	notes                map[Note]bool
	// err is the first limit that was passed.
	err error
}

// repository is one of those that are imported.
type repository struct {
	owner, name string
	// official ones need the release category's signature, and take their signers from l2.json.
	official bool
	// external ones are signed for as a whole.
	external bool
	// main is cmssw, and dist is cmsdist, in any account.
	main, dist bool
}

func (r repository) String() string { return r.owner + "/" + r.name }

var repositoryName = regexp.MustCompile(`^\w[\w-]{0,38}/[\w.-]*[\w-][\w.-]*$`)

// Options say what is imported.
type Options struct {
	// Repository is owner/name. If it is empty, those are imported that the top-level files are for.
	Repository string
	// Account is the login as which cms-bot writes, in place of the one in the checkout.
	Account string
	// Now decides who the signers are.
	Now time.Time
}

// Import reads the checkout in dir.
func Import(dir string, options Options) (*Result, error) {
	repo := options.Repository
	if repo != "" && !repositoryName.MatchString(repo) {
		return nil, fmt.Errorf("%q is not the name of a repository; write it as owner/name", repo)
	}
	if options.Account = strings.TrimPrefix(options.Account, "@"); options.Account != "" && !loginPattern.MatchString(options.Account) {
		return nil, fmt.Errorf("%q is not a GitHub login", options.Account)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("open the checkout: %w", err)
	}
	defer root.Close()
	m := &importer{
		options: options, root: root, overlay: overlayOf(root.FS(), repo),
		opened: map[string]bool{}, used: map[string]bool{}, logins: map[string]bool{}, notes: map[Note]bool{},
	}
	if m.overlay == "" && !slices.ContainsFunc([]string{"categories.py", "categories_map.py", configMapFile}, m.exists) {
		return nil, fmt.Errorf("%s is not a checkout of cms-bot: it has neither categories.py nor config.map", dir)
	}
	m.readModules()
	if err := cmp.Or(m.err, m.py.Err()); err != nil {
		return nil, err
	}
	builds := m.configMap()
	repositories, err := m.repositories(repo, builds)
	if err != nil {
		return nil, err
	}
	doc := m.write(repositories, builds)
	m.noteMissing()
	m.noteOtherFiles()
	m.noteOtherVariables()
	if err := cmp.Or(m.err, m.py.Err()); err != nil {
		return nil, err
	}
	configuration, err := m.checked(doc)
	if err != nil {
		return nil, err
	}
	return &Result{configuration, m.sortedNotes()}, nil
}

func overlays(checkout fs.FS) []string {
	files, _ := fs.Glob(checkout, "repos/*/*/repo_config.py") // fails only for a bad pattern
	for i, file := range files {
		files[i] = path.Dir(file)
	}
	return files
}

func overlayOf(checkout fs.FS, repo string) string {
	dirs, _ := fs.Glob(checkout, "repos/*/*") // fails only for a bad pattern
	wanted := "repos/" + strings.ReplaceAll(repo, "-", "_")
	if slices.Contains(dirs, wanted) {
		return wanted
	}
	found, _ := lists.Find(dirs, func(dir string) bool { return strings.EqualFold(dir, wanted) })
	return found
}

// unnamedAccount stands for the bot's own login where nothing names it. Nobody can register one with two hyphens in a row.
const unnamedAccount = "account--not--known"

func (m *importer) readModules() {
	account := pydata.Str{Pos: top("repo_config.py"), Text: cmp.Or(m.options.Account, unnamedAccount)}
	m.py = &pydata.Reader{
		ReadFile: m.readFile, Path: []string{"."}, Report: func(at pydata.Pos, text string) { m.note(at, "%s", text) },
		Assumed: map[string]pydata.Value{accountVariable: account, usualAccountVariable: account},
	}
	if m.overlay != "" {
		m.py.Path = []string{m.overlay, "."}
	}
	m.static, m.settings = m.load("cms_static"), m.load("repo_config")
	m.releases, m.categories = m.load("releases", "milestones"), m.load("categories", "categories_map")
	m.labels = m.load("githublabels")

	m.dataDir = m.overlay
	dir, _ := m.text(m.settings, "CONFIG_DIR")
	if inside, found := strings.CutPrefix(path.Clean(dir.Text)+"/", pydata.Root+"/"); found {
		m.dataDir = inside
	} else if m.lostDataDir = m.get(m.settings, "CONFIG_DIR"); m.lostDataDir != nil {
		m.note(m.lostDataDir.Where(), "CONFIG_DIR is not known to be inside the checkout, so the files beside this one are read")
	}
}

func (m *importer) staticName(variable, usual string) string {
	text, _ := m.text(m.static, variable)
	return cmp.Or(text.Text, usual)
}

func (m *importer) repositories(asked string, builds []buildLine) ([]repository, error) {
	own, hasOwn := m.text(m.settings, "GH_REPO_ORGANIZATION")
	usual, hasUsual := m.text(m.static, "GH_CMSSW_ORGANIZATION")
	home, named := cmp.Or(own.Text, usual.Text, "cms-sw"), hasOwn || hasUsual
	mainName, distName := m.staticName("GH_CMSSW_REPO", "cmssw"), m.staticName("GH_CMSDIST_REPO", "cmsdist")
	names := []string{cmp.Or(asked, home+"/"+mainName)}
	if asked == "" && slices.ContainsFunc(builds, func(b buildLine) bool { return b.distBranch != "" }) {
		names = append(names, home+"/"+distName)
	}
	if asked == "" && !named {
		m.alarm(top("cms_static.py"), "nothing names the repository, so it is taken to be %s; if it is not, change that in the result", names[0])
	}
	var repositories []repository
	for _, full := range names {
		var r repository
		r.owner, r.name, _ = strings.Cut(full, "/")
		r.main, r.dist = strings.EqualFold(r.name, mainName), strings.EqualFold(r.name, distName)
		var err error
		if r.official, err = m.isOfficial(r, strings.EqualFold(r.owner, home), named); err != nil {
			return nil, err
		}
		r.external = r.official && !r.main
		repositories = append(repositories, r)
	}
	return repositories, nil
}

// isOfficial fails for a repository that this cms-bot does not serve. An owner that is only guessed takes no signature away.
func (m *importer) isOfficial(r repository, atHome, homeNamed bool) (bool, error) {
	list := m.get(m.categories, "EXTERNAL_REPOS")
	accounts, complete := m.texts(list, "EXTERNAL_REPOS")
	switch {
	case slices.ContainsFunc(accounts, func(a pydata.Str) bool { return strings.EqualFold(a.Text, r.owner) }):
		return true, nil
	case m.overlay == "" && atHome && (list == nil || !complete || !homeNamed):
		return true, nil
	case m.overlay == "" && atHome:
		m.alarm(list.Where(), "EXTERNAL_REPOS lacks %s, so, as under cms-bot, %s need not sign there and %s is not read", r.owner, releaseCategory, periodsFile)
		return false, nil
	case !complete:
		return false, fmt.Errorf("%s: EXTERNAL_REPOS cannot be read, and it decides which rules hold for %s; write it as a plain list", list.Where(), r)
	case m.overlay != "":
		return false, nil
	}
	text := fmt.Sprintf("the checkout has no repos/%s, and EXTERNAL_REPOS does not list the owner", strings.ReplaceAll(r.String(), "-", "_"))
	if known := overlays(m.root.FS()); len(known) > 0 {
		text += "; it has " + strings.Join(known, ", ")
	}
	return false, errors.New(text)
}
