package isolation

import (
	"fmt"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"
)

func TestBlocker(t *testing.T) {
	const denyAll = "policyTypes: [Ingress]"
	allowing := func(port string) string { return denyAll + ", ingress: [{ports: [" + port + "]}]" }
	for _, tc := range []struct {
		name  string
		specs []string
		want  string
	}{
		{"no policy", nil, ""},
		{"only egress is restricted", []string{"policyTypes: [Egress]"}, ""},
		{"default deny", []string{denyAll}, "p0"},
		{"other ports", []string{"policyTypes: [Egress]", allowing("{port: 14180}"), allowing("{port: 80, endPort: 8079}")}, "p1"},
		{"another protocol", []string{allowing("{port: 8080, protocol: UDP}")}, "p0"},
		{"a second policy allows it", []string{denyAll, allowing("{port: 8080}")}, ""},
		{"a range", []string{allowing("{port: 8000, endPort: 8080}")}, ""},
		{"all of TCP", []string{allowing("{protocol: TCP}")}, ""},
		{"a named port", []string{allowing("{port: http}")}, ""},
		{"every port, from some pods", []string{denyAll + ", ingress: [{from: [{podSelector: {}}]}]"}, ""},
	} {
		var policies []*networkingv1.NetworkPolicy
		for i, spec := range tc.specs {
			policy := &networkingv1.NetworkPolicy{}
			if err := yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {name: p%d}, spec: {%s}}", i, spec), policy); err != nil {
				t.Fatal(err)
			}
			policies = append([]*networkingv1.NetworkPolicy{policy}, policies...)
		}
		var got string
		if blocker := Blocker(policies, "", 8080); blocker != nil {
			got = blocker.Name
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}
