package archive

import "io"

// chunksAhead is how many buffers readAhead fills before one is used.
const chunksAhead = 8

// aheadReader lets one core decompress while another writes files. zstd's own concurrency takes a third more CPU time.
type aheadReader struct {
	filled chan []byte
	free   chan []byte
	stop   chan struct{}
	// err is set before filled is closed.
	err error
	// rest is what is left of chunk.
	chunk, rest []byte
}

// readAhead reads r in the background until Close, which waits for the read in progress.
func readAhead(r io.Reader) *aheadReader {
	a := &aheadReader{filled: make(chan []byte, chunksAhead), free: make(chan []byte, chunksAhead), stop: make(chan struct{})}
	for range chunksAhead {
		a.free <- nil
	}
	go func() {
		defer close(a.filled)
		for a.err == nil {
			select {
			case <-a.stop:
				return
			case chunk := <-a.free:
				if chunk == nil {
					chunk = make([]byte, 0, bufferSize)
				}
				// io.ReadFull would not tell the stream's end from a stream that is cut short.
				for a.err == nil && len(chunk) < cap(chunk) {
					n, err := r.Read(chunk[len(chunk):cap(chunk)])
					chunk, a.err = chunk[:len(chunk)+n], err
				}
				a.filled <- chunk
			}
		}
	}()
	return a
}

func (a *aheadReader) Read(p []byte) (int, error) {
	for len(a.rest) == 0 {
		chunk, more := <-a.filled
		if !more {
			return 0, a.err
		}
		if a.chunk != nil {
			a.free <- a.chunk[:0]
		}
		a.chunk, a.rest = chunk, chunk
	}
	n := copy(p, a.rest)
	a.rest = a.rest[n:]
	return n, nil
}

func (a *aheadReader) Close() {
	close(a.stop)
	for more := true; more; {
		_, more = <-a.filled
	}
}
