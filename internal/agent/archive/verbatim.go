package archive

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// PackVerbatim writes a directory as it is, for a job that gets it at the same place: links keep their
// text, and git's directories come too. Only sockets, pipes and devices are left out. inspector is as in Selection.
func PackVerbatim(ctx context.Context, w io.Writer, root string, inspector func() io.Writer, limits Limits) error {
	view, err := OpenView(Mount{Inside: "/", Host: root})
	if err != nil {
		return err
	}
	defer view.Close()
	plan := Plan{selection: Selection{Inspector: inspector}, view: view, limits: limits}
	spent := budget{Limits: limits}
	err = filepath.WalkDir(root, func(path string, found fs.DirEntry, err error) error {
		if err != nil || path == root || found.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return err
		}
		name := below(filepath.Clean(root), path)
		e := entry{name: name, source: "/" + name}
		if e.info, err = found.Info(); err == nil && e.isLink() {
			e.target, err = os.Readlink(path)
		}
		if err != nil {
			return err
		}
		plan.entries = append(plan.entries, e)
		return cmp.Or(plan.selection.inspect(name, "the name", name), plan.selection.inspect(e.target, "the target of the link", name),
			checkPlace(name), spent.spend(e.info.Size()), ctx.Err())
	})
	if err != nil {
		return err
	}
	return plan.Write(ctx, w)
}

// UnpackVerbatim writes what PackVerbatim did into an empty directory. It follows no link either.
func UnpackVerbatim(ctx context.Context, r io.Reader, root string, limits Limits) error {
	limits.verbatim = true
	_, err := Unpack(ctx, r, root, limits)
	return err
}
