package login

import (
	"fmt"
	"net/http"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const maxCallers = 10000

// rateLimit is a token bucket's rate per second and its burst size. Each replica has its own buckets.
type rateLimit struct{ rate, burst int }

func (l rateLimit) limiter() *rate.Limiter { return rate.NewLimiter(rate.Limit(l.rate), l.burst) }

func (l rateLimit) exceededBy(who string) *access.ErrorResponse {
	return &access.ErrorResponse{
		Status: http.StatusTooManyRequests, Code: "slow_down",
		Description: fmt.Sprintf("too many requests from %s: the limit is %d a second; wait a moment, and use a token until it expires", who, l.rate),
	}
}

// userLimiter has a token bucket for each of the most recent users.
type userLimiter struct {
	limit   rateLimit
	buckets *lru.Cache
}

func newUserLimiter(limit rateLimit) *userLimiter { return &userLimiter{limit, lru.New(maxCallers)} }

func (l *userLimiter) allow(user string) bool {
	bucket, known := l.buckets.Get(user)
	if !known {
		bucket = l.limit.limiter()
		l.buckets.Add(user, bucket)
	}
	return bucket.(*rate.Limiter).Allow()
}
