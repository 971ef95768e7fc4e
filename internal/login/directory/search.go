package directory

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/shares"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
)

// names indexes routings and shares by the people that they name, so that a search does not look at other tenants' objects.
type names struct {
	routings *peopleIndex[summary]
	shares   *peopleIndex[*v1alpha1.WorkspaceShare]
}

func newNames() names {
	return names{
		routings: newPeopleIndex(func(e *kube.Entry[summary]) access.People { return e.Value.people }),
		shares:   newPeopleIndex(func(e *shares.Entry) access.People { return share.People(&e.Value.Spec) }),
	}
}

// Search lists the workspaces that name a user and match every word of a query, with the user's own workspaces first.
// The user may learn their names. Call Workspace.View before showing anything else of them.
func (d *Directory) Search(who access.Identity, query string) []client.ObjectKey {
	var shared []*kube.Entry[summary]
	cfg, now := d.config.Load(), time.Now()
	d.names.shares.naming(who, func(e *shares.Entry) {
		routing := d.routings.Get(shares.RoutingOf(e))
		if s := e.Value; routing != nil && !routing.Value.isEmpty() && !e.Deleting && s.Status.Phase != v1alpha1.ShareFailed && now.Before(share.End(s, cfg)) {
			shared = append(shared, routing)
		}
	})
	return d.names.search(shared, who, query)
}

// search looks among the routings that name the user, and those that are shared with them.
func (n names) search(shared []*kube.Entry[summary], who access.Identity, query string) []client.ObjectKey {
	if who.User == "" || who.Link != "" {
		return nil
	}
	words, seen := strings.Fields(strings.ToLower(query)), map[client.ObjectKey]bool{}
	var own, others []client.ObjectKey
	add := func(e *kube.Entry[summary]) {
		isMissing := func(word string) bool {
			return !strings.Contains(e.Key.String()+" "+strings.ToLower(e.Value.owner), word)
		}
		switch {
		case seen[e.Key] || slices.ContainsFunc(words, isMissing):
		case who.Is(e.Value.owner):
			own = append(own, e.Key)
		default:
			others = append(others, e.Key)
		}
		seen[e.Key] = true
	}
	n.routings.naming(who, add)
	for _, e := range shared {
		add(e)
	}
	byName := func(a, b client.ObjectKey) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Namespace, b.Namespace))
	}
	slices.SortFunc(own, byName)
	slices.SortFunc(others, byName)
	return append(own, others...)
}

// GroupsInUse returns the given groups that a routing or a share names. The namespaces take turns: first comes one group that
// each names, then a second of each, and so on. So a tenant who names many groups does not push back another tenant's few.
func (d *Directory) GroupsInUse(groups []string) []string { return d.names.groupsInUse(groups) }

func (n names) groupsInUse(groups []string) (inUse []string) {
	turnOf, turnsTaken := map[string]int{}, map[string]int{}
	for _, group := range groups {
		namespaces := map[string]bool{}
		n.routings.namingGroup(group, func(e *kube.Entry[summary]) { namespaces[e.Key.Namespace] = true })
		n.shares.namingGroup(group, func(e *shares.Entry) { namespaces[e.Key.Namespace] = true })
		if len(namespaces) > 0 {
			inUse, turnOf[group] = append(inUse, group), len(groups)
		}
		for namespace := range namespaces {
			turnOf[group] = min(turnOf[group], turnsTaken[namespace])
			turnsTaken[namespace]++
		}
	}
	slices.SortStableFunc(inUse, func(a, b string) int { return turnOf[a] - turnOf[b] })
	return inUse
}
