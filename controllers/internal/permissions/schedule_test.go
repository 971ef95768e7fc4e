package permissions

import (
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func scopeOf(source kube.Source) kube.Watchable { return kube.NewScope[bool](nil, source, nil) }

var (
	secrets    = scopeOf(kube.Source{Kind: kinds.Secret, Label: v1alpha1.LabelWorkspaceID})
	httpRoutes = scopeOf(kube.Source{Kind: kinds.HTTPRoute, Label: v1alpha1.LabelWorkspaceID})
	tlsSecret  = scopeOf(kube.Source{Kind: kinds.Secret, Name: "wildcard"})

	bound          = &Grants{Writes: true, readable: []kube.Watchable{secrets}, unreadable: []kube.Watchable{httpRoutes}}
	withoutSecrets = &Grants{Writes: true, unreadable: []kube.Watchable{secrets}}
	unbound        = &Grants{unreadable: []kube.Watchable{secrets}}
)

func TestDecide(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	ago := func(d time.Duration) time.Time { return now.Add(-d) }
	for name, tc := range map[string]struct {
		found   findings
		publish bool
		recheck time.Duration
	}{
		"bound":                                  {findings{grants: bound, expectsWrites: true}, true, 0},
		"unbound, and nothing waits":             {findings{grants: unbound}, true, 0},
		"unbound, and a routing waits":           {findings{grants: unbound, hasWaitingRouting: true}, true, time.Minute},
		"no Secrets, and nothing needs them":     {findings{grants: withoutSecrets, expectsWrites: true}, true, 0},
		"just lost":                              {findings{grants: unbound, lostAt: ago(9 * time.Second)}, false, time.Second},
		"lost for good":                          {findings{grants: unbound, lostAt: ago(10 * time.Second)}, true, 0},
		"a binding that the authorizer lacks":    {findings{grants: unbound, expectsWrites: true, triggeredAt: now}, false, time.Second},
		"a binding for another account":          {findings{grants: unbound, expectsWrites: true, triggeredAt: ago(2 * time.Second)}, true, 2 * time.Second},
		"a binding that the authorizer retains":  {findings{grants: bound, triggeredAt: now}, true, time.Second},
		"rights that come from a different role": {findings{grants: bound, triggeredAt: ago(time.Hour)}, true, time.Minute},
	} {
		if publish, recheck := tc.found.decide(now); publish != tc.publish || recheck != tc.recheck {
			t.Errorf("%s: got %t and %s, want %t and %s", name, publish, recheck, tc.publish, tc.recheck)
		}
	}
}

func TestHasLost(t *testing.T) {
	for name, tc := range map[string]struct {
		before, after *Grants
		want          bool
	}{
		"a first check":     {nil, unbound, false},
		"no change":         {bound, bound, false},
		"a gain":            {unbound, withoutSecrets, false},
		"the writes":        {withoutSecrets, unbound, true},
		"the Secrets alone": {bound, withoutSecrets, true},
	} {
		if got := tc.after.hasLost(tc.before); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestASingleSecretIsNotTheKind(t *testing.T) {
	g := &Grants{Writes: true, readable: []kube.Watchable{secrets}, unreadable: []kube.Watchable{tlsSecret, httpRoutes}}
	if g.CannotManage(kinds.Secret) || !g.CannotManage(kinds.HTTPRoute) {
		t.Errorf("it lacks Secrets: %t; it lacks HTTPRoutes: %t", g.CannotManage(kinds.Secret), g.CannotManage(kinds.HTTPRoute))
	}
}
