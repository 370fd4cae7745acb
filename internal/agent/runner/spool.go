package runner

import (
	"bytes"
	"fmt"
	"os"
	"sync"
)

// maxSpoolBytes protects the disk while the server, which has its own limit, is away.
const maxSpoolBytes = 1 << 30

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
}

func newSpool(path string, limit int64) (*spool, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	return &spool{file: file, limit: limit, grown: make(chan struct{}, 1), ended: make(chan struct{})}, nil
}

// Write never fails, so that a job is not stopped by its log. end tells of a failure.
func (s *spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.append(p)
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
	n, err := s.file.Write(p)
	s.size += int64(n)
	s.lines += bytes.Count(p[:n], []byte("\n"))
	s.midLine = p[len(p)-1] != '\n'
	if err != nil {
		s.failure, s.dropping = err, true
	}
	select {
	case s.grown <- struct{}{}:
	default:
	}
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

// end says that nothing more will be written, and whether a write failed.
func (s *spool) end() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropping = true
	close(s.ended)
	return s.failure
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
	s.mu.Unlock()
	chunk = buffer[:min(left, int64(len(buffer)))]
	_, err = s.file.ReadAt(chunk, offset)
	return chunk, last, err
}

func (s *spool) close() { s.file.Close() }
