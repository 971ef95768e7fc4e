package render

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/policy"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// Solvers are the routing classes of a program.
type Solvers []solver.Solver

// Classes describes the classes.
func (s Solvers) Classes() []config.Class {
	classes := make([]config.Class, len(s))
	for i := range s {
		classes[i] = s[i].Class()
	}
	return classes
}

// Settings returns the ConfigMap keys that each class declares, by class name.
func (s Solvers) Settings() map[string][]config.Setting {
	settings := map[string][]config.Setting{}
	for _, candidate := range s {
		if configurable, ok := candidate.(solver.Configurable); ok {
			settings[candidate.Class().Name] = configurable.Settings()
		}
	}
	return settings
}

// Names lists the classes.
func (s Solvers) Names() []string {
	names := make([]string, len(s))
	for i := range s {
		names[i] = s[i].Class().Name
	}
	return names
}

// Find returns the solver of a class, or nil.
func (s Solvers) Find(class string) solver.Solver {
	for _, candidate := range s {
		if candidate.Class().Name == class {
			return candidate
		}
	}
	return nil
}

// Render computes a routing's desired objects and URLs. Whatever a running workspace has to keep is taken from the status.
func Render(s solver.Solver, routing *v1alpha1.WorkspaceRouting, cfg *config.Config) *Rendering {
	return With(s, routing, cfg, Related{})
}

// Related is what other objects add to a routing's rendering at one moment.
type Related struct {
	Shares  []*v1alpha1.WorkspaceShare
	Revoked revocation.Revocations
	// Sleep is nil unless the routing has workloads and an idle time.
	Sleep *access.Sleep
	Now   time.Time
}

// With is like Render. It also evaluates the shares, renders those that are in force, and completes the policy.
func With(s solver.Solver, routing *v1alpha1.WorkspaceRouting, cfg *config.Config, related Related) *Rendering {
	return renderFor(s, routing, cfg, false).finish(related)
}

// ForNewPod is Render for a pod that is being created. Its sidecars get the currently configured image and resources, and keep the
// ports that the Services already point to.
func ForNewPod(s solver.Solver, routing *v1alpha1.WorkspaceRouting, cfg *config.Config) *Rendering {
	starting := *routing
	starting.Spec.Stopped = false
	r := renderFor(s, &starting, cfg, true).finish(Related{})
	if policy.SidecarPort(routing.Status.PodAdditions) == 0 {
		// The controller has yet to make the Secret and the NetworkPolicy. A mandatory volume keeps the app from starting before that.
		if volume := r.policyVolume(); volume != nil {
			volume.Optional = nil
		}
	}
	return r
}

func renderFor(s solver.Solver, routing *v1alpha1.WorkspaceRouting, cfg *config.Config, newPod bool) *renderer {
	class := s.Class()
	r := &renderer{forNewPod: newPod, servedIn: map[string]string{}, usersOf: map[solver.Backend][]*Endpoint{}, Rendering: &Rendering{
		class:       class,
		Routing:     routing,
		Config:      cfg,
		Class:       class.Name,
		WorkspaceID: naming.WorkspaceID(routing.Spec.WorkspaceID, routing.Name),
	}}
	r.listEndpoints()
	plan, err := r.solve(s)
	if err == nil {
		// Even a routing that fails validation keeps its access-control objects current, so that removing a person takes effect.
		r.Objects = plan.Objects
		for _, object := range r.Objects {
			r.setMetadata(object, nil)
		}
	}
	if err := cmp.Or(r.validate(), err); err != nil {
		r.Problem, r.PodAdditions = err.Error(), routing.Status.PodAdditions
		for _, e := range r.Endpoints {
			r.closeWithoutLogin(e, e.Publish)
			if e.awaitsStart {
				e.Problem = awaitingStart
			}
		}
		return r
	}

	r.Services, r.PodAdditions = plan.Services, r.completeAdditions(plan.PodAdditions)
	for _, e := range r.Endpoints {
		if !e.Duplicate {
			r.expose(e, plan.Exposures[e.Name])
		}
	}
	r.labelPorts()
	for _, service := range r.Services {
		r.setMetadata(service, nil)
		if e := r.Endpoint(service.Annotations[v1alpha1.AnnotationEndpointName]); e != nil && e.Backend.Service != "" {
			e.OwnService = service.Name
		}
	}
	r.addURLFile()
	return r
}

type renderer struct {
	*Rendering
	forNewPod     bool
	policyBuilder *policy.Builder
	// servedIn maps the name of an endpoint to the component in which the status shows it as served.
	servedIn map[string]string
	// usersOf lists, for each backend of the plan, one routed endpoint for each protocol that the backend is used with.
	usersOf map[solver.Backend][]*Endpoint
}

// policySolver is the solver of class oidc, which leaves it to the renderer to build and write the sidecar's policy.
type policySolver interface {
	SolveWithPolicy(*solver.Input) (*solver.Plan, *policy.Builder)
}

func (r *renderer) solve(s solver.Solver) (plan *solver.Plan, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			plan, err = nil, fmt.Errorf("the solver of class %s panicked: %v", r.Class, cause)
		}
	}()
	if withPolicy, ok := s.(policySolver); ok {
		plan, r.policyBuilder = withPolicy.SolveWithPolicy(r.input())
	} else {
		plan, err = s.Solve(r.input())
	}
	if err == nil {
		err = r.checkPlan(plan)
	}
	if err != nil {
		return nil, fmt.Errorf("class %s: %w", r.Class, err)
	}
	return plan, nil
}

func (r *renderer) validate() error {
	if allowed := r.Config.AllowedClasses; len(allowed) > 0 && !slices.Contains(allowed, r.Class) {
		return fmt.Errorf("routing class %s is not allowed here; cluster.routing.allowed_classes has %s", r.Class, strings.Join(allowed, ", "))
	}
	if r.class.OpenShiftOnly && !r.Config.OpenShift {
		return fmt.Errorf("routing class %s needs OpenShift, and this cluster is not OpenShift", r.Class)
	}
	selector := r.Routing.Spec.PodSelector
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if problems := metav1validation.ValidateLabels(map[string]string{key: selector[key]}, field.NewPath("spec", "podSelector")); len(problems) > 0 {
			return problems[0]
		}
	}
	return nil
}

func (r *renderer) input() *solver.Input {
	in := &solver.Input{Config: r.Config, Routing: r.Routing, WorkspaceID: r.WorkspaceID, Settings: r.Config.ClassSettings(r.Class), Running: r.running()}
	for _, e := range r.Endpoints {
		if e.Duplicate {
			continue
		}
		var origins []string
		if e.Origin != "" {
			origins = append(origins, e.Origin)
		}
		if e.Publish == solver.PublishRoute {
			for _, route := range e.Was.Routes {
				origins = append(origins, route.Origin)
			}
		}
		slices.Sort(origins)
		in.Endpoints = append(in.Endpoints, &solver.Endpoint{Endpoint: e.Endpoint, Protected: e.Protected, Tunnelled: e.Tunnelled, Origins: slices.Compact(origins)})
	}
	slices.SortFunc(in.Endpoints, func(a, b *solver.Endpoint) int { return strings.Compare(a.Name, b.Name) })
	return in
}

// checkPlan rejects an inconsistent plan, so that a bug in a solver cannot close an endpoint or remove its login.
func (r *renderer) checkPlan(plan *solver.Plan) error {
	if plan == nil {
		return errors.New("the solver returned no plan")
	}
	for _, object := range plan.Objects {
		switch kind := kinds.Of(object); {
		case kind == nil || kind.Role != kinds.AsAccessControl:
			return fmt.Errorf("a plan cannot hold a %T", object)
		case kind.Needs == kinds.OpenShift && !r.Config.OpenShift:
			return fmt.Errorf("the controller manages %ss on OpenShift only", kind.Kind)
		}
		if object.GetName() == "" {
			return fmt.Errorf("the plan has a %T with no name", object)
		}
	}
	ports := map[solver.Backend]bool{}
	for _, service := range plan.Services {
		for _, port := range service.Spec.Ports {
			ports[solver.Backend{Service: service.Name, PortName: port.Name, Port: port.Port}] = true
		}
	}
	for _, e := range r.Endpoints {
		if e.Duplicate {
			continue
		}
		exposure := plan.Exposures[e.Name]
		if exposure == nil {
			return errors.New(e.Describe("the plan leaves it out"))
		}
		if exposure.Refusal != "" {
			continue
		}
		backend := exposure.Backend
		backend.TLS = false
		switch {
		case !ports[backend]:
			return errors.New(e.Describe("its backend is not a port of the plan's Services"))
		case e.Protected != exposure.Protected:
			return errors.New(e.Describe("the plan has to protect exactly the endpoints that need a login"))
		case exposure.Publish == solver.PublishRoute && e.Publish != solver.PublishRoute:
			return errors.New(e.Describe("only a public HTTP endpoint can have a route"))
		}
	}
	return nil
}
