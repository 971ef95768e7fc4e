package guard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
	"github.com/workspace-routing/workspace-routing/pkg/solver/guard"
	"github.com/workspace-routing/workspace-routing/pkg/solver/pod"
	"github.com/workspace-routing/workspace-routing/pkg/solver/solvertest"
)

// outsider is a class with a login, made of nothing but what other modules can import.
type outsider struct{ refusal string }

func (outsider) Class() config.Class { return config.Class{Name: "outsider", Login: true} }

func (o outsider) Solve(in *solver.Input) (*solver.Plan, error) {
	ports := guard.NewPorts(in)
	plan := guard.Plan(in, guard.Options{ProxyPort: ports.ProxyFor, Refusal: o.refusal})
	plan.PodAdditions = &v1alpha1.PodAdditions{}
	for _, e := range guard.Proxied(in) {
		port := ports.ProxyFor(e)
		if problems := validation.IsValidPortName(port.Name); len(problems) > 0 {
			return nil, fmt.Errorf("port %s: %v", port.Name, problems)
		}
		plan.PodAdditions.Containers = append(plan.PodAdditions.Containers, pod.Sidecar(in, port.Name, "example.com/proxy", port))
	}
	return plan, nil
}

func TestAnotherLoginClassPasses(t *testing.T) {
	if err := solvertest.Check(outsider{}); err != nil {
		t.Error(err)
	}
}

func TestPlan(t *testing.T) {
	type endpoints = v1alpha1.EndpointList
	ide, web := v1alpha1.Endpoint{Name: "ide", TargetPort: 3100, Secure: true}, v1alpha1.Endpoint{Name: "web", TargetPort: 14180}
	for _, tc := range []struct {
		name, owner, refusal string
		endpoints            endpoints
		// want has each endpoint's port or the start of its refusal, then the sidecars' ports and those of the NetworkPolicy.
		want []string
	}{
		{"open", "ana", "", endpoints{web}, []string{"14180"}},
		{"protected", "ana", "", endpoints{ide, web}, []string{"14181", "14180", "sidecar 14181", "allow 14181", "allow 14180"}},
		{"no owner", "", "", endpoints{ide, web}, []string{"it needs a login", "14180", "sidecar 14181", "allow 14180"}},
		{"no login", "ana", "no image", endpoints{ide}, []string{"no image", "sidecar 14180"}},
		{"open on a protected port", "ana", "", endpoints{ide, {Name: "raw", TargetPort: 3100}}, []string{"14180", "it would open port 3100", "sidecar 14180", "allow 14180"}},
		{"not HTTP", "ana", "", endpoints{{Name: "ssh", TargetPort: 22, Secure: true, Protocol: v1alpha1.ProtocolTCP}}, []string{"it is secure"}},
	} {
		in := &solver.Input{Config: &config.Config{NetworkPolicy: true}, WorkspaceID: "shop", Routing: &v1alpha1.WorkspaceRouting{
			Spec: v1alpha1.WorkspaceRoutingSpec{Access: v1alpha1.Access{Owner: tc.owner}, Endpoints: map[string]endpoints{"tools": tc.endpoints}},
		}}
		for _, e := range tc.endpoints {
			in.Endpoints = append(in.Endpoints, &solver.Endpoint{Endpoint: &e, Protected: e.Secure})
		}
		plan, err := outsider{tc.refusal}.Solve(in)
		if err != nil {
			t.Fatal(err)
		}

		var got []string
		for _, e := range in.Endpoints {
			exposure := plan.Exposures[e.Name]
			outcome, _, _ := strings.Cut(exposure.Refusal, ",")
			if outcome == "" {
				outcome = fmt.Sprint(exposure.Backend.Port)
			}
			got = append(got, outcome)
		}
		for _, container := range plan.PodAdditions.Containers {
			got = append(got, fmt.Sprint("sidecar ", container.Ports[0].ContainerPort))
		}
		for _, object := range plan.Objects {
			for _, rule := range object.(*networkingv1.NetworkPolicy).Spec.Ingress {
				if len(rule.Ports) == 0 {
					got = append(got, "allow all")
				}
				for _, port := range rule.Ports {
					got = append(got, "allow "+port.Port.String())
				}
			}
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.name, diff)
		}
	}
}
