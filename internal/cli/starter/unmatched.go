package starter

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/pleasetest/pleasetest/config"
)

// FindCheckout returns the root and the files of a checkout of one of the configuration's repositories:
// the one that is named, or else one around the current directory or the file. Without any the root is empty.
func FindCheckout(ctx context.Context, loaded *config.Config, file, named string) (root string, files config.Files, err error) {
	dirs := []string{".", filepath.Dir(file)}
	if named != "" {
		dirs = []string{named}
	}
	for _, dir := range dirs {
		checkout := inspect(ctx, dir)
		repository := repositoryOf(loaded, checkout, named != "" || sameDirectory(checkout.Root, filepath.Dir(file)))
		switch {
		case named != "" && checkout.Root == "":
			return "", files, fmt.Errorf("%s is not a git checkout", named)
		case named != "" && repository == nil:
			return "", files, fmt.Errorf("the remotes of %s name no repository of %s", named, file)
		case checkout.Root == "" || repository == nil:
			continue
		}
		paths, err := checkout.Files(ctx)
		return checkout.Root, config.Files{Repository: repository, Source: "the checkout of " + repository.Name, Paths: paths}, err
	}
	return "", files, nil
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
