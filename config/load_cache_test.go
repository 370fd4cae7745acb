package config

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestCacheAndGrace(t *testing.T) {
	stage := onlyStage(mustParse(t, withStage("cache: [~/.cache/, build/, ./build, out/../.ccache, ~/build], grace: 90s")))
	equal(t, stage.Cache, list("~/.cache build .ccache ~/build"))
	equal(t, stage.Grace, 90*time.Second)
	equal(t, onlyStage(mustParse(t, withStage("cache: ~/.m2"))).Cache, list("~/.m2"))
}

func TestMistakesInCacheAndGrace(t *testing.T) {
	for keys, want := range map[string]string{
		"cache: /var/cache":                         "outside the job's home and its checkout",
		"cache: ../other/build":                     "outside the job's home and its checkout",
		"cache: ~/../control":                       "outside the job's home and its checkout",
		"cache: ~//etc":                             "outside the job's home and its checkout",
		"cache: ./":                                 "the whole home or checkout",
		"cache: ~/":                                 "the whole home or checkout",
		`cache: "~"`:                                "not a plain path",
		"cache: ~root/.cache":                       "not a plain path",
		"cache: $HOME/.cache":                       "not a plain path",
		`cache: "**/node_modules"`:                  "not a plain path",
		`cache: "a\nb"`:                             "not a path",
		"cache: lib/.GIT/hooks":                     "git's own",
		"cache: ~/.pleasetest":                      "the runner's own",
		"cache: [~/.cache/pip, ~/.cache]":           `overlaps "~/.cache/pip"`,
		"cache: [" + strings.Repeat("a,", 33) + "]": "at most 32",
		"grace: 6m":                                 "out of range",
		"grace: 0":                                  "out of range",
	} {
		_, err := Parse("f", []byte(withStage(keys)))
		if problems, _ := errors.AsType[Problems](err); len(problems) != 1 || !strings.Contains(problems[0].Cause, want) {
			t.Errorf("%s\ngave: %v\nwant only: %s", keys, err, want)
		}
	}
}

func FuzzCachePath(f *testing.F) {
	for _, seed := range []string{"~/.cache", "build/", "a/../..", "./~/x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		dir, cause, _ := readCachePath(written)
		if cause != "" {
			return
		}
		if again, _, _ := readCachePath(dir); again != dir || !filepath.IsLocal(strings.TrimPrefix(dir, "~/")) {
			t.Errorf("%q gave %q, and then %q", written, dir, again)
		}
	})
}
