package render

import (
	"cmp"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// AnnotationDefaultClass records on a routing that it got a class with a login by default.
// The status says so too, but a backup leaves that out.
const AnnotationDefaultClass = "workspacerouting.io/default-class"

// RecordedClass is the class that a routing names or has had, or empty.
func (s Solvers) RecordedClass(routing *v1alpha1.WorkspaceRouting) string {
	// Users can write the annotation, and admission policies do not look at it. So it can only name a class with a login.
	if recorded := routing.Annotations[AnnotationDefaultClass]; s.hasLogin(recorded) && !s.hasLogin(routing.Status.RoutingClass) {
		return cmp.Or(routing.Spec.RoutingClass, recorded)
	}
	return cmp.Or(routing.Spec.RoutingClass, routing.Status.RoutingClass)
}

// ClassOf is the class in force for a routing.
func (s Solvers) ClassOf(routing *v1alpha1.WorkspaceRouting, cfg *config.Config) string {
	return cmp.Or(s.RecordedClass(routing), cfg.DefaultClass)
}

// hasLogin reports whether we have a class of that name, with a login.
func (s Solvers) hasLogin(class string) bool {
	found := s.Find(class)
	return found != nil && found.Class().Login
}

// Reclaim keeps the login of a routing that came back with no record of its class, and got a default without one.
// It returns the rendering in the class that has made one of its orphaned Secrets, or else the one that it was given.
func (s Solvers) Reclaim(r *Rendering, seen child.Seen) (*Rendering, error) {
	if r.Routing.Spec.RoutingClass != "" || r.class.Login {
		return r, nil
	}
	var orphans []*corev1.Secret
	for id, c := range seen {
		if id.Kind == kinds.Secret && c.Presence == child.Unknown && c.Fault != nil {
			return nil, errors.New(c.Fault.Message)
		}
		if secret, ok := c.Object.(*corev1.Secret); ok && isFree(secret) {
			orphans = append(orphans, secret)
		}
	}
	for _, candidate := range s {
		if len(orphans) == 0 || !candidate.Class().Login {
			continue
		}
		other := Render(candidate, r.Routing, r.Config)
		for _, orphan := range orphans {
			if planned, ok := other.guard(child.IDOf(orphan)).(*corev1.Secret); ok && sharesKey(orphan, planned) {
				return other, nil
			}
		}
	}
	return r, nil
}

// NeedsClassRecord reports whether the routing has yet to get AnnotationDefaultClass.
func (r *Rendering) NeedsClassRecord() bool {
	return r.class.Login && r.Routing.Spec.RoutingClass == "" && r.Routing.Annotations[AnnotationDefaultClass] != r.Class
}
