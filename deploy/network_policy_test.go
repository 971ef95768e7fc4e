package deploy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// networkRules describes each policy's rules, with the number of a rule's peers in brackets if it has any.
func networkRules(t *testing.T, rendered objects) map[string]string {
	t.Helper()
	describe := func(peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) (text string) {
		for _, port := range ports {
			if text += " " + port.Port.String(); port.EndPort != nil {
				text += fmt.Sprint("-", *port.EndPort)
			} else if port.Protocol != nil {
				text += "/" + string(*port.Protocol)
			}
		}
		if len(peers) > 0 {
			text += fmt.Sprintf("[%d]", len(peers))
		}
		return text
	}
	found := map[string]string{}
	for key, object := range rendered {
		name, is := strings.CutPrefix(key, "NetworkPolicy/")
		if !is {
			continue
		}
		var policy networkingv1.NetworkPolicy
		if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object, &policy, true); err != nil {
			t.Fatal(err)
		}
		selected := at(rendered["Deployment/"+name], "spec", "selector")
		if diff := cmp.Diff(selected, at(object, "spec", "podSelector")); diff != "" {
			t.Errorf("%s (-the Deployment's selector +the policy's):\n%s", name, diff)
		}
		text := "in"
		for _, rule := range policy.Spec.Ingress {
			text += describe(rule.From, rule.Ports)
		}
		text += ", out"
		for _, rule := range policy.Spec.Egress {
			text += describe(rule.To, rule.Ports)
		}
		found[name] = text
	}
	return found
}

func TestChartsNetworkPolicies(t *testing.T) {
	t.Parallel()
	const dns, enabled = " 53/UDP 53 5353/UDP 5353", "networkPolicy: {enabled: true}\n"
	for _, test := range []struct {
		name, values string
		want         map[string]string
	}{
		{"off by default", login + injector, map[string]string{}},
		{"the values of an older release", "networkPolicy: null", map[string]string{}},
		{"the controller alone", enabled, map[string]string{"workspace-routing": "in 8080, out" + dns + " 443 6443 8443 14180-14279[1]"}},
		{
			"everything",
			strings.Replace(login, "id.example.com", "id.example.com:5556/dex", 1) + injector +
				"networkPolicy: {enabled: true, apiServerPorts: [16443], metricsFrom: [{podSelector: {}}], extraEgress: [{ports: [{port: 3128}]}]}",
			map[string]string{
				"workspace-routing":          "in 8080[1], out" + dns + " 16443 14180-14279[1] 3128",
				"workspace-routing-login":    "in 8080 8082[1], out" + dns + " 16443 443 5556 3128",
				"workspace-routing-injector": "in 9443, out" + dns + " 16443 3128",
			},
		},
	} {
		if diff := cmp.Diff(test.want, networkRules(t, render(t, suffix+test.values))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.name, diff)
		}
	}
}
