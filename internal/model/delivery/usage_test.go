package delivery

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestCombineUsage(t *testing.T) {
	// podAfter's first call ends at this time.
	asked := time.Unix(1e9+1, 0)
	reports := func(usage access.Usage) call { return call{"new", Answer{Digest: "new", Usage: &usage}} }
	typing, fails := access.Use{Kind: access.UseInput, User: "ana"}, call{"new", refused}
	unused, used := podAfter("a", true, reports(access.Usage{IdleFor: time.Hour})), podAfter("b", true, reports(access.Usage{IdleFor: time.Minute, LastUse: typing}))
	stale := Usage{AskedAt: asked, IdleSince: asked}
	for _, tc := range []struct {
		name         string
		listed, gone []Pod
		want         Usage
	}{
		{"no pod", nil, nil, Usage{}},
		{"a start is no use", []Pod{unused}, nil, Usage{IsComplete: true, AskedAt: asked, IdleSince: asked.Add(-time.Hour)}},
		{"the busiest pod counts", []Pod{unused, used}, nil, Usage{IsComplete: true, AskedAt: asked, IdleSince: asked.Add(-time.Minute), LastUse: typing, LastUsedAt: asked.Add(-time.Minute)}},
		{"a pod that is gone", nil, []Pod{used}, Usage{LastUse: typing, LastUsedAt: asked.Add(-time.Minute)}},
		{"a pod that has not been called", []Pod{unused, podAfter("c", true)}, nil, Usage{IdleSince: asked.Add(-time.Hour)}},
		{"one lost call", []Pod{podAfter("a", true, reports(access.Usage{}), fails)}, nil, stale},
		{"calls that keep failing", []Pod{podAfter("a", true, append([]call{reports(access.Usage{})}, slices.Repeat([]call{fails}, 6)...)...)}, nil,
			Usage{AskedAt: asked, IdleSince: asked, Obstacle: Result{Unreachable, "the controller cannot call the sidecar of pod a: the connection is refused"}}},
		{"a released sidecar", []Pod{podAfter("a", true, call{"new", Answer{IsOutdated: true}})}, nil, Usage{Obstacle: Result{Outdated, "pod a has a sidecar from an earlier release"}}},
		{"holds", []Pod{podAfter("a", true, reports(access.Usage{HeldFor: time.Hour, OwnHold: new(time.Minute)}))}, nil,
			Usage{IsComplete: true, AskedAt: asked, IdleSince: asked, HeldUntil: asked.Add(time.Hour), OwnHoldUntil: asked.Add(time.Minute)}},
		{"an unknown kind of use, in the future", []Pod{podAfter("a", true, reports(access.Usage{IdleFor: -time.Hour, LastUse: access.Use{Kind: "<b>"}}))}, nil,
			Usage{IsComplete: true, AskedAt: asked, IdleSince: asked}},
		{"a name with control characters, which is too long", []Pod{podAfter("a", true, reports(access.Usage{LastUse: access.Use{Kind: access.UseTunnel, User: "\x1b\n\n" + strings.Repeat("é", 200)}}))}, nil,
			Usage{IsComplete: true, AskedAt: asked, IdleSince: asked, LastUse: access.Use{Kind: access.UseTunnel, User: strings.Repeat("é", 78)}, LastUsedAt: asked}},
	} {
		if diff := cmp.Diff(tc.want, CombineUsage(tc.listed, tc.gone, "new")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.name, diff)
		}
	}
}
