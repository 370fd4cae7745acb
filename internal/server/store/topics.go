package store

import "sync"

// Subscribe returns a channel that is signalled after a commit that notified
// topic. Signals coalesce, and may come without cause. Another process that
// writes to the same SQLite file signals nobody.
func (s *Store) Subscribe(topic string) (_ <-chan struct{}, cancel func()) {
	t, signal := s.topics, make(chan struct{}, 1)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.subscribers[topic] == nil {
		t.subscribers[topic] = map[chan struct{}]struct{}{}
	}
	t.subscribers[topic][signal] = struct{}{}
	return signal, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.subscribers[topic], signal)
		if len(t.subscribers[topic]) == 0 {
			delete(t.subscribers, topic)
		}
	}
}

// topics are the subscriptions of this process.
type topics struct {
	mu          sync.Mutex
	subscribers map[string]map[chan struct{}]struct{}
}

func (t *topics) wake(topic string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	signalAll(t.subscribers[topic])
}

// wakeAll makes up for notifications that may have been missed.
func (t *topics) wakeAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, subscribers := range t.subscribers {
		signalAll(subscribers)
	}
}

func signalAll(subscribers map[chan struct{}]struct{}) {
	for signal := range subscribers {
		select {
		case signal <- struct{}{}:
		default:
		}
	}
}
