package report

import (
	"regexp"
	"slices"
	"strings"
)

var (
	absolutePath = regexp.MustCompile("(^|[\\s'\"`‘(\\[=,:])(\\.\\.?)?/[\\w.+@~%=-]+(/+[\\w.+@~%=-]+)+")
	lineNumber   = regexp.MustCompile(`^"?(:|\(|, line | line )\d`)
	sourceName   = regexp.MustCompile(sourceFile + `$|\.so(\.\d+)*$`)
	// workDirectory holds what a machine checks out, builds or installs.
	workDirectory = regexp.MustCompile(`^(?i:_*(work|w|workspaces?|workdir|checkouts?|builds?|jobs?|runners?|jenkins|ci|nightly|scratch|(site|dist)-packages))$`)
	tempDirectory = regexp.MustCompile(`^(tmp|temp|shm|folders)$`)
	missingFile   = withKeys("o such| open| read| load|not exist|NotFound", `(?i:no such file|(cannot|could not|unable to) (open|read|load)|does not exist)|FileNotFound`)
	year          = regexp.MustCompile(`^20[0-3]\d$`)
	// numbered is named after a job, a build or a commit.
	numbered = regexp.MustCompile(`^\d+$|[-_]\d+$|^(job|run|pr|build|attempt|slot)\d|[0-9a-f]{7,}|^(tmp|pytest-of-)|\d{4}-\d\d`)
)

// withLastingPaths drops the directories that differ from one job or machine to the next.
func withLastingPaths(line string) string {
	var out strings.Builder
	end, isMissing := 0, missingFile.matches(line)
	for _, at := range absolutePath.FindAllStringIndex(line, -1) {
		// A path with a line number is where the error is, and not what is missing.
		out.WriteString(line[end:at[0]] + lastingPath(line[at[0]:at[1]], isMissing && !lineNumber.MatchString(line[at[1]:])))
		end = at[1]
	}
	return out.String() + line[end:]
}

// lastingPath leaves of a source file, unless it is missing, its name and its folder, or two folders below src.
func lastingPath(match string, isMissing bool) string {
	start := strings.IndexAny(match, "./")
	parts := strings.FieldsFunc(match[start:], func(r rune) bool { return r == '/' })
	folders, name := parts[:len(parts)-1], parts[len(parts)-1]
	isSource := !isMissing && sourceName.MatchString(name) && !strings.HasSuffix(name, ".txt")
	from, inWork, inTemp := 0, isSource, false
	for i, folder := range folders {
		switch {
		case workDirectory.MatchString(folder), i == 0 && folder == "root":
			from, inWork, inTemp = i+1, true, false
		case tempDirectory.MatchString(folder):
			from, inWork, inTemp = i+1, true, true
		case i == 0 && (folder == "home" || folder == "Users"):
			from, inWork = min(2, len(folders)), true
		case folder == "." || folder == "..":
			from = i + 1
		case inWork && numbered.MatchString(folder) && (isSource || inTemp || i == from || i == from+1 && !year.MatchString(folder)):
			// A further numbered folder is the project's own, as in data/2024.
			from, inWork = i+1, isSource || i+1 < len(folders) && numbered.MatchString(folders[i+1])
		}
	}
	if inTemp && !isSource && isRandomName(name) {
		name = "<tmp>"
	}
	switch {
	case strings.Contains(name, ".so") && isSource:
		from = len(folders)
	case isSource && slices.Contains(folders[from:max(from, len(folders)-2)], "src"):
		from = len(folders) - 2
	case isSource:
		from = max(from, len(folders)-1)
	}
	folders = slices.DeleteFunc(folders[from:], func(folder string) bool { return inTemp && isRandomName(folder) })
	return match[:start] + strings.Join(append(folders, name), "/")
}

// isRandomName tells whether a name in a temporary directory looks made up by mktemp, pytest or their like.
var isRandomName = regexp.MustCompile(`tmp|\d{4}|[a-z\d][A-Z].*[a-z\d][A-Z]|[A-Z]\w*\d\w*[a-zA-Z]|\d[a-z]+\d|^[^.]*\d[^.]*$|[-_.]\w*([a-z]\w*[A-Z]|[A-Z]\w*[a-z]\w*[A-Z])`).MatchString
