// Package gitmodules reads the addresses in a .gitmodules or an .lfsconfig, which are a pull request's text.
package gitmodules

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	// MaxBytes bounds each of those files.
	MaxBytes        = 1 << 20
	maxAddressBytes = 1000
)

// Address is a repository that can be fetched over HTTP.
type Address struct {
	// URL holds no credentials.
	URL string
	// Repository is "owner/name" if it is on the forge, and otherwise empty.
	Repository string
}

// Hosts are those that an address may name, each as "scheme://host".
type Hosts struct {
	Forge  string
	Others []string
}

// HostOf returns the "scheme://host" of an HTTP address, without a default port, or "" for any other.
func HostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return ""
	}
	return u.Scheme + "://" + plainHost(u)
}

func plainHost(u *url.URL) string {
	return strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"https": ":443", "http": ":80"}[u.Scheme])
}

var (
	scpForm        = regexp.MustCompile(`^(?:[\w.-]+@)?([\w.-]{2,}):([^:].*)$`)
	helperForm     = regexp.MustCompile(`^([A-Za-z][\w+.-]{0,19})::`)
	pathSegment    = regexp.MustCompile(`^[\w.~+@ -]+$`)
	repositoryPath = regexp.MustCompile(`^\w[\w-]{0,38}/[\w.-]{1,100}$`)

	errLocal     = errors.New("its address is a local path")
	errMalformed = errors.New("its address is malformed")
)

// Resolve reads an address that was written in the repository whose URL is parent. The result is always on an allowed
// host and uses that host's own scheme, so SSH and git:// stand for HTTPS. An error is a reason for people,
// and quotes no more of the address than its transport or host.
func (h Hosts) Resolve(written, parent string) (Address, error) {
	u, err := parse(written, parent)
	if err != nil {
		return Address{}, err
	}
	host, ok := h.match(u)
	if !ok {
		return Address{}, fmt.Errorf("the host %.100s is not in checkout.hosts", plainHost(u))
	}
	segments := strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' })
	unfit := func(segment string) bool {
		return !pathSegment.MatchString(segment) || strings.Trim(segment, ". ") == ""
	}
	if slices.ContainsFunc(segments, unfit) {
		return Address{}, errMalformed
	}
	path := strings.Join(segments, "/")
	if host != h.Forge {
		return Address{URL: strings.TrimSuffix(host+"/"+strings.ReplaceAll(path, " ", "%20"), "/")}, nil
	}
	if path = strings.TrimSuffix(path, ".git"); !repositoryPath.MatchString(path) || slices.ContainsFunc(strings.Split(path, "/"), unfit) {
		return Address{}, errors.New("its address does not end in owner/name")
	}
	return Address{URL: host + "/" + path + ".git", Repository: path}, nil
}

func parse(written, parent string) (*url.URL, error) {
	switch scp, helper := scpForm.FindStringSubmatch(written), helperForm.FindStringSubmatch(written); {
	case written == "":
		return nil, errors.New("it has no address")
	case len(written) > maxAddressBytes || strings.HasPrefix(written, "-"):
		return nil, errMalformed
	case strings.HasPrefix(written, "./") || strings.HasPrefix(written, "../"):
		return relativeTo(parent, written)
	case helper != nil:
		return nil, fmt.Errorf("the transport %s is not allowed", helper[1])
	case strings.HasPrefix(strings.ToLower(written), "file:"):
		return nil, errLocal
	case strings.Contains(written, "://"):
	case scp != nil:
		written = "ssh://" + scp[1] + "/" + scp[2]
	default:
		return nil, errLocal
	}
	u, err := url.Parse(written)
	if err != nil || u.Host == "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, errMalformed
	}
	if !slices.Contains([]string{"https", "http", "ssh", "git+ssh", "ssh+git", "git"}, u.Scheme) {
		return nil, fmt.Errorf("the transport %.20s is not allowed", u.Scheme)
	}
	if _, has := u.User.Password(); has {
		return nil, errors.New("its address holds a password")
	}
	return u, nil
}

// relativeTo counts from the parent as from a directory, as git does.
func relativeTo(parent, written string) (*url.URL, error) {
	u, err := url.Parse(parent)
	if err != nil || HostOf(parent) == "" {
		return nil, errLocal
	}
	var segments []string
	for segment := range strings.SplitSeq(u.Path+"/"+written, "/") {
		switch {
		case segment == ".." && len(segments) == 0:
			return nil, errors.New("its relative address leads out of the host")
		case segment == "..":
			segments = segments[:len(segments)-1]
		case segment != "" && segment != ".":
			segments = append(segments, segment)
		}
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.Join(segments, "/")}, nil
}

// match ignores the port of another transport, which says nothing about that of HTTP.
func (h Hosts) match(u *url.URL) (string, bool) {
	for _, host := range append([]string{h.Forge}, h.Others...) {
		allowed, err := url.Parse(host)
		if err != nil || allowed.Host == "" {
			continue
		}
		named, want := strings.ToLower(u.Hostname()), allowed.Hostname()
		if u.Scheme == "https" || u.Scheme == "http" {
			named, want = plainHost(u), allowed.Host
		}
		if named == want || host == h.Forge && (named == "www."+want || named == "ssh."+want) {
			return host, true
		}
	}
	return "", false
}

var urlLine = regexp.MustCompile(`(?im)^[ \t]*url[ \t]*=[ \t]*"?([^\s"#;]+)`)

// Names tells whether the .gitmodules of the repository whose URL is parent names another on the same forge.
// It takes only the usual form of a line, so it can miss one.
func Names(gitmodules, parent, repository string) bool {
	for _, line := range urlLine.FindAllStringSubmatch(gitmodules, -1) {
		if address, err := (Hosts{Forge: HostOf(parent)}).Resolve(line[1], parent); err == nil && strings.EqualFold(address.Repository, repository) {
			return true
		}
	}
	return false
}
