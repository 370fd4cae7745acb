package config

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
)

const (
	// maxGrace bounds how long a stopped job can keep its card.
	maxGrace      = 5 * time.Minute
	maxCachePaths = 32
	maxCachePath  = 1000
)

// grace returns zero, which leaves it to the runner, if the stage does not say.
func (l *loader) grace(d duration) time.Duration {
	if d.Set && (d.V < time.Second || d.V > maxGrace) {
		l.Add(d.Pos, fmt.Sprintf("a grace of %s is out of range", d.V), "use 1s to 5m, or remove the key")
	}
	return d.V
}

// cachePaths checks directories that start at the job's home or at its checkout.
func (l *loader) cachePaths(list texts) []string {
	if len(list) > maxCachePaths {
		l.Add(list[maxCachePaths].Pos, fmt.Sprintf("a stage can have at most %d caches", maxCachePaths), "name a directory above several of them")
		return nil
	}
	var paths []string
	for _, written := range list {
		dir, cause, hint := readCachePath(strings.TrimSpace(written.V))
		overlapping := slices.IndexFunc(paths, func(other string) bool {
			return strings.HasPrefix(dir, other+"/") || strings.HasPrefix(other, dir+"/")
		})
		switch {
		case cause != "":
			l.Add(written.Pos, "the cache "+quote(written.V)+" "+cause, hint)
		case overlapping >= 0:
			l.Add(written.Pos, "the cache "+quote(written.V)+" overlaps "+quote(paths[overlapping]), "keep only the outer one")
		case !slices.Contains(paths, dir):
			paths = append(paths, dir)
		}
	}
	return paths
}

// readCachePath returns the clean path, or else what is wrong with it.
func readCachePath(written string) (dir, cause, hint string) {
	const example = "write a directory such as ~/.cache, or build/ in the checkout"
	rest, inHome := strings.CutPrefix(written, "~/")
	rest = path.Clean(rest)
	names := strings.Split(rest, "/")
	switch {
	case len(written) > maxCachePath || strings.ContainsFunc(written, unicode.IsControl):
		return "", "is not a path", example
	case strings.ContainsAny(written, `*?[{$\`) || strings.HasPrefix(rest, "~"):
		return "", "is not a plain path", `no glob or variable is expanded, but "~/" is the job's home; separate names with "/"`
	case path.IsAbs(rest) || names[0] == "..":
		return "", "lies outside the job's home and its checkout", example
	case rest == ".":
		return "", "is the whole home or checkout", example
	case slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, ".git") }):
		return "", "is git's own directory", example
	case inHome && strings.EqualFold(names[0], ".pleasetest"):
		return "", "is the runner's own directory", example
	case inHome:
		return "~/" + rest, "", ""
	}
	return rest, "", ""
}
