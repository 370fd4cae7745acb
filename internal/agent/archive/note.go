package archive

import (
	"bytes"
	"encoding/binary"
	"math"
)

// A note is a subfield of the gzip header's extra field, which other programs pass
// over: two bytes of id, two of length, and the data.
const (
	noteID = "PT"
	// MaxNote is the most bytes that Selection.Note may have.
	MaxNote = math.MaxUint16 - 4
)

func extraField(note []byte) []byte {
	if len(note) == 0 {
		return nil
	}
	return append(binary.LittleEndian.AppendUint16([]byte(noteID), uint16(len(note))), note...)
}

func noteIn(extra []byte) []byte {
	if len(extra) < 4 || !bytes.HasPrefix(extra, []byte(noteID)) {
		return nil
	}
	return extra[4:]
}
