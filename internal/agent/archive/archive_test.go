package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pleasetest/pleasetest/internal/protocol/tarball"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// tree makes files that hold their own names, and links written as "name -> target".
func tree(t *testing.T, entries ...string) string {
	root := t.TempDir()
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		path := filepath.Join(root, name)
		must.OK(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if isLink {
			must.OK(t, os.Symlink(target, path))
		} else {
			must.OK(t, os.WriteFile(path, []byte(name), 0o644))
		}
	}
	return root
}

// describe gives all that an archive should keep of each entry below root.
func describe(t *testing.T, root string) map[string]string {
	found := map[string]string{}
	must.OK(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if entry.Type() == fs.ModeSymlink {
			found[name], err = os.Readlink(filepath.Join(root, name))
			return err
		}
		info := must.Get(entry.Info())
		content, _ := os.ReadFile(filepath.Join(root, name)) // a directory has none
		found[name] = fmt.Sprint(info.Mode(), info.ModTime().UnixNano(), string(content))
		return nil
	}))
	return found
}

func packTo(ctx context.Context, w io.Writer, root string, selection Selection, limits Limits) (Report, error) {
	plan, err := Select(ctx, root, selection, limits)
	if err != nil {
		return Report{}, err
	}
	defer plan.Close()
	return plan.Report, plan.Write(ctx, w)
}

func pack(t *testing.T, root string, selection Selection) ([]byte, Report) {
	t.Helper()
	var packed bytes.Buffer
	report, err := packTo(t.Context(), &packed, root, selection, Limits{})
	must.OK(t, err)
	return packed.Bytes(), report
}

func listing(t *testing.T, packed []byte) string {
	var names []string
	plain, _, err := tarball.NewReader(bytes.NewReader(packed))
	must.OK(t, err)
	defer plain.Close()
	must.OK(t, each(plain, Limits{}, func(header *tar.Header, _ io.Reader) error {
		names = append(names, strings.TrimSuffix(header.Name+">"+header.Linkname, ">"))
		return nil
	}))
	return strings.Join(names, " ")
}

// forged writes headers as they are, with no content.
func forged(headers ...tar.Header) (*bytes.Buffer, error) {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	out := tar.NewWriter(compressed)
	for _, header := range headers {
		if err := out.WriteHeader(&header); err != nil {
			return nil, err
		}
	}
	return &packed, compressed.Close()
}

func file(name string) tar.Header { return tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644} }

func link(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

var (
	everything = Selection{Patterns: []string{"."}}
	formats    = []tarball.Format{tarball.Zstd, tarball.Gzip}
)

func TestRoundTripKeepsModesTimesAndLinks(t *testing.T) {
	root := tree(t, "build/bin/test", "build/lib/a.so.1", "build/lib/a.so -> a.so.1", "build/bin/lib -> ../lib",
		"build/dangling -> absent", "build/ü [1]\n"+strings.Repeat("x", 150))
	must.OK(t, os.Mkdir(root+"/build/empty", 0o750))
	must.OK(t, os.Chmod(root+"/build/bin/test", 0o755))
	must.OK(t, os.Chmod(root+"/build/lib/a.so.1", 0o444))
	for _, name := range []string{"/build/bin/test", "/build/lib"} {
		must.OK(t, os.Chtimes(root+name, time.Time{}, time.Unix(1e9, 123456789)))
	}
	packed, _ := pack(t, root, everything)
	into := tree(t, "build/bin/test/was-a-directory", "build/lib")
	for range 2 {
		_, err := Unpack(t.Context(), bytes.NewReader(packed), into, Limits{})
		must.OK(t, err)
		must.Equal(t, describe(t, into), describe(t, root))
	}
}

func TestPatterns(t *testing.T) {
	root := tree(t, "r/a.xml", "r/out/b.xml", "r/out/c.log", "r/[x]", "r/.git/config", "r/via -> out", "other/d")
	for pattern, want := range map[string]string{
		"*.xml": "r/a.xml", "**/*.xml": "r/a.xml r/out/b.xml", "./out/": "r/out r/out/b.xml r/out/c.log", "*/*.log": "r/out/c.log r/via>out",
		"[x]": "r/[x]", "../other/*": "other/d", ".git": "", "via/b.xml": "r/out/b.xml r/via>out", "absent": "",
	} {
		packed, report := pack(t, root, Selection{Dir: "r", Patterns: []string{pattern}})
		if got := listing(t, packed); got != want || (len(report.Unmatched) == 1) != (want == "") {
			t.Errorf("%s: got %q and %+v, want %q", pattern, got, report, want)
		}
	}
	for _, pattern := range []string{"", "/etc", "../..", "out/../../../x"} {
		if _, err := packTo(t.Context(), io.Discard, root, Selection{Dir: "r", Patterns: []string{pattern}}, Limits{}); !errors.Is(err, ErrUnsafe) {
			t.Errorf("%q: got %v", pattern, err)
		}
	}
}

func TestUnpackRefusesEscapes(t *testing.T) {
	base := tree(t, "outside/kept", "root/.git/config", "root/r/.git/config", "root/planted -> ../outside")
	before := describe(t, base+"/outside")
	for name, headers := range map[string][]tar.Header{
		"dots":                     {file("a/../../outside/new")},
		"absolute name":            {file(base + "/outside/new")},
		"through an absolute link": {link("l", base+"/outside"), file("l/new")},
		"climbing link":            {link("a/l", "../../outside")},
		"chain of links":           {link("a/top", ".."), link("l", "a/top/../outside")},
		"through a new link":       {link("here", "."), link("here/l", "../outside")},
		"through an old one":       {file("planted/new")},
		"hard link":                {{Typeflag: tar.TypeLink, Name: "h", Linkname: "../outside/kept"}},
		"device":                   {{Typeflag: tar.TypeChar, Name: "null"}},
		"git's directory":          {file(".GIT/hooks/post-merge")},
		"over a repository":        {file("r")},
	} {
		packed := must.Get(forged(headers...))
		if _, err := Unpack(t.Context(), packed, base+"/root", Limits{}); !errors.Is(err, ErrUnsafe) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	must.Equal(t, describe(t, base+"/outside"), before)
}

func TestUnpackReplacesLinksAndDropsSetuid(t *testing.T) {
	base := tree(t, "kept", "root/soft -> ../kept")
	must.OK(t, os.Link(base+"/kept", base+"/root/hard"))
	packed, err := forged(file("hard"), tar.Header{Typeflag: tar.TypeReg, Name: "soft", Mode: 0o4755})
	must.OK(t, err)
	_, err = Unpack(t.Context(), packed, base+"/root", Limits{})
	must.OK(t, err)
	if got := describe(t, base); !strings.HasSuffix(got["kept"], "kept") || !strings.HasPrefix(got["root/soft"], "-rwxr-xr-x") {
		t.Errorf("got %q", got)
	}
}

func TestLimitsRefuseBeforeReadingContent(t *testing.T) {
	huge := file("huge")
	huge.Size = DefaultBytes + 1
	for name, headers := range map[string][]tar.Header{
		"bytes": {huge}, "entries": {file("a"), file("b"), file("c")},
		"depth": {file(strings.Repeat("d/", maxNameDepth) + "f")}, "name": {file(strings.Repeat("n", maxNameBytes+1))},
	} {
		packed := must.Get(forged(headers...))
		if _, err := Unpack(t.Context(), packed, t.TempDir(), Limits{Entries: 2}); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	root := tree(t, "a", "b")
	for limits, want := range map[Limits]error{{Bytes: 2, Entries: 2}: nil, {Bytes: 1}: ErrTooLarge, {Entries: 1}: ErrTooLarge} {
		if _, err := packTo(t.Context(), io.Discard, root, everything, limits); !errors.Is(err, want) {
			t.Errorf("%+v: got %v", limits, err)
		}
	}
	must.OK(t, os.Truncate(root+"/a", huge.Size))
	_, err := packTo(t.Context(), io.Discard, root, everything, Limits{})
	must.FailWith(t, err, ErrTooLarge)
}

func TestCutArchiveIsNeverTakenForAWholeOne(t *testing.T) {
	for _, format := range formats {
		packed, _ := pack(t, tree(t, "a", "b"), Selection{Patterns: []string{"."}, Format: format})
		into := t.TempDir()
		for length := range len(packed) {
			if _, err := Unpack(t.Context(), bytes.NewReader(packed[:length]), into, Limits{}); err == nil {
				t.Fatalf("%d of %d bytes were accepted", length, len(packed))
			}
		}
	}
}

func TestCancellation(t *testing.T) {
	root := tree(t, "a")
	packed, _ := pack(t, root, everything)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, packErr := packTo(ctx, io.Discard, root, everything, Limits{})
	if _, err := Unpack(ctx, bytes.NewReader(packed), root, Limits{}); !errors.Is(err, context.Canceled) || !errors.Is(packErr, context.Canceled) {
		t.Errorf("got %v and %v", packErr, err)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add("a/top", "..", "l", "a/top/..", "l/new")
	f.Add("a/b", ".", "c", "a/b", "c")
	f.Add("a", "/outside", "b", "a", "b/new")
	f.Fuzz(func(t *testing.T, first, firstTarget, second, secondTarget, name string) {
		base := must.Get(filepath.EvalSymlinks(tree(t, "root/f", "outside/f")))
		placed := func(target string) string { // an absolute link leads to the test's own files
			if filepath.IsAbs(target) {
				return base + filepath.Clean(target)
			}
			return target
		}
		packed, err := forged(link(first, placed(firstTarget)), link(second, placed(secondTarget)), file(name))
		if err != nil {
			return
		}
		before := describe(t, base+"/outside")
		contents, _ := Unpack(t.Context(), packed, base+"/root", Limits{}) // refused or not, nothing may be written outside
		must.Equal(t, describe(t, base+"/outside"), before)
		must.Equal(t, len(must.Get(os.ReadDir(base))), 2)
		for name := range describe(t, base+"/root") {
			if actual, err := filepath.EvalSymlinks(filepath.Join(base, "root", name)); err == nil && !within(actual, base+"/root") && len(contents.Outside) == 0 {
				t.Errorf("%q leads to %q", name, actual)
			}
		}
	})
}

func TestTheNoteComesBackAndIsNoEntry(t *testing.T) {
	for i, note := range slices.Repeat([]string{"", "x", strings.Repeat("x", MaxNote)}, len(formats)) {
		var packed bytes.Buffer
		selection := Selection{Dir: ".", Patterns: []string{"*"}, Note: []byte(note), Format: formats[i%len(formats)]}
		_, err := packTo(t.Context(), &packed, tree(t, "file", "link -> file"), selection, Limits{})
		must.OK(t, err)
		into := t.TempDir()
		got, err := Unpack(t.Context(), &packed, into, Limits{})
		must.OK(t, err)
		if string(got.Note) != note || len(describe(t, into)) != 2 || len(got.Files) != 1 || got.Files[0].Sum != crc32.ChecksumIEEE([]byte("file")) {
			t.Errorf("with a note of %d bytes: got one of %d, and %v", len(note), len(got.Note), got.Files)
		}
	}
}

func TestPatternsTakeNamesAsTyped(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"out/[id]/a.xml", "out/[id]/b.txt", "out/i/c.xml", "out/{x}/d.xml", "cafe\u0301/e.xml"} {
		name = filepath.Join(dir, "repo", name)
		must.OK(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must.OK(t, os.WriteFile(name, nil, 0o644))
	}
	root := must.Get(OpenView(Mount{Inside: dir, Host: dir}))
	defer root.Close()
	for pattern, want := range map[string]string{
		"out/[id]/*.xml": "out/[id]/a.xml", "**/[id]/*.[st]xt": "out/[id]/b.txt", "out/[hij]/*": "out/i/c.xml",
		"out/{x}/*.xml": "out/{x}/d.xml", "caf\u00e9/*.xml": "cafe\u0301/e.xml",
	} {
		found, err := Find(t.Context(), root, "repo", pattern, 10)
		if diff := cmp.Diff([]string{"repo/" + want}, found); diff != "" || err != nil {
			t.Errorf("finding %s: %v\n%s", pattern, err, diff)
		}
		report, err := packTo(t.Context(), io.Discard, dir, Selection{Dir: "repo", Patterns: []string{pattern}}, Limits{})
		if err != nil || report.Entries != 1 {
			t.Errorf("packing %s: %+v, %v", pattern, report, err)
		}
	}
}

func TestFindStopsAtItsLimit(t *testing.T) {
	root := must.Get(OpenView(Mount{Inside: "/workspace", Host: tree(t, "app/b.xml", "app/out/a.xml", "app/out/a.txt")}))
	defer root.Close()
	if names, err := Find(t.Context(), root, "app", "**/*.xml", 2); err != nil || !slices.Equal(names, []string{"app/b.xml", "app/out/a.xml"}) {
		t.Errorf("got %v, %v", names, err)
	}
	_, err := Find(t.Context(), root, "app", ".", 2)
	must.FailWith(t, err, ErrTooLarge)
}
