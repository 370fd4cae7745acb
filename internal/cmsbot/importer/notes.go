package importer

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/cmsbot/pydata"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// Note is something that was not carried over as it stood.
type Note struct {
	pydata.Pos
	Text string
	// Important is set if the configuration is not fit for use until someone has seen to it.
	Important bool
}

func (n Note) String() string {
	if n.Important {
		return n.Pos.String() + ": IMPORTANT: " + n.Text
	}
	return n.Pos.String() + ": " + n.Text
}

func (m *importer) note(at pydata.Pos, format string, args ...any) {
	m.notes[Note{at, fmt.Sprintf(format, args...), false}] = true
}

// alarm adds an important note.
func (m *importer) alarm(at pydata.Pos, format string, args ...any) {
	m.notes[Note{at, fmt.Sprintf(format, args...), true}] = true
}

// sortedNotes has the important ones last, where they stay on the screen.
func (m *importer) sortedNotes() []Note {
	rank := map[bool]int{true: 1}
	return slices.SortedFunc(maps.Keys(m.notes), func(a, b Note) int {
		return cmp.Or(rank[a.Important]-rank[b.Important], strings.Compare(a.File, b.File), a.Line-b.Line, strings.Compare(a.Text, b.Text))
	})
}

func top(file string) pydata.Pos { return pydata.Pos{File: file, Line: 1} }

func quote(text string) string { return yamlfile.Quote(text) }

// otherFiles and otherVariables hold settings for which there is no counterpart.
var (
	otherFiles = map[string]string{
		"cmsdist_merge_permissions.py": "these rights on other branches of cmsdist are not carried over",
		"cmssw-pr-test-config":         "stays with the Jenkins jobs, which read it",
		"cmssw_known_errors.py":        "stays with the Jenkins jobs, which read it",
		"config-disabled.map":          "retired builds are not carried over",
		"forward_ports_map.py":         "forward ports stay with cms-bot's scripts",
		"ignore-releases-for-tests":    "stays with the Jenkins jobs, which read it",
		"l2.json":                      "cms-bot takes this repository's signers from elsewhere, so this file is not read",
		"run-pr-tests":                 "stays with the Jenkins jobs, which run it",
		"super-users.yaml":             "super-users get no rights from this file",
	}
	otherVariables = map[string]string{
		"APPROVE_BUILD_RELEASE":     "release-build issues stay with cms-bot",
		"AUTO_TEST_REPOS":           "a push starts no test, unless you set rules.test_on_push",
		"IGNORE_ISSUES":             "the bot handles these threads too, unless their description gets <cmsbot></cmsbot>",
		"OPEN_ISSUE_FOR_PUSH_TESTS": "no issue is opened to test a push",
		"RELEASE_BRANCH_PRODUCTION": "the release category, if there is one, signs on every branch",
	}
)

func (m *importer) noteOtherFiles() {
	var files []string
	for name := range otherFiles {
		files = append(files, path.Join(m.dataDir, name))
	}
	if m.overlay == "" {
		for _, dir := range overlays(m.root.FS()) {
			m.note(top(dir+"/repo_config.py"), "another repository's overlay; import it with --repo owner/name")
		}
	} else {
		// The walk goes on past every error, so it returns none.
		_ = fs.WalkDir(m.root.FS(), m.overlay, func(file string, entry fs.DirEntry, err error) error {
			if (err != nil || !entry.IsDir()) && path.Base(file) != "__init__.py" && path.Ext(file) != ".pyc" {
				files = append(files, file)
			}
			return nil
		})
	}
	for _, file := range files {
		if m.exists(file) && !m.opened[file] {
			m.note(top(file), "%s", cmp.Or(otherFiles[path.Base(file)], "this file of the overlay is not read"))
		}
	}
}

func (m *importer) noteOtherVariables() {
	unused := map[string][]pydata.Str{}
	for _, module := range slices.Concat(m.static, m.settings, m.categories, m.releases, m.labels) {
		for _, variable := range module.Variables() {
			if effect, matters := otherVariables[variable.Text]; matters {
				m.note(variable.Pos, "%s is not carried over: %s", variable.Text, effect)
			} else if !m.used[variable.Text] {
				unused[variable.File] = append(unused[variable.File], variable)
			}
		}
	}
	for _, variables := range unused {
		slices.SortStableFunc(variables, func(a, b pydata.Str) int { return a.Line - b.Line })
		names := lists.Map(variables, func(variable pydata.Str) string { return fmt.Sprintf("%s (line %d)", variable.Text, variable.Line) })
		m.note(variables[0].Pos, "these variables count only where another is made from them: %s", strings.Join(names, ", "))
	}
}

// noteMissing reports the absence of what every checkout has, so that a lost or emptied file is noticed.
func (m *importer) noteMissing() {
	missing := func(in modules, usual string, names ...string) {
		at := top(usual)
		if len(in) > 0 && m.overlay != "" {
			at = in[0].Pos
		}
		for _, name := range names {
			if m.get(in, name) == nil {
				m.note(at, "%s is missing, and is taken to be empty", name)
			}
		}
	}
	missing(m.categories, "categories.py", "CMSSW_CATEGORIES", "CMSSW_L2", "TRIGGER_PR_TESTS")
	missing(m.releases, "milestones.py", "RELEASE_BRANCH_CLOSED")
	if m.overlay != "" {
		return
	}
	missing(m.releases, "releases.py", "CMSSW_DEVEL_BRANCH")
	for _, file := range []string{"categories.py", "categories_map.py", "milestones.py", "releases.py"} {
		if !m.exists(file) {
			m.note(top(file), "the checkout has no such file")
		}
	}
	if strings.TrimSpace(m.dataFile(configMapFile)) == "" {
		m.note(top(configMapFile), "the file is missing or empty, so there are no targets or integration builds")
	}
}
