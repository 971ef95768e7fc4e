package routing

import (
	"cmp"
	"slices"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// otherClass is the label for every class that has no solver here. Users choose those names, so their number is unbounded.
const otherClass = "(other)"

// counts holds the values of the gauges.
type counts struct {
	phases map[classAndPhase]int
	// degraded is keyed by reason. unanswered is keyed by class, and counts routings whose status is missing or for an older spec.
	degraded, unanswered map[string]int
	// retiring and silent count routes in those states.
	retiring, silent int
}

type classAndPhase struct {
	class string
	phase v1alpha1.Phase
}

func countRoutings(routings []*cached.Entry, classes []string, cfg *config.Config) counts {
	c := counts{phases: map[classAndPhase]int{}, degraded: map[string]int{}, unanswered: map[string]int{otherClass: 0}}
	for _, class := range classes {
		c.unanswered[class] = 0
	}
	for _, reason := range []string{v1alpha1.ReasonWriteFailed, v1alpha1.ReasonRouterSilent, v1alpha1.ReasonMeltdown, v1alpha1.ReasonMoving, v1alpha1.ReasonMoveStalled, v1alpha1.ReasonContested} {
		c.degraded[reason] = 0
	}
	for _, e := range routings {
		routing, class := &e.Value, cmp.Or(e.Value.Class, cfg.DefaultClass)
		if !slices.Contains(classes, class) {
			class = otherClass
		}
		c.phases[classAndPhase{class, routing.Phase}]++
		c.unanswered[class] += oneIf(!routing.StatusIsCurrent && !e.Deleting)
		if routing.Degraded != "" && class != otherClass {
			c.degraded[routing.Degraded]++
		}
		c.retiring += int(routing.Retiring)
		c.silent += int(routing.Silent)
	}
	return c
}
