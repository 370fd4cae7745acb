package dates

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"os"
	"path"
	"slices"
	"sort"
	"strconv"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// maxNinjaLog bounds what is read into memory.
const maxNinjaLog = 1 << 30

// ninjaLogs are the files in which ninja keeps the times of what it built. Left as
// they were, they would have it build again whatever got a new date.
var ninjaLogs = map[string]func(data []byte, translate func(stamp) stamp) []byte{
	".ninja_log": translateBuildLog, ".ninja_deps": translateDepsLog,
}

func (o *order) fixNinjaLogs(workspace string, sources []stamp) error {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return err
	}
	defer root.Close()
	done := map[string]bool{}
	for _, in := range slices.Backward(o.inputs) {
		var translate func(stamp) stamp
		for _, a := range in.artifacts {
			if ninjaLogs[path.Base(a.Name)] == nil || done[a.Name] {
				continue
			}
			done[a.Name] = true
			if translate == nil {
				translate = o.translator(in, sources)
			}
			if err := fixNinjaLog(root, a.Name, translate); err != nil {
				return err
			}
		}
	}
	return nil
}

func fixNinjaLog(root *os.Root, name string, translate func(stamp) stamp) error {
	// A log that stays as it was costs only a build.
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxNinjaLog || info.Mode()&0o600 != 0o600 {
		return nil //nolint:nilerr // as above
	}
	data, err := root.ReadFile(name)
	if err != nil {
		return err
	}
	return root.WriteFile(name, ninjaLogs[path.Base(name)](data, translate), 0o600)
}

// translator turns a time of the machine that packed an input into the newest date
// here of all that was no newer there.
func (o *order) translator(in input, sources []stamp) func(stamp) stamp {
	type pair struct{ there, here stamp }
	pairs := lists.Map(in.artifacts, func(a artifact) pair { return pair{a.was, a.step.date} })
	for i, date := range in.Sources {
		pairs = append(pairs, pair{date, sources[i]})
	}
	// The job had the artifacts of earlier inputs when it started.
	for _, s := range o.steps {
		if s.input < in.index {
			pairs = append(pairs, pair{in.Ready, s.date})
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Compare(a.there, b.there) })
	for i := 1; i < len(pairs); i++ {
		pairs[i].here = max(pairs[i].here, pairs[i-1].here)
	}
	return func(there stamp) stamp {
		n := sort.Search(len(pairs), func(k int) bool { return pairs[k].there > there })
		if n == 0 || there <= 0 {
			return min(there, 0)
		}
		return pairs[n-1].here
	}
}

// translateBuildLog rewrites lines of "start, end, time, output, hash", with tabs between.
func translateBuildLog(data []byte, translate func(stamp) stamp) []byte {
	header, _, _ := bytes.Cut(data, []byte("\n"))
	if !slices.Contains([]string{"# ninja log v5", "# ninja log v6", "# ninja log v7"}, string(header)) {
		return data
	}
	out := make([]byte, 0, len(data))
	for line := range bytes.Lines(data) {
		if fields := bytes.SplitN(line, []byte("\t"), 4); len(fields) == 4 {
			if there, err := strconv.ParseInt(string(fields[2]), 10, 64); err == nil {
				fields[2] = strconv.AppendInt(nil, int64(translate(stamp(there))), 10)
				line = bytes.Join(fields, []byte("\t"))
			}
		}
		out = append(out, line...)
	}
	return out
}

// translateDepsLog rewrites records in place. Each starts with its size in 4 bytes; if
// the highest bit of that is set, it goes on with an output's id in 4, and its time in 8.
func translateDepsLog(data []byte, translate func(stamp) stamp) []byte {
	const hasTime = 1 << 31
	rest, ok := bytes.CutPrefix(data, []byte("# ninjadeps\n\x04\x00\x00\x00"))
	for ok && len(rest) >= 4 {
		head := binary.LittleEndian.Uint32(rest)
		size := int(head &^ hasTime)
		if size > len(rest)-4 {
			break
		}
		if head&hasTime != 0 && size >= 12 {
			binary.LittleEndian.PutUint64(rest[8:], uint64(translate(stamp(binary.LittleEndian.Uint64(rest[8:])))))
		}
		rest = rest[4+size:]
	}
	return data
}
