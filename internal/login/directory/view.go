package directory

import (
	"cmp"
	"fmt"
	"net/mail"
	"slices"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/model/state"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// IsOwnedBy reports whether a user is the workspace's owner, who alone may share it with others.
func (w *Workspace) IsOwnedBy(who access.Identity) bool {
	return access.People{Users: []string{w.routing().Spec.Access.Owner}}.Include(who)
}

// IsVisibleTo reports whether a user may learn that the workspace exists.
func (w *Workspace) IsVisibleTo(who access.Identity) bool {
	return w.People.Include(who) || slices.ContainsFunc(w.Targets, func(t *Target) bool {
		_, admitted := w.AdmitsUntil(who, t.Hash, w.now)
		return admitted
	})
}

// View returns the part of the workspace that a user may see. If visible is false, they must not learn that it exists.
func (w *Workspace) View(who access.Identity) (_ access.ListedWorkspace, visible bool) {
	routing := w.routing()
	view := access.ListedWorkspace{Namespace: routing.Namespace, Name: routing.Name, Alias: w.alias, Owner: routing.Spec.Access.Owner, Role: access.RoleGuest}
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
		if entry.OnDemand && entry.URL == "" {
			entry.State = w.StateOf(who, target, false)
		}
		view.Endpoints = append(view.Endpoints, entry)
	}
	view.State = w.describe(who, view.DefaultTarget(), nil)
	if isGuest {
		return view, len(view.Endpoints) > 0
	}
	view.People = access.People(routing.Spec.Access.People)
	view.CanStart, view.CanStop = w.Allows(who, v1alpha1.ActionStart), w.Allows(who, v1alpha1.ActionStop)
	view.Sleep = w.listedSleep()
	for _, e := range w.shares {
		if e.Phase != v1alpha1.ShareExpired {
			view.Shares = append(view.Shares, w.listedShare(e))
		}
	}
	view.PendingChange, view.DeliveryProblem = w.pendingChange(), w.deliveryProblem()
	if group := w.NamedIgnoredGroup(); group != "" {
		view.AccessWarning = ignoredGroupWarning(group)
	}
	return view, true
}

func (w *Workspace) listedSleep() *access.ListedSleep {
	found := state.DescribeSleep(w.routing(), w.now)
	if slices.ContainsFunc(w.pending, func(r *v1alpha1.WorkspaceRequest) bool { return r.Spec.Action == v1alpha1.ActionKeepAwake }) {
		found.Holds = append(found.Holds, "The controller has not yet answered a request to set or end a hold. If this lasts, an admin has to check the controller.")
	}
	if len(found.Sentences()) == 0 {
		return nil
	}
	return &found
}

// StateOf describes one target to a user. isSilent means that a request has found no app there.
func (w *Workspace) StateOf(who access.Identity, target *Target, isSilent bool) access.State {
	return w.describe(who, target.Name, &state.Target{Port: target.Port, HasURL: target.URL != "", IsOpen: !target.Protected, Share: target.share, IsSilent: isSilent})
}

// ProblemOf is StateOf in the form of a program's error message. It is empty if all is well.
func (w *Workspace) ProblemOf(who access.Identity, target *Target) string {
	if found := w.StateOf(who, target, false); !found.IsWell() {
		return fmt.Sprintf("workspace %s/%s %s. %s", w.routing().Namespace, w.name(), found.Headline, found.Text())
	}
	return ""
}

func (w *Workspace) describe(who access.Identity, endpoint string, target *state.Target) access.State {
	routing := w.routing()
	// The template was validated when the config was parsed. If it still fails, the page offers no URL.
	startURL, _ := w.evaluator.Config.StartURL(config.HostFields{
		Namespace: routing.Namespace, WorkspaceID: w.id(), Endpoint: endpoint, Owner: routing.Spec.Access.Owner,
	}, cmp.Or(state.Alias(routing), routing.Name))
	if who.Link != "" {
		// The admin's page needs an account, and its URL may name the owner.
		startURL = ""
	}
	return state.Describe(state.Facts{
		Routing: routing, Target: target, StartURL: startURL, Pending: w.pendingStopOrStart(), CannotRequest: w.cannotRequest, ForGuest: !w.People.Include(who), Now: w.now,
	})
}

func (w *Workspace) listedShare(e share.Evaluation) access.ListedShare {
	entry := access.ListedShare{
		Name: e.Name, Target: share.Target(&e.Spec), OnDemand: e.Spec.Port != 0, People: share.People(&e.Spec), IsLink: share.HasLink(&e.Spec),
		Path: e.Spec.Path, Note: e.Spec.Note, CreatedAt: e.CreationTimestamp.UTC(), Until: e.Until.UTC(), Problem: e.Message, Applied: w.HasApplied(e.Name),
	}
	if e.Status.Phase == v1alpha1.ShareFailed {
		entry.Problem = cmp.Or(entry.Problem, e.Status.Message)
	}
	entry.Problem = cmp.Or(entry.Problem, share.WhyPathLinkWaits(&e.Spec, &w.routing().Status))
	if e.IsInForce() && entry.OnDemand {
		port := w.TargetAt(share.HostHash(w.routing(), &e.Spec))
		if port.URL == "" {
			if found := w.StateOf(access.Identity{}, port, false); !found.WaitingHelps {
				entry.Problem = cmp.Or(entry.Problem, port.share.Status.Message, found.Explanation)
			}
		}
		if share.NamesNobody(&e.Spec) {
			entry.Until = port.closesAt
		}
	}
	if entry.Path != "" && entry.Problem == "" && (!entry.Applied || w.deliveryProblem() != "") {
		entry.Warning = "The link works once the workspace has it, which the controller has not confirmed. That can take two minutes."
	}
	// Some providers do name groups by address, so this is no reason to refuse the share.
	if at := slices.IndexFunc(e.Spec.Groups, isAddress); at >= 0 {
		entry.Warning = fmt.Sprintf("%q is entered as a group. If it is a person's address, it lets nobody in; share with that person instead.", e.Spec.Groups[at])
	} else if group := w.firstIgnored(e.Spec.Groups); group != "" {
		entry.Warning = ignoredGroupWarning(group)
	}
	return entry
}

func ignoredGroupWarning(group string) string {
	return "The group " + group + " lets nobody in, because everyone on the cluster is in it. Name people or smaller groups, or ask your admin to allow it."
}

func isAddress(name string) bool {
	_, err := mail.ParseAddress(name)
	return err == nil
}
