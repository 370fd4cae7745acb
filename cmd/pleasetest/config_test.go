package main

import (
	"errors"
	"os"
	"path/filepath"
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
		{"bots: x\n" + string(examples.Minimal), ":1:1: unknown key \"bots\"; did you mean \"bot\"?\n", exitFailed},
	} {
		must.OK(t, os.WriteFile(path, []byte(c.text), 0o600))
		if stdout, stderr, err := executeWithNotes("config", "check", path); !errors.Is(err, c.err) || stdout+stderr != path+c.output {
			t.Errorf("got %v and %q, want %v and %q", err, stdout+stderr, c.err, path+c.output)
		}
	}
}
