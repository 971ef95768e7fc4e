package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// maxMissingRights keeps the report short when many namespaces are not bound.
const maxMissingRights = 10

// controllerCan asks about a right of the controller that is installed in a namespace. An error only means that the answer is
// unknown: the controller may run as another account, and only admins may ask about someone else's rights.
func (d *Doctor) controllerCan(ctx context.Context, namespace string, right authorizationv1.ResourceAttributes) (bool, error) {
	account := client.ObjectKey{Namespace: namespace, Name: clusterconfig.Name}
	if _, err := d.Client.Metadata(ctx, kinds.ServiceAccount, account); err != nil {
		return false, err
	}
	return d.Client.AccountCan(ctx, account, right)
}

// checkRights reports the controller's scope, and the rights that something in the cluster is waiting for.
func (d *Doctor) checkRights(ctx context.Context, namespace string, apis kube.APIs) (found []finding) {
	can := func(verb string, kind *kinds.Kind) (bool, error) {
		return d.controllerCan(ctx, namespace, authorizationv1.ResourceAttributes{Verb: verb, Group: kind.Group, Resource: kind.Resource})
	}
	if everywhere, err := can("create", kinds.Service); err == nil {
		found = append(found, passedf("the controller serves %s", map[bool]string{true: "every namespace", false: "only the namespaces that are bound"}[everywhere]))
	}
	if allowed, err := can("watch", kinds.DevWorkspaceRouting); apis.DevWorkspaceRoutings && err == nil && !allowed {
		found = append(found, finding{warning, "the cluster has the DevWorkspace Operator, and the controller may not serve its workspaces", "if it should, set the Helm value rbac.devWorkspaces"})
	}
	missing := missingRights{}
	if err := kube.ForEach(ctx, d.Client, kube.Source{Kind: kinds.WorkspaceRouting}, func(r *v1alpha1.WorkspaceRouting, _ error) { missing.add(r) }); err != nil {
		return append(found, diagnoseError(err))
	}
	return append(found, missing.diagnose()...)
}

// missingRights groups the routings that lack a right by the message of their status.
type missingRights map[string]waitingRoutings

type waitingRoutings struct {
	first string
	count int
	// hasURL means that people may be using one of them.
	hasURL bool
}

func (m missingRights) add(routing *v1alpha1.WorkspaceRouting) {
	if condition := status.LacksPermission(&routing.Status); condition != nil {
		w := m[condition.Message]
		m[condition.Message] = waitingRoutings{cmp.Or(w.first, client.ObjectKeyFromObject(routing).String()), w.count + 1, w.hasURL || routing.Status.MainURL != ""}
	}
}

// diagnose only warns of routings that have no URL, because anyone can create one in a namespace that is not meant to be served.
func (m missingRights) diagnose() (found []finding) {
	for _, message := range slices.Sorted(maps.Keys(m)) {
		w, f := m[message], diagnoseMissingRight(message)
		if f.text += ", for routing " + w.first; w.count > 1 {
			f.text += fmt.Sprintf(" and %d more", w.count-1)
		}
		if !w.hasURL {
			f.level = warning
		}
		found = append(found, f)
	}
	// BROKEN sorts before WARNING.
	slices.SortStableFunc(found, func(a, b finding) int { return cmp.Compare(a.level, b.level) })
	if len(found) > maxMissingRights {
		rest := finding{level: warning, text: fmt.Sprintf("%d further namespaces or kinds lack rights; run doctor again after granting these", len(found)-maxMissingRights)}
		found = append(found[:maxMissingRights], rest)
	}
	return found
}

func diagnoseMissingRight(message string) finding {
	cause, remedy, _ := strings.Cut(message, "; ")
	return brokenf(remedy, "%s", cause)
}
