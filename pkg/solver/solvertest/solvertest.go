// Package solvertest checks a solver against what the controller relies on. It needs no cluster.
package solvertest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// Check runs a solver on routings with awkward names and ports, on each platform, and returns the first rule that it
// breaks on each. The solver's settings have their default values.
func Check(s solver.Solver) error { return CheckWith(s, nil) }

// CheckWith is Check with additional keys of the ConfigMap, such as class.fenced.router_namespace. The keys are validated
// as the controller would validate them. A value for cluster.routing.platform is ignored.
func CheckWith(s solver.Solver, configMap map[string]string) error {
	settings := render.Solvers{s}.Settings()
	if err := checkNames(settings[s.Class().Name]); err != nil {
		return err
	}
	var errs []error
	for _, platform := range []config.Platform{config.PlatformRoute, config.PlatformIngress, config.PlatformGateway} {
		if s.Class().OpenShiftOnly && platform != config.PlatformRoute {
			continue
		}
		data := map[string]string{
			"cluster.routing.suffix": "apps.example.com", "cluster.routing.tls": "router",
			"cluster.routing.default_class": s.Class().Name, "gateway.parent": "default/gateway",
			"oidc.login_url": "https://login.example.com", "oidc.image": "example.com/image",
		}
		maps.Copy(data, configMap)
		data["cluster.routing.platform"] = string(platform)
		cfg, err := config.Parse(data, config.Cluster{OpenShift: platform == config.PlatformRoute, GatewayAPI: true, Classes: []config.Class{s.Class()}, ClassSettings: settings})
		if err != nil {
			return err
		}
		c := checker{s, cfg, maps.Clone(cfg.ClassSettings(s.Class().Name))}
		for _, rule := range []func() error{c.plansEverything, c.isRepeatable, c.namesAreValidAndItsOwn, c.sharingRestartsNoPod, c.failsClosed, c.keepsPortsOnFailure} {
			if err := rule(); err != nil {
				errs = append(errs, fmt.Errorf("on platform %s: %w", platform, err))
				// The later rules assume that this one holds.
				break
			}
		}
	}
	return errors.Join(errs...)
}

func checkNames(settings []config.Setting) error {
	seen := map[string]bool{}
	for _, setting := range settings {
		if len(validation.IsConfigMapKey(setting.Name)) > 0 || seen[setting.Name] {
			return fmt.Errorf("setting %q has a name that is used twice or that no ConfigMap can hold", setting.Name)
		}
		seen[setting.Name] = true
	}
	return nil
}

const securePort = 3100

func sample(id string) *v1alpha1.WorkspaceRouting {
	discoverable := v1alpha1.Attributes{"discoverable": apiextensionsv1.JSON{Raw: []byte("true")}}
	return &v1alpha1.WorkspaceRouting{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: id},
		Spec: v1alpha1.WorkspaceRoutingSpec{
			PodSelector: map[string]string{"app": "sample"},
			Access:      v1alpha1.Access{Owner: "owner@example.com"},
			Endpoints: map[string]v1alpha1.EndpointList{"tools": {
				{Name: "editor " + id[:1], TargetPort: securePort, Secure: true, Attributes: discoverable},
				{Name: strings.Repeat("x", 63), TargetPort: securePort, Secure: true},
				{Name: "8080/tcp", TargetPort: 8080},
				{Name: "8080-tcp", TargetPort: 8080, Protocol: v1alpha1.ProtocolWS},
				{Name: "тест", TargetPort: 53, Protocol: v1alpha1.ProtocolUDP, Exposure: v1alpha1.ExposureInternal},
				{Name: "debug", TargetPort: 5005, Exposure: v1alpha1.ExposureNone},
			}},
		},
	}
}

type checker struct {
	solver solver.Solver
	config *config.Config
	// settings is a copy of the class's settings from before the solver ran, to detect that the solver modified them.
	settings map[string]string
}

func (c checker) render(routing *v1alpha1.WorkspaceRouting) *render.Rendering {
	return render.Render(c.solver, routing, c.config)
}

func (c checker) plansEverything() error {
	empty := sample("a")
	empty.Spec.Endpoints = nil
	for _, routing := range []*v1alpha1.WorkspaceRouting{sample("a"), empty} {
		if problem := c.render(routing).Problem; problem != "" {
			return errors.New(problem)
		}
	}
	return nil
}

func (c checker) isRepeatable() error {
	routing := sample("a")
	first := c.render(routing)
	if !equality.Semantic.DeepEqual(routing, sample("a")) || !maps.Equal(c.settings, c.config.ClassSettings(first.Class)) {
		return errors.New("the solver changed its input")
	}
	// Twenty runs are enough to catch a plan that depends on the order of iteration over a map.
	for range 20 {
		slices.Reverse(routing.Spec.Endpoints["tools"])
		again := c.render(routing)
		if !equality.Semantic.DeepEqual(first.Services, again.Services) || !equality.Semantic.DeepEqual(first.Objects, again.Objects) ||
			!equality.Semantic.DeepEqual(first.PodAdditions, again.PodAdditions) {
			return errors.New("the same endpoints gave different plans, so the controller would never stop writing")
		}
	}
	return nil
}

func (c checker) namesAreValidAndItsOwn() error {
	seen := map[string]bool{}
	for _, id := range []string{"a", strings.Repeat("7", 63)} {
		for _, object := range c.render(sample(id)).All() {
			name := fmt.Sprintf("%T %s", object, object.GetName())
			if len(validation.IsDNS1035Label(object.GetName())) > 0 || seen[name] {
				return fmt.Errorf("%s has a name that is invalid or used twice; use Input.ObjectName", name)
			}
			seen[name] = true
		}
	}
	return nil
}

func (c checker) sharingRestartsNoPod() error {
	shared := sample("a")
	shared.Spec.Access = v1alpha1.Access{Owner: "other@example.com", People: v1alpha1.People{Groups: []string{"team"}}}
	shared.Spec.Endpoints["tools"][0].Access.Users = []string{"guest@example.com"}
	if !equality.Semantic.DeepEqual(c.render(sample("a")).PodAdditions, c.render(shared).PodAdditions) {
		return errors.New("the pod additions depend on who has access, so sharing would restart the pod")
	}
	return nil
}

func (c checker) failsClosed() error {
	if !c.solver.Class().Login {
		return nil
	}
	for _, service := range c.render(sample("a")).Services {
		for _, port := range service.Spec.Ports {
			if port.TargetPort.IntValue() == securePort {
				return fmt.Errorf("port %s of Service %s leads around the login", port.Name, service.Name)
			}
		}
	}
	ownerless := sample("a")
	ownerless.Spec.Access.Owner = ""
	for _, e := range c.render(ownerless).Endpoints {
		if e.Protected && e.Route != nil {
			return errors.New(e.Describe("it is exposed although the routing has no owner"))
		}
	}
	return nil
}

type failing struct{ solver.Solver }

func (failing) Solve(*solver.Input) (*solver.Plan, error) { return nil, errors.New("failed") }

func (c checker) keepsPortsOnFailure() error {
	routing, seen := sample("a"), child.Seen{}
	served := c.render(routing)
	for _, service := range served.Services {
		seen[child.IDOf(service)] = child.Child{Presence: child.Ours, Object: service}
	}
	routing.Status.PodAdditions = served.PodAdditions
	for _, want := range render.Render(failing{c.solver}, routing, c.config).Desired(render.Running, seen).Last {
		if service := seen[want.ID].Object; want.Action == render.Delete || !equality.Semantic.DeepEqual(want.Change(service), service) {
			return fmt.Errorf("%s would lose a port if the solver failed; aim each port at an endpoint's targetPort, at a name, or at a port that a sidecar declares", want.ID)
		}
	}
	return nil
}
