package starter

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
)

// gitCheckout is what git knows of a directory. What it does not know is empty.
type gitCheckout struct {
	Root, Repository, Branch string
}

// remoteAddress takes https://host/owner/name.git, ssh://git@host:22/owner/name and git@host:owner/name.
var remoteAddress = regexp.MustCompile(`^(?:(?:https?|ssh|git)://[^/]+/|[^/:]+:/?)([\w-]+/[\w.-]+?)(?:\.git)?/?$`)

// inspect asks git about dir, without using the network.
func inspect(ctx context.Context, dir string) gitCheckout {
	git := func(args ...string) string {
		command := exec.CommandContext(ctx, "git", args...)
		command.Dir = dir
		output, _ := command.Output() // no answer is an empty one
		return strings.TrimSpace(string(output))
	}
	checkout := gitCheckout{Root: git("rev-parse", "--show-toplevel")}
	// In the clone of a fork, pull requests go to upstream.
	for _, remote := range append([]string{"upstream", "origin"}, strings.Fields(git("remote"))...) {
		if match := remoteAddress.FindStringSubmatch(git("config", "--get", "remote."+remote+".url")); match != nil {
			checkout.Repository = match[1]
			refs := "refs/remotes/" + remote + "/"
			checkout.Branch = strings.TrimPrefix(git("symbolic-ref", "--quiet", refs+"HEAD"), refs)
			break
		}
	}
	for _, usual := range []string{"main", "master"} {
		if checkout.Branch == "" && git("for-each-ref", "refs/heads/"+usual, "refs/remotes/*/"+usual) != "" {
			checkout.Branch = usual
		}
	}
	if checkout.Branch == "" {
		checkout.Branch = git("branch", "--show-current")
	}
	return checkout
}

// Files lists the paths that git tracks or would add, also those that a sparse checkout leaves out.
func (c gitCheckout) Files(ctx context.Context) ([]string, error) {
	output, err := exec.CommandContext(ctx, "git", "-C", c.Root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
	if err != nil {
		return nil, fmt.Errorf("list the files of %s: %w", c.Root, err)
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 }), nil
}
