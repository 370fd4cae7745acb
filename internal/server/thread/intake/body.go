package intake

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/pleasetest/pleasetest/internal/server/connlimit"
	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// A signature can be checked only after the last byte, so until then anyone decides how
// much there is to keep. These bound it for all requests together.
const (
	// chunkBytes is what any request may have in memory.
	chunkBytes = 16 << 10
	// Bodies of up to smallBody share memoryBytes. The rest go to disk.
	smallBody   = 1 << 20
	memoryBytes = 8 << 20
	spoolBytes  = 1 << 30
	// fullSpeedBodies are read side by side.
	fullSpeedBodies = 8
	// mostAwaited bounds the deliveries that are remembered for their next try.
	mostAwaited = 2000
)

var (
	errUnsigned = errors.New("the signature does not match")
	errNotKept  = errors.New("the body was not kept")
)

// bodies reads the bodies of deliveries, and checks their signatures.
type bodies struct {
	secret string
	spool  *bodySpool
	// small is the memory of unverified bodies, and large that of signed ones over smallBody.
	small, large *semaphore.Weighted
	// slowLane is shared by all but the newest bodies on their way to disk. With equal
	// shares, a large delivery would take as long as all the requests before it.
	slowLane sync.Mutex

	mu sync.Mutex
	// awaited has, by its signature, the size of each signed body that was not kept. Only GitHub
	// knows that signature, so the next request that bears it is read straight into memory.
	awaited map[string]int64
}

func newBodies(secret []byte, dir string) *bodies {
	return &bodies{
		secret: string(secret), spool: &bodySpool{dir: dir, limit: spoolBytes}, awaited: map[string]int64{},
		small: semaphore.NewWeighted(memoryBytes), large: semaphore.NewWeighted(maxDelivery),
	}
}

// read returns errUnsigned unless the body is signed. The caller calls release when done with it, even after an error.
func (b *bodies) read(r *http.Request) (body []byte, release func(), err error) {
	header, size := r.Header.Get("X-Hub-Signature-256"), r.ContentLength
	release = func() {}
	switch awaitedSize, awaited := b.takeAwaited(header); {
	case size > maxDelivery:
		return nil, release, &http.MaxBytesError{Limit: maxDelivery}
	case awaited:
		size = awaitedSize
		if release, err = b.reserveSigned(r, size); err != nil {
			return nil, release, err
		}
	case size > 0 && size <= smallBody && b.small.TryAcquire(size):
		release = func() { b.small.Release(size) }
	default:
		return b.readInChunks(r, header)
	}
	body = make([]byte, size)
	if _, err := io.ReadFull(r.Body, body); err != nil {
		return nil, release, err
	}
	return body, release, b.verify(r, header, body)
}

func (b *bodies) verify(r *http.Request, header string, body []byte) error {
	if !forge.VerifySignature(b.secret, header, body) {
		return errUnsigned
	}
	connlimit.SetTrusted(r.Context(), true)
	return nil
}

// readInChunks keeps on disk a body of more than one chunk.
func (b *bodies) readInChunks(r *http.Request, header string) (body []byte, release func(), err error) {
	release = func() {}
	signature := forge.NewSignature(b.secret, header)
	if !signature.Possible() {
		// It is read all the same, since many clients read no answer while they send.
		_, err := io.Copy(io.Discard, r.Body)
		return nil, release, cmp.Or(err, errUnsigned)
	}
	in := bufio.NewReaderSize(r.Body, chunkBytes)
	if whole, err := in.Peek(chunkBytes); errors.Is(err, io.EOF) {
		return whole, release, b.verify(r, header, whole)
	} else if err != nil {
		return nil, release, err
	}
	kept := b.spool.add()
	defer kept.close()
	size, err := in.WriteTo(keepAndHash{kept, signature, &b.slowLane})
	if err != nil {
		return nil, release, err
	}
	if !signature.Valid() {
		return nil, release, errUnsigned
	}
	connlimit.SetTrusted(r.Context(), true)
	kept.protect()
	if release, err = b.reserveSigned(r, size); err == nil {
		body, err = kept.load()
	}
	if err != nil {
		b.await(header, size)
		return nil, release, fmt.Errorf("%w: %w", errNotKept, err)
	}
	return body, release, nil
}

// keepAndHash goes on hashing a body that is no longer kept, to tell whether it was signed.
type keepAndHash struct {
	kept      *spooledBody
	signature forge.Signature
	slowLane  *sync.Mutex
}

func (w keepAndHash) Write(p []byte) (int, error) {
	if !w.kept.isAmongNewest(fullSpeedBodies) {
		w.slowLane.Lock()
		defer w.slowLane.Unlock()
	}
	w.kept.append(p)
	return w.signature.Write(p)
}

// reserveSigned makes a large body wait until there is room for it in memory.
func (b *bodies) reserveSigned(r *http.Request, size int64) (release func(), err error) {
	if size <= smallBody {
		return func() {}, nil
	}
	// GitHub never retries, so the wait goes on even if the sender has hung up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), bodyTimeout)
	defer cancel()
	if err := b.large.Acquire(ctx, size); err != nil {
		return func() {}, err
	}
	// Left to itself, the collector would let the heap grow to twice what it was with the body in it.
	// Only GitHub can cause this work.
	return func() { debug.FreeOSMemory(); b.large.Release(size) }, nil
}

func (b *bodies) await(header string, size int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.awaited) == mostAwaited {
		clear(b.awaited)
	}
	b.awaited[header] = size
}

func (b *bodies) takeAwaited(header string) (size int64, found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	size, found = b.awaited[header]
	delete(b.awaited, header)
	return size, found
}
