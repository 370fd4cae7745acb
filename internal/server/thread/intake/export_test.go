package intake

import (
	"net/http"

	"golang.org/x/sync/semaphore"
)

const SmallBody, MemoryBytes, ChunkBytes = smallBody, memoryBytes, chunkBytes

type Bodies struct {
	SpoolLimit, SpoolUsed *int64
	SpoolDir              *string
	Small, Large          *semaphore.Weighted
}

func BodiesOf(handler http.Handler) Bodies {
	b := handler.(*webhook).bodies
	return Bodies{&b.spool.limit, &b.spool.used, &b.spool.dir, b.small, b.large}
}
