package login

import (
	"context"
	"sync"
	"time"
)

// cachedCheck holds the last result of a check of the provider. Anonymous callers can ask for such a check, so reusing its
// result bounds the requests that they can make us send.
type cachedCheck[T any] struct {
	maxAge, timeout time.Duration

	mutex  sync.Mutex
	key    string
	at     time.Time
	result T
}

// get returns the last result if it is younger than maxAge and was found for the same key. Otherwise it runs the check.
func (c *cachedCheck[T]) get(ctx context.Context, key string, check func(ctx context.Context, previous T) T) T {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if key != c.key || time.Since(c.at) >= c.maxAge {
		// Other requests wait for this result, so the caller must not be able to cancel it.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.timeout)
		defer cancel()
		c.result = check(ctx, c.result)
		c.key, c.at = key, time.Now()
	}
	return c.result
}
