package logview

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func logOf(text string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
}

func linesOf(t testing.TB, x *Index, log *io.SectionReader, from, count int) api.LogLines {
	t.Helper()
	lines, err := x.Lines(log, from, count)
	must.OK(t, err)
	return lines
}

// sketch writes a styled span as {style:text}, and ends each line with a bar.
func sketch(lines []api.LogLine) string {
	var text strings.Builder
	for _, line := range lines {
		for _, span := range line.Spans {
			if span.Style == "" {
				text.WriteString(span.Text)
			} else {
				fmt.Fprintf(&text, "{%s:%s}", span.Style, span.Text)
			}
		}
		if line.Cut > 0 {
			fmt.Fprintf(&text, "+%d", line.Cut)
		}
		text.WriteString("|")
	}
	return text.String()
}

func TestLinesAreAsATerminalLeavesThem(t *testing.T) {
	for name, c := range map[string][2]string{
		"nothing":             {"", ""},
		"no last newline":     {"a\n\nb", "a||b|"},
		"BOM and CRLF":        {"\ufeffa\r\nb\r\r\n", "a|b|"},
		"progress":            {"1%\r50%\r\x1b[Kdone\r\x1b[K\nnext\r", "done|next|"},
		"long progress":       {strings.Repeat("step\r", 50_000) + "end\nnext", "end|next|"},
		"gcc":                 {"\x1b[01;31m\x1b[Kerror:\x1b[m\x1b[K x", "{bold fg-red:error:} x|"},
		"colour over lines":   {"\x1b[92ma\nb\x1b[39m c\x1b(B\x1b[m", "{fg-green:a}|{fg-green:b} c|"},
		"colour before a CR":  {"\x1b[44ma\rb", "{bg-blue:b}|"},
		"many colours":        {"\x1b[38;5;196ma\x1b[38;2;0;10;200;1mb\x1b[0;38:2::9:200:9mc\x1b[38;5;240md", "{fg-red:a}{bold fg-blue:b}{fg-green:c}d|"},
		"a link":              {"\x1b]8;;https://example.org\x1b\\name\x1b]8;;\a!", "name!|"},
		"unfinished sequence": {"a\x1b[3\nb\x1b", "a|b|"},
		"invalid and control": {"a\xff\x00\b\u202eb\t<i>", "a\ufffdb\t<i>|"},
		"long":                {"a" + strings.Repeat("é", 100_000) + "\nb", "a" + strings.Repeat("é", 2047) + "+195906|b|"},
	} {
		if got := sketch(linesOf(t, &Index{}, logOf(c[0]), 1, 10).Lines); got != c[1] {
			t.Errorf("%s: got %.200q, want %.200q", name, got, c[1])
		}
	}
}

func TestAnyWindowOfAGrowingLogIsThatOfTheWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\n", "\n", "\r\n", "\r", "\x1b[31m", "\x1b[0m", "é", strings.Repeat("word ", 100)}
	var text strings.Builder
	for text.Len() < 6*markEvery {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	var index Index
	for range 30 {
		// Sizes come in any order, as requests do.
		log := logOf(text.String()[:1+random.IntN(text.Len())])
		whole := linesOf(t, &Index{}, log, 1, text.Len()).Lines
		from := random.IntN(len(whole)) * random.IntN(2)
		start := from - 1
		if from == 0 {
			start = max(0, len(whole)-20)
		}
		want := api.LogLines{Lines: whole[start:min(start+20, len(whole))], Total: len(whole), Bytes: log.Size()}
		if diff := cmp.Diff(want, linesOf(t, &index, log, from, 20)); diff != "" {
			t.Fatalf("from line %d of %d bytes:\n%s", from, log.Size(), diff)
		}
	}
}

func TestAHeadlineIsOnTheLineThatReportsGive(t *testing.T) {
	text := "1%\r2%\r\n\n" + strings.Repeat("x", 200_000) + "\na.c:1:2: error: no such thing\nmore\n"
	reader := must.Get(report.NewReader(report.Patterns{}))
	summary, err := reader.ReadLog(strings.NewReader(text), nil)
	if got := sketch(linesOf(t, &Index{}, logOf(text), summary.Line, 1).Lines); err != nil || got != "a.c:1:2: error: no such thing|" {
		t.Fatalf("line %d is %.80q, with error %v", summary.Line, got, err)
	}
}

func TestFindGoesRoundAndIgnoresCaseAndColour(t *testing.T) {
	log := logOf("a\n\x1b[1mÉrr\x1b[0mor\nb\nérror érror\nérror\rgone\nÉRROR")
	for _, c := range []struct {
		text      string
		from      int
		backwards bool
		want      api.LogMatch
	}{
		{"érror", 0, false, api.LogMatch{Line: 2, Position: 1, Total: 3}},
		{"Érror", 4, false, api.LogMatch{Line: 6, Position: 3, Total: 3}},
		{"érror", 6, false, api.LogMatch{Line: 2, Position: 1, Total: 3}},
		{"érror", 6, true, api.LogMatch{Line: 4, Position: 2, Total: 3}},
		{"érror", 2, true, api.LogMatch{Line: 6, Position: 3, Total: 3}},
		{"[1m", 0, false, api.LogMatch{}},
	} {
		if got, err := Find(t.Context(), log, c.text, c.from, c.backwards); err != nil || got != c.want {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestCacheForgetsTheLogReadLongestAgo(t *testing.T) {
	var cache Cache
	first, second := cache.Index(1), cache.Index(2)
	for key := range int64(cachedLogs) {
		cache.Index(1)
		cache.Index(10 + key)
	}
	if cache.Index(1) != first || cache.Index(2) == second {
		t.Fatal("it kept the wrong one")
	}
}

func FuzzLines(f *testing.F) {
	f.Add("\x1b[38;5;1ma\rb\n\x1b]0;t\a\xff")
	f.Add(strings.Repeat("\x1b[31ma\x1b[32mb", 200))
	f.Fuzz(func(t *testing.T, text string) {
		window := linesOf(t, &Index{}, logOf(text), 1, len(text))
		want := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + min(1, len(text))
		if window.Total != want || len(window.Lines) != want {
			t.Fatalf("%d lines of %d, want %d", len(window.Lines), window.Total, want)
		}
		for _, line := range window.Lines {
			if shown := sketch([]api.LogLine{line}); len(line.Spans) > maxSpans || !utf8.ValidString(shown) || strings.ContainsAny(shown, "\x1b\r\n") {
				t.Fatalf("%d spans: %q", len(line.Spans), shown)
			}
		}
	})
}

func BenchmarkLogOf100MB(b *testing.B) {
	line := "[ 42%] \x1b[32mBuilding CUDA object src/CMakeFiles/kernels.dir/reduce.cu.o\x1b[0m\n"
	path := filepath.Join(b.TempDir(), "log")
	lines := 100_000_000 / len(line)
	must.OK(b, os.WriteFile(path, bytes.Repeat([]byte(line), lines), 0o600))
	file := must.Get(os.Open(path))
	defer file.Close()
	log := io.NewSectionReader(file, 0, int64(lines*len(line)))
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			linesOf(b, &Index{}, log, 0, 300)
		}
	})
	b.Run("later", func(b *testing.B) {
		var index Index
		linesOf(b, &index, log, 0, 300)
		for b.Loop() {
			linesOf(b, &index, log, lines/2, 300)
		}
	})
	b.Run("find", func(b *testing.B) {
		for b.Loop() {
			if _, err := Find(b.Context(), log, "error", 0, false); err != nil {
				b.Fatal(err)
			}
		}
	})
}
