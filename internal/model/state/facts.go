package state

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// routerDelay is how long a router can take to serve a route that it has accepted, or a pod that has become ready.
const routerDelay = 5 * time.Second

// Alias returns the name of the DevWorkspace that a routing was made for, or "". Users can write that annotation, so it is checked.
func Alias(routing *v1alpha1.WorkspaceRouting) string {
	if name := routing.Annotations[dwr.AnnotationName]; name != "" && validation.IsDNS1123Subdomain(name) == nil {
		return name
	}
	return ""
}

// IsServed reports whether the router can be assumed to send requests for a routing's URLs to a pod by now.
func IsServed(routing *v1alpha1.WorkspaceRouting, now time.Time) bool {
	for _, name := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionPodReady} {
		if c := meta.FindStatusCondition(routing.Status.Conditions, name); c != nil && c.Status == metav1.ConditionTrue && now.Sub(c.LastTransitionTime.Time) < routerDelay {
			return false
		}
	}
	return !meta.IsStatusConditionFalse(routing.Status.Conditions, v1alpha1.ConditionPodReady)
}

// IsOpenToAll reports whether a public endpoint has no login. wantsLogin means that it is secure, or that the admin protects all
// endpoints. Such an endpoint is open only if its class has no login.
func IsOpenToAll(routing *v1alpha1.WorkspaceRouting, wantsLogin bool) bool {
	class := routing.Status.RoutingClass
	return class != "" && (!wantsLogin || class == "basic" || status.IsOpenToAll(&routing.Status))
}
