package routing

import (
	"cmp"
	"slices"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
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

func takeCensus(routings []*cached.Entry, classes []string, cfg *config.Config) census {
	c := census{phases: map[phaseOf]int{}, degraded: map[string]int{}, unanswered: map[string]int{otherClass: 0}}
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
		c.phases[phaseOf{class, routing.Phase}]++
		c.unanswered[class] += count(!routing.Answered && !e.Deleting)
		if routing.Degraded != "" && class != otherClass {
			c.degraded[routing.Degraded]++
		}
		c.retiring += int(routing.Retiring)
		c.silent += int(routing.Silent)
	}
	return c
}
