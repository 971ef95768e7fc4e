package status_test

import (
	"fmt"
	"testing"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

func TestOfShare(t *testing.T) {
	const endpoint, port = "endpoint: web, users: [bo@example.com, 'system:serviceaccount:ci:robot']", "port: 5173"
	type world struct {
		share      *v1alpha1.WorkspaceShare
		web, route *routev1.Route
		// port and secret are the records of the port's route and of the policy.
		port, secret child.Child
	}
	for _, tc := range []struct {
		name, spec string
		change     func(*world)
		// want starts with the routing's phase.
		want string
	}{
		{"an endpoint", endpoint, nil, `Ready Ready https://\S*web\S* $`},
		{"past the cap", endpoint + `, expiresAt: "2999-01-01T00:00:00Z"`, nil, `Ready Ready https.*max_duration is 168h`},
		{"a name that is no address", "endpoint: web, users: [bo]", nil, `Ready Ready https.*"bo" lets nobody in`},
		{"two addresses as one", "endpoint: web, users: ['bo@example.com, cy@example.com']", nil, `Ready Ready https.*lets nobody in`},
		{"ended", endpoint + `, expiresAt: "2020-01-01T00:00:00Z"`, nil, `Ready Expired  it ended`},
		{"refused", "port: 8080", nil, `Ready Failed  port 8080`},
		{"an endpoint with no URL yet", endpoint, func(w *world) { w.web.Status.Ingress = nil }, `Preparing Preparing  .*no URL yet`},
		{"a policy that cannot be written", endpoint, func(w *world) { w.secret.Fault = m.Unpatched.Fault }, `\w+ Preparing \S* .*unpatched`},
		{"a port", port, nil, `Ready Ready https://\S*5173\S* $`},
		{"a port with no admission status", port, func(w *world) { w.route.Status.Ingress = nil }, `Ready Preparing  waiting for`},
		{"a port whose router has fallen silent", port, func(w *world) { w.route.Status.Ingress, w.share.Status.URL = nil, "https://"+w.route.Spec.Host }, `Ready Ready https`},
		{"a port that the router rejects", port, func(w *world) { m.SetAdmitted(w.route, corev1.ConditionFalse) }, `Ready Failed  .*Taken`},
		{"a port whose host was changed", port, func(w *world) { w.route.Spec.Host = "other.example" }, `Ready Failed  .*changed the host`},
		{"a port that could not be made", port, func(w *world) { w.port = m.Uncreated }, `Ready Preparing  uncreated`},
		{"a port that the cluster refuses", port, func(w *world) { w.port = m.Invalid }, `Ready Failed  invalid`},
		{"a port whose name is taken", port, func(w *world) { w.port = m.Taken }, `Ready Failed  taken`},
	} {
		w := world{share: m.Share(t, "a", tc.spec)}
		r := m.Render(m.Routing(t, m.Login+m.Endpoints(m.Secure)), m.Config(t), w.share, m.Share(t, "b", port))
		seen := m.Healthy(r)
		w.web, w.route = seen[child.IDOf(r.Endpoints[0].Route)].Object.(*routev1.Route), r.Port(5173).Route.(*routev1.Route)
		m.SetAdmitted(w.route, corev1.ConditionTrue)
		if w.port, w.secret = (child.Child{Presence: child.Ours, Object: w.route}), seen[child.IDOf(r.PolicySecret())]; tc.change != nil {
			tc.change(&w)
		}
		seen[child.IDOf(w.route)], seen[child.IDOf(r.PolicySecret())] = w.port, w.secret
		routing := compute(r, seen, now, false)
		got := status.Served{Rendering: r, Children: seen, Status: &routing}.OfShare(r.Shares[0])
		m.Matches(t, tc.name, fmt.Sprintf("%s %s %s %s", routing.Phase, got.Phase, got.URL, got.Message), "^"+tc.want)
		if got.ObservedGeneration != 1 || !got.ExpiresAt.Time.Equal(r.Shares[0].Until) {
			t.Errorf("%s: got %+v", tc.name, got)
		}
	}
}
