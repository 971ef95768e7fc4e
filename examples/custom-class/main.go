// Command custom-class is the controller with a class of its own: "fenced" is class basic,
// with a pod that only the router's namespace can reach. The key class.fenced.router_namespace names it.
package main

import (
	"fmt"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/workspace-routing/workspace-routing/app"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
	"github.com/workspace-routing/workspace-routing/pkg/solver/basic"
)

func main() { app.Main(basic.New(), fenced{}) }

const routerNamespace = "router_namespace"

type fenced struct{}

var _ solver.Configurable = fenced{}

func (fenced) Class() config.Class { return config.Class{Name: "fenced"} }

func (fenced) Settings() []config.Setting {
	return []config.Setting{{Name: routerNamespace, Default: "traefik", Check: checkNamespace}}
}

func checkNamespace(value string) error {
	if len(validation.IsDNS1123Label(value)) > 0 {
		return fmt.Errorf("%q is not the name of a namespace", value)
	}
	return nil
}

func (fenced) Solve(in *solver.Input) (*solver.Plan, error) {
	plan := &solver.Plan{}
	for _, e := range in.Endpoints {
		plan.Serve(in, e, solver.DirectPort(e.Endpoint))
	}
	router := &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": in.Settings[routerNamespace]}}
	plan.Objects = append(plan.Objects, &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: in.ObjectName("fence")},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: in.Routing.Spec.PodSelector},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress:     []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{NamespaceSelector: router}}}},
		},
	})
	return plan, nil
}
