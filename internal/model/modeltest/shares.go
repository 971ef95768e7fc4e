package modeltest

import (
	"regexp"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// SharedAt is when each Share was made.
var SharedAt = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// Share makes a share of the routing "shop" from the fields of its spec.
func Share(t testing.TB, name, spec string) *v1alpha1.WorkspaceShare {
	t.Helper()
	s := &v1alpha1.WorkspaceShare{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, Generation: 1, CreationTimestamp: metav1.Time{Time: SharedAt}}}
	if err := yaml.UnmarshalStrict([]byte("{routing: shop, "+spec+"}"), &s.Spec); err != nil {
		t.Fatal(err)
	}
	return s
}

// Serve gives a routing the status of one whose routes have all been accepted.
func Serve(routing *v1alpha1.WorkspaceRouting, cfg *config.Config) {
	r := Render(routing, cfg)
	seen := Healthy(r)
	observed := status.Observed{Children: seen, Routes: map[*render.Endpoint]lifecycle.Result{}}
	timers := lifecycle.Timers{Now: SharedAt, Config: cfg, APIServer: lifecycle.Uptime{Up: true}, Router: lifecycle.Uptime{Up: true}}
	for e, routes := range lifecycle.Gather(r, r.Desired(render.Running, seen).Routes, seen) {
		observed.Routes[e] = lifecycle.Step(routes, false, timers)
	}
	routing.Status = status.Compute(r, observed, SharedAt)
}

// Matches checks a text against a regular expression.
func Matches(t testing.TB, what, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("%s: got %q, want %s", what, got, pattern)
	}
}
