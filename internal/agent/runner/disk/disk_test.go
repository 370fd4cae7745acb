package disk

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestTheDefaultReserveSuitsSmallAndLargeDisks(t *testing.T) {
	const mib, gib, tib = 1 << 20, 1 << 30, 1 << 40
	bytes := func(total, free int64) Space { return Space{Total: Amount{Bytes: total}, Free: Amount{Bytes: free}} }
	for name, c := range map[string]struct {
		space Space
		level Level
	}{
		"a tiny tmpfs, half full":      {bytes(16*mib, 8*mib), Roomy},
		"a tiny tmpfs, full":           {bytes(16*mib, 4096), Exhausted},
		"4 GiB, nine tenths full":      {bytes(4*gib, 410*mib), Roomy},
		"4 GiB, just over its reserve": {bytes(4*gib, 150*mib), Short},
		"4 GiB, in its reserve":        {bytes(4*gib, 80*mib), InReserve},
		"100 TiB, 99.9% full":          {bytes(100*tib, 100*gib), Roomy},
		"100 TiB with 1.5 GiB":         {bytes(100*tib, 1536*mib), Short},
		"no counts at all":             {Space{}, Roomy},
		"no inodes left":               {Space{Total: Amount{tib, 1e6}, Free: Amount{tib, 3}}, Exhausted},
		"99% of many inodes used":      {Space{Total: Amount{tib, 1e8}, Free: Amount{tib, 1e6}}, Roomy},
		"a quota":                      {Space{Total: Amount{tib, 1e6}, Free: Amount{tib, 1e6}, Refused: true}, Exhausted},
		"the operator's reserve":       {Space{Total: Amount{Bytes: tib}, Free: Amount{Bytes: 90 * gib}, Reserve: 100 * gib}, InReserve},
	} {
		if level := c.space.Level(); level != c.level {
			t.Errorf("%s: got level %d, want %d", name, level, c.level)
		}
	}
	must.Equal(t, bytes(4*gib, 80*mib).Lack(), "80 MiB free, 102 MiB kept in reserve, 205 MiB needed to start a job")
}

func TestUsageCountsBlocksOnceAndFollowsNoLink(t *testing.T) {
	dir, outside := t.TempDir(), filepath.Join(t.TempDir(), "outside")
	must.OK(t, os.WriteFile(outside, make([]byte, 4<<20), 0o600))
	must.OK(t, os.Symlink(filepath.Dir(outside), filepath.Join(dir, "link")))
	must.OK(t, os.Truncate(must.WriteFile(t, filepath.Join(dir, "sparse"), ""), 1<<30))
	must.OK(t, os.WriteFile(filepath.Join(dir, "file"), make([]byte, 1<<20), 0o600))
	must.OK(t, os.Link(filepath.Join(dir, "file"), filepath.Join(dir, "same")))
	used := Usage(t.Context(), dir, filepath.Join(dir, "absent"))
	must.Equal(t, used.Inodes, 4)
	if used.Bytes > 1<<20+64<<10 {
		t.Errorf("counted %d bytes for a file of 1 MiB", used.Bytes)
	}
}
