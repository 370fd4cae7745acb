package replay

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/examples"
)

func TestProblemsNameTheirLine(t *testing.T) {
	const opened = "steps:\n  - open: {}\n"
	cases := []struct {
		scenario string
		line     int
		cause    string
	}{
		{"name: nothing\n", 1, "has no steps"},
		{"repo: example/projekt\n" + opened, 1, "example/project"},
		{"kind: ticket\n" + opened, 1, "ticket"},
		{"author: two words\n" + opened, 1, "is not a login"},
		{"teams: {core: [member]}\n" + opened, 1, "is not a team"},
		{"others: [{number: 100}]\n" + opened, 1, "exists already"},
		{"others: [{state: open}]\n" + opened, 1, "has no number"},
		{"kind: issue\n" + opened + "  - push: {}\n", 4, "needs a pull request"},
		{"steps:\n  - comment: {by: a, body: b}\n", 2, "before the thread is opened"},
		{"steps:\n  - open: {commits: 5000}\n", 2, "from 1 to 1000"},
		{opened + "  - coment: {by: a, body: b}\n", 3, `"comment"`},
		{opened + "    ready: {}\n", 3, "two actions"},
		{opened + "  - expect: {}\n", 3, "step 1 has no action"},
		{opened + "  - open: {}\n", 3, "a second time"},
		{opened + "  - comment: {body: b}\n", 3, `needs "by"`},
		{opened + "  - delete: {step: 0}\n", 3, "step 0 is not a comment"},
		{opened + "  - dismiss: {step: 0}\n", 3, "step 0 is not a review"},
		{opened + "  - edit: {step: 1, body: b}\n", 3, "does not come before"},
		{opened + "  - finish: {result: success, step: -1}\n", 3, "does not come before"},
		{opened + "  - finish: sucess\n", 3, `"success"`},
		{opened + "  - other: {number: 7, state: merged}\n", 3, `list it under "others"`},
		{opened + "  - finish: {result: success, numbers: {build: {memory: 3 GB}}}\n", 3, "not a number"},
		{opened + "  - ib: {}\n", 3, "needs an integration build"},
		{opened + "    deliver: slowly\n", 3, "slowly"},
		{opened + "    after: -1\n", 3, `"after" is -1`},
		{opened + "    expect: {announce: [welcom]}\n", 3, `"welcome"`},
		{opened + "    expect: {reaction: +1}\n", 3, "comment steps only"},
	}
	configuration := parseConfig(t, examples.Minimal)
	for _, c := range cases {
		_, err := parse("s.yaml", []byte(c.scenario), Options{Config: configuration})
		got := fmt.Sprint(err)
		if !strings.HasPrefix(got, fmt.Sprintf("s.yaml:%d:", c.line)) || !strings.Contains(got, c.cause) || strings.Contains(got, "\n") {
			t.Errorf("%q: got %s, want one problem on line %d with %s", c.scenario, got, c.line, c.cause)
		}
	}
}

func TestSavedAndTypedFormsMeanTheSame(t *testing.T) {
	const body = "+1 \U0001F44D a/b\n\tmore"
	for _, written := range []string{
		`{"steps":[{"open":{}},{"comment":{"by":"signer","body":"+1 \ud83d\udc4d a\/b\n\tmore"}}]}`,
		"\uFEFF{\r\n\t\"steps\": [\r\n\t\t{\"open\": {}},\r\n\t\t{\"comment\": {\"by\": \"signer\", \"body\": \"+1 \U0001F44D a/b\\n\\tmore\"}}\r\n\t]\r\n}\r\n",
		"kind: PR\nsteps:\n- open:\n- comment:\n    by: '@signer'\n    body: |-\n      +1 \U0001F44D a/b\n      \tmore\n",
	} {
		s, err := parse("s.yaml", []byte(written), Options{Config: parseConfig(t, examples.Minimal)})
		if err != nil {
			t.Errorf("%q: %v", written, err)
			continue
		}
		if comment := s.Steps.V[1].Comment.V; comment.By.V != "signer" || comment.Body.V != body || s.Kind.V != kindPull {
			t.Errorf("%q: read as a %s with %q by %q", written, s.Kind.V, comment.Body.V, comment.By.V)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("others: [{number: 7}]\nsteps: [open: {}, comment: {by: a, body: b}, edit: {step: 1, body: c}, {finish: success, expect: {run: {}}}]")
	configuration := parseConfig(f, examples.Minimal)
	f.Fuzz(func(t *testing.T, written string) {
		s, err := parse("s.yaml", []byte(written), Options{Config: configuration})
		if err != nil {
			return
		}
		for i, step := range s.Steps.V {
			if step.action == nil || step.action.String() == "" {
				t.Errorf("step %d was accepted without an action", i)
			}
		}
	})
}
