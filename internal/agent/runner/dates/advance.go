package dates

import (
	"context"
	"maps"
	"os"
	"path"
	"slices"
)

// advance is for a job whose sources must all be newer than start, since it can also build outside its caches.
// It moves them past start together with the files of the stage's cache, and keeps their order, so that a tree there
// is still built only as far as it has to be. It returns the last date.
func (c *cacheUse) advance(ctx context.Context, sources []stamp, start stamp) (last stamp, err error) {
	distinct, trees := map[stamp]bool{}, map[string]map[string]stamp{}
	for _, date := range sources {
		distinct[date] = true
	}
	for _, dir := range c.storage.Caches {
		trees[dir] = map[string]stamp{}
		err := walk(ctx, dir, func(name string, modified stamp) error {
			distinct[modified], trees[dir][name] = true, modified
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	sorted := slices.Sorted(maps.Keys(distinct))
	// A time that no file has, as in ninja's logs, becomes that of the newest file that was no newer.
	translate := func(was stamp) stamp {
		rank, found := slices.BinarySearch(sorted, was)
		if found {
			rank++
		}
		if was <= 0 && !found {
			return was
		}
		return start + stamp(rank)*tick
	}
	for dir, dates := range trees {
		if err := redate(ctx, dir, dates, translate); err != nil {
			return 0, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, name := range c.paths {
		sources[i] = translate(sources[i])
		c.Sources[name] = recorded{c.Sources[name].ID, sources[i]}
	}
	return start + stamp(len(sorted))*tick, nil
}

func redate(ctx context.Context, dir string, dates map[string]stamp, translate func(stamp) stamp) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, was := range dates {
		if ninjaLogs[path.Base(name)] != nil {
			if err := fixNinjaLog(root, name, translate); err != nil {
				return err
			}
		}
		dates[name] = translate(was)
	}
	return apply(ctx, dir, dates)
}
