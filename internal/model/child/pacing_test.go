package child

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func TestContention(t *testing.T) {
	start, id := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Service("db")
	for _, tc := range []struct {
		name string
		// undoneAfter is how long each of our writes lasts.
		undoneAfter time.Duration
		overridden  bool
		writes      int
		contested   bool
	}{
		{name: "a person who keeps editing", undoneAfter: time.Minute, writes: 60},
		{name: "another controller", undoneAfter: time.Second, writes: 27, contested: true},
		{name: "a webhook", overridden: true, writes: 20, contested: true},
	} {
		var f Contention
		var writes int
		var written time.Time
		for now := start; now.Before(start.Add(time.Hour)); now = now.Add(time.Second) {
			if f.Expire(now); now.Sub(written) < tc.undoneAfter || f.IsBackingOff(id, now) {
				continue
			}
			if writes, written = writes+1, now; tc.overridden {
				f.Overridden(id, "changing it", now)
			} else {
				f.Repaired(id, "changing it", now)
			}
		}
		if contested := f.Describe(id) != ""; writes != tc.writes || contested != tc.contested {
			t.Errorf("%s: %d writes in an hour, contested %t", tc.name, writes, contested)
		}
		// Left alone, it wakes for the end of the back-off and then of the quiet period.
		for now := written; !f.Wake(now).IsZero(); f.Expire(now) {
			now = f.Wake(now)
		}
		if f.Describe(id) != "" {
			t.Errorf("%s: the contention never ends", tc.name)
		}
	}
}

func TestCircuitBreaker(t *testing.T) {
	// Each child is sound (.), refused (x), hanging (h) or in a conflict (c). A pass shows those that it has tried.
	for children, want := range map[string][]string{
		"x.x.x.":  {"x.x.x.", "x x x "},
		"xxxxxx":  {"xxx   ", "xx x  ", "xx  x ", "xx   x", "xxx   "},
		"xxxx..x": {"xxx    ", "xx x   ", "xx  ..x", "xxx    "},
		"hhhh":    {"hh  ", "h h "},
		"cccc":    {"cccc"},
	} {
		var r CircuitBreaker
		var got []string
		done := map[int]bool{}
		for range want {
			r.NextPass()
			tried := []byte(strings.Repeat(" ", len(children)))
			for i, sort := range []byte(children) {
				if done[i] {
					continue
				}
				done[i] = nil == r.Try(Request{"create", kinds.Ingress}, func() (*Fault, bool) {
					if tried[i] = sort; sort == '.' {
						return nil, false
					}
					return &Fault{Benign: sort == 'c'}, sort == 'h'
				})
			}
			got = append(got, string(tried))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", children, got, want)
		}
	}
}
