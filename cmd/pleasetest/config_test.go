package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/examples"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestConfigCheck(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pleasetest.yaml")
	for _, c := range []struct {
		text, output string
		err          error
	}{
		{string(examples.Minimal), " is valid: 1 repository, 2 categories, 2 logins, 1 pipeline in use, 1 GPU flavour\n", nil},
		{"bots: x\n" + string(examples.Minimal), ":1:1: unknown key \"bots\"; did you mean \"bot\"?\n", errReported},
	} {
		must.OK(t, os.WriteFile(path, []byte(c.text), 0o600))
		var output strings.Builder
		root := newRootCommand()
		root.SetOut(&output)
		root.SetErr(&output)
		root.SetArgs([]string{"config", "check", path})
		if err := root.Execute(); !errors.Is(err, c.err) || output.String() != path+c.output {
			t.Errorf("got %v and %q, want %v and %q", err, output.String(), c.err, path+c.output)
		}
	}
}
