package checkout

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

// Source is a file that was checked out.
type Source struct {
	// Path starts at the workspace.
	Path string
	// ID is the same for the same mode and content.
	ID string
	// Link marks a symbolic link.
	Link bool
}

// Sources lists what Prepare has checked out, in the same order on every runner.
func Sources(ctx context.Context, workspace string, specs []protocol.Checkout) ([]Source, error) {
	names, err := directories(specs)
	if err != nil {
		return nil, err
	}
	var sources []Source
	for _, name := range names {
		var listing bytes.Buffer
		tree := git{dir: filepath.Join(workspace, name)}
		if _, err := tree.copyOutput(ctx, &listing, "ls-files", "--stage", "-z"); err != nil {
			return nil, err
		}
		// Each entry is "mode id stage<TAB>path".
		for entry := range strings.SplitSeq(listing.String(), "\x00") {
			if id, file, ok := strings.Cut(entry, "\t"); ok {
				sources = append(sources, Source{Path: name + "/" + file, ID: id, Link: strings.HasPrefix(id, "120000 ")})
			} else if entry != "" {
				return nil, fmt.Errorf("listing the files of %s: git printed %.200q", name, entry)
			}
		}
	}
	return sources, nil
}

// RefreshIndex is for after the files got new dates. Git's plumbing would take them all for changed.
func RefreshIndex(ctx context.Context, workspace string, specs []protocol.Checkout) error {
	names, err := directories(specs)
	for i := 0; i < len(names) && err == nil; i++ {
		err = git{dir: filepath.Join(workspace, names[i])}.run(ctx, "update-index", "-q", "--refresh")
	}
	return err
}
