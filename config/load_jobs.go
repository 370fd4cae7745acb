package config

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pleasetest/pleasetest/internal/text/pathglob"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const day = 24 * time.Hour

func (l *loader) storage(raw rawStorage) Storage {
	return Storage{
		MaxLogBytes:      l.size(raw.MaxLog, 256<<20),
		MaxArtifactBytes: l.size(raw.MaxArtifacts, 10<<30),
		MaxCacheBytes:    l.size(raw.MaxCaches, 50<<30),
		KeepLogs:         l.timeLimit(raw.KeepLogs, 30*day),
		KeepArtifacts:    l.timeLimit(raw.KeepArtifacts, 7*day),
		MaxTotalBytes:    l.size(raw.MaxTotal, 0),
		ReserveBytes:     l.size(raw.Reserve, 0),
		KeepHistory:      l.timeLimit(raw.KeepHistory, 0),
	}
}

var sizePattern = regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) ?([kmgt])(i?)b?$`)

// size reads a number of bytes. The unit is required: a bare 40 could mean anything.
func (l *loader) size(written text, fallback int64) int64 {
	if !written.Set {
		return fallback
	}
	bytes, ok := ParseSize(written.V)
	if !ok {
		l.Add(written.Pos, quote(written.V)+" is not a size", "write a number above zero with its unit, as in 500MB or 40GiB")
	}
	return bytes
}

// ParseSize reads a number of bytes that is above zero, with its unit.
func ParseSize(written string) (int64, bool) {
	parts := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(written)))
	bytes := 0.0
	if parts != nil {
		bytes, _ = strconv.ParseFloat(parts[1], 64)
		base := 1000.0
		if parts[3] != "" {
			base = 1024
		}
		for range strings.Index("kmgt", parts[2]) + 1 {
			bytes *= base
		}
	}
	return int64(bytes), bytes >= 1
}

func (l *loader) secrets(entries yamlfile.Map[rawSecret]) []Secret {
	var secrets []Secret
	for _, entry := range entries {
		raw := entry.Value
		secret := Secret{
			Name: l.stageVariable(keyOf(entry)), File: strings.TrimSpace(raw.File.V), Variable: strings.TrimSpace(raw.Env.V),
			PullRequests: raw.PullRequests,
		}
		if (secret.File == "") == (secret.Variable == "") {
			l.Add(entry.Pos, "secret "+quote(secret.Name)+" needs one place to be read from", `give either "file" or "env"`)
		}
		secrets = append(secrets, secret)
	}
	return secrets
}

var imagePattern = regexp.MustCompile(`^[\w/][\w./:@+-]{0,499}$`)

func (l *loader) image(written text) string {
	image := strings.TrimSpace(written.V)
	if written.Set && !imagePattern.MatchString(image) {
		l.Add(written.Pos, quote(image)+" is not the name of an image", "write it as the runners' container program takes it, as in nvidia/cuda:13.0.0-devel-ubuntu24.04")
	}
	return image
}

// workspaceGlobs checks globs that start at a job's checkout. One ".." leads to
// the repositories beside it, and a second would leave the workspace.
func (l *loader) workspaceGlobs(list texts) []string {
	var globs []string
	for _, written := range list {
		slashed, err := pathglob.Slashes(strings.TrimSpace(written.V))
		glob := path.Clean(slashed)
		switch inside := path.Join("checkout", glob); {
		case err != nil:
			l.Add(written.Pos, quote(written.V)+" is not a valid glob", err.Error())
		case strings.TrimSpace(written.V) == "" || !doublestar.ValidatePattern(glob):
			l.Add(written.Pos, quote(written.V)+" is not a valid glob", `write a path such as build/, or a glob such as "out/**/*.xml"`)
		case path.IsAbs(glob) || inside == ".." || strings.HasPrefix(inside, "../"):
			l.Add(written.Pos, quote(written.V)+" lies outside the job's workspace", "write it from the root of the repository")
		case !slices.Contains(globs, glob):
			globs = append(globs, glob)
		}
	}
	return globs
}
