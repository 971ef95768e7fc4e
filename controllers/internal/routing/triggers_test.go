package routing

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/controllers/internal/cached"
	"github.com/workspace-routing/workspace-routing/controllers/internal/children"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/shares"
)

const noPass kube.Priority = -1

func priorityOf(priority kube.Priority, needsPass bool) kube.Priority {
	if !needsPass {
		return noPass
	}
	return priority
}

func TestRoutingPriority(t *testing.T) {
	routing := func(uid types.UID, generation int64) *cached.Entry {
		return &cached.Entry{Meta: kube.Meta{UID: uid}, Value: cached.Routing{Generation: generation}}
	}
	for _, tc := range []struct {
		name               string
		old, current       *cached.Entry
		want, wantInARetry kube.Priority
	}{
		{"created", nil, routing("a", 1), kube.Urgent, kube.Urgent},
		{"edited", routing("a", 1), routing("a", 2), kube.Urgent, kube.Urgent},
		{"replaced", routing("a", 1), routing("b", 1), kube.Urgent, kube.Urgent},
		{"only the status changed", routing("a", 1), routing("a", 1), kube.Background, noPass},
		{"deleted", routing("a", 1), nil, kube.Background, kube.Background},
	} {
		got, inARetry := priorityOf(routingPriority(tc.old, tc.current, false)), priorityOf(routingPriority(tc.old, tc.current, true))
		if got != tc.want || inARetry != tc.wantInARetry {
			t.Errorf("%s: got %d, and %d in a retry", tc.name, got, inARetry)
		}
	}
}

func TestSharePriority(t *testing.T) {
	share := func(generation int64, deleting bool) *shares.Entry {
		return &shares.Entry{Meta: kube.Meta{Deleting: deleting}, Value: &v1alpha1.WorkspaceShare{ObjectMeta: metav1.ObjectMeta{Generation: generation}}}
	}
	for _, tc := range []struct {
		name               string
		old, current       *shares.Entry
		want, wantInARetry kube.Priority
	}{
		{"created", nil, share(1, false), kube.Urgent, kube.Urgent},
		{"edited", share(1, false), share(2, false), kube.Urgent, kube.Urgent},
		{"deleted", share(1, false), nil, kube.Urgent, kube.Urgent},
		{"deleted, and held by a finalizer", share(1, false), share(1, true), kube.Urgent, kube.Urgent},
		{"only the status changed", share(1, false), share(1, false), kube.FollowUp, noPass},
	} {
		got, inARetry := priorityOf(sharePriority(tc.old, tc.current, false)), priorityOf(sharePriority(tc.old, tc.current, true))
		if got != tc.want || inARetry != tc.wantInARetry {
			t.Errorf("%s: got %d, and %d in a retry", tc.name, got, inARetry)
		}
	}
}

func TestChildPriority(t *testing.T) {
	for phase, want := range map[v1alpha1.Phase]kube.Priority{
		v1alpha1.PhasePreparing: kube.Finishing, v1alpha1.PhaseReady: kube.FollowUp, v1alpha1.PhaseFailed: kube.FollowUp,
	} {
		if got := childPriority(&cached.Entry{Value: cached.Routing{Phase: phase}}); got != want {
			t.Errorf("%s: got %d, want %d", phase, got, want)
		}
	}
	if got := childPriority(nil); got != kube.FollowUp {
		t.Errorf("with no routing: got %d", got)
	}
}

func TestRouterMonitor(t *testing.T) {
	silent, reported := &children.Entry{}, &children.Entry{Value: children.Summary{HasRouterStatus: true}}
	var monitor routerMonitor
	// The rows are consecutive events.
	for _, tc := range []struct {
		name         string
		old, current *children.Entry
		changed, up  bool
	}{
		{"a new route", nil, silent, false, false},
		{"the router accepts it", silent, reported, true, true},
		{"a second route", nil, reported, false, true},
		{"an edit", reported, reported, false, true},
		{"one route loses its status", reported, silent, false, true},
		{"the other is deleted", reported, nil, true, false},
		{"the router is back", silent, reported, true, true},
	} {
		before := monitor.uptime()
		changed, after := monitor.update(tc.old, tc.current), monitor.uptime()
		if changed != tc.changed || after.Up != tc.up || changed && after.Since.IsZero() || !changed && after.Since != before.Since {
			t.Errorf("%s: changed is %t, from %+v to %+v", tc.name, changed, before, after)
		}
	}
}
