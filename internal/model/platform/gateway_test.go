package platform

import (
	"strings"
	"testing"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"
)

func TestHTTPRouteVerdicts(t *testing.T) {
	report := func(parent, generation, accepted, resolved string) string {
		return "{parentRef: " + parent + ", conditions: [{type: Accepted, observedGeneration: " + generation + ", " + accepted +
			"}, {type: ResolvedRefs, observedGeneration: " + generation + ", " + resolved + "}]}"
	}
	const ours, yes = "{namespace: infra, name: main}", `status: "True"`
	no := func(reason string) string { return `status: "False", reason: ` + reason }
	for _, tc := range []struct {
		parents string
		want    Verdict
	}{
		{"", Verdict{Silent, "infra/main"}},
		{report(ours, "2", yes, yes), Verdict{Accepted, ""}},
		{report(ours, "1", yes, yes), Verdict{Silent, ""}},
		{report(ours, "1", no("Old"), yes), Verdict{Silent, ""}},
		{report("{name: main}", "2", yes, yes), Verdict{Silent, ""}},
		{report(ours, "2", no("NoMatchingListenerHostname"), yes), Verdict{Rejected, "NoMatchingListenerHostname"}},
		{report(ours, "2", yes, no("RefNotPermitted")), Verdict{Rejected, "RefNotPermitted"}},
		{report(ours, "2", yes, no("BackendNotFound")), Verdict{Silent, "BackendNotFound"}},
		{report(ours, "2", no("NotAllowedByListeners"), yes) + ", " + report(ours, "2", yes, yes), Verdict{Accepted, ""}},
	} {
		route := &gatewayv1.HTTPRoute{}
		text := "{metadata: {namespace: team, generation: 2}, spec: {parentRefs: [" + ours + "]}, status: {parents: [" + tc.parents + "]}}"
		if err := yaml.Unmarshal([]byte(text), route); err != nil {
			t.Fatal(err)
		}
		if got := Wrap(route).Verdict(); got.State != tc.want.State || !strings.Contains(got.Detail, tc.want.Detail) {
			t.Errorf("%s: got %v, want %v", tc.parents, got, tc.want)
		}
	}
}
