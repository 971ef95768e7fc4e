package sidecar

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// clockOffset is how far the sidecar's clock is ahead of the login service's. It is negative if it is behind.
type clockOffset time.Duration

// offsetFrom reads the Date header of the login service's response. It returns 0 if there is none.
func offsetFrom(response *http.Response, now time.Time) clockOffset {
	date, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		return 0
	}
	return clockOffset(now.Sub(date).Truncate(time.Second))
}

func (o clockOffset) isTooLarge() bool { return time.Duration(o).Abs() > access.ClockLeeway }

// Error makes the offset the cause of a failed login.
func (o clockOffset) Error() string {
	return fmt.Sprintf("the clock of this workspace's node is %s", access.DescribeClockOffset(time.Duration(o)))
}

// usable returns a decision with its time on the sidecar's clock, or nil if the clocks differ too much to tell its age.
func (o clockOffset) usable(d *access.Decision, now time.Time) *access.Decision {
	if d == nil || o.isTooLarge() {
		return nil
	}
	// The Date header is too coarse to show a smaller offset.
	if time.Duration(o).Abs() > 2*time.Second {
		d.At = d.At.Add(time.Duration(o))
	}
	// A decision from the future must not last longer than any other.
	if d.At.After(now) {
		d.At = now
	}
	return d
}

// verifyWithLeeway checks a token that the login service has given to a browser. These can last for only a minute, which a small error of a clock would use up.
// If such a token has expired because of a larger error, that is the cause returned.
func verifyWithLeeway[T access.Grant | access.SignOut | access.AppCheck](token string, keys loginKeys, tokenType, origin string, otherTypes ...string) (T, error) {
	content, expiry, err := access.Verify[T](token, keys.set, tokenType, origin, otherTypes...)
	switch {
	case !errors.Is(err, jwt.ErrExpired):
		return content, err
	case time.Since(expiry) <= access.ClockLeeway:
		return content, nil
	case keys.offset.isTooLarge():
		return content, keys.offset
	}
	return content, err
}
