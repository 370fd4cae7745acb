package yamlfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

type step struct {
	Run   string `yaml:"run,short"`
	Tries int    `yaml:"tries"`
}

type sample struct {
	Name  string             `yaml:"name"`
	On    bool               `yaml:"on"`
	Count int                `yaml:"count"`
	Wait  time.Duration      `yaml:"wait"`
	List  []string           `yaml:"list"`
	Steps map[string]step    `yaml:"steps"`
	Files map[string]*string `yaml:"files"`
}

func decode[T any](text string) (T, Problems) {
	var into T
	report := &Report{File: "f"}
	Decode(report, []byte(text), &into)
	problems, _ := errors.AsType[Problems](report.Err())
	return into, problems
}

func TestTextMeansWhatItLooksLike(t *testing.T) {
	for text, want := range map[string]sample{
		"name: 15.10":                          {Name: "15.10"},
		"name: 0x10":                           {Name: "0x10"},
		"name: no":                             {Name: "no"},
		"name: !!str 1e3":                      {Name: "1e3"},
		"name: 12:30:45":                       {Name: "12:30:45"},
		"name: a, b":                           {Name: "a, b"},
		"name: |\n  ls *.c $@ a:b\n  \tmake\n": {Name: "ls *.c $@ a:b\n\tmake\n"},
		"on: Yes":                              {On: true},
		"count: 010":                           {Count: 10},
		"count: 1,500":                         {Count: 1500},
		"wait: 1h30m":                          {Wait: 90 * time.Minute},
		"wait: 1.5 days":                       {Wait: 36 * time.Hour},
		"list: one":                            {List: []string{"one"}},
		"list:":                                {List: []string{}},
		"list: a, b,c":                         {List: []string{"a", "b", "c"}},
		"list: WIP, do not merge":              {List: []string{"WIP, do not merge"}},
		"list: src/*.{c,h}":                    {List: []string{"src/*.{c,h}"}},
		"list: [@a, @o/t, **/*.cu, *.md, *]":   {List: []string{"@a", "@o/t", "**/*.cu", "*.md", "*"}},
		"list:\n- @a\n- b c\n- 'd, e'":         {List: []string{"@a", "b c", "d, e"}},
		"{list: [group:core, re:a:b], name: x:y}":         {List: []string{"group:core", "re:a:b"}, Name: "x:y"},
		"list: [pages/[id]/, **/*.{c,h}, a/[[...b]]]":     {List: []string{"pages/[id]/", "**/*.{c,h}", "a/[[...b]]"}},
		"list: src, app/[id]/, a/{b,c}":                   {List: []string{"src", "app/[id]/", "a/{b,c}"}},
		"list: re:a/(b), c":                               {List: []string{"re:a/(b), c"}},
		"{list:\u00a0[a,\u00a0b],\u00a0name: c}\u00a0# d": {List: []string{"a", "b"}, Name: "c"},
		"x-a: &a [1, 2]\nlist: [*a, 3]":                   {List: []string{"1", "2", "3"}},
		"steps: {a: make}":                                {Steps: map[string]step{"a": {Run: "make"}}},
		"files: {a: null, b: '', c: 'null'}":              {Files: map[string]*string{"a": nil, "b": new(""), "c": new("null")}},

		"{\n\t\"name\":\"a\\n\\u00e9\",\n\t\"count\":2\n}":                          {Name: "a\né", Count: 2},
		"x-a: &a {run: x, tries: 2}\nsteps:\n  b:\n    tries: 3\n    <<: *a":        {Steps: map[string]step{"b": {"x", 3}}},
		"x-a: &a {run: x}\nx-b: &b {run: y, tries: 2}\nsteps:\n  c: {<<: [*a, *b]}": {Steps: map[string]step{"c": {"x", 2}}},
	} {
		got, problems := decode[sample](text)
		if diff := cmp.Diff(want, got); diff != "" || problems != nil {
			t.Errorf("%q: %v\n%s", text, problems, diff)
		}
	}
}

func inUTF16(text string, bigEndian bool) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "name: |\n  café \\\n  two\nlist:\n  - a\n"
	want := sample{Name: "café \\\ntwo\n", List: []string{"a"}}
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":             "\uFEFF" + clean,
		"UTF-16LE":        inUTF16("\uFEFF"+clean, false),
		"UTF-16BE":        inUTF16("\uFEFF"+clean, true),
		"trailing blanks": strings.NewReplacer("|\n", "| \t\n", ":\n", ": \t\n", "a\n", "a \t\n").Replace(clean),
		"no last newline": strings.TrimSpace(clean),
		"document marks":  "%YAML 1.2\n---\n---\n" + clean + "...\n---\n",
		"Latin-1 comment": "# Z\xfcrich\n" + clean,
		"no-break spaces": strings.NewReplacer("  ", "\u00a0\u00a0", ": ", ":\u00a0", "- ", "-\u00a0").Replace(clean),
		"Markdown fence":  "```yaml\n" + clean + "```\n",
	} {
		got, problems := decode[sample](text)
		if diff := cmp.Diff(want, got); diff != "" || problems != nil {
			t.Errorf("%s: %v\n%s", name, problems, diff)
		}
	}
}

func TestEachProblemHasItsPlaceAndCause(t *testing.T) {
	bomb := "x-0: &a0 [a, a, a, a, a, a, a, a, a]\n"
	for i := 1; i < 20; i++ {
		bomb += fmt.Sprintf("x-%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, c := range []struct{ text, want string }{
		{"# nothing\n", "f:1:1: the file is empty"},
		{inUTF16("name: a", false), "f:1:1: the file looks like UTF-16 without a byte order mark; save it as UTF-8"},
		{"just words", `f:1:1: the file takes a mapping, but this is "just words"`},
		{"name: a\ncuont: 1", `f:2:1: unknown key "cuont"; did you mean "count"?`},
		{"steps: {a: {zzz: 1}}", `f:1:13: unknown key "zzz"; use one of: run, tries`},
		{"name: a\n\nname: b", `f:3:1: "name" is given twice, first on line 1`},
		{"on: maybe", `f:1:5: "on" takes true or false, but this is "maybe"`},
		{"name: a\non:", `f:2:1: "on" takes true or false, but this is empty`},
		{"count: 1.5", `f:1:8: "count" takes a whole number`},
		{"wait: 30", `f:1:7: "wait" takes a length of time, but this is "30"`},
		{"wait: 99999999999h", `f:1:7: "wait" takes a length of time`},
		{"name: [a, b]", `f:1:7: "name" takes one value, but this is a list`},
		{"list:\n- group: a", `f:2:3: "list" takes text, but this is a mapping`},
		{"list:\n  src/\n  docs/", `f:2:3: several lines of "list" are read as the one entry "src/ docs/"`},
		{"list:\n- a\n  - b", `f:2:3: several lines of "list" are read as the one entry "a - b"`},
		{"list: [a, ~]", `f:1:11: "list" has an empty entry`},
		{"list: *_test.go", `f:1:7: "*_test.go" is an alias, and no such anchor stands above it`},
		{"list: &a [b]\nsteps: {<<: *a}", `f:2:9: "<<" merges only mappings`},
		{"name: !important x", `f:1:7: "!important" is a YAML tag`},
		{"name: “a”", "f:1:7: this text is in typographic quotes"},
		{"name: Z\xfcrich", "f:1:7: this text is not UTF-8"},
		{"name: a\nlist: \x1b", "f:2:7: the file holds the control character U+001B"},
		{"list:\n\t- a", "f:2:1: the line is indented with a tab"},
		{"list:\n  \t- a", "f:2:3: the line is indented with a tab"},
		{"list: [a\nname: b", "f:2:1: this is not valid YAML"},
		{"name: a\n---\n---\ncount: 1", "f:3:1: a second document starts here"},
		{strings.Repeat("#", MaxBytes+1), "f:1:1: the file is larger than 1 MiB"},
		{"list: " + strings.Repeat("[", 1000), "f:1:38: values are nested more than 32 deep"},
		{strings.Repeat("- ", 1000) + "a", "f:1:65: values are nested more than 32 deep"},
		{strings.Repeat("a:\n", maxKeys+1), "f:10001:2: the file has more than 10000 keys"},
		{"list: [" + strings.Repeat("a,", maxTokens/2) + "]", "f:1:100005: the file has more than 100000 keys, values and marks"},
		{"list: [" + strings.Repeat(",", maxKeys+1), "f:1:10008: the file has more than 10000 keys"},
		{strings.Repeat("k", maxKeyBytes+1) + ": 1", "f:1:1: a key is longer than 1024 bytes"},
		{bomb, "f:6:10: with its aliases written out, the file has more than 200000 values"},
	} {
		_, problems := decode[sample](c.text)
		if len(problems) != 1 || !strings.HasPrefix(problems[0].String(), c.want) || problems[0].Fix == "" {
			t.Errorf("%.50q gave\n%v\nwant only\n%s", c.text, problems, c.want)
		}
	}
}

func TestTheListOfProblemsIsBounded(t *testing.T) {
	_, problems := decode[sample](strings.Repeat("name: a\n", 3*maxProblems))
	if len(problems) != maxProblems+1 || problems[maxProblems].Cause != "there are more than 200 problems" {
		t.Errorf("got %d problems", len(problems))
	}
}

func TestValuesKnowTheirPlace(t *testing.T) {
	type located struct {
		Null   Value[*step]  `yaml:"run"`
		Absent Value[*step]  `yaml:"absent"`
		Name   Value[string] `yaml:"name"`
		Names  Map[string]   `yaml:"names"`
	}
	got, problems := decode[located]("run: null\nname:  x\nnames:\n- b\n- a: 1\n")
	want := located{
		Null:  Value[*step]{Pos: Pos{1, 1}, Set: true},
		Name:  Value[string]{Pos{2, 8}, "x", true},
		Names: Map[string]{{Pos{4, 3}, "b", ""}, {Pos{5, 3}, "a", "1"}},
	}
	if diff := cmp.Diff(want, got); diff != "" || problems != nil {
		t.Errorf("%v\n%s", problems, diff)
	}
}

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
