package runner

import (
	"bytes"
	"fmt"
	"os"
	"sync"
)

// maxSpoolBytes protects the disk while the server, which has its own limit, is away.
const maxSpoolBytes = 1 << 30

// maxOverflowBytes is how much of a log is kept in memory once its file takes no more.
const maxOverflowBytes = 1 << 20

// spool is a job's log on disk. The job writes to it at the disk's speed,
// whatever the network does, and the upload reads behind.
type spool struct {
	file  *os.File
	limit int64
	// grown is signalled when the log has grown.
	grown chan struct{}
	ended chan struct{}

	mu       sync.Mutex
	size     int64
	lines    int
	midLine  bool
	dropping bool
	failure  error
	// overflow follows the file's bytes after a failure, so that the log can still say what happened.
	overflow []byte
}

func newSpool(path string, limit int64) (*spool, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	return &spool{file: file, limit: limit, grown: make(chan struct{}, 1), ended: make(chan struct{})}, nil
}

// Write never fails, so that a job is not stopped by its log. err tells of a failure.
func (s *spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.overflow) < maxOverflowBytes {
		s.append(p)
	}
	return len(p), nil
}

// note writes a line of the runner's own.
func (s *spool) note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.midLine {
		s.append([]byte("\n"))
	}
	s.append(fmt.Appendf(nil, format+"\n", args...))
}

func (s *spool) append(p []byte) {
	if s.dropping || len(p) == 0 {
		return
	}
	if room := s.limit - s.size; int64(len(p)) > room {
		p = fmt.Appendf(p[:room:room], "\nThe log is cut here, at the runner's limit of %d bytes.\n", s.limit)
		s.dropping = true
	}
	var n int
	if s.failure == nil {
		n, s.failure = s.file.Write(p)
	}
	s.overflow = append(s.overflow, p[n:]...)
	s.size += int64(len(p))
	s.lines += bytes.Count(p, []byte("\n"))
	s.midLine = p[len(p)-1] != '\n'
	wake(s.grown)
}

// lineCount is the number of whole lines so far.
func (s *spool) lineCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lines
}

// dropRest discards all later output.
func (s *spool) dropRest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropping = true
}

// err is why the file takes no more, if so.
func (s *spool) err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// end says that nothing more will be written.
func (s *spool) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropping = true
	close(s.ended)
}

// read fills buffer from offset, as far as the log goes. last says that nothing
// will ever follow the chunk.
func (s *spool) read(buffer []byte, offset int64) (chunk []byte, last bool, err error) {
	s.mu.Lock()
	left := max(s.size-offset, 0)
	select {
	case <-s.ended:
		last = left <= int64(len(buffer))
	default:
	}
	overflow, stored := s.overflow, s.size-int64(len(s.overflow))
	s.mu.Unlock()
	chunk = buffer[:min(left, int64(len(buffer)))]
	fromFile := min(max(stored-offset, 0), int64(len(chunk)))
	if _, err = s.file.ReadAt(chunk[:fromFile], offset); fromFile < int64(len(chunk)) {
		copy(chunk[fromFile:], overflow[offset+fromFile-stored:])
	}
	return chunk, last, err
}

func (s *spool) close() { s.file.Close() }
