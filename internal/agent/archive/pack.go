package archive

import (
	"archive/tar"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/pleasetest/pleasetest/internal/protocol/tarball"
)

// Write reads the files and writes the archive, with names relative to the root. It can be called again.
func (p *Plan) Write(ctx context.Context, w io.Writer) error {
	header := tarball.Header{Note: p.selection.Note, Lacks: slices.Clone(p.LeftOut)}
	for _, pattern := range p.Unmatched[:min(len(p.Unmatched), maxReported)] {
		header.Lacks = append(header.Lacks, fmt.Sprintf("nothing matched %.200q", pattern))
	}
	compressed, err := tarball.NewWriter(w, p.selection.Format, header)
	if err != nil {
		return err
	}
	out := packer{Selection: p.selection, view: p.view, limits: p.limits, out: tar.NewWriter(compressed), buffer: make([]byte, bufferSize)}
	defer out.leave()
	for i := 0; i < len(p.entries) && err == nil; i++ {
		err = cmp.Or(out.add(ctx, p.entries[i]), ctx.Err())
	}
	return cmp.Or(err, out.out.Close(), compressed.Close())
}

type packer struct {
	Selection
	view   *View
	limits Limits
	out    *tar.Writer
	buffer []byte
	// dir is the last file's directory, as the next is mostly there too.
	dir     *os.Root
	dirName string
	// expanded counts the bytes that the inspector was shown from inside compressed files.
	expanded int64
}

func (p *packer) add(ctx context.Context, e entry) error {
	// PAX keeps fractions of a second, which make compares.
	header := &tar.Header{Name: e.name, Mode: int64(e.info.Mode().Perm()), ModTime: e.info.ModTime(), Format: tar.FormatPAX}
	switch {
	case e.info.IsDir():
		header.Typeflag, header.Name = tar.TypeDir, e.name+"/"
	case e.isLink():
		header.Typeflag, header.Linkname = tar.TypeSymlink, e.target
	default:
		header.Typeflag, header.Size = tar.TypeReg, e.info.Size()
	}
	if err := p.out.WriteHeader(header); err != nil || header.Typeflag != tar.TypeReg {
		return err
	}
	file, err := p.open(e.source)
	if err != nil {
		return fmt.Errorf("packing %q: %w", e.name, err)
	}
	defer file.Close()
	content := io.TeeReader(io.LimitReader(file, header.Size), p.inspection("the file", e.name))
	n, err := io.CopyBuffer(p.out, contextReader{ctx, content}, p.buffer)
	if err == nil && n < header.Size {
		return fmt.Errorf("%q shrank while it was packed", e.name)
	} else if err != nil {
		return err
	}
	return p.inspectCompressed(ctx, io.NewSectionReader(file, 0, header.Size), e.name)
}

func (p *packer) open(source string) (_ *os.File, err error) {
	if parent := path.Dir(source); p.dir == nil || parent != p.dirName {
		p.leave()
		m, rest := p.view.mountOf(parent)
		if p.dir, err = m.root.OpenRoot(rest); err != nil {
			return nil, err
		}
		p.dirName = parent
	}
	return p.dir.OpenFile(path.Base(source), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (p *packer) leave() {
	if p.dir != nil {
		p.dir.Close()
	}
}
