package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/pleasetest/pleasetest/internal/cli/envfile"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAnEnvFileGivesWhatFlagsAndVariablesLeaveOut(t *testing.T) {
	dir := t.TempDir()
	read := func(text string) (*serverFlags, error) {
		path := filepath.Join(dir, "settings")
		must.OK(t, os.WriteFile(path, []byte(text), 0o600))
		server, flags := new(serverFlags), pflag.NewFlagSet("", pflag.ContinueOnError)
		server.add(flags)
		must.OK(t, flags.Parse([]string{"--env-file", path, "--listen", "flag"}))
		return server, fillFlagsFromEnvironment(flags)
	}
	t.Setenv("PLEASETEST_CLIENT_ID", "variable")
	got, err := read("\ufeff# Saved on Windows\r\nPLEASETEST_LISTEN=file\r\nPLEASETEST_CLIENT_ID=file\r\nPLEASETEST_APP_ID=1\r\n" +
		envfile.Line("PLEASETEST_CONFIG", `my "own" #1.yaml`) + "PLEASETEST_DATABASE='postgres://u@h/d'\r\nexport PLEASETEST_APP_ID = 2 # the new one")
	if err != nil || got.listen != "flag" || got.options.ClientID != "variable" || got.options.AppID != 2 ||
		got.configFile != filepath.Join(dir, `my "own" #1.yaml`) || got.options.Database != "postgres://u@h/d" {
		t.Errorf("%+v, %v", got, err)
	}
	for _, line := range []string{"PLEASETEST_APPID=1", "PLEASETEST_APP_ID=one", `PLEASETEST_CONFIG="open`, "app-id 1"} {
		if _, err := read("\n" + line); err == nil || !strings.Contains(err.Error(), "settings:2: ") {
			t.Errorf("%s: %v", line, err)
		}
	}
}
