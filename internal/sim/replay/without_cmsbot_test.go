package replay

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestJenkinsIsNeverAsked(t *testing.T) {
	spool, path := t.TempDir(), filepath.Join(t.TempDir(), "scenario.yaml")
	const scenario = `steps:
  - open: {title: Fix, files: {a.c: fixed}}
  - comment: {by: tester, body: please test}
  - finish: success
    expect: {has: [tests-approved]}
`
	must.OK(t, os.WriteFile(path, []byte(scenario), 0o600))
	for _, keys := range []string{"", "shadow: true\ncms_bot: former-bot"} {
		text := fmt.Appendf(nil, "repositories: [a/b]\ntesters: tester\npipelines: {p: {jenkins: {directory: %q, account: former-bot}}}\n%s", spool, keys)
		problems := playFile(t.Context(), path, Options{Config: parseConfig(t, text)}).Problems()
		if files, err := os.ReadDir(spool); err != nil || len(files)+len(problems) > 0 {
			t.Errorf("with %q: files %v, problems %q, %v", keys, files, problems, err)
		}
	}
}
