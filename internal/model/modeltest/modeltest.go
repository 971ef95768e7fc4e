// Package modeltest builds routings and children for table tests.
package modeltest

import (
	"regexp"
	"strings"
	"testing"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
	"github.com/workspace-routing/workspace-routing/pkg/solver/basic"
	"github.com/workspace-routing/workspace-routing/pkg/solver/cluster"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oauth"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oidc"
)

// Parts of specs, in YAML.
const (
	Web    = `{name: web, targetPort: 8080}`
	API    = `{name: api, targetPort: 9090}`
	Secure = `{name: web, targetPort: 8080, secure: true}`
	DB     = `{name: db, targetPort: 5432, protocol: tcp, exposure: internal, attributes: {discoverable: true}}`
	Login  = `routingClass: oidc, access: {owner: ana@example.com}, `
)

// Solvers are the built-in classes.
var Solvers = render.Solvers{basic.New(), cluster.New(), cluster.NewTLS(), oauth.New(), oidc.New()}

// Endpoints is the part of a spec that has these endpoints in one component.
func Endpoints(list ...string) string {
	return "endpoints: {tools: [" + strings.Join(list, ", ") + "]}"
}

// Routing makes the routing "shop" from the fields of its spec.
func Routing(t testing.TB, spec string) *v1alpha1.WorkspaceRouting {
	t.Helper()
	routing := &v1alpha1.WorkspaceRouting{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "shop", UID: "shop-uid", Generation: 1}}
	if err := yaml.UnmarshalStrict([]byte("{podSelector: {app: shop}, "+spec+"}"), &routing.Spec); err != nil {
		t.Fatal(err)
	}
	return routing
}

// Config is for Routes on OpenShift, with further keys under cluster.routing given as key=value.
func Config(t testing.TB, keys ...string) *config.Config {
	t.Helper()
	data := map[string]string{"cluster.routing.suffix": "apps.example", "oidc.login_url": "https://login.example", "oidc.image": "sidecar:1"}
	for _, setting := range keys {
		key, value, _ := strings.Cut(setting, "=")
		data["cluster.routing."+key] = value
	}
	cfg, err := config.Parse(data, config.Cluster{OpenShift: true, Classes: Solvers.Classes()})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// Render renders a routing in its class, with its shares evaluated at SharedAt.
func Render(routing *v1alpha1.WorkspaceRouting, cfg *config.Config, shares ...*v1alpha1.WorkspaceShare) *render.Rendering {
	return render.With(Solvers.Find(Solvers.ClassOf(routing, cfg)), routing, cfg, render.Related{Shares: shares, Now: SharedAt})
}

// Healthy returns every child of a rendering as present, with its Routes admitted.
func Healthy(r *render.Rendering) child.Seen {
	seen := child.Seen{}
	for _, object := range r.All() {
		object = object.DeepCopyObject().(solver.Object)
		SetAdmitted(object, corev1.ConditionTrue)
		seen[child.IDOf(object)] = child.Child{Presence: child.Ours, Object: object}
	}
	return seen
}

// SetAdmitted sets the Admitted condition that a router would, if the object is a Route.
func SetAdmitted(object solver.Object, admitted corev1.ConditionStatus) {
	if route, ok := object.(*routev1.Route); ok {
		condition := routev1.RouteIngressCondition{Type: routev1.RouteAdmitted, Status: admitted, Reason: "Taken"}
		route.Status.Ingress = []routev1.RouteIngress{{Host: route.Spec.Host, RouterName: "main", Conditions: []routev1.RouteIngressCondition{condition}}}
	}
}

// Children with each kind of fault.
var (
	Unread    = child.Child{Fault: &child.Fault{Reason: v1alpha1.ReasonWriteFailed, Message: "unread"}}
	Uncreated = child.Child{Presence: child.Absent, Fault: &child.Fault{Reason: v1alpha1.ReasonWriteFailed, Message: "uncreated"}}
	Invalid   = child.Child{Presence: child.Absent, Fault: &child.Fault{Reason: v1alpha1.ReasonRejected, Message: "invalid"}}
	Taken     = child.Child{Presence: child.Foreign, Fault: &child.Fault{Reason: v1alpha1.ReasonNameTaken, Message: "taken"}}
	// Overlay gives Unpatched the object of the child that it replaces.
	Unpatched = child.Child{Presence: child.Ours, Fault: &child.Fault{Reason: v1alpha1.ReasonWriteFailed, Message: "unpatched"}}
)

// Records are children by ShortName.
type Records map[string]child.Child

// Overlay replaces the observed children that the records name.
func Overlay(seen child.Seen, records Records) {
	for id, old := range seen {
		if c, ok := records[ShortName(id)]; ok {
			if c.Presence == child.Ours {
				c.Object = old.Object
			}
			seen[id] = c
		}
	}
}

var hash = regexp.MustCompile(`-[a-z2-7]{8}$`)

// ShortName is a child's kind and name without the hash, such as "Route shop-web".
func ShortName(id child.ID) string { return hash.ReplaceAllString(id.String(), "") }
