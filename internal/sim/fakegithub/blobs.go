package fakegithub

import (
	"encoding/base64"
	"slices"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
)

type blobJSON struct {
	SHA      gitmem.ID `json:"sha"`
	NodeID   string    `json:"node_id"`
	Size     int       `json:"size"`
	URL      string    `json:"url"`
	Content  string    `json:"content"`
	Encoding string    `json:"encoding"`
}

// blobLine is where GitHub wraps base64.
const blobLine = 60

func (c *call) getBlob() (any, error) {
	id := gitmem.ID(c.params["file_sha"])
	content, found := c.repo.git.Blob(id)
	if !found {
		return nil, errNotFound
	}
	var wrapped []byte
	for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, []byte(content)), blobLine) {
		wrapped = append(append(wrapped, line...), '\n')
	}
	return blobJSON{
		SHA: id, NodeID: nodeID("B", string(id)), Size: len(content), URL: c.repo.objectJSON("blob", id).URL,
		Content: string(wrapped), Encoding: "base64",
	}, nil
}
