package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/gitmodules"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	// maxLFSBytes bounds the LFS files of one checkout, with those of its submodules.
	maxLFSBytes     = 100 << 30
	maxPointerBytes = 1024
	lfsSuffix       = "/info/lfs"
	// pathsPerCommand keeps a command line within every system's limit.
	pathsPerCommand = 200
)

// lfsObject is the content of a file, as its pointer and the LFS API name it.
type lfsObject struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

// in gives its place in a directory of LFS objects.
func (o lfsObject) in(dir string) string { return filepath.Join(dir, o.OID[:2], o.OID[2:4], o.OID) }

type lfsFile struct {
	lfsObject
	path string
}

const pointerStart = `^\s*version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n`

var (
	pointerForm = regexp.MustCompile(pointerStart + `oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,15})\s*$`)
	// The object of a pointer with an extension is not the file, until that program has changed it back.
	extensionForm = regexp.MustCompile(pointerStart + `ext-\d`)
)

func parsePointer(text []byte) (lfsObject, bool) {
	match := pointerForm.FindSubmatch(text)
	if match == nil {
		return lfsObject{}, false
	}
	size, _ := strconv.ParseInt(string(match[2]), 10, 64) // the pattern has checked it
	return lfsObject{OID: string(match[1]), Size: size}, true
}

// lfsConfig is all that is taken from an .lfsconfig. It can name no program.
type lfsConfig struct{ url, include, exclude string }

func (c *clone) readLFSConfig(ctx context.Context) (lfsConfig, error) {
	settings, err := c.readConfig(ctx, ".lfsconfig")
	values := map[string]string{}
	for _, s := range settings {
		values[s.key] = s.value
	}
	return lfsConfig{cmp.Or(values["lfs.url"], values["remote.origin.lfsurl"]), values["lfs.fetchinclude"], values["lfs.fetchexclude"]}, err
}

// fillLFS replaces a clone's pointers by their files. git-lfs itself would go wherever it is sent.
func (b *builder) fillLFS(ctx context.Context, c *clone) error {
	if !b.spec.LFS || !c.mentionsLFS() {
		return nil
	}
	config, err := c.readLFSConfig(ctx)
	if err != nil {
		return err
	}
	files, extended, err := c.listPointers(ctx, config)
	if len(extended) > 0 {
		b.leaveOutLFS(c, extended, "it needs an extension of git-lfs, which is a program")
	}
	if err != nil || len(files) == 0 {
		return err
	}
	if err := b.countLFS(files); err != nil {
		return err
	}
	b.cache.lfsUsers.RLock()
	defer b.cache.lfsUsers.RUnlock()
	sources := map[lfsObject]string{}
	absent := func(files []lfsFile) []lfsFile {
		return slices.DeleteFunc(slices.Clone(files), func(f lfsFile) bool { return sources[f.lfsObject] != "" })
	}
	for _, dir := range b.local.LFS {
		findLFS(dir, files, sources)
	}
	if wanted := absent(files); len(wanted) > 0 {
		err = b.obtainLFS(ctx, c, config.url, wanted, sources)
	}
	if refused, ok := errors.AsType[*refusalError](err); ok {
		b.leaveOutLFS(c, absent(files), refused.reason)
	} else if err != nil {
		return err
	}
	return c.placeLFS(ctx, slices.DeleteFunc(files, func(f lfsFile) bool { return sources[f.lfsObject] == "" }), sources)
}

// mentionsLFS spares most repositories a process.
func (c *clone) mentionsLFS() bool {
	return slices.ContainsFunc(c.index.entries, func(e entry) bool {
		if path.Base(e.path) != ".gitattributes" || !e.regular() {
			return false
		}
		text, err := os.ReadFile(filepath.Join(c.dir, e.path))
		return err != nil || strings.Contains(string(text), "filter=lfs")
	})
}

func (c *clone) listPointers(ctx context.Context, config lfsConfig) (files, extended []lfsFile, _ error) {
	included, err := c.listLFS(ctx, config.include)
	var excluded []string
	if err == nil && config.exclude != "" {
		excluded, err = c.listLFS(ctx, config.exclude)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, name := range included {
		_, skipped := slices.BinarySearch(excluded, name)
		if e, found := c.index.find(name); skipped || !found || !e.regular() || e.size() > maxPointerBytes {
			continue
		}
		text, err := os.ReadFile(filepath.Join(c.dir, name))
		if err != nil {
			return nil, nil, err
		}
		if object, ok := parsePointer(text); ok {
			files = append(files, lfsFile{object, name})
		} else if extensionForm.Match(text) {
			extended = append(extended, lfsFile{path: name})
		}
	}
	return files, extended, nil
}

// listLFS lists in order the files that LFS filters. If there are patterns, between commas, they must match one.
func (c *clone) listLFS(ctx context.Context, patterns string) ([]string, error) {
	args := []string{"ls-files", "-z", "--cached"}
	for pattern := range strings.SplitSeq(patterns, ",") {
		if pattern = strings.TrimSpace(pattern); pattern != "" {
			args = append(args, "--ignored", "--exclude="+pattern)
		}
	}
	var listing strings.Builder
	_, err := c.copyOutput(ctx, &listing, append(args, "--", ":(attr:filter=lfs)")...)
	return strings.FieldsFunc(listing.String(), func(r rune) bool { return r == 0 }), err
}

func (b *builder) countLFS(files []lfsFile) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, f := range files {
		if b.lfsBytes += f.Size; b.lfsBytes > maxLFSBytes {
			return faultf("the LFS files are over the limit of %d GiB", maxLFSBytes>>30)
		}
	}
	return nil
}

// lfsServer is the one that an .lfsconfig names, or else that of the clone's origin.
func (b *builder) lfsServer(ctx context.Context, c *clone, written string) (remote, error) {
	server := c.remote
	switch repository, usual := strings.CutSuffix(strings.TrimRight(written, "/"), lfsSuffix); {
	case b.local.Offline:
		return server, &refusalError{"the project's checkout lacks it; run `git lfs pull` there"}
	case written != "":
		address, named, err := b.reach(ctx, c, repository)
		if server = named; err != nil || !usual && address.Repository == "" {
			return server, err
		}
		server.url += lfsSuffix
		return server, nil
	case gitmodules.HostOf(c.origin.URL) == "":
		return server, &refusalError{"the repository has no LFS server"}
	case server.url != c.origin.URL:
		server = b.unconfirmed(c.origin)
	}
	server.url = strings.TrimSuffix(server.url, ".git") + ".git" + lfsSuffix
	return server, nil
}

func (b *builder) leaveOutLFS(c *clone, files []lfsFile, reason string) {
	what := ci.LFSContent
	if len(files) > 1 {
		what += fmt.Sprintf(", and that of %d more files", len(files)-1)
	}
	b.leaveOut(path.Join(c.path, files[0].path), what+": "+reason)
}

// placeLFS also puts each object where the job's own git-lfs looks for it. Git is told to
// take the files as unchanged, since it cannot tell without git-lfs, which the job may lack.
func (c *clone) placeLFS(ctx context.Context, files []lfsFile, sources map[lfsObject]string) error {
	objects := filepath.Join(c.gitDir, "lfs", "objects")
	for _, f := range files {
		e, _ := c.index.find(f.path)
		dest, kept := filepath.Join(c.dir, f.path), f.in(objects)
		err := errors.Join(ctx.Err(), os.Remove(dest), os.MkdirAll(filepath.Dir(kept), 0o777))
		if err == nil {
			err = copyFile(sources[f.lfsObject], dest, os.FileMode(e.mode()&0o111|0o666))
		}
		if err == nil {
			err = os.Link(dest, kept)
		}
		if err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	paths := lists.Map(files, func(f lfsFile) string { return f.path })
	for some := range slices.Chunk(paths, pathsPerCommand) {
		if err := c.run(ctx, append([]string{"update-index", "--skip-worktree", "--"}, some...)...); err != nil {
			return err
		}
	}
	if err := c.readIndex(); err != nil {
		return err
	}
	for _, name := range paths {
		e, _ := c.index.find(name)
		e.lfs = true
	}
	return nil
}
