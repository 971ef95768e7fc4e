package status

import (
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

func TestTheRouterAloneIsWrittenOnlyIfTheCRDStoresIt(t *testing.T) {
	type status = v1alpha1.WorkspaceRoutingStatus
	next := status{Phase: v1alpha1.PhaseReady, Router: "traefik"}
	for name, c := range map[string]struct {
		stored status
		want   bool
	}{
		"nothing has changed":                      {next, false},
		"the router has changed":                   {status{Phase: v1alpha1.PhaseReady, Router: "generic"}, true},
		"the CRD has dropped the router":           {status{Phase: v1alpha1.PhaseReady}, false},
		"the CRD has dropped it, and a phase ends": {status{Phase: v1alpha1.PhasePreparing}, true},
	} {
		if got := NeedsWrite(&c.stored, next); got != c.want {
			t.Errorf("%s: NeedsWrite is %t", name, got)
		}
	}
}
