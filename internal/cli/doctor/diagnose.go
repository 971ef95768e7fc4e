package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/state"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

const (
	repairAdvice = "the controller repairs this by itself; if it lasts, ask your admin whether it is running"
	routerAdvice = "show this to your admin, who runs the router"
)

func exitError(routing *v1alpha1.WorkspaceRoutingStatus, failed, total int) error {
	if failed > 0 {
		return fmt.Errorf("%d of %d endpoints do not work", failed, total)
	}
	if routing.Phase != v1alpha1.PhaseReady {
		return fmt.Errorf("the routing is %s: %s", routing.Phase, routing.Message)
	}
	return nil
}

func diagnoseController(routing *v1alpha1.WorkspaceRouting, solvers render.Solvers) finding {
	missing := status.LacksPermission(&routing.Status)
	class, status := routing.Spec.RoutingClass, &routing.Status
	switch {
	case status.Phase == "" && class != "" && solvers.Find(class) == nil:
		return brokenf("if it is a typo, create the routing again with one of: "+strings.Join(solvers.Names(), ", "),
			"no controller has taken class %q", class)
	case status.ObservedGeneration != routing.Generation:
		return brokenf("if this lasts, ask your admin whether the controller is running and ready", "no controller has answered the latest spec")
	case missing != nil:
		return diagnoseMissingRight(missing.Message)
	case status.Phase == v1alpha1.PhaseStopped && !hasStoppedWorkloads(routing):
		return brokenf("start the workspace, or set spec.stopped to false", "the workspace is stopped")
	}
	found := passedf("%s, class %s", status.Phase, status.RoutingClass)
	if degraded := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDegraded); degraded != nil {
		found.text += "; degraded: " + degraded.Message
	}
	return found
}

func diagnoseOpenAccess(routing *v1alpha1.WorkspaceRouting) finding {
	if !status.IsOpenToAll(&routing.Status) {
		return finding{}
	}
	return finding{warning, routing.Status.Message, "create the routing again in a class with a login, such as oidc"}
}

// diagnoseOpenEndpoint points out an endpoint that anyone can open. That is often intended, so it is no warning.
func diagnoseOpenEndpoint(routing *v1alpha1.WorkspaceRouting, exposed v1alpha1.ExposedEndpoint) finding {
	for e := range policy.Endpoints(routing) {
		// With cluster.routing.protect_all, the Service leads to the login's port although the endpoint is not secure.
		isProxied := exposed.Service != nil && exposed.Service.Port != e.TargetPort
		if e.Name == exposed.Name && len(exposed.Routes) > 0 && state.IsOpenToAll(routing, e.IsSecure() || isProxied) {
			return passedf("none, so it is open to everyone who has its URL")
		}
	}
	return finding{}
}

// diagnoseSharedAccount looks for other routings with the same ServiceAccount, given that account's annotations.
// Without the injector, the program that creates each pod overwrites those annotations, so the last one to start wins.
func (w *workspace) diagnoseSharedAccount(annotations map[string]string, accountErr error) finding {
	name := inject.FromStatus(w.routing).Account
	var others []string
	for i := range w.routings {
		if other := &w.routings[i]; other.Name != w.routing.Name && inject.FromStatus(other).Account == name {
			others = append(others, other.Name)
		}
	}
	shared := fmt.Sprintf("ServiceAccount %s is shared with routing %s", name, strings.Join(others, ", "))
	switch {
	case w.routingsErr != nil:
		return diagnoseError(w.routingsErr)
	case others == nil:
		return passedf("%s is this workspace's alone", name)
	case accountErr != nil && !apierrors.IsNotFound(accountErr):
		return diagnoseError(accountErr)
	case w.missingAnnotation(annotations) != "":
		return brokenf("give each workspace a ServiceAccount of its own, or give this one the label "+inject.Label+" for the injector",
			"%s, and lacks this one's redirect annotations, so nobody can log in", shared)
	case annotations[inject.Annotation] != "":
		return passedf("%s, and the injector keeps the annotations of all", shared)
	}
	return finding{level: warning, text: shared + ", whose next start may overwrite this one's redirect annotations"}
}

func (w *workspace) diagnosePodAccount(account *corev1.ServiceAccount) finding {
	if key := w.missingAnnotation(account.Annotations); key != "" {
		return brokenf("run the pod as spec.serviceAccountName, and give that account the label "+inject.Label+" or the annotations in status.podAdditions",
			"ServiceAccount %s lacks annotation %s", account.Name, key)
	}
	return finding{}
}

// missingAnnotation returns the key of the first annotation that the routing needs on its ServiceAccount and that is not in have.
func (w *workspace) missingAnnotation(have map[string]string) string {
	wanted := w.routing.Status.PodAdditions.ServiceAccountAnnotations
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if have[key] != wanted[key] {
			return key
		}
	}
	return ""
}

func diagnoseEndpoint(e v1alpha1.ExposedEndpoint) finding {
	notAccepted := func(r v1alpha1.RouteStatus) bool {
		return r.State == v1alpha1.RoutePending || r.State == v1alpha1.RouteRejected
	}
	switch {
	case e.URL == "" && e.InternalURL != "" && slices.ContainsFunc(e.Routes, notAccepted):
		// The controller has done its part, so the router's check reports the cause.
		return passedf("its route is made")
	case e.Phase == v1alpha1.PhaseReady:
		return passedf("%s", strings.TrimSpace(cmp.Or(e.URL, e.InternalURL)+" "+e.Message))
	case e.Phase == v1alpha1.PhaseFailed:
		return brokenf("remove this cause; the routing then recovers by itself", "%s", e.Message)
	}
	return brokenf("the controller keeps trying; if this lasts, show it to your admin", "%s", e.Message)
}

func (w *workspace) diagnoseService(name string, port int32, spec corev1.ServiceSpec, err error) finding {
	hasPort := slices.ContainsFunc(spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port })
	switch {
	case apierrors.IsNotFound(err):
		return brokenf(repairAdvice, "Service %s does not exist", name)
	case err != nil:
		return diagnoseError(err)
	case !hasPort || !maps.Equal(spec.Selector, w.routing.Spec.PodSelector):
		return brokenf(repairAdvice, "Service %s has lost port %d or its selector", name, port)
	}
	return passedf("%s has port %d", name, port)
}
