package platform

import (
	"strings"
	"testing"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"
)

func TestHTTPRouteAdmission(t *testing.T) {
	report := func(parent, generation, accepted, resolved string) string {
		return "{parentRef: " + parent + ", conditions: [{type: Accepted, observedGeneration: " + generation + ", " + accepted +
			"}, {type: ResolvedRefs, observedGeneration: " + generation + ", " + resolved + "}]}"
	}
	const ours, yes = "{namespace: infra, name: main}", `status: "True"`
	no := func(reason string) string { return `status: "False", reason: ` + reason }
	onlyAccepted := func(controller string) string {
		return "{parentRef: " + ours + ", controllerName: " + controller + ", conditions: [{type: Accepted, observedGeneration: 2, " + yes + "}]}"
	}
	for _, tc := range []struct {
		parents string
		state   State
		detail  string
	}{
		{"", Silent, "infra/main"},
		{report(ours, "2", yes, yes), Accepted, ""},
		{report(ours, "1", yes, yes), Silent, ""},
		{report(ours, "1", no("Old"), yes), Silent, ""},
		{report("{name: main}", "2", yes, yes), Silent, ""},
		{report(ours, "2", no("NoMatchingListenerHostname"), yes), Rejected, "NoMatchingListenerHostname"},
		{report(ours, "2", yes, no("RefNotPermitted")), Rejected, "RefNotPermitted"},
		{report(ours, "2", yes, no("BackendNotFound")), Silent, "BackendNotFound"},
		{report(ours, "2", yes, no("PortNotFound")), Silent, "PortNotFound"},
		{report("{namespace: infra, name: main, sectionName: https}", "2", yes, yes), Accepted, ""},
		{onlyAccepted("networking.gke.io/gateway"), Accepted, ""},
		{onlyAccepted("example.com/gateway"), Silent, ""},
		{report(ours, "2", no("NotAllowedByListeners"), yes) + ", " + report(ours, "2", yes, yes), Accepted, ""},
	} {
		route := &gatewayv1.HTTPRoute{}
		text := "{metadata: {namespace: team, generation: 2}, spec: {parentRefs: [" + ours + "]}, status: {parents: [" + tc.parents + "]}}"
		if err := yaml.Unmarshal([]byte(text), route); err != nil {
			t.Fatal(err)
		}
		if got := Wrap(route).Admission(); got.State != tc.state || !strings.Contains(got.Detail, tc.detail) {
			t.Errorf("%s: got %v, want %v with %q", tc.parents, got, tc.state, tc.detail)
		}
	}
}
