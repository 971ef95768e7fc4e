package render

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// AnnotationDefaultClass records the class of a routing that names none and got a class with a login by default. The status has
// the class too, but backups usually leave the status out.
const AnnotationDefaultClass = "workspacerouting.io/default-class"

// RecordedClass returns the class that a routing names or was given earlier, or empty if it has yet to get the default.
func (s Solvers) RecordedClass(routing *v1alpha1.WorkspaceRouting) string {
	// Users can write the annotation and admission policies do not check it, so it counts only if it adds a login.
	if recorded := routing.Annotations[AnnotationDefaultClass]; s.hasLogin(recorded) && !s.hasLogin(routing.Status.RoutingClass) {
		return cmp.Or(routing.Spec.RoutingClass, recorded)
	}
	return cmp.Or(routing.Spec.RoutingClass, routing.Status.RoutingClass)
}

// ClassOf returns the class in force for a routing.
func (s Solvers) ClassOf(routing *v1alpha1.WorkspaceRouting, cfg *config.Config) string {
	return cmp.Or(s.RecordedClass(routing), cfg.DefaultClass)
}

func (s Solvers) hasLogin(class string) bool {
	found := s.Find(class)
	return found != nil && found.Class().Login
}

// MayHaveLostLogin reports whether a routing names no class and is in one without a login. Such a routing may have been
// restored from a backup that did not record its class, and must not open endpoints that were protected before.
func (s Solvers) MayHaveLostLogin(routing *v1alpha1.WorkspaceRouting, cfg *config.Config) bool {
	return routing.Spec.RoutingClass == "" && !s.hasLogin(s.ClassOf(routing, cfg))
}

// LoginClassOf returns the solver of the class with a login that made one of the orphaned Secrets for a routing, or nil.
func (s Solvers) LoginClassOf(routing *v1alpha1.WorkspaceRouting, cfg *config.Config, orphans []*corev1.Secret) solver.Solver {
	for _, candidate := range s {
		if len(orphans) == 0 || !candidate.Class().Login {
			continue
		}
		r := Render(candidate, routing, cfg)
		for _, orphan := range orphans {
			if planned, ok := r.plannedObject(child.IDOf(orphan)).(*corev1.Secret); ok && r.Recognises(orphan) && sharesKey(orphan, planned) {
				return candidate
			}
		}
	}
	return nil
}

// NeedsClassRecord reports whether the routing has yet to get AnnotationDefaultClass.
func (r *Rendering) NeedsClassRecord() bool {
	return r.class.Login && r.Routing.Spec.RoutingClass == "" && r.Routing.Annotations[AnnotationDefaultClass] != r.Class
}
