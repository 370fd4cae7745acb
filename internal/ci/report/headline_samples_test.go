package report

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func unpackedSample(tb testing.TB, path ...string) string {
	tb.Helper()
	dir := tb.TempDir()
	if out, err := exec.CommandContext(tb.Context(), "tar", "-xJf", must.Sample(tb, path...), "-C", dir).CombinedOutput(); err != nil {
		tb.Fatalf("tar: %v: %s", err, out)
	}
	return dir
}

// notCompared is colour, of which some labels have lost the escape character, and punctuation.
var notCompared = regexp.MustCompile(`\[[\d;]*[mK]|[^A-Za-z0-9]`)

func liesIn(headline, marked string) bool {
	plain := func(text string) string { return strings.ToLower(notCompared.ReplaceAllString(text, "")) }
	return plain(headline) != "" && strings.Contains(plain(marked), plain(headline))
}

func headlineOfFile(reader *Reader, path string) string {
	summary, _ := reader.Read(bytes.NewReader(must.Get(os.ReadFile(path))), nil) // a broken file just scores nothing
	return summary.Headline
}

// BenchmarkLogChunks gives the share of logs whose headline lies in the part that says why the build failed.
func BenchmarkLogChunks(b *testing.B) {
	var labels map[string]string
	must.OK(b, json.Unmarshal(must.Get(os.ReadFile(must.Sample(b, "logchunks", "labels.json"))), &labels))
	dir, reader, right := unpackedSample(b, "logchunks", "logs.tar.xz"), newReader(b, Patterns{}), 0
	for b.Loop() {
		right = 0
		for path, marked := range labels {
			if liesIn(headlineOfFile(reader, filepath.Join(dir, path)), marked) {
				right++
			}
		}
	}
	if 2*right < len(labels) {
		b.Errorf("only %d of %d headlines are right", right, len(labels))
	}
	b.ReportMetric(100*float64(right)/float64(len(labels)), "%right")
}

var markedLines = regexp.MustCompile(`(?m)^E (\d+)(?:-(\d+))?`)

func TestHeadlinesAgainstPassingLogs(t *testing.T) {
	pairs := must.Get(filepath.Glob(filepath.Join(unpackedSample(t, "cidiff", "pairs.tar.xz"), "*")))
	reader, right := newReader(t, Patterns{}), 0
	for _, pair := range pairs {
		read := func(name string) string { return string(must.Get(os.ReadFile(filepath.Join(pair, name)))) }
		// The labels count from 1, and a lone carriage return ends a line.
		lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(read("fail.log")), "\n")
		var marked []string
		for _, span := range markedLines.FindAllStringSubmatch(read("groundtruth"), -1) {
			first := must.Get(strconv.Atoi(span[1]))
			last, _ := strconv.Atoi(span[2]) // a single line has none
			marked = append(marked, lines[first-1:max(first, last)]...)
		}
		baseline := must.Get(reader.ReadBaseline(strings.NewReader(read("pass.log"))))
		if headline := headlineOfFile(reader.WithBaseline(baseline), filepath.Join(pair, "fail.log")); liesIn(headline, strings.Join(marked, "\n")) {
			right++
		} else {
			t.Logf("%s: %s", filepath.Base(pair), headline)
		}
	}
	if right < 9 {
		t.Errorf("only %d of %d headlines are right", right, len(pairs))
	}
}

func TestHeadlinesOfARealGPU(t *testing.T) {
	for file, line := range map[string]int{
		"device-assert.log": 1, "kernel-log-xid.txt": 1, "memcheck-overrun.log": 2, "no-device.log": 1, "pytest-torch-1.log": 8, "pytest-torch-2.log": 8,
		"racecheck-clean.log": 0, "thrust-illegal-address.log": 1, "unsupported-arch.log": 1, "wrong-arch.log": 1,
	} {
		if summary, err := newReader(t, Patterns{}).Read(bytes.NewReader(sample(t, "gpu-h200", file)), nil); err != nil || summary.Line != line {
			t.Errorf("%s: got line %d, %q and %v, want line %d", file, summary.Line, summary.Headline, err, line)
		}
	}
}
