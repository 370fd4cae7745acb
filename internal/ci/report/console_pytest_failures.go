package report

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	pytestSection  = regexp.MustCompile(`^_+ (?P<word>ERROR (?:at \w+ of|collecting) )?(?P<test>[^\s_].*?|_\S+) _+$`)
	pytestCaptured = regexp.MustCompile(`^-+ (?:Captured .*|(?P<word>[Gg]enerated .*|coverage: .*)) -+$`)
	pytestLocation = regexp.MustCompile(`^(?P<suite>\S+\.\w+):\d+:(?: (?P<rest>.*))?$`)
	pytestCrashed  = regexp.MustCompile(`^(?:[Ww]orker|Slave) '\w+' crashed while running ['"](?P<test>.+)['"]$`)
)

// pytestKey is the same for a test's full name and for the heading of its section.
func pytestKey(status Status, name string) string {
	name, parameters, _ := strings.Cut(name, "[")
	if _, inFile, ok := strings.Cut(name, "::"); ok {
		name = strings.ReplaceAll(strings.ReplaceAll(inFile, "::()", ""), "::", ".")
	}
	if name == "" {
		// A doctest's heading is "[doctest] module.function".
		_, name, _ = strings.Cut(parameters, " ")
		parameters = ""
	}
	return identityOf(string(status), name, parameters)
}

func enqueue(queues *map[string][]*consoleTest, key string, t *consoleTest) {
	if *queues == nil {
		*queues = map[string][]*consoleTest{}
	}
	if len(*queues) < maxHeldFailures && len((*queues)[key]) < maxHeldFailures {
		(*queues)[key] = append((*queues)[key], t)
	}
}

func dequeue(queues map[string][]*consoleTest, key string) *consoleTest {
	queue := queues[key]
	if len(queue) == 0 {
		return nil
	}
	queues[key] = queue[1:]
	return queue[0]
}

func readPytestSection(s *consoleState, text string) bool {
	run := s.current()
	if e, ok := eventOf(pytestSection, text); ok && strings.Trim(text, "_ ") != "" && (len(text) >= 40 || run.section == nil || hasAnyPrefix(e.test, "test_", "Test")) {
		pytestHeaded(s, e)
		return true
	}
	if e, ok := eventOf(pytestCaptured, text); ok {
		if run.part = inCaptured; e.word != "" {
			s.enter(nil, inOther)
		}
		return true
	}
	if run.section == nil {
		if text == "" || strings.HasPrefix(text, "[XPASS") {
			return true
		}
		run.section, run.part = &consoleTest{naming: s.here(text)}, inSections
	}
	t := run.section
	place, isPlace := eventOf(pytestLocation, text)
	crashed, isCrash := eventOf(pytestCrashed, text)
	switch {
	case !t.hasSection && isPlace && place.rest != "":
		// With --tb=line, this is all that a failure has, or its end.
		s.state(text)
		t.message, run.section = []numberedLine{s.here(place.rest)}, nil
		run.pytest.unnamed = remember(run.pytest.unnamed, t)
	case run.part == inCaptured:
		s.print(text)
	case strings.HasPrefix(text, "[gw"):
	case isCrash:
		pytestWorkerCrashed(s, crashed)
	case strings.HasPrefix(text, "E ") || run.part == inMessage && !hasAnyPrefix(text, " ", "Traceback (", "During handling", "The above exception"),
		hasAnyPrefix(text, "[XPASS", "UNEXPECTED EXCEPTION", "Unexpected success"), place.rest == "DocTestFailure":
		s.say(text)
	default:
		if text == "Traceback (most recent call last):" {
			run.part = inMessage
		}
		if t.firstLine.text == "" {
			t.firstLine = s.here(strings.TrimSpace(text))
		}
		if isPlace && t.held != nil && run.tests[t.name] != t && !strings.Contains(t.name, ".py") && isPytestFile(place.suite) {
			// Until the summary says better.
			name, parameters, has := strings.Cut(t.name, "[")
			if name = strings.ReplaceAll(name, ".", "::"); has {
				name += "[" + parameters
			}
			pytestRename(s, t, place.suite+"::"+name)
		}
		s.state(text)
	}
	return true
}

func isPytestFile(name string) bool {
	return !path.IsAbs(name) && (strings.HasPrefix(path.Base(name), "test_") || strings.HasSuffix(name, "_test.py"))
}

// pytestSubtest follows the name in the heading of a subtest.
var pytestSubtest = regexp.MustCompile(`^([\w.]+(?:\[.*?\])?) [(\[].*[)\]]$`)

func pytestHeaded(s *consoleState, e consoleEvent) {
	run, name := s.current(), pytestSubtest.ReplaceAllString(e.test, "$1")
	py := &run.pytest
	key := pytestKey(py.status, name)
	t := dequeue(py.unheaded, key)
	if t == nil {
		t = &consoleTest{name: name, naming: s.here(e.text)}
		if strings.HasSuffix(name, ".py") && e.word == "" {
			// A worker has crashed, and the next lines say in which test.
			t.name = ""
		} else if run.mentions < maxHeldFailures {
			s.fail(t, py.status)
			enqueue(&py.headed, key, t)
		}
	}
	if py.sections++; strings.Contains(e.word, "teardown") {
		py.teardowns = remember(py.teardowns, t)
	} else if slices.Contains(py.teardowns, t) {
		// The test's own failure says more.
		t.message = nil
	}
	t.hasSection = true
	if s.enter(t, inSections); name != e.test {
		t.output.causes.add("subtest" + strings.TrimPrefix(e.test, name))
	}
}

func pytestWorkerCrashed(s *consoleState, e consoleEvent) {
	run, t := s.current(), s.test(e.test, e.text)
	s.fail(t, Errored)
	t.held.Status, t.hasSection, run.section = Errored, true, nil
	function, _, _ := strings.Cut(e.test[strings.LastIndex(e.test, ":")+1:], "[")
	if dump := takeUnnamed(run, func(dump *consoleTest) bool { return dump.name == "" || strings.HasSuffix(dump.name, "::"+function) }); dump != nil {
		t.output.adopt(&dump.output)
		t.message = dump.message
	}
	t.output.causes.add("the worker crashed")
	t.message = append(t.message, s.here(e.text))
}

func takeUnnamed(run *consoleRun, fits func(*consoleTest) bool) *consoleTest {
	i := slices.IndexFunc(run.pytest.unnamed, fits)
	if i < 0 {
		return nil
	}
	t := run.pytest.unnamed[i]
	run.pytest.unnamed = slices.Delete(run.pytest.unnamed, i, i+1)
	return t
}

func pytestRename(s *consoleState, t *consoleTest, name string) {
	run := s.current()
	if i := slices.Index(run.named, t.held); i >= 0 {
		run.failed[i] = name
	}
	t.name = name
	s.rename(t.held, name)
}

// pytestListed reads a line of the summary. Its message is cut to the terminal's width, so it serves only where there is no other.
func pytestListed(s *consoleState, e consoleEvent) {
	run, status := s.current(), pytestStatus(e.word)
	if run.section = nil; e.word == "RERUN" {
		run.pytest.reruns = remember(run.pytest.reruns, &consoleTest{name: e.test, naming: s.here(e.text)})
		return
	}
	run.pytest.listed++
	t := s.test(e.test, e.text)
	if headed := dequeue(run.pytest.headed, pytestKey(status, e.test)); headed != nil {
		if pytestRename(s, headed, e.test); t.held == nil {
			run.tests[e.test] = headed
		}
		return
	}
	// Past the limit, a test that was named before is no longer known.
	if max(run.mentions, run.pytest.sections) >= maxHeldFailures {
		return
	}
	if t.held == nil {
		// Before pytest 4, the summary comes first.
		enqueue(&run.pytest.unheaded, pytestKey(status, e.test), t)
	}
	if s.fail(t, status); t.hasSection && (status == Errored || len(run.pytest.unnamed) == 0) {
		return
	}
	start, cut := strings.CutSuffix(e.rest, "...")
	if line := takeUnnamed(run, func(line *consoleTest) bool {
		return status == Failed && len(line.message) > 0 && strings.HasPrefix(line.message[0].text, start)
	}); line != nil {
		t.output.adopt(&line.output)
		t.message = line.message
		return
	}
	if run.section, t.cutShort = t, t.cutShort || cut; e.rest != "" && len(t.message) == 0 {
		s.say(e.rest)
	} else {
		s.state(e.rest)
	}
	if run.part != inSummary {
		run.section = nil
	}
}
