package directory

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// IsOwnedBy reports whether a user is the workspace's owner, who alone may change who has access.
func (w *Workspace) IsOwnedBy(who access.Identity) bool {
	return access.People{Users: []string{w.routing().Spec.Access.Owner}}.Include(who)
}

// View returns the part of the workspace that a user may see. If visible is false, they must not learn that it exists.
func (w *Workspace) View(who access.Identity) (_ access.ListedWorkspace, visible bool) {
	routing := w.routing()
	view := access.ListedWorkspace{Namespace: routing.Namespace, Name: routing.Name, Owner: routing.Spec.Access.Owner, Role: access.RoleGuest}
	if w.IsOwnedBy(who) {
		view.Role = access.RoleOwner
	} else if w.People.Include(who) {
		view.Role = access.RoleMember
	}
	isGuest := view.Role == access.RoleGuest
	for _, target := range w.Targets {
		until, admitted := w.AdmitsUntil(who, target.Hash, w.now)
		if !admitted {
			continue
		}
		entry := target.ListedEndpoint
		if until != 0 {
			entry.Until = time.Unix(until, 0).UTC()
		}
		if isGuest {
			entry.People = access.People{}
		}
		if w.IsStopped() {
			entry.URL = ""
		}
		view.Endpoints = append(view.Endpoints, entry)
	}
	view.Phase, view.Explanation = phaseOf(routing)
	if w.IsStopped() && len(view.Endpoints) > 0 {
		view.StartURL = w.StartURL(view.Endpoints[0].Name)
	}
	if isGuest {
		return view, len(view.Endpoints) > 0
	}
	view.People = access.People(routing.Spec.Access.People)
	if view.Explanation != "" {
		view.Detail = routing.Status.Message
	}
	for _, e := range w.shares {
		if e.Phase != v1alpha1.ShareExpired {
			entry := listedShare(e)
			entry.Applied = w.HasApplied(e.Name)
			view.Shares = append(view.Shares, entry)
		}
	}
	view.PendingChange, view.DeliveryProblem = w.pendingChange(), w.deliveryProblem()
	return view, true
}

func listedShare(e share.Evaluation) access.ListedShare {
	entry := access.ListedShare{
		Name: e.Name, Target: share.Target(&e.Spec), OnDemand: e.Spec.Port != 0, People: share.People(&e.Spec), IsLink: e.Spec.LinkDigest != "",
		Until: e.Until.UTC(), Problem: e.Message,
	}
	if e.Status.Phase == v1alpha1.ShareFailed {
		entry.Problem = cmp.Or(entry.Problem, e.Status.Message)
	}
	return entry
}

// StartURL returns the URL that starts the workspace, from the admin's start_url template, or "" if there is none.
func (w *Workspace) StartURL(endpoint string) string {
	routing := w.routing()
	// The template was validated when the config was parsed. If it still fails, the page offers no URL.
	address, _ := w.evaluator.Config.StartURL(config.HostFields{
		Namespace: routing.Namespace, WorkspaceID: naming.WorkspaceID(routing.Spec.WorkspaceID, routing.Name), Endpoint: endpoint, Owner: routing.Spec.Access.Owner,
	}, routing.Name)
	return address
}

var plainReasons = map[string]string{
	v1alpha1.ReasonWaitingForRouter: "It is starting. Its addresses are being set up.",
	v1alpha1.ReasonRejected:         "The cluster has refused one of its addresses.",
	v1alpha1.ReasonNameTaken:        "Something else in its namespace has a name that it needs.",
	v1alpha1.ReasonInvalid:          "Part of it cannot be served with the settings that it has.",
}

// phaseOf returns a routing's phase and, unless that is Ready, an explanation for users who do not know Kubernetes.
func phaseOf(routing *v1alpha1.WorkspaceRouting) (phase, why string) {
	ready := meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionReady)
	switch phase = string(routing.Status.Phase); {
	case routing.Spec.Stopped:
		return string(v1alpha1.PhaseStopped), "It is stopped. Its addresses work again when it starts."
	case routing.Status.Phase == v1alpha1.PhaseReady:
		return phase, ""
	case ready == nil || routing.Status.Phase == v1alpha1.PhaseStopped:
		return string(v1alpha1.PhasePreparing), "It is waiting to be set up."
	}
	return phase, cmp.Or(plainReasons[ready.Reason], "The cluster is not taking its changes at the moment. That usually passes.")
}
