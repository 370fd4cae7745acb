package store_test

import (
	"testing"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestInspectMigratesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, location string) {
		for range 2 {
			if schema, err := store.Inspect(t.Context(), location); err != nil || schema.Applied != 0 {
				t.Fatalf("before use: %+v, %v", schema, err)
			}
		}
		s, err := store.Open(t.Context(), location, store.Options{})
		must.OK(t, err)
		defer s.Close()
		if schema, err := store.Inspect(t.Context(), location); err != nil || schema.Applied != schema.Known || schema.Known == 0 {
			t.Errorf("in use: %+v, %v", schema, err)
		}
	})
}
