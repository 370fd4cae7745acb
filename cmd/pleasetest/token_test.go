package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func runTokenCommand(args ...string) (stdout string, err error) {
	return execute(append([]string{"token"}, args...)...)
}

func TestTokensAreShownOnceListedAndRevoked(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		t.Setenv("PLEASETEST_DATABASE", location)
		token := func(args ...string) string {
			t.Helper()
			out, err := runTokenCommand(args...)
			must.OK(t, err)
			return out
		}
		secret := strings.TrimSuffix(token("create", "node", "--repository", "Example/App", "--tag", "rdma,big", "--untrusted"), "\n")
		if !strings.HasPrefix(secret, "pleasetest_runner_") || strings.ContainsAny(secret, " \n") {
			t.Fatalf("printed %q", secret)
		}
		if data, _ := os.ReadFile(location); store.IsFile(location) && bytes.Contains(data, []byte(secret)) {
			t.Error("the database holds the secret")
		}
		_, err := runTokenCommand("create", "node")
		must.Fail(t, err, "already exists")
		token("revoke", "node")
		token("revoke", "node")
		token("create", "node", "--admin")

		var tokens []queue.Token
		if err := json.Unmarshal([]byte(token("list", "--json")), &tokens); err != nil || len(tokens) != 2 {
			t.Fatalf("listed %+v, %v", tokens, err)
		}
		if old := tokens[0]; old.RevokedAt.IsZero() || !old.Untrusted || !slices.Equal(old.Tags, []string{"big", "rdma"}) {
			t.Errorf("listed %+v", old)
		}
		if current := tokens[1]; !current.RevokedAt.IsZero() || current.Role != queue.RoleAdmin {
			t.Errorf("listed %+v", current)
		}
		if table := token("list"); !strings.Contains(table, "example/app") || strings.Contains(table, secret) {
			t.Errorf("listed:\n%s", table)
		}
	})
}

func TestTokenMistakesAreExplained(t *testing.T) {
	database := storetest.SQLite(t)
	storetest.Open(t, database, nil)
	t.Setenv("PLEASETEST_DATABASE", database)
	for want, args := range map[string][]string{
		"give the token's name": {"create"},
		"letters, digits":       {"create", "two words"},
		"owner/name":            {"create", "node", "--repository", "app"},
		"not to an admin's":     {"create", "operator", "--admin", "--untrusted"},
		"no token in use":       {"revoke", "absent"},
		"unknown command":       {"craete"},
		"there is no database":  {"list", "--database", filepath.Join(t.TempDir(), "typo.db")},
	} {
		if out, err := runTokenCommand(args...); err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("%v: printed %q, %v; want %q", args, out, err, want)
		}
	}
}
