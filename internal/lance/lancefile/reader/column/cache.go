package column

import "sync"

const (
	cacheBytes = 16 << 20
	// cacheMinimum entries stay whatever their size: a batch often spans two pages.
	cacheMinimum = 2
)

// Cache keeps what was loaded for the pages read last. The zero value is empty.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*cacheEntry[V]
	order   []K // of the loaded entries, oldest first
	bytes   int
}

type cacheEntry[V any] struct {
	mu     sync.Mutex
	loaded bool
	value  V
	bytes  int
}

// Get returns the value for a key. Concurrent callers share one successful load.
func (c *Cache[K, V]) Get(key K, load func() (value V, bytes int, err error)) (V, error) {
	e := c.entry(key)
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.loaded {
		value, bytes, err := load()
		if err != nil {
			return value, err
		}
		e.value, e.bytes, e.loaded = value, bytes, true
		c.admit(key, bytes)
	}
	return e.value, nil
}

func (c *Cache[K, V]) entry(key K) *cacheEntry[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[K]*cacheEntry[V]{}
	}
	if c.entries[key] == nil {
		c.entries[key] = &cacheEntry[V]{}
	}
	return c.entries[key]
}

func (c *Cache[K, V]) admit(key K, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.order, c.bytes = append(c.order, key), c.bytes+bytes
	for c.bytes > cacheBytes && len(c.order) > cacheMinimum {
		c.bytes -= c.entries[c.order[0]].bytes
		delete(c.entries, c.order[0])
		c.order = c.order[1:]
	}
}
