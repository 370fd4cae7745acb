package importer

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/internal/cmsbot/pydata"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const (
	configMapFile = "config.map"
	maxBuildLines = 1000
)

// buildLine is an active line of config.map.
type buildLine struct {
	pydata.Pos
	queue, arch, branch, distBranch string
	values                          map[string]string
}

// handedOn are the keys that go to Jenkins as they are, and switches those that go as true.
var (
	handedOn = []string{"BUILD_OPTS", "DEBUG_EXTERNALS", "DOCKER_IMG", "SLAVE_LABELS"}
	switches = []string{"BUILD_PATCH_RELEASE", "FORCE_FULL_IB", "SKIP_TESTS"}
	readKeys = slices.Concat(handedOn, switches, strings.Fields(`RELEASE_QUEUE SCRAM_ARCH RELEASE_BRANCH CMSDIST_TAG
		PROD_ARCH PR_TESTS REQUIRED_TEST BUILD_HOUR BUILD_DAY DISABLED NO_IB`))
)

var (
	// assignment is one that the shell takes as it stands.
	assignment = regexp.MustCompile(`^[\s;]*(\w+)=((?:[^\s;"'$\x60\\&|<>()]|"[^"$\x60\\]*"|'[^']*')*)(?:[\s;]+|$)`)
	shellQuote = regexp.MustCompile(`"[^"]*"|'[^']*'`)
	targetName = regexp.MustCompile(`^[A-Za-z0-9]([\w.+-]{0,98}[\w+])?$`)
	branchName = regexp.MustCompile(`^\w[\w./+-]{0,200}$`)
)

// shellValues returns false if the line is more than assignments.
func (m *importer) shellValues(at pydata.Pos, line string) (values map[string]string, ok bool) {
	values = map[string]string{}
	for line != "" && line[0] != '#' {
		match := assignment.FindStringSubmatch(line)
		if match == nil {
			return nil, false
		}
		key, value := match[1], shellQuote.ReplaceAllStringFunc(match[2], func(quoted string) string { return quoted[1 : len(quoted)-1] })
		if earlier, repeated := values[key]; repeated && earlier != value {
			m.note(at, "%s is given twice, and only the last one counts", key)
		}
		values[key], line = value, line[len(match[0]):]
	}
	return values, true
}

func (m *importer) configMap() []buildLine {
	var lines []buildLine
	otherKeys := map[string][]int{}
	for i, text := range strings.Split(m.dataFile(configMapFile), "\n") {
		at := pydata.Pos{File: configMapFile, Line: i + 1}
		values, ok := m.shellValues(at, strings.TrimSpace(strings.ReplaceAll(text, "\u00a0", " ")))
		line := buildLine{at, values["RELEASE_QUEUE"], values["SCRAM_ARCH"], cmp.Or(values["RELEASE_BRANCH"], values["RELEASE_QUEUE"]), values["CMSDIST_TAG"], values}
		earlier := slices.IndexFunc(lines, func(other buildLine) bool { return other.queue == line.queue && other.arch == line.arch })
		switch {
		case !ok:
			m.note(at, "cannot read the line, which is left out: it is more than KEY=value; pairs")
		case len(values) == 0:
		case values["DISABLED"] != "":
			m.note(at, "the line is DISABLED, and is left out")
		case !targetName.MatchString(line.queue) || !targetName.MatchString(line.arch):
			m.note(at, "the line is left out: it needs a name in both RELEASE_QUEUE and SCRAM_ARCH")
		case !branchName.MatchString(line.branch) || !branchName.MatchString(cmp.Or(line.distBranch, "none")):
			m.note(at, "the line is left out: RELEASE_BRANCH or CMSDIST_TAG is not the name of a branch")
		case earlier >= 0:
			m.note(at, "the line is left out: line %d has the same queue and architecture", lines[earlier].Line)
		case slices.ContainsFunc(lines, line.confusable) || strings.EqualFold(line.queue, line.arch):
			m.note(at, "the line is left out: a request could not tell its queue or architecture from another")
		case len(lines) == maxBuildLines:
			m.err = cmp.Or(m.err, fmt.Errorf("%s: there are more than %d builds", at, maxBuildLines))
			return nil
		default:
			lines = append(lines, line)
			for key := range values {
				if !slices.Contains(readKeys, key) {
					otherKeys[key] = append(otherKeys[key], at.Line)
				}
			}
		}
	}
	for key, numbers := range otherKeys {
		m.note(pydata.Pos{File: configMapFile, Line: numbers[0]}, "%s has no counterpart, and stays for the Jenkins jobs that read this file (%s)", key, lineRanges(numbers))
	}
	return lines
}

func (b buildLine) confusable(other buildLine) bool {
	differsInCase := func(x, y string) bool { return x != y && strings.EqualFold(x, y) }
	return differsInCase(b.queue, other.queue) || differsInCase(b.arch, other.arch) || strings.EqualFold(b.queue, other.arch) || strings.EqualFold(b.arch, other.queue)
}

// lineRanges writes rising numbers as "lines 1-3, 7".
func lineRanges(numbers []int) string {
	if len(numbers) == 1 {
		return fmt.Sprint("line ", numbers[0])
	}
	var ranges []string
	for start := 0; start < len(numbers); {
		end := start
		for end+1 < len(numbers) && numbers[end+1] == numbers[end]+1 {
			end++
		}
		if ranges = append(ranges, fmt.Sprint(numbers[start])); end > start {
			ranges[len(ranges)-1] += fmt.Sprint("-", numbers[end])
		}
		start = end + 1
	}
	return "lines " + strings.Join(ranges, ", ")
}

func where(lines []buildLine, keep func(buildLine) bool) []buildLine {
	return slices.DeleteFunc(slices.Clone(lines), func(b buildLine) bool { return !keep(b) })
}

// testedOn picks among a branch's lines as cms-bot's scheduler does. It returns nil unless exactly one is left.
func testedOn(lines []buildLine) *buildLine {
	for _, key := range []string{"PROD_ARCH", "PR_TESTS"} {
		if preferred := where(lines, func(b buildLine) bool { return b.values[key] == "1" }); len(preferred) > 0 {
			lines = preferred
		}
	}
	if len(lines) != 1 {
		return nil
	}
	return &lines[0]
}

// schedule returns the cron expressions of a line. There is a slot at 11 and at 23 each day, and at 00 on Sunday.
func (m *importer) schedule(b buildLine) []string {
	if b.values["NO_IB"] != "" {
		return nil
	}
	chosen := func(key string, all ...string) []string {
		if b.values[key] == "" {
			return all
		}
		written := strings.Split(b.values[key], ",")
		for _, item := range written {
			if !slices.Contains(all, item) && (key != "BUILD_HOUR" || item != "25") {
				m.note(b.Pos, "%s %s matches no slot, as under cms-bot; the slots are %s", key, quote(item), strings.Join(all, ", "))
			}
		}
		return slices.DeleteFunc(all, func(item string) bool { return !slices.Contains(written, item) })
	}
	hours, days := chosen("BUILD_HOUR", "00", "11", "23"), chosen("BUILD_DAY", "0", "1", "2", "3", "4", "5", "6")
	weekdays := strings.Join(days, ",")
	if len(days) == 7 {
		weekdays = "*"
	}
	var expressions []string
	if daily := slices.DeleteFunc(slices.Clone(hours), func(hour string) bool { return hour == "00" }); len(daily) > 0 && len(days) > 0 {
		expressions = append(expressions, fmt.Sprintf("0 %s * * %s", strings.Join(daily, ","), weekdays))
	}
	if slices.Contains(hours, "00") && slices.Contains(days, "0") {
		expressions = append(expressions, "0 0 * * 0")
	}
	return expressions
}

func (b buildLine) parameters() string {
	values := map[string]string{}
	for _, key := range handedOn {
		values[key] = b.values[key]
	}
	for _, key := range switches {
		if !slices.Contains([]string{"", "0", "false"}, b.values[key]) {
			values[key] = "true"
		}
	}
	if b.values["PROD_ARCH"] == "1" {
		values["PRODUCTION_ARCH"] = "1"
	}
	var written []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] != "" {
			written = append(written, key+": "+yamlfile.Text(values[key]))
		}
	}
	return strings.Join(written, ", ")
}

func (m *importer) writeBuilds(doc *document, r repository, dist string, lines []buildLine) {
	if len(lines) == 0 {
		return
	}
	m.note(lines[0].Pos, "the slots are set in Jenkins, and are taken to be 11:00 and 23:00, and 00:00 on Sunday, in Europe/Zurich")
	m.note(lines[0].Pos, "cms-bot's scheduler also gives Jenkins REPOSITORY, CMS_BOT_BRANCH, CMSSW_TOOL_CONF_ONLY and IB_TEST_TYPE; add those that your job needs under parameters")
	doc.section("x-build: &build")
	doc.add(1, "repository: %s", yamlfile.Text(r.String()))
	doc.add(1, "time_zone: Europe/Zurich")
	doc.add(1, "tag: true")
	doc.section("integration_builds:")
	for _, b := range lines {
		doc.optional(pydata.Str{Pos: b.Pos, Text: b.queue + "/" + b.arch}, func() {
			doc.add(1, "- <<: *build")
			doc.add(2, "release: %s", yamlfile.Text(b.queue))
			doc.list(2, "archs", []string{b.arch})
			doc.add(2, "branch: %s", yamlfile.Text(b.branch))
			if b.distBranch != "" {
				doc.add(2, "with: {%s: %s}", yamlfile.Text(dist), yamlfile.Text(b.distBranch))
			}
			doc.list(2, "schedule", m.schedule(b))
			if parameters := b.parameters(); parameters != "" {
				doc.add(2, "parameters: {%s}", parameters)
			}
		})
	}
}

func writeTargets(doc *document, lines []buildLine) {
	var queues, archs []string
	for _, b := range lines {
		queues, archs = append(queues, b.queue), append(archs, b.arch)
	}
	doc.section("targets:")
	doc.list(1, "releases", sortedSet(queues))
	doc.list(1, "archs", sortedSet(archs))
}
