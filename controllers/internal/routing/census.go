package routing

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// otherClass stands for the classes that we have no solver for. Users choose those names, so they make no labels.
const otherClass = "(other)"

// census is what the gauges count.
type census struct {
	phases map[phaseOf]int
	// degraded is by reason, and unanswered by class.
	degraded, unanswered map[string]int
	retiring, silent     int
}

type phaseOf struct {
	class string
	phase v1alpha1.Phase
}

func takeCensus(routings []*v1alpha1.WorkspaceRouting, classes []string, cfg *config.Config) census {
	c := census{phases: map[phaseOf]int{}, degraded: map[string]int{}, unanswered: map[string]int{otherClass: 0}}
	for _, class := range classes {
		c.unanswered[class] = 0
	}
	for _, reason := range []string{v1alpha1.ReasonWriteFailed, v1alpha1.ReasonRouterSilent, v1alpha1.ReasonMeltdown, v1alpha1.ReasonMoving, v1alpha1.ReasonMoveStalled} {
		c.degraded[reason] = 0
	}
	for _, routing := range routings {
		class := render.ClassOf(routing, cfg)
		if !slices.Contains(classes, class) {
			class = otherClass
		}
		c.phases[phaseOf{class, routing.Status.Phase}]++
		c.unanswered[class] += count(routing.Status.ObservedGeneration != routing.Generation && routing.DeletionTimestamp == nil)
		if degraded := meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionDegraded); degraded != nil && class != otherClass {
			c.degraded[degraded.Reason]++
		}
		for _, endpoints := range routing.Status.ExposedEndpoints {
			for i := range endpoints {
				for _, route := range endpoints[i].Routes {
					c.retiring += count(route.State == v1alpha1.RouteRetiring)
					c.silent += count(route.State == v1alpha1.RouteSilent && !routing.Spec.Stopped)
				}
			}
		}
	}
	return c
}
