package intake

import (
	"errors"
	"os"
	"slices"
	"sync"
)

var errNoRoom = errors.New("newer requests needed its room on disk")

// bodySpool keeps bodies on disk while they arrive. When it is full the oldest
// is dropped, so that slow senders cannot keep a delivery out.
type bodySpool struct {
	dir   string
	limit int64

	mu   sync.Mutex
	used int64
	// arriving are those that may be dropped, with the oldest first.
	arriving []*spooledBody
}

// spooledBody is a file without a name, so that a crash leaves nothing behind.
type spooledBody struct {
	spool *bodySpool
	file  *os.File
	// size, and why the body is lost, are under the spool's lock.
	size int64
	lost error
}

func (s *bodySpool) add() *spooledBody {
	body := &spooledBody{spool: s}
	if body.lost = os.MkdirAll(s.dir, 0o700); body.lost == nil {
		body.file, body.lost = os.CreateTemp(s.dir, ".delivery-")
	}
	if body.lost != nil {
		return body
	}
	_ = os.Remove(body.file.Name()) // at worst the file stays, as after a crash just before
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arriving = append(s.arriving, body)
	return body
}

func (b *spooledBody) isAmongNewest(n int) bool {
	s := b.spool
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.arriving[max(0, len(s.arriving)-n):], b)
}

// append leaves it to load to tell of a failure.
func (b *spooledBody) append(p []byte) {
	if !b.reserve(int64(len(p))) {
		return
	}
	if _, err := b.file.Write(p); err != nil {
		b.drop(err)
	}
}

func (b *spooledBody) reserve(n int64) bool {
	s := b.spool
	for {
		s.mu.Lock()
		if b.lost != nil || s.used+n <= s.limit {
			defer s.mu.Unlock()
			if b.lost == nil {
				b.size, s.used = b.size+n, s.used+n
			}
			return b.lost == nil
		}
		oldest := s.arriving[0] // b itself, if there is no other
		s.mu.Unlock()
		oldest.drop(errNoRoom)
	}
}

func (b *spooledBody) drop(why error) {
	s := b.spool
	s.mu.Lock()
	if b.lost == nil {
		b.lost, s.used = why, s.used-b.size
		s.forget(b)
	}
	s.mu.Unlock()
	b.file.Close()
}

// protect keeps a signed body from being dropped.
func (b *spooledBody) protect() {
	b.spool.mu.Lock()
	defer b.spool.mu.Unlock()
	b.spool.forget(b)
}

func (s *bodySpool) forget(body *spooledBody) {
	s.arriving = slices.DeleteFunc(s.arriving, func(each *spooledBody) bool { return each == body })
}

func (b *spooledBody) load() ([]byte, error) {
	b.spool.mu.Lock()
	size, lost := b.size, b.lost
	b.spool.mu.Unlock()
	if lost != nil {
		return nil, lost
	}
	body := make([]byte, size)
	_, err := b.file.ReadAt(body, 0)
	return body, err
}

func (b *spooledBody) close() { b.drop(os.ErrClosed) }
