package doctor

import (
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestADatabaseThatKeepsGrowingIsNamed(t *testing.T) {
	database := storetest.MigratedSQLite(t)
	check := func(storage config.Storage) Finding {
		e := &checker{Options: Options{Database: database}, config: &config.Config{Storage: storage}}
		e.checkHistory(t.Context(), e.reporter("history"))
		return e.findings[0]
	}
	must.Equal(t, check(config.Storage{}), Finding{Check: "history", Status: OK, Detail: "runs are kept for 90 days"})
	storetest.MarkUpgraded(t, database)
	must.Equal(t, check(config.Storage{}).Status, Warning)
	must.Contain(t, check(config.Storage{}).Fix, "storage.keep_history")
	must.Equal(t, check(config.Storage{KeepHistory: 7 * day, KeepLogs: 30 * day}).Detail, "runs are kept for 30 days")
}
