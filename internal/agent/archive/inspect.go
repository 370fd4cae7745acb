package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// maxNesting is how many archives and compressions may lie inside each other.
const maxNesting = 16

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// inspection passes one text to the inspector, and names it in errors.
func (s *Selection) inspection(what, name string) io.Writer {
	if s.Inspector == nil {
		return io.Discard
	}
	out := s.Inspector()
	return writerFunc(func(text []byte) (int, error) {
		n, err := out.Write(text)
		if err != nil {
			err = fmt.Errorf("%s %q %w", what, name, err)
		}
		return n, err
	})
}

func (s *Selection) inspect(text, what, name string) error {
	_, err := io.WriteString(s.inspection(what, name), text)
	return err
}

// inspectCompressed shows the inspector what is compressed in a file, at any depth. What is
// damaged is read as far as it goes, which is as far as anyone else could read it.
func (p *packer) inspectCompressed(ctx context.Context, file *io.SectionReader, name string) error {
	if p.Inspector == nil {
		return nil
	}
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	search := compressedSearch{packer: p, name: name, refuse: refuse}
	search.open(ctx, file, 0)
	return context.Cause(ctx)
}

// compressedSearch searches one file. Its errors go to refuse, because a decoder would report them as damaged data.
type compressedSearch struct {
	*packer
	name   string
	refuse context.CancelCauseFunc
}

// open searches inside archives and compressed data. The caller shows the inspector the raw bytes.
func (s *compressedSearch) open(ctx context.Context, content io.Reader, depth int) {
	if depth > maxNesting {
		s.refuse(fmt.Errorf("%w: %q has more than %d levels of archives, so it cannot be searched", ErrTooLarge, s.name, maxNesting))
		return
	}
	in := bufio.NewReader(contextReader{ctx, content})
	head, _ := in.Peek(262) // a shorter file has fewer marks
	starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	switch {
	case len(head) == 262 && bytes.HasSuffix(head, []byte("ustar")):
		members := tar.NewReader(in)
		for _, err := members.Next(); err == nil; _, err = members.Next() {
			s.open(ctx, members, depth+1)
		}
	case starts("PK\x03\x04"):
		if file, ok := content.(*io.SectionReader); ok {
			s.openZip(ctx, file, file.Size(), depth)
		} else if err := s.openZipStream(ctx, in, depth); err != nil {
			s.refuse(fmt.Errorf("searching %q: %w", s.name, err))
		}
	case starts("\x1f\x8b"):
		if plain, err := gzip.NewReader(in); err == nil {
			s.show(ctx, plain, depth)
		}
	case starts("\xfd7zXZ\x00"):
		if plain, err := xz.NewReader(in); err == nil {
			s.show(ctx, plain, depth)
		}
	case starts("\x28\xb5\x2f\xfd"):
		if plain, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1)); err == nil {
			defer plain.Close()
			s.show(ctx, plain, depth)
		}
	case starts("BZh"):
		s.show(ctx, bzip2.NewReader(in), depth)
	}
}

// show gives the inspector all that a decoder yields, and looks inside that too.
func (s *compressedSearch) show(ctx context.Context, plain io.Reader, depth int) {
	seen := io.TeeReader(contextReader{ctx, plain}, s.bounded(s.inspection("the compressed file", s.name)))
	s.open(ctx, seen, depth+1)
	_, _ = io.Copy(io.Discard, seen) // damage ends it
}

func (s *compressedSearch) openZip(ctx context.Context, file io.ReaderAt, size int64, depth int) {
	members, _ := zip.NewReader(file, size) // it is nil for a damaged one
	for i := 0; members != nil && i < len(members.File) && ctx.Err() == nil; i++ {
		if plain, err := members.File[i].Open(); err == nil {
			s.show(ctx, plain, depth)
			plain.Close()
		}
	}
}

// openZipStream copies the stream to a temporary file, since a zip file is read from its end.
func (s *compressedSearch) openZipStream(ctx context.Context, in io.Reader, depth int) error {
	file, err := os.CreateTemp(s.view.workspace.Host, ".pleasetest-zip-")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	size, err := io.Copy(file, in)
	if _, notWritten := errors.AsType[*os.PathError](err); notWritten {
		return err
	}
	s.openZip(ctx, file, size, depth)
	return nil
}

// bounded limits what all the files of an archive may expand to.
func (s *compressedSearch) bounded(inspection io.Writer) writerFunc {
	limit := cmp.Or(s.limits.Bytes, DefaultBytes)
	return func(text []byte) (int, error) {
		n, err := inspection.Write(text)
		if s.expanded += int64(n); err == nil && s.expanded > limit {
			err = fmt.Errorf("%w: with %q, their compressed files hold more than %d bytes to search", ErrTooLarge, s.name, limit)
		}
		if err != nil {
			s.refuse(err)
		}
		return n, err
	}
}
