package gate

import (
	"errors"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// frozen makes every repository read-only.
type frozen struct{ Open }

func (frozen) Repository(*config.Repository, store.Repository) Reason { return "frozen" }

func (frozen) Explain(reason Reason, repository string) string {
	return repository + " is " + string(reason)
}

func TestCheckAllowsAWriteOnlyIfAGateDoes(t *testing.T) {
	database := storetest.Open(t, storetest.SQLite(t), time.Now)
	check := func(g Gate) error {
		return database.Read(t.Context(), func(tx *store.Tx) error { return Check(g, tx, &config.Config{}, 0, "acme/widgets") })
	}
	must.OK(t, check(Open{}))
	if check(nil) == nil {
		t.Error("a missing gate allowed a write")
	}
	err := check(frozen{})
	if refusal, ok := errors.AsType[*Error](err); !ok || *refusal != (Error{"acme/widgets", "frozen", "acme/widgets is frozen"}) {
		t.Errorf("a closed gate: %#v", err)
	}
}
