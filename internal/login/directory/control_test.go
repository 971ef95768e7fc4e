package directory

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func TestWhichWishesNeedARequest(t *testing.T) {
	const start, stop = v1alpha1.ActionStart, v1alpha1.ActionStop
	request := func(uid types.UID, action v1alpha1.RequestAction, routing types.UID) *v1alpha1.WorkspaceRequest {
		return &v1alpha1.WorkspaceRequest{ObjectMeta: metav1.ObjectMeta{UID: uid}, Spec: v1alpha1.WorkspaceRequestSpec{Action: action, RoutingUID: routing}}
	}
	type requests = []*v1alpha1.WorkspaceRequest
	// The workspace is running, and its status answers the request "answered". Each result is that of a start, and that of a stop.
	for name, tc := range map[string]struct {
		requests requests
		noCRD    bool
		want     string
	}{
		"no request":             {want: `^there is nothing to do \| <nil>$`},
		"a stop is pending":      {requests: requests{request("a", stop, "shop")}, want: `^<nil> \| there is nothing to do$`},
		"and then a start":       {requests: requests{request("a", stop, "shop"), request("b", start, "shop")}, want: `^there is nothing to do \| <nil>$`},
		"before the last answer": {requests: requests{request("a", stop, "shop"), request("answered", stop, "shop")}, want: `^there is nothing to do \| <nil>$`},
		"for an earlier routing": {requests: requests{request("a", stop, "earlier")}, want: `^there is nothing to do \| <nil>$`},
		"an install with no CRD": {noCRD: true, want: `an admin has to apply .* \| .*the CRD or the permissions for WorkspaceRequests are missing`},
	} {
		routing := m.Routing(t, "routingClass: oidc, access: {owner: ana@example.com}, "+m.Endpoints(m.Secure))
		routing.UID, routing.Status.Sleep = "shop", &v1alpha1.SleepStatus{LastRequest: &v1alpha1.RequestResult{UID: "answered"}}
		w, ana := WorkspaceOf(routing, nil, m.Config(t), m.SharedAt), access.Identity{User: "ana@example.com"}
		w.SetRequests(tc.requests)
		w.cannotRequest = tc.noCRD
		_, startErr := w.Request(ana, Wish{Action: start})
		_, stopErr := w.Request(ana, Wish{Action: stop})
		m.Matches(t, name, fmt.Sprint(startErr, " | ", stopErr), tc.want)
	}
}
