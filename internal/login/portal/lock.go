package portal

import (
	"context"
	"sync"
)

// keyedLock has one lock for each key. Unlike a fixed set of hashed locks, it never lets one tenant's slow writes hold up another's.
type keyedLock struct {
	// held has a channel for each key that is locked, which is closed when the key is unlocked.
	held sync.Map
}

func (l *keyedLock) lock(ctx context.Context, key string) (unlock func(), _ error) {
	own := make(chan struct{})
	for {
		other, isHeld := l.held.LoadOrStore(key, own)
		if !isHeld {
			return func() {
				l.held.Delete(key)
				close(own)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
