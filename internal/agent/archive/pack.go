package archive

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// maxReported bounds Report.LeftOut.
const maxReported = 50

// Selection says what to pack.
type Selection struct {
	// Dir is where the patterns start, relative to the root.
	Dir string
	// Patterns are globs or plain paths, and may start with one "..". A
	// directory stands for all that is in it.
	Patterns []string
	// Workspace is the root's path as the job saw it. Absolute links below it
	// are kept, as relative ones.
	Workspace string
	// Note, of at most MaxNote bytes, comes back in Contents.
	Note []byte
	// Inspector, if set, returns a writer for each name, link's target and file's content that is packed.
	// A write error ends the packing, and is reported with the name of what was refused.
	Inspector func() io.Writer
}

// Report says what Pack did.
type Report struct {
	Entries int
	// Bytes is the size of the files before compression.
	Bytes int64
	// Unmatched are the patterns that matched nothing.
	Unmatched []string
	// LeftOut has a sentence for each of the first links and special files that
	// were left out, and LeftOutCount counts them all.
	LeftOut      []string
	LeftOutCount int
}

type packer struct {
	Selection
	root     *os.Root
	out      *tar.Writer
	patterns []pattern
	budget   budget
	report   Report
	buffer   []byte
	// expanded counts the bytes that the inspector was shown from inside compressed files.
	expanded int64
}

// Pack writes the selected part of root, with names relative to root.
func Pack(ctx context.Context, w io.Writer, root string, selection Selection, limits Limits) (Report, error) {
	p := packer{Selection: selection, budget: budget{Limits: limits}, buffer: make([]byte, 64<<10)}
	for _, written := range selection.Patterns {
		parsed, err := parsePattern(selection.Dir, written)
		if err != nil {
			return Report{}, err
		}
		parsed.used = parsed.matches(".")
		p.patterns = append(p.patterns, parsed)
	}
	var err error
	if p.root, err = os.OpenRoot(root); err != nil {
		return Report{}, err
	}
	defer p.root.Close()

	buffered := bufio.NewWriterSize(w, 64<<10)
	compressed, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // only a bad level fails
	compressed.Extra = extraField(selection.Note)
	p.out = tar.NewWriter(compressed)
	everything := slices.ContainsFunc(p.patterns, func(each pattern) bool { return each.used })
	if err := p.walk(ctx, ".", everything); err != nil {
		return Report{}, err
	}
	for _, each := range p.patterns {
		if !each.used {
			p.report.Unmatched = append(p.report.Unmatched, each.written)
		}
	}
	p.report.Entries, p.report.Bytes = p.budget.entries, p.budget.bytes
	return p.report, cmp.Or(p.out.Close(), compressed.Close(), buffered.Flush())
}

func (p *packer) walk(ctx context.Context, dir string, selected bool) error {
	file, err := p.root.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	names, err := file.Readdirnames(-1)
	file.Close()
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range slices.DeleteFunc(names, isGit) {
		if err := cmp.Or(p.visit(ctx, path.Join(dir, name), selected), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) visit(ctx context.Context, name string, selected bool) error {
	mayMatch := false
	for i := range p.patterns {
		each := &p.patterns[i]
		if (!selected || !each.used) && each.matches(name) {
			selected, each.used = true, true
		}
		mayMatch = mayMatch || each.mayMatchBelow(name)
	}
	if !selected && !mayMatch {
		return nil
	}
	if selected || checkName(name) != nil { // whose error would show a part of the name
		if err := p.inspect(name, "the name", name); err != nil {
			return err
		}
	}
	info, err := p.root.Lstat(name)
	if err := cmp.Or(checkName(name), err); err != nil {
		return err
	}
	if selected {
		err = p.add(ctx, name, info)
	}
	if err != nil || !info.IsDir() {
		return err
	}
	return p.walk(ctx, name, selected)
}

func (p *packer) add(ctx context.Context, name string, info fs.FileInfo) error {
	// PAX keeps fractions of a second, which make compares.
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch info.Mode().Type() {
	case 0:
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		return p.addFile(ctx, header)
	case fs.ModeDir:
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
		return p.begin(header)
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		return p.addLink(header)
	}
	p.leaveOut("%q is not a file, a directory or a link", name)
	return nil
}

func (p *packer) begin(header *tar.Header) error {
	if err := p.budget.spend(header.Size); err != nil {
		return err
	}
	return p.out.WriteHeader(header)
}

func (p *packer) addFile(ctx context.Context, header *tar.Header) error {
	file, err := p.root.OpenFile(header.Name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := p.begin(header); err != nil {
		return err
	}
	content := io.TeeReader(io.LimitReader(file, header.Size), p.inspection("the file", header.Name))
	n, err := io.CopyBuffer(p.out, contextReader{ctx, content}, p.buffer)
	if err == nil && n < header.Size {
		return fmt.Errorf("%q shrank while it was packed", header.Name)
	} else if err != nil {
		return err
	}
	return p.inspectCompressed(ctx, io.NewSectionReader(file, 0, header.Size), header.Name)
}

func (p *packer) addLink(header *tar.Header) error {
	written, err := p.root.Readlink(header.Name)
	if err != nil {
		return err
	}
	header.Linkname = path.Clean(written)
	if path.IsAbs(written) && p.Workspace != "" && within(header.Linkname, path.Clean(p.Workspace)) {
		if header.Linkname, err = filepath.Rel(path.Join(p.Workspace, path.Dir(header.Name)), written); err != nil {
			return err
		}
	}
	if !linkStaysInside(header.Name, header.Linkname) || !p.meansTheSame(header, written) {
		p.leaveOut("the link %q leads to %q, which is outside the workspace or climbs out of another link", header.Name, written)
		return nil
	}
	for _, target := range []string{written, header.Linkname} {
		if err := p.inspect(target, "the target of the link", header.Name); err != nil {
			return err
		}
	}
	return p.begin(header)
}

// meansTheSame says that cleaning the target has not changed where it leads.
func (p *packer) meansTheSame(link *tar.Header, written string) bool {
	if path.IsAbs(written) || written == link.Linkname || !strings.Contains(written, "..") {
		return true
	}
	before, err := p.root.Stat(link.Name)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	after, err := p.root.Stat(path.Join(path.Dir(link.Name), link.Linkname))
	return err == nil && os.SameFile(before, after)
}

func (p *packer) leaveOut(format string, args ...any) {
	if p.report.LeftOutCount++; p.report.LeftOutCount <= maxReported {
		p.report.LeftOut = append(p.report.LeftOut, fmt.Sprintf(format, args...))
	}
}
