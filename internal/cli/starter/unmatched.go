package starter

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/pleasetest/pleasetest/config"
)

// WarnUnmatched prints the path patterns that match no file in a checkout:
// the one that is named, or else one around the current directory or the file.
func WarnUnmatched(ctx context.Context, out io.Writer, loaded *config.Config, file, named string) error {
	dirs := []string{".", filepath.Dir(file)}
	if named != "" {
		dirs = []string{named}
	}
	for _, dir := range dirs {
		checkout := inspect(ctx, dir)
		repository := repositoryOf(loaded, checkout, named != "" || sameDirectory(checkout.Root, filepath.Dir(file)))
		switch {
		case named != "" && checkout.Root == "":
			return fmt.Errorf("%s is not a git checkout", named)
		case named != "" && repository == nil:
			return fmt.Errorf("the remotes of %s name no repository of %s", named, file)
		case checkout.Root == "" || repository == nil:
			continue
		}
		paths, err := checkout.Files(ctx)
		if err != nil {
			return err
		}
		for _, warning := range loaded.Unmatched(config.Files{Repository: repository, Source: "the checkout of " + repository.Name, Paths: paths}) {
			warning.Cause = "warning: " + warning.Cause
			fmt.Fprintln(out, warning)
		}
		break
	}
	return nil
}

// repositoryOf knows a checkout by its remote, which may be a fork. One without
// a remote is taken for the only repository, if it is meant for this file.
func repositoryOf(loaded *config.Config, checkout gitCheckout, meant bool) *config.Repository {
	if exact := loaded.Repository(checkout.Repository); exact != nil {
		return exact
	}
	for _, r := range loaded.Repositories {
		if strings.EqualFold(path.Base(r.Name), path.Base(checkout.Repository)) || checkout.Repository == "" && meant && len(loaded.Repositories) == 1 {
			return r
		}
	}
	return nil
}

func sameDirectory(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
