package forge

import (
	"container/list"
	"sync"
)

// cacheEntryOverhead approximates the bookkeeping bytes of one entry.
const cacheEntryOverhead = 160

// cache drops its least recently used values to stay within a size in bytes.
type cache[V any] struct {
	mu      sync.Mutex
	limit   int
	used    int
	order   list.List // of cacheEntry[V], most recent first
	entries map[string]*list.Element
}

type cacheEntry[V any] struct {
	key   string
	value V
	size  int
}

func newCache[V any](limit int) *cache[V] {
	return &cache[V]{limit: limit, entries: make(map[string]*list.Element)}
}

func (c *cache[V]) get(key string) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, found := c.entries[key]
	if !found {
		return value, false
	}
	c.order.MoveToFront(element)
	return element.Value.(cacheEntry[V]).value, true
}

func (c *cache[V]) put(key string, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, found := c.entries[key]; found {
		c.remove(old)
	}
	size += len(key) + cacheEntryOverhead
	if size > c.limit {
		return
	}
	c.entries[key] = c.order.PushFront(cacheEntry[V]{key, value, size})
	c.used += size
	for c.used > c.limit {
		c.remove(c.order.Back())
	}
}

func (c *cache[V]) remove(element *list.Element) {
	entry := c.order.Remove(element).(cacheEntry[V])
	delete(c.entries, entry.key)
	c.used -= entry.size
}
