package store_test

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAWebhookWithoutAddressesLeavesThoseOfARepository(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		s := storetest.Open(t, location, nil)
		whole := store.Repository{ID: 1, Name: "example/app", CloneURL: "https://example.org/app.git", HTMLURL: "https://example.org/app"}
		for _, seen := range []store.Repository{whole, {ID: 1, Name: "example/app"}} {
			must.OK(t, s.Write(t.Context(), func(tx *store.Tx) error { return tx.SaveRepository(seen) }))
		}
		got := must.Get(store.Get(t.Context(), s, func(tx *store.Tx) (store.Repository, error) { return tx.Repository(1) }))
		must.Equal(t, got, whole)
	})
}
