package checkout

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pleasetest/pleasetest/internal/protocol"
)

var (
	shaPattern        = regexp.MustCompile(`^[0-9a-f]{40}$`)
	repositoryPattern = regexp.MustCompile(`^[\w.-]{1,100}/[\w.-]{1,100}$`)
	// notInBranch is what git-check-ref-format(1) rules out.
	notInBranch = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^/|[/.]$|^$`)
)

// validate refuses whatever git could read as an option, a refspec or a command.
func validate(spec protocol.Checkout) error {
	if !repositoryPattern.MatchString(spec.Repository) {
		return errors.New("the repository's name is not owner/name")
	}
	if err := validateURL(spec.CloneURL); err != nil {
		return err
	}
	if notInBranch.MatchString(spec.BaseBranch) {
		return fmt.Errorf("%q is not a branch name", spec.BaseBranch)
	}
	if !shaPattern.MatchString(spec.BaseSHA) {
		return fmt.Errorf("the base %q is not a full commit id", spec.BaseSHA)
	}
	for _, head := range spec.Heads {
		if !shaPattern.MatchString(head.SHA) {
			return fmt.Errorf("the head %q is not a full commit id", head.SHA)
		}
		if head.PullRequest <= 0 {
			return fmt.Errorf("the head %s has no pull request number", head.SHA)
		}
	}
	return nil
}

// validateURL never quotes the URL, which could hold a password.
func validateURL(raw string) error {
	if filepath.IsAbs(raw) {
		return nil
	}
	u, err := url.Parse(raw)
	switch {
	case err != nil:
		return errors.New("the clone URL is malformed")
	case u.User != nil:
		return errors.New("the clone URL must not hold credentials")
	case strings.HasPrefix(raw, "file:///"):
		return nil
	case (u.Scheme == "https" || u.Scheme == "http") && u.Host != "":
		return nil
	}
	return errors.New("the clone URL must start with https://, http:// or file:///")
}

// directories names each checkout after its repository, and after its owner too
// when an earlier one has that name.
func directories(specs []protocol.Checkout) ([]string, error) {
	names := make([]string, len(specs))
	taken := map[string]bool{".": true, "..": true, ".git": true}
	for i, spec := range specs {
		owner, name, _ := strings.Cut(spec.Repository, "/")
		if taken[strings.ToLower(name)] {
			name = owner + "-" + name
		}
		if taken[strings.ToLower(name)] {
			return nil, fmt.Errorf("two checkouts need the directory %q", name)
		}
		taken[strings.ToLower(name)] = true
		names[i] = name
	}
	return names, nil
}

// FirstDirectory is the name that a repository gets in a workspace as the first of its checkouts, or "." for none.
func FirstDirectory(repository string) (string, error) {
	if repository == "" {
		return ".", nil
	}
	names, err := directories([]protocol.Checkout{{Repository: repository}})
	if err != nil || !filepath.IsLocal(names[0]) {
		return "", fmt.Errorf("%q is not the name of a repository", repository)
	}
	return names[0], nil
}
