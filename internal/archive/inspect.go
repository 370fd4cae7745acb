package archive

import (
	"archive/zip"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
)

// Inspector is written each name, each link's target and each file's content, after
// a Reset. Its error ends the packing, and is told after the name of what it refused.
type Inspector interface {
	io.Writer
	Reset()
}

// inspection is one text on its way to the inspector.
type inspection struct {
	inspector  Inspector
	what, name string
	refusal    error
}

func (p *packer) inspection(what, name string) *inspection {
	if p.inspector != nil {
		p.inspector.Reset()
	}
	return &inspection{inspector: p.inspector, what: what, name: name}
}

func (i *inspection) Write(text []byte) (int, error) {
	if i.inspector == nil {
		return len(text), nil
	}
	n, err := i.inspector.Write(text)
	if err != nil {
		i.refusal = fmt.Errorf("%s %q %w", i.what, i.name, err)
	}
	return n, i.refusal
}

func (p *packer) inspect(text, what, name string) error {
	_, err := io.WriteString(p.inspection(what, name), text)
	return err
}

// inspectCompressed shows the inspector what a gzip or zip file holds. A damaged
// one is read as far as it goes, which is as far as anyone else could read it.
func (p *packer) inspectCompressed(ctx context.Context, file *io.SectionReader, name string) error {
	if p.inspector == nil {
		return nil
	}
	inspectAll := func(content io.Reader) error {
		into := p.inspection("the compressed file", name)
		_, _ = io.CopyBuffer(into, interruptible{ctx, content}, p.buffer)
		return cmp.Or(into.refusal, ctx.Err())
	}
	var magic [4]byte
	_, _ = file.ReadAt(magic[:], 0) // a shorter file is neither
	if string(magic[:2]) == "\x1f\x8b" {
		if content, err := gzip.NewReader(file); err == nil {
			return inspectAll(content)
		}
	}
	if string(magic[:]) != "PK\x03\x04" {
		return nil
	}
	members, _ := zip.NewReader(file, file.Size())
	for i := 0; members != nil && i < len(members.File); i++ {
		if content, err := members.File[i].Open(); err == nil {
			err = inspectAll(content)
			if content.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}
