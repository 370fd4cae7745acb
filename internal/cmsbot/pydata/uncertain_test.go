package pydata

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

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
