package kube

import (
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func TestPackingLosesNothing(t *testing.T) {
	t.Parallel()
	objects := []client.Object{
		&gatewayv1.HTTPRoute{Spec: gatewayv1.HTTPRouteSpec{Hostnames: []gatewayv1.Hostname{"a"}}},
		&dwr.DevWorkspaceRouting{Spec: dwr.Spec{DevWorkspaceID: "a"}},
	}
	for _, class := range []string{"routingClass: openshift-oauth, access: {owner: ana}, ", m.Login} {
		for _, platform := range []string{"platform=route", "platform=ingress"} {
			routing, cfg := m.Routing(t, class+m.Endpoints(m.Secure, m.DB)), m.Config(t, platform, "tls=router")
			m.Serve(routing, cfg)
			for _, child := range m.Render(routing, cfg).All() {
				objects = append(objects, child)
			}
			objects = append(objects, routing)
		}
	}
	for _, object := range objects {
		back := kinds.Of(object).New()
		if !Pack(object).Unpack(back) || !equality.Semantic.DeepEqual(back, object) {
			t.Errorf("%T came back as %v", object, back)
		}
		object.SetAnnotations(map[string]string{"large": strings.Repeat("x", MaxPacked)})
		if packed := Pack(object); packed != nil || packed.Unpack(back) {
			t.Errorf("a large %T is kept", object)
		}
	}
}

func TestLoadReadsFromTheAPIServerOnlyWithoutAPackedCopy(t *testing.T) {
	t.Parallel()
	s := newScriptedServer(t)
	load := func(packed Packed) (*v1alpha1.WorkspaceRouting, <-chan error) {
		routing, done := &v1alpha1.WorkspaceRouting{}, make(chan error, 1)
		go func() { done <- s.client.Load(t.Context(), keyOf("a"), packed, routing) }()
		return routing, done
	}

	routing, done := load(Pack(&v1alpha1.WorkspaceRouting{ObjectMeta: metav1.ObjectMeta{UID: "packed"}}))
	if err := receive(t, done); err != nil || routing.UID != "packed" {
		t.Errorf("with a packed copy, got %v and %v", routing, err)
	}

	routing, done = load(nil)
	get := s.expect()
	get.write(`{"kind":"WorkspaceRouting","apiVersion":"workspacerouting.io/v1alpha1",` +
		`"metadata":{"uid":"live","managedFields":[{"manager":"kubectl"}]}}`).end()
	err := receive(t, done)
	if err != nil || routing.UID != "live" || routing.ManagedFields != nil || !strings.HasSuffix(get.URL.Path, "/team/workspaceroutings/a") {
		t.Errorf("from %s, got %v and %v", get.URL, routing, err)
	}

	_, done = load(nil)
	s.expect().fail(http.StatusNotFound, "NotFound")
	if err := receive(t, done); !apierrors.IsNotFound(err) {
		t.Errorf("for a deleted object, got %v", err)
	}
}
