package access

import (
	"testing"
	"time"
)

func TestParseDuration(t *testing.T) {
	for typed, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "1.5h": 90 * time.Minute, "0": 0, "0d": 0, "7d": 7 * Day, "2D": 2 * Day, "1d12h": 36 * time.Hour, "-1h": -time.Hour,
	} {
		if got, err := ParseDuration(" " + typed + "\n"); got != want || err != nil {
			t.Errorf("%q: got %s and %v, want %s", typed, got, err, want)
		}
	}
	for _, typed := range []string{"", "7", "d", "1.5d", "-1d", "1d-1h", "1d2", "1d1d", "12h1d", "7 d", "7days", "1w", "106752d", "99999999999d"} {
		if got, err := ParseDuration(typed); err == nil {
			t.Errorf("%q: got %s, want an error", typed, got)
		}
	}
}
