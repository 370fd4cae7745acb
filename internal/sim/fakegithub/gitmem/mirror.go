package gitmem

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Like GitHub, a mirror serves any commit by its id, and partial clones.
const mirrorConfig = `[core]
	repositoryformatversion = 0
	bare = true
[uploadpack]
	allowAnySHA1InWant = true
	allowFilter = true
`

// Mirror is a bare repository on disk that follows a Store.
type Mirror struct {
	Dir     string
	written int
}

// Sync writes the objects that are new since the last call and replaces all
// refs. Git may read the directory meanwhile.
func (m *Mirror) Sync(s *Store, head string, refs map[string]ID) error {
	if err := os.MkdirAll(filepath.Join(m.Dir, "refs"), 0o755); err != nil {
		return err
	}
	var packed bytes.Buffer
	compressor := zlib.NewWriter(&packed)
	for _, o := range s.objects[m.written:] {
		packed.Reset()
		compressor.Reset(&packed)
		_, _ = compressor.Write(o.encode()) // writing to memory cannot fail
		_ = compressor.Close()
		if err := m.write(filepath.Join("objects", string(o.id[:2]), string(o.id[2:])), packed.Bytes()); err != nil {
			return err
		}
		m.written++
	}
	if s.lender != nil {
		if err := m.write("objects/info/alternates", []byte(s.lender.Objects()+"\n")); err != nil {
			return err
		}
	}
	var lines []byte
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		lines = fmt.Appendf(lines, "%s %s\n", refs[name], name)
	}
	for name, content := range map[string]string{"config": mirrorConfig, "HEAD": "ref: " + head + "\n", "packed-refs": string(lines)} {
		if err := m.write(name, []byte(content)); err != nil {
			return err
		}
	}
	return nil
}

func (m *Mirror) write(name string, content []byte) error {
	path, temporary := filepath.Join(m.Dir, name), filepath.Join(m.Dir, "incoming")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(temporary, content, 0o644); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}
