package inventory

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/cli/admin"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/model/state"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// Query says whose workspaces to list.
type Query struct {
	// Name is as the admin has typed it.
	Name      string
	Groups    []string
	OwnedOnly bool
	// Solvers say which classes have a login.
	Solvers render.Solvers
}

// basis is the kind of entry that lets someone in.
type basis string

const (
	asOwner    basis = "owner"
	asMember   basis = "member"
	byEndpoint basis = "endpoint"
	byShare    basis = "share"
)

// grant is what one access list of a workspace allows.
type grant struct {
	basis basis
	// opensAll covers every endpoint behind the login, and the ports on demand. Otherwise endpoints has the names.
	opensAll  bool
	endpoints []string
	share     string
	until     time.Time
}

// accessList is a grant with the people who have it.
type accessList struct {
	access.People
	grant
}

// row is one way into one workspace.
type row struct {
	namespace, name, devWorkspace, phase, class string
	// group is empty if the access list has the person's name.
	group string
	grant
}

// search collects the rows for one query. It keeps nothing of the routings that do not match.
type search struct {
	Query
	who access.Identity
	// isOpenShiftName means that nobody can have the name in class oidc.
	isOpenShiftName bool
	config          *config.Config
	blocks          revocation.Blocks
	now             time.Time

	rows     []row
	spelling admin.Spelling
	// matchedGroups are those of the query's groups that let the person in somewhere.
	matchedGroups sets.Set[string]
	// othersWithGroups counts the workspaces that have no row, and that a group opens.
	othersWithGroups int
}

func newSearch(query Query, knownBy config.Identity, cfg *config.Config, now time.Time) (*search, error) {
	who, err := admin.ParseName(query.Name, knownBy)
	isOpenShiftName := errors.Is(err, admin.ErrNoAddress)
	switch {
	case err != nil && !isOpenShiftName:
		return nil, err
	case slices.Contains(query.Groups, ""):
		return nil, errors.New("--group needs a group's name")
	case len(query.Groups) > 0 && query.OwnedOnly:
		return nil, errors.New("a group owns no workspace: leave out --group or --owned")
	case len(query.Groups) > 0 && isAccount(who):
		return nil, errors.New("a ServiceAccount is in no group: leave out --group")
	}
	who.Groups = query.Groups
	return &search{
		Query: query, who: who, isOpenShiftName: isOpenShiftName, config: cfg, now: now,
		spelling: admin.Spelling{Who: who}, matchedGroups: sets.New[string](),
	}, nil
}

func isAccount(who access.Identity) bool { return strings.HasPrefix(who.User, access.AccountPrefix) }

// add examines one routing with its shares. It may change the routing.
func (s *search) add(r *v1alpha1.WorkspaceRouting, shares []*v1alpha1.WorkspaceShare) {
	s.spelling.AddRouting(r)
	for _, shared := range shares {
		s.spelling.AddNames(shared.Spec.Users...)
	}
	// The snapshot reads the class in the status, which a new or restored routing does not have yet.
	r.Status.RoutingClass = s.Solvers.RecordedClass(r)
	w := directory.WorkspaceOf(r, nil, s.config, s.now)
	lists := s.accessLists(r, w, shares)
	var rows []row
	if w.IsOwnedBy(s.who) {
		// The owner may open everything, so further rows would add nothing.
		rows = []row{{grant: grant{basis: asOwner, opensAll: len(lists) > 0}}}
	} else if !s.OwnedOnly {
		rows = s.match(lists)
	}
	if len(rows) == 0 && slices.ContainsFunc(lists, func(l accessList) bool { return len(l.Groups) > 0 }) {
		s.othersWithGroups++
	}
	for _, l := range lists {
		s.matchedGroups.Insert(s.groupsIn(l)...)
	}
	phase := string(r.Status.Phase)
	if r.DeletionTimestamp != nil {
		phase = "Terminating"
	}
	for _, found := range rows {
		found.namespace, found.name, found.devWorkspace, found.phase, found.class = r.Namespace, r.Name, state.Alias(r), phase, r.Status.RoutingClass
		s.rows = append(s.rows, found)
	}
}

// accessLists returns the lists that a workspace's login goes by. There are none if it has no login that the name can pass.
func (s *search) accessLists(r *v1alpha1.WorkspaceRouting, w *directory.Workspace, shares []*v1alpha1.WorkspaceShare) (lists []accessList) {
	// A class that this program does not know may have a login, and a row too many is safer than one too few.
	class := r.Status.RoutingClass
	if known := s.Solvers.Find(class); known != nil && !known.Class().Login || s.isOpenShiftName && class == naming.OIDCClass {
		return nil
	}
	for _, target := range w.Targets {
		if !target.OpenToAll {
			lists = append(lists, accessList{w.Endpoints[target.Hash].People, grant{basis: byEndpoint, endpoints: []string{target.Name}}})
		}
	}
	evaluator := share.Evaluator{Routing: r, Additions: r.Status.PodAdditions, Config: s.config, Blocks: s.blocks}
	for _, e := range evaluator.Evaluate(shares, s.now) {
		if e.IsInForce() {
			lists = append(lists, accessList{share.People(&e.Spec), grant{basis: byShare, endpoints: []string{share.Target(&e.Spec)}, share: e.Name, until: e.Until}})
		}
	}
	if len(lists) == 0 {
		return nil
	}
	return append(lists, accessList{w.People, grant{basis: asMember, opensAll: true}})
}

// match returns a row for each list that has the person's name, and for each of their groups that it has.
func (s *search) match(lists []accessList) (rows []row) {
	for _, l := range lists {
		groups := s.groupsIn(l)
		if (access.People{Users: l.Users}).Include(s.who) {
			groups = append(groups, "")
		}
		for _, group := range groups {
			// The endpoints that have the same name or group in their own lists go into one row.
			if at := slices.IndexFunc(rows, func(r row) bool { return r.basis == byEndpoint && r.group == group }); at >= 0 && l.basis == byEndpoint {
				rows[at].endpoints = slices.Concat(rows[at].endpoints, l.endpoints)
			} else {
				rows = append(rows, row{group: group, grant: l.grant})
			}
		}
	}
	return rows
}

// groupsIn returns the person's groups that a list has, each once.
func (s *search) groupsIn(l accessList) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(l.Groups), func(group string) bool { return !s.who.IsIn(group) }))))
}

// compareRows sorts by workspace, and then puts the widest access first.
func compareRows(a, b row) int {
	order := []basis{asOwner, asMember, byEndpoint, byShare}
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name),
		slices.Index(order, a.basis)-slices.Index(order, b.basis), cmp.Compare(a.share, b.share), cmp.Compare(a.group, b.group))
}
