// Package inject merges the sidecar, volumes and URL variables of routings into a pod.
// The webhook, the inject command and doctor all use it.
package inject

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/policy"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Label requests injection into a pod or a ServiceAccount, if its value is "true".
const Label = "workspacerouting.io/inject"

// IsRequested reports whether an object's labels request injection.
func IsRequested(labels map[string]string) bool { return labels[Label] == "true" }

// Selects reports whether a pod's labels match a routing's podSelector.
func Selects(selector, podLabels map[string]string) bool {
	return len(selector) > 0 && labels.ValidatedSetSelector(selector).Matches(labels.Set(podLabels))
}

// NoRouting returns the error for a labelled pod that no routing selects.
func NoRouting(namespace string, podLabels map[string]string) error {
	return fmt.Errorf("the pod has the label %s, and no WorkspaceRouting in namespace %s selects it; make one whose spec.podSelector has some of the pod's labels (%s), or remove that label",
		Label, namespace, labels.Set(podLabels))
}

// ErrNotReady means that a routing has another controller's class, and that controller has not yet reported it as Ready.
var ErrNotReady = errors.New("waiting for the controller of that class")

// Source holds the additions and URLs that one routing contributes to its pod.
type Source struct {
	Routing   string
	Additions v1alpha1.PodAdditions
	URLs      render.URLs
	// Account is the ServiceAccount that needs the additions' annotations. It is empty if there are none.
	Account string
	// portURL opens a port on demand, with {{port}} in place of the port number. It may be empty.
	portURL string
	// hasMainEndpoint is true if an endpoint has type main. Otherwise the main URL is just that of the first endpoint.
	hasMainEndpoint bool
}

// ForNewPod computes a Source from the spec and the config, so that a pod waits for neither the controller nor the router.
func ForNewPod(solvers render.Solvers, routing *v1alpha1.WorkspaceRouting, cfg *config.Config) (Source, error) {
	class := solvers.ClassOf(routing, cfg)
	solver := solvers.Find(class)
	if solver == nil {
		if status := &routing.Status; status.ObservedGeneration == 0 || status.ObservedGeneration != routing.Generation || status.Phase != v1alpha1.PhaseReady {
			return Source{}, fmt.Errorf("WorkspaceRouting %s has class %q, which is not one of %s, and is not Ready: %w", routing.Name, class, strings.Join(solvers.Names(), ", "), ErrNotReady)
		}
		return FromStatus(routing), nil
	}
	r := render.ForNewPod(solver, routing, cfg)
	source := newSource(routing, r.PodAdditions, r.URLs())
	needsSidecar := slices.ContainsFunc(r.Endpoints, func(e *render.Endpoint) bool { return e.Protected && (e.IsHTTP() || e.Tunnelled) && e.Problem != "" })
	if r.Problem != "" || needsSidecar && len(source.Additions.Containers) == 0 {
		return Source{}, fmt.Errorf("WorkspaceRouting %s cannot be served, so the pod would lack what it needs: %s", routing.Name, r.Problems()[0])
	}
	if policy.SidecarPort(r.PodAdditions) != 0 && cfg.Shares.Ports {
		source.portURL = cfg.OIDC.LoginURL + access.OpenPath + routing.Namespace + "/" + routing.Name + "/{{port}}"
	}
	return source, nil
}

// FromStatus returns the Source that the controller has written into the routing's status.
func FromStatus(routing *v1alpha1.WorkspaceRouting) Source {
	return newSource(routing, routing.Status.PodAdditions, render.URLsIn(routing))
}

func newSource(routing *v1alpha1.WorkspaceRouting, additions *v1alpha1.PodAdditions, urls render.URLs) Source {
	s := Source{Routing: routing.Name, Additions: ptr.Deref(additions, v1alpha1.PodAdditions{}), URLs: urls, Account: AccountOf(routing, additions)}
	for _, endpoints := range routing.Spec.Endpoints {
		s.hasMainEndpoint = s.hasMainEndpoint || slices.ContainsFunc(endpoints, func(e v1alpha1.Endpoint) bool { return e.IsMain() })
	}
	return s
}

// AccountOf returns the name of the ServiceAccount that a routing's additions, which may be nil, have annotations for, or "".
func AccountOf(routing *v1alpha1.WorkspaceRouting, additions *v1alpha1.PodAdditions) string {
	if additions == nil || len(additions.ServiceAccountAnnotations) == 0 {
		return ""
	}
	return cmp.Or(routing.Spec.ServiceAccountName, naming.ServiceAccount(naming.WorkspaceID(routing.Spec.WorkspaceID, routing.Name)))
}

// Annotate returns a ServiceAccount's annotations, with the ones injected earlier replaced by those that its routings need.
func Annotate(account string, annotations map[string]string, sources []Source) map[string]string {
	result, injected := map[string]string{}, map[string]string{}
	maps.Copy(result, annotations)
	for key := range strings.SplitSeq(annotations[Annotation]+","+Annotation, ",") {
		delete(result, key)
	}
	for _, s := range sources {
		if s.Account == account {
			maps.Copy(injected, s.Additions.ServiceAccountAnnotations)
		}
	}
	if len(injected) > 0 {
		maps.Copy(result, injected)
		result[Annotation] = strings.Join(slices.Sorted(maps.Keys(injected)), ",")
	}
	return result
}
