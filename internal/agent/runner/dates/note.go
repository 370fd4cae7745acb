package dates

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"io"
	"slices"

	"github.com/pleasetest/pleasetest/internal/agent/archive"
)

const (
	// plainSourceTime is the date of the sources behind an archive that has no note: 1 January 2000.
	plainSourceTime = 946684800 * second
	// maxNote bounds a note that is not compressed.
	maxNote = 64 << 20
)

// note travels with an archive, and relates its times to the sources of the job that packed it.
type note struct {
	// Ready is when the script started.
	Ready stamp `json:"ready"`
	// Unpacked is when the job's own inputs start, or 0 if it had none.
	Unpacked stamp `json:"unpacked"`
	// Sources has the date of each source, in git's order, or one date for all.
	Sources []stamp `json:"sources"`
	// Foreign says that the job could reach files built from other sources. An
	// artifact that is older than a source may then be one of those.
	Foreign bool `json:"foreign"`
}

// Note returns what must travel with the job's artifacts.
func (j *Job) Note() []byte {
	n := note{Ready: j.ready, Unpacked: j.unpacked, Sources: slices.Clone(j.given), Foreign: j.foreign || slices.ContainsFunc(j.caches, (*cacheUse).shared)}
	for i, now := range j.current() {
		if now != 0 { // a script may date sources back, for example to their commits
			n.Sources[i] = min(n.Sources[i], now)
		}
	}
	return n.encode()
}

func (n note) encode() []byte {
	var packed bytes.Buffer
	// Neither the level nor a write to memory can fail.
	w, _ := flate.NewWriter(&packed, flate.DefaultCompression)
	_ = json.NewEncoder(w).Encode(n)
	_ = w.Close()
	if packed.Len() > archive.MaxNote {
		n.Sources = []stamp{slices.Max(n.Sources)}
		return n.encode()
	}
	return packed.Bytes()
}

// readNote returns a note with a date for each of so many sources. If it cannot be
// read, or is of other sources, it errs towards building again.
func readNote(packed []byte, sources int) note {
	n := note{Sources: []stamp{plainSourceTime}}
	if len(packed) > 0 && json.NewDecoder(io.LimitReader(flate.NewReader(bytes.NewReader(packed)), maxNote)).Decode(&n) != nil {
		n = note{Sources: []stamp{1<<63 - 1}, Foreign: true}
	}
	if len(n.Sources) != sources {
		n.Sources = slices.Repeat([]stamp{slices.Max(append(n.Sources, plainSourceTime))}, sources)
	}
	return n
}
