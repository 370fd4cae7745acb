package yamlfile

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// savedForms are the ways to save a file that change nothing in it.
func savedForms(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{
		"plain": text, "CRLF": crlf, "BOM": "\uFEFF" + crlf, "UTF-16": inUTF16("\uFEFF"+crlf, false), "fenced": "```yaml\n" + text + "```\n",
	}
}

func expectScript(t *testing.T, text, want string) {
	t.Helper()
	for form, saved := range savedForms(text) {
		if got, problems := decode[sample](saved); got.Steps["s"].Run != want || problems != nil {
			t.Errorf("%s %q:\n got %q\nwant %q\n%v", form, text, got.Steps["s"].Run, want, problems)
		}
	}
}

func TestScriptsArriveAsWritten(t *testing.T) {
	for written, want := range map[string]string{
		"|\n    cat <<EOF\n    a  \n    b\t\n      \n    \t\n\n    EOF\n": "cat <<EOF\na  \nb\t\n  \n\t\n\nEOF\n",
		"|\n    a \\ \n    b\n":                               "a \\ \nb\n",
		"|\n    \u00a0a:\u00a0b,\u00a0#c\u00a0\n    \u00a0\n": "\u00a0a:\u00a0b,\u00a0#c\u00a0\n\u00a0\n",
		"|\n    # a \n    “b” # c\n  # d\n":                   "# a \n“b” # c\n",
		"|\n    ---\n    ```\n    x: |\n":                     "---\n```\nx: |\n",
		"|-\n    a  \n":                                       "a  ",
		"|+\n    a\n\n\n":                                     "a\n\n\n",
		"|\n\n    a\n\n\n":                                    "\na\n",
		"|2\n      a\n    b\n\n":                              "  a\nb\n",
		"&x |- # c\n    a \ncount: 1\n":                       "a ",
		"\n    |\n    a \n":                                   "a \n",
		">\n    a \n    b\n\n    c\n      d\n    e\n":         "a  b\nc\n  d\ne\n",
		"make\ttest\n":                                        "make\ttest",
		"echo a:\u00a0b,\u00a0c -\u00a0d\u00a0#e\n":           "echo a:\u00a0b,\u00a0c -\u00a0d\u00a0#e",
		"cmake\n    -DA=1\n      -DB=2 # c\n":                 "cmake -DA=1 -DB=2",
		"\"a\tb\"\ncount: 1\n":                                "a\tb",
		"\"a\\ \n    b:\u00a0|\n    c\"\n":                    "a  b:\u00a0| c",
		"'a\n    ''\n    b\u00a0\n    # c'\n":                 "a ' b\u00a0 # c",
		"{run: echo ${A} b[0]}\n":                             "echo ${A} b[0]",
	} {
		expectScript(t, "steps:\n  s: "+written, want)
	}
}

func TestAnyLinesSurviveInALiteralBlock(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", " ", "\t", "\u00a0", "\\", ": ", "- ", " #", `"`, "'", "“", "|", "@", "*", "[", "}", "---", "```", "é"}
	for range 200 {
		var script, indented strings.Builder
		for range 1 + random.IntN(4) {
			line := ""
			for range random.IntN(4) {
				line += pieces[random.IntN(len(pieces))]
			}
			script.WriteString(line + "\n")
			indented.WriteString("      " + line + "\n")
		}
		expectScript(t, "steps:\n  s:\n    run: |+2\n"+indented.String()+"    tries: 1\n", script.String())
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("steps:\n  s: |+2\n    a \n\nlist: [a/[b]/, \"c\\ \n  d\", 'e''']\nname: f\n  -g # h\n")
	f.Fuzz(func(t *testing.T, text string) {
		got, problems := decode[sample](text)
		if strings.ContainsFunc(got.Name, func(r rune) bool { return r >= '\uFDD0' && r <= '\uFDEF' && isForbidden(r) }) && problems == nil {
			t.Errorf("a mask is left in %q", got.Name)
		}
	})
}
