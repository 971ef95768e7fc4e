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
	"github.com/workspace-routing/workspace-routing/internal/naming"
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

// Search lists the workspaces that name a user and match every word of a query: matches of the name first, and then the user's own.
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
	type result struct {
		client.ObjectKey
		label string
		order int
	}
	words, seen := strings.Fields(strings.ToLower(query)), map[client.ObjectKey]bool{}
	var results []result
	add := func(e *kube.Entry[summary]) {
		if seen[e.Key] {
			return
		}
		seen[e.Key] = true
		if found := matchOf(e, words); found != noMatch {
			order := 2 * int(found)
			if !who.Is(e.Value.owner) {
				order++
			}
			results = append(results, result{e.Key, cmp.Or(e.Value.alias, e.Key.Name), order})
		}
	}
	n.routings.naming(who, add)
	for _, e := range shared {
		add(e)
	}
	slices.SortFunc(results, func(a, b result) int {
		return cmp.Or(a.order-b.order, strings.Compare(a.label, b.label), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	var keys []client.ObjectKey
	for _, found := range results {
		keys = append(keys, found.ObjectKey)
	}
	return keys
}

// match says how well a workspace matches a search, the best first. Part of a person's own address matches all that they own.
type match int

const (
	isName match = iota
	inName
	inNamespaceOrOwner
	noMatch
)

// matchOf returns the best match of any word, provided that every word matches. A word may start with a slash, as the start of a name.
func matchOf(e *kube.Entry[summary], words []string) match {
	best := inNamespaceOrOwner
	for _, word := range words {
		found := noMatch
		for _, name := range []string{e.Key.Name, cmp.Or(e.Value.alias, e.Key.Name)} {
			switch fullName := e.Key.Namespace + "/" + name; {
			case word == name || word == "/"+name || word == fullName:
				found = isName
			case strings.Contains("/"+name, word):
				found = min(found, inName)
			case strings.Contains(fullName+" "+strings.ToLower(e.Value.owner), word):
				found = min(found, inNamespaceOrOwner)
			}
		}
		if found == noMatch {
			return noMatch
		}
		best = min(best, found)
	}
	return best
}

// maxSearchedForPort bounds the workspaces among which FindPort looks. A user's own come first.
const maxSearchedForPort = 200

// FindPort returns the workspace and the port on demand that an origin belongs to, among a user's workspaces, or a port of 0.
// A port that has closed leaves no object behind, so this tries each number in the host's name against the host's hash.
func (d *Directory) FindPort(who access.Identity, origin string) (client.ObjectKey, int32) {
	keys := d.Search(who, "")
	for _, key := range keys[:min(len(keys), maxSearchedForPort)] {
		if e := d.routings.Get(key); e != nil {
			if port := naming.PortAt(strings.TrimPrefix(origin, "https://"), key.Namespace, e.Value.workspaceID); port != 0 {
				return key, port
			}
		}
	}
	return client.ObjectKey{}, 0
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
