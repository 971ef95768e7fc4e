package kube

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func TestDecodeList(t *testing.T) {
	const good, bad = `{"metadata":{"name":"good"}}`, `{"status":{"stoppedAt":"noon"},"metadata":{"name":"bad"}}`
	for text, want := range map[string]string{
		`{"items":[` + bad + `,` + good + `],"kind":"List","metadata":{"resourceVersion":"7"}}`: "bad! good at 7",
		`{"metadata":{"resourceVersion":"7"},"items":null}`:                                     "at 7",
		// Taken for the whole list, these would empty the cache.
		`{"metadata":{"resourceVersion":"7"},"items":[` + good: "good error",
		`{"metadata":{"resourceVersion":"7"},"items":[]`:       "error",
		``: "error",
	} {
		var got string
		list, err := decodeList(strings.NewReader(text), kinds.WorkspaceRouting, func(object client.Object, err error) {
			if got += object.GetName(); err != nil {
				got += "!"
			}
			got += " "
		})
		if err != nil {
			got += "error"
		} else {
			got += "at " + list.ResourceVersion
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestPackingLosesNothing(t *testing.T) {
	routing := m.Routing(t, "routingClass: openshift-oauth, access: {owner: ana}, "+m.Endpoints(m.Secure, m.DB))
	objects := append(m.Render(routing, m.Config(t)).All(), routing, &gatewayv1.HTTPRoute{Spec: gatewayv1.HTTPRouteSpec{Hostnames: []gatewayv1.Hostname{"a"}}})
	for _, object := range objects {
		back := kinds.Of(object).New()
		if !Pack(object).Unpack(back) || !equality.Semantic.DeepEqual(back, object) {
			t.Errorf("%T came back as %v", object, back)
		}
		if object.SetAnnotations(map[string]string{"large": strings.Repeat("x", maxPacked)}); Pack(object) != nil {
			t.Errorf("a large %T is kept", object)
		}
	}
}
