package commands

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pleasetest/pleasetest/config"
)

// checkReadsBack checks that both written forms of a command parse to that command.
func checkReadsBack(t *testing.T, command Command, policy *config.Repository) {
	t.Helper()
	for _, text := range []string{command.String(), command.Line("")} {
		again := Parse(text, policy)
		if strings.EqualFold(again.Login, command.Login) {
			again.Login = command.Login
		}
		if diff := cmp.Diff(command, again); diff != "" {
			t.Errorf("%q reads back differently:\n%s", text, diff)
		}
	}
}

func FuzzParse(f *testing.F) {
	policy := examplePolicy(f, "cms")
	for _, bodies := range spellings {
		for _, body := range bodies {
			f.Add(body)
		}
	}
	for _, mistake := range mistakes {
		f.Add(mistake.body)
	}
	f.Add("test using addpkg A/B,C for el9_amd64_gcc14")
	f.Add("test parameters:\nrelvals_opt = -w gpu\njenkins_node = a && b\ncontainer = a/b:c")
	f.Fuzz(func(t *testing.T, body string) {
		command := Parse(body, policy)
		mistake := command.Mistake
		if mistake == nil {
			checkReadsBack(t, command, policy)
			return
		}
		if command.Kind == "" || !cmp.Equal(command, Command{Kind: command.Kind, Mistake: mistake}) {
			t.Errorf("a mistake has a kind and nothing else, but got %#v", command)
		}
		if mistake.Problem == "" || len(mistake.Problem) > 1000 || strings.Contains(mistake.Problem, "\n") {
			t.Errorf("the problem is not one short line: %q", mistake.Problem)
		}
		if mistake.Suggestion != "" && command.Kind != TestParameters && !Parse(mistake.Suggestion, policy).valid() {
			t.Errorf("the suggestion %q does not parse", mistake.Suggestion)
		}
		if again := Parse(command.String(), policy); again.Kind != "" {
			t.Errorf("the string of a mistake reads as %q", again)
		}
	})
}

// BenchmarkParseHostile reads comments of up to GitHub's greatest length.
// Time is linear where MB/s does not fall as the length grows.
func BenchmarkParseHostile(b *testing.B) {
	policy := examplePolicy(b, "cms")
	for _, shape := range []struct{ name, start, repeated string }{
		{"one-word", "please ", "a"},
		{"please", "", "please,"},
		{"blank-lines", "", " \n"},
		{"open-comments", "test ", "<!--"},
		{"closed-comments", "", "<!---->"},
		{"invisible", "", "\u200b"},
		{"commas", "test workflows 1", ","},
		{"companions", "test with ", "#1 "},
		{"types", "type ", "trk "},
		{"near-miss", "plese tset for ", "a/"},
		{"package", "assign ", "a/"},
		{"block", "test parameters:\ngpu = amd\n\n", "a\n"},
	} {
		for _, length := range []int{4096, 16384, 65536} {
			body := (shape.start + strings.Repeat(shape.repeated, length))[:length]
			b.Run(fmt.Sprintf("%s/%d", shape.name, length), func(b *testing.B) {
				b.SetBytes(int64(length))
				for b.Loop() {
					Parse(body, policy)
				}
			})
		}
	}
}
