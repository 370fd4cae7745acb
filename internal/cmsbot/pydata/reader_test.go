package pydata

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// read works through main.py, beside other files.
func read(main string, others map[string]string) (module *Module, reports []string, err error) {
	r := &Reader{
		Path:   []string{"."},
		Report: func(at Pos, text string) { reports = append(reports, at.String()+": "+text) },
		ReadFile: func(name string) (string, error) {
			if text, ok := others[name]; ok {
				return text, nil
			} else if name == "main.py" {
				return main, nil
			}
			return "", fs.ErrNotExist
		},
	}
	return r.Import("main"), reports, r.Err()
}

// show writes a value shortly, with "?" for each run of what is not known.
func show(v Value) string {
	var parts []string
	add := func(text string) {
		if text != "?" || len(parts) == 0 || parts[len(parts)-1] != "?" {
			parts = append(parts, text)
		}
	}
	switch v := v.(type) {
	case nil:
		return "missing"
	case Str:
		return v.Text
	case Int:
		return fmt.Sprint(v.N)
	case Bool:
		return fmt.Sprint(v.True)
	case Regexp:
		return "/" + v.Source + "/"
	case *List:
		for _, item := range v.Items {
			add(show(item))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case *Dict:
		for _, entry := range v.Entries {
			add(show(entry.Key) + ":" + show(entry.Value))
		}
		if len(v.Others) > 0 {
			add("?")
		}
		return "{" + strings.Join(parts, " ") + "}"
	}
	return "?"
}

var neighbours = map[string]string{
	"base.py":    "A = ['a']\n_B = 1\nN = 'n'",
	"trims.py":   "from base import A\nA.remove('a')",
	"limited.py": "__all__ = ['Y']\nX = ['wrong']\nY = 1",
	"broken.py":  "A = ['a'",
	"cycle.py":   "from main import X\nY = X + ['y']",
}

func TestPlainPythonIsReadExactly(t *testing.T) {
	for source, want := range map[string]string{
		`X = "a" 'b' """c` + "\n" + `d""" r"\d\"" "\x41\101\u00e9\.\n"`:                                                    "abc\nd\\d\\\"AAé\\.\n",
		"X = [\n 'a', # no ] here\n\n 'b#',\n] + \\\n ['c']":                                                               "[a b# c]",
		"A = ['a', 'b']; X = list(set(A + ['b', 'c']))":                                                                    "[a b c]",
		"X = Y = ['a']\nY += ['b']\nY = Y + ['c']":                                                                         "[a b]",
		"X = {'a': 1, 'b': 2, 'a': 3}\nX['c'] = X['a']\ndel X['b']":                                                        "{a:3 c:3}",
		"X = ['b']\nX.append('a'); X.extend(('c',))\nX.remove('b')":                                                        "[a c]",
		"X = sorted({'c', 'a', 'b'} - {'b'} | {'d'})":                                                                      "[a c d]",
		"import re\nX = [re.compile(r'a\\.b'), re.compile('c', re.I)]":                                                     `[/a\.b/ /(?i)c/]`,
		"N = 'n'\nX = ['%s/%d%%' % (N, 3), '{}-{{'.format(N), f'{N}%']":                                                    "[n/3% n-{ n%]",
		"X: list = [n.upper() for n in 'a b c'.split() if n != 'b']":                                                       "[A C]",
		"X = {k: v for k, v in {'a': 1, 'b': 20}.items() if v >= 10}":                                                      "{b:20}",
		"X = {}\nX.setdefault('a', []).append('x')\nX.update({'b': 1})":                                                    "{a:[x] b:1}",
		"X = [*['a', 'b', 'c'][1:], ['d', 'e'][-1]]":                                                                       "[b c e]",
		"X = 'a' if not [] and 'x' in 'xy' else 'b'":                                                                       "a",
		"X = ['a']\nif __name__ == '__main__':\n  X = []\n  print X":                                                       "[a]",
		"from base import A as X":                                                                                          "[a]",
		"from base import *\nX = A + [N]":                                                                                  "[a n]",
		"X = [c for key in {'ab': 1} for c in key]":                                                                        "[a b]",
		"X = ['a']\nassert 'a' in X, X\nimport json\nprint(json.dumps(X, indent=1))":                                       "[a]",
		"X = ['a']\nprint 'it is', X\nimport sys\nprint >>sys.stderr, X.append('b')":                                       "[a b]",
		"D = {'a': 1, 'b': 2}\nX = [k for k, v in D.iteritems() if v <> 1 and D.has_key(k)]":                               "[b]",
		"def f(a: str, b: Dict[str, int] = 'b', *c, **d) -> list: return [a, b, c, d]\nX = f('a')":                         "[a b [] {}]",
		"def f(*a, b='b'): return b\nX = f('x', 'y')":                                                                      "b",
		"import base as b\nX = b.A":                                                                                        "[a]",
		"from base import A as X\nimport trims":                                                                            "[]",
		"X = ['x']\nfrom limited import *":                                                                                 "[x]",
		"X = ['x']\nfrom cycle import Y as X":                                                                              "[x y]",
		"exec(open('/checkout/base.py').read())\nX = A":                                                                    "[a]",
		"try:\n from base import X\nexcept ImportError:\n X = ['none']":                                                    "[none]",
		"X = ['a']\ndef f(n='b'):\n\tglobal X\n\tX = [n]\nf()":                                                             "[b]",
		"X = []\nfor n in ['a', 'b', 'c', 'd']:\n if n == 'a': continue\n elif n == 'c': break\n X.append(n)\nelse: X = 0": "[b]",
	} {
		module, reports, err := read(source, neighbours)
		if got := show(module.Get("X")); got != want || err != nil || strings.Contains(fmt.Sprint(reports), "cannot") {
			t.Errorf("%s\ngives %q, want %q (%v, %q)", source, got, want, err, reports)
		}
	}
}

func TestWhatIsNotReadLeavesOnlyWhatIsSure(t *testing.T) {
	const start = "from missing import f, u\nX = ['a', 'b']\nD = {'k': X, 'l': ['c']}\n"
	for source, want := range map[string]string{
		"X = X + f()":              "[a b ?] {k:[a b] l:[c]}",
		"X.append(f())":            "[a b ?] {k:[a b ?] l:[c]}",
		"X.remove(u)":              "[?] {k:[?] l:[c]}",
		"X = f(X)":                 "? {k:[?] l:[c]}",
		"X.pop()":                  "[?] {k:[?] l:[c]}",
		"del X[0]":                 "[?] {k:[?] l:[c]}",
		"X[:] = []":                "[?] {k:[?] l:[c]}",
		"X *= 0":                   "? {k:[?] l:[c]}",
		"f(D)":                     "[?] {k:? l:? ?}",
		"del D[u]":                 "[?] {k:? l:? ?}",
		"D[u] = []":                "[a b] {k:? l:? ?}",
		"D[u].clear()":             "[?] {k:[?] l:[?]}",
		"D[u].append('x')":         "[a b ?] {k:[a b ?] l:[c ?]}",
		"if u not in D: D[u] = []": "[a b] {k:[a b] l:[c] ?}",
		"for n in u:\n if n in D: continue\n D[n] = []":                      "[a b] {k:[a b] l:[c] ?}",
		"for n in u:\n if n in X: continue\n D[n] = []":                      "[a b] {k:? l:? ?}",
		"L = list(u)\nfor m in L:\n for n in L:\n  if m not in D: D[n] = []": "[a b] {k:? l:? ?}",
		"assert X.pop()":      "[?] {k:[?] l:[c]}",
		"if u: X = ['z']":     "? {k:[a b] l:[c]}",
		"if u: X.append('z')": "[a b ?] {k:[a b ?] l:[c]}",
		"if u: X.remove('a')": "[? b] {k:[? b] l:[c]}",
		"if u: del D['l']":    "[a b] {k:[a b] l:?}",
		"if u: del D['k']\nD['k'] = 1\nX = [list(D)[0]]":   "[?] {k:? l:[c]}",
		"Y = D[u]\nY += ['z']\nY.remove('a')":              "[?] {k:[?] l:[?]}",
		"u and X.append('z')":                              "[a b ?] {k:[a b ?] l:[c]}",
		"Y = X if u else []\nY.remove('a')":                "[?] {k:[?] l:[c]}",
		"for n in u: X.append('z')":                        "[a b ?] {k:[a b ?] l:[c]}",
		"for n in X: X.remove(n)":                          "? {k:[?] l:[c]}",
		"while u: X.pop()":                                 "? {k:[?] l:[c]}",
		"with f() as X: pass":                              "? {k:[?] l:[c]}",
		"g = X.remove\ng('a')":                             "[?] {k:[?] l:[c]}",
		"def g(): X.clear()\nf(g)":                         "? {k:[?] l:[c]}",
		"list.remove(X, 'a')":                              "[?] {k:[?] l:[c]}",
		"g = lambda: X.clear()":                            "? {k:[?] l:[c]}",
		"X = [list(set(X))[0]]":                            "[?] {k:[a b] l:[c]}",
		"X = list(set(X) - set(u))":                        "[?] {k:[a b] l:[c]}",
		"try:\n f()\n X.append('z')\nexcept: 1":            "[a b ?] {k:[a b ?] l:[c]}",
		"exec(u)":                                          "? ?",
		"exec(open('/etc/main.py').read())":                "? ?",
		"globals()['X'] = []":                              "? ?",
		"from missing import *":                            "? ?",
		"from broken import *":                             "? ?",
		"import sys\nsys.modules['main'].X = []":           "? ?",
		"Y = 'open":                                        "? ?",
		"for n in ['y', 'z']:\n if u: break\n X.append(n)": "[a b ?] {k:[a b ?] l:[c]}",
		"def g():\n if u: return\n X.append('z')\ng()":     "[a b ?] {k:[a b ?] l:[c]}",
	} {
		module, _, err := read(start+source, neighbours)
		if got := show(module.Get("X")) + " " + show(module.Get("D")); got != want || err != nil {
			t.Errorf("%s\ngives %s, want %s (%v)", source, got, want, err)
		}
	}
}

func TestReportsNameTheLine(t *testing.T) {
	_, reports, _ := read("'''two\nlines'''\nX = {\n 'a': 1,\n 'a': 2,\n}\nimport os\nos.system('true')\nclass C:\n  pass\nimport broken\n", neighbours)
	want := `main.py:4: "a" is given again on line 5, and only the last one counts
main.py:8: cannot read this call of system
main.py:9: cannot read this statement
broken.py:1: cannot read the whole file: a bracket is never closed`
	must.Equal(t, strings.Join(reports, "\n"), want)
}

func TestLimitsEndTheReading(t *testing.T) {
	for source, want := range map[string]string{
		"X = " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000):  "nested too deeply",
		"X = 1" + strings.Repeat(" + 1", 5000):                          "nested too deeply",
		"def f(): f()\nf()":                                             "nested too deeply",
		"exec(open(__file__).read())":                                   "nested too deeply",
		"X = 'ab'\n" + strings.Repeat("X = X + X\n", 60):                "steps",
		"X = 'ab'\n" + strings.Repeat("X = X.replace('a', X + X)\n", 9): "steps",
		"X = [1]\n" + strings.Repeat("X += X\n", 60):                    "steps",
	} {
		if _, _, err := read(source, nil); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "main.py:") {
			t.Errorf("%.40q: %v, want %q", source, err, want)
		}
	}
}

func TestGoRegexp(t *testing.T) {
	for python, want := range map[string]string{
		`a.*\.py$`: `a.*\.py$`, `a\Z`: `a\z`, `a{,2}`: `a{0,2}`, `\\Z[{,2}]`: `\\Z[{,2}]`, `[[:alpha:]]`: `[\[:alpha:]]`,
		`(?i)(?P<n>a)(?:b)`: `(?i)(?P<n>a)(?:b)`, `\u00e9[\u00e0]`: `\x{00e9}[\x{00e0}]`,
		`(?!a)`: "", `(?<=a)b`: "", `(a)\1`: "", `(a)\12`: "", `a++`: "", `\Qa\E`: "", `(?U)a`: "", `(?x) a`: "", `a)|(b`: "",
	} {
		if got, err := GoRegexp(python); got != want || (err != nil) != (want == "") {
			t.Errorf("%s gives %q (%v), want %q", python, got, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("from base import *\nX = {n: [n + '/'] for n in A if n}\ndef f(a, *b):\n  return f'{a}'[1:]\ntry: X.pop(f(1))\nexcept: pass")
	f.Fuzz(func(t *testing.T, source string) {
		if module, _, err := read(source, neighbours); (module == nil) == (err == nil) {
			t.Errorf("got the module %v with the error %v", module, err)
		}
	})
}

const programStart = "A = ['a', 'b']\nB = ['b', 'c']\nD = {'a': ['x'], 'b': B}\nn = 'a'\n"

// program writes random statements over A, B and D, which depend on the inputs C, K and L.
func program(random *rand.Rand, depth int, inLoop bool) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var text strings.Builder
	for range 1 + random.IntN(3) {
		list, other, key := pick("A", "B"), pick("A", "B", "L", "['d']"), pick("'a'", "'b'", "'c'", "K", "n")
		condition := pick("C", "not C", key+" in D", key+" in "+other, key+" not in D", key+" == 'a'", list)
		body := func(inLoop bool) string {
			return "\n " + strings.ReplaceAll(program(random, depth+1, inLoop), "\n", "\n ")
		}
		statement := pick(
			list+".append("+key+")", list+" += sorted(set("+other+"))", list+" = "+other, "n = "+key,
			"if "+key+" in "+list+": "+list+".remove("+key+")", "if "+key+" in D: del D["+key+"]",
			"D["+key+"] = "+other, "D.setdefault("+key+", []).append('y')", list+" = D.get("+key+", [])", "D.pop("+key+", None)",
			list+" = [i for i in "+other+" if i != "+key+"]", list+" = sorted(set("+list+") - set("+other+"))",
			list+" = "+other+" if "+condition+" else ['e']", "D = dict(D)", "D.update({"+key+": ['z']})",
		)
		switch kind := random.IntN(8); {
		case depth < 3 && kind < 2:
			statement = "if " + condition + ":" + body(inLoop) + pick("", "\nelse:"+body(inLoop))
		case depth < 2 && kind == 2:
			statement = "for n in list(" + pick(other, "D") + "):" + body(true)
		case inLoop && kind == 3:
			statement = "if " + condition + ": " + pick("break", "continue")
		}
		fmt.Fprintln(&text, statement)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func inputs(random *rand.Rand) string {
	return fmt.Sprintf("C = %d\nK = '%c'\nL = %s\n", random.IntN(2), 'a'+random.IntN(4), []string{"[]", "['a']", "['c', 'b', 'd']"}[random.IntN(3)])
}

// allows tells whether what was concluded without the inputs is true of a value.
func allows(concluded, actual Value) bool {
	switch c := concluded.(type) {
	case *Unknown:
		return true
	case *List:
		list, ok := actual.(*List)
		missing := func(item Value) bool {
			return firstUnknown(item) == nil && !slices.ContainsFunc(list.Items, func(v Value) bool { return same(v, item) })
		}
		return ok && !slices.ContainsFunc(c.Items, missing) && (c.Gap() != nil || len(c.Items) == len(list.Items))
	case *Dict:
		dict, ok := actual.(*Dict)
		wrong := func(e *Entry) bool {
			return !e.uncertain && dict.Get(show(e.Key)) == nil || !allows(e.Value, dict.Get(show(e.Key)))
		}
		unexpected := func(e *Entry) bool { return c.Get(show(e.Key)) == nil && len(c.Others) == 0 }
		return ok && !slices.ContainsFunc(c.Entries, wrong) && !slices.ContainsFunc(dict.Entries, unexpected)
	}
	return same(concluded, actual)
}

func TestConclusionsHoldWhateverTheUnknownsAre(t *testing.T) {
	const programs = 200
	informative := 0
	for seed := range uint64(programs) {
		random := rand.New(rand.NewPCG(seed, 1))
		source := programStart + program(random, 0, false) + "\n" + program(random, 0, false)
		partial, _, err := read("from missing import C, K, L\n"+source, nil)
		if err != nil {
			t.Fatalf("seed %d: %v in\n%s", seed, err, source)
		}
		if strings.ContainsAny(show(partial.Get("A")), "abcde") {
			informative++
		}
		for range 4 {
			given := inputs(random)
			actual, reports, err := read(given+source, nil)
			for _, name := range []string{"A", "B", "D", "n"} {
				if err != nil || len(reports) > 0 || !allows(partial.Get(name), actual.Get(name)) {
					t.Fatalf("seed %d:\n%s%s\n%s is %s, but without the inputs %s (%v, %q)", seed, given, source, name, show(actual.Get(name)), show(partial.Get(name)), err, reports)
				}
			}
		}
	}
	if informative < programs/3 {
		t.Errorf("only %d of %d programs leave anything known", informative, programs)
	}
}
