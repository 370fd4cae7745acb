package localrun

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// snapshotBeside takes each repository of the standing `with` from the checkout next to the user's, as it is.
func (o Options) snapshotBeside(ctx context.Context, dir string) (checkouts []ci.Checkout, _ error) {
	for i, with := range o.Policy.With(o.Branch) {
		tree, err := o.Tree.sibling(with.Repository)
		if err != nil {
			return nil, err
		}
		checkout := ci.Checkout{
			Repository: ci.Repository{ID: int64(i + 2), Name: with.Repository},
			CloneURL:   filepath.Join(dir, fmt.Sprintf("beside-%d.git", i)), BaseBranch: cmp.Or(with.Branch, o.Branch),
		}
		if _, err := tree.snapshot(ctx, &checkout, o.Policy.Checkout); err != nil {
			return nil, fmt.Errorf("copying %s: %w", tree.Root, err)
		}
		o.Note(fmt.Sprintf("Taking %s from %s, as it is there.", with.Repository, tree.Root))
		checkouts = append(checkouts, checkout)
	}
	return checkouts, nil
}

// sibling finds another repository's checkout under the names that it can have in a job.
func (t Tree) sibling(repository string) (Tree, error) {
	owner, name, _ := strings.Cut(repository, "/")
	var places []string
	for _, name := range []string{name, owner + "-" + name} {
		if place := filepath.Join(filepath.Dir(t.Root), name); place != t.Root {
			places = append(places, place)
		}
	}
	for _, place := range places {
		if _, err := os.Stat(filepath.Join(place, ".git")); err == nil {
			return Tree{Root: place}, nil
		}
	}
	return Tree{}, fmt.Errorf("every run needs %s beside it: clone it to %s, or put a link to its checkout there", repository, places[0])
}
