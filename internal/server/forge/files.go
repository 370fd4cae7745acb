package forge

import "context"

// Files lists the paths of a commit's files, links and submodules.
func (r *Repo) Files(ctx context.Context, sha string) ([]string, error) {
	const most = 2_000_000
	diff := treeDiff{repo: r, maxFiles: most}
	done, err := diff.tryRecursively(ctx, treePair{head: sha})
	if err == nil && !done {
		err = diff.walk(ctx, treePair{head: sha})
	}
	return convert(diff.files, func(f File) string { return f.Path }), err
}
