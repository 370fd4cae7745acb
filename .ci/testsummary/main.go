// Command testsummary reads `go test -json` and prints what plain `go test` would.
// It exits 1 if anything failed, or if a test skipped with a reason that starts "needs ".
package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	need  = regexp.MustCompile(`(?m)^\s+\S+\.go:\d+: (needs .*)$`)
	noise = regexp.MustCompile(`^(=== [A-Z]+ |PASS\n)`)
)

type event struct{ Action, Package, Test, Output string }

type test struct{ pkg, name string }

type summary struct {
	out     io.Writer
	mayNeed string
	// held is the output of tests and packages that have not ended.
	held   map[test]string
	failed bool
}

func main() {
	mayNeed := flag.String("may-need", "", "allow skips whose reason holds this `text`")
	flag.Parse()
	if !summarize(os.Stdin, os.Stdout, *mayNeed) {
		os.Exit(1)
	}
}

func summarize(in io.Reader, out io.Writer, mayNeed string) (ok bool) {
	s := &summary{out: out, mayNeed: mayNeed, held: map[test]string{}}
	for lines := bufio.NewReader(in); ; {
		line, err := lines.ReadBytes('\n')
		var e event
		if json.Unmarshal(line, &e) == nil {
			s.take(e)
		} else {
			fmt.Fprintf(out, "%s", line)
		}
		if err != nil {
			return !s.failed && err == io.EOF
		}
	}
}

func (s *summary) take(e event) {
	key := test{e.Package, e.Test}
	switch e.Action {
	case "build-output":
		fmt.Fprint(s.out, e.Output)
	case "output":
		if !noise.MatchString(e.Output) {
			s.held[key] += e.Output
		}
	case "pass", "fail", "skip":
		s.end(key, e.Action)
	}
}

func (s *summary) end(key test, action string) {
	output := s.held[key]
	delete(s.held, key)
	s.failed = s.failed || action == "fail"
	switch {
	case key.name == "":
		s.printUnfinished(key.pkg)
		fmt.Fprint(s.out, output)
	case action == "fail":
		fmt.Fprint(s.out, output)
	case action == "skip":
		if reason := need.FindStringSubmatch(output); reason != nil {
			verdict := "skipped"
			if s.mayNeed == "" || !strings.Contains(reason[1], s.mayNeed) {
				verdict, s.failed = "FAIL (skipped)", true
			}
			fmt.Fprintf(s.out, "%s\t%s %s: %s\n", verdict, key.pkg, key.name, reason[1])
		}
	}
}

// printUnfinished shows the tests that a panic or a time-out cut short.
func (s *summary) printUnfinished(pkg string) {
	var outputs []string
	for key, output := range s.held {
		if key.pkg == pkg {
			outputs = append(outputs, "--- UNFINISHED: "+key.name+"\n"+output)
			delete(s.held, key)
		}
	}
	slices.Sort(outputs)
	fmt.Fprint(s.out, strings.Join(outputs, ""))
}
