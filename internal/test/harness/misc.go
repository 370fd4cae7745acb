package harness

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
)

const SchemasDir = "testdata/schemas"

var Engines = map[string]func(testing.TB) string{"sqlite": storetest.SQLite, "postgres": storetest.Postgres}
