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

// IsOwnedBy reports whether someone may change who has access.
func (w *Workspace) IsOwnedBy(who access.Identity) bool {
	return access.People{Users: []string{w.routing().Spec.Access.Owner}}.Include(who)
}

// View returns what someone may know of the workspace. A stranger may not know that it exists.
func (w *Workspace) View(who access.Identity) (_ access.ListedWorkspace, mayKnow bool) {
	routing := w.routing()
	view := access.ListedWorkspace{Namespace: routing.Namespace, Name: routing.Name, Owner: routing.Spec.Access.Owner, Role: access.RoleGuest}
	if w.IsOwnedBy(who) {
		view.Role = access.RoleOwner
	} else if w.People.Include(who) {
		view.Role = access.RoleMember
	}
	isGuest := view.Role == access.RoleGuest
	for _, place := range w.Targets {
		until, admitted := w.AdmitsUntil(who, place.Hash, w.now)
		if !admitted {
			continue
		}
		entry := place.ListedEndpoint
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
	if view.Phase, view.Explanation = phaseOf(routing); w.IsStopped() && len(view.Endpoints) > 0 {
		view.StartURL = w.StartURL(view.Endpoints[0].Name)
	}
	if isGuest {
		return view, len(view.Endpoints) > 0
	}
	view.People = access.People(routing.Spec.Access.People)
	if view.Explanation != "" {
		view.Detail = routing.Status.Message
	}
	for _, v := range w.shares {
		if v.Phase != v1alpha1.ShareExpired {
			view.Shares = append(view.Shares, entryOf(v))
		}
	}
	return view, true
}

func entryOf(v share.Evaluation) access.ListedShare {
	entry := access.ListedShare{
		Name: v.Name, Target: share.Target(&v.Spec), OnDemand: v.Spec.Port != 0, People: share.People(&v.Spec), IsLink: v.Spec.LinkDigest != "",
		Until: v.Until.UTC(), Problem: v.Message,
	}
	if v.Status.Phase == v1alpha1.ShareFailed {
		entry.Problem = cmp.Or(entry.Problem, v.Status.Message)
	}
	return entry
}

// StartURL is the admin's link that starts the workspace, for someone who wants an endpoint. It may be empty.
func (w *Workspace) StartURL(endpoint string) string {
	routing := w.routing()
	// The template has been tried. Should it fail all the same, there is no link.
	link, _ := w.evaluator.Config.StartURL(config.HostFields{
		Namespace: routing.Namespace, WorkspaceID: naming.WorkspaceID(routing.Spec.WorkspaceID, routing.Name), Endpoint: endpoint, Owner: routing.Spec.Access.Owner,
	}, routing.Name)
	return link
}

var plainReasons = map[string]string{
	v1alpha1.ReasonWaitingForRouter: "It is starting. Its addresses are being set up.",
	v1alpha1.ReasonRejected:         "The cluster has refused one of its addresses.",
	v1alpha1.ReasonNameTaken:        "Something else in its namespace has a name that it needs.",
	v1alpha1.ReasonInvalid:          "Part of it cannot be served with the settings that it has.",
}

// phaseOf also says why a routing is not Ready, to someone who knows no Kubernetes.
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
