package doctor

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

func (d *Doctor) checkPolicy(ctx context.Context, routing *v1alpha1.WorkspaceRouting) finding {
	var shares v1alpha1.WorkspaceShareList
	if len(routing.Status.AppliedShares) > 0 {
		if err := d.Client.List(ctx, &shares, client.InNamespace(routing.Namespace)); err != nil {
			return diagnoseError(err)
		}
	}
	return diagnosePolicy(routing, shares.Items)
}

// diagnosePolicy reports whether changes of access have reached the pods. The endpoints work either way, so nothing here is broken.
func diagnosePolicy(routing *v1alpha1.WorkspaceRouting, shares []v1alpha1.WorkspaceShare) finding {
	const advice = "if this lasts, ask your admin whether the controller is running"
	deleted := slices.DeleteFunc(slices.Clone(routing.Status.AppliedShares), func(name string) bool {
		return slices.ContainsFunc(shares, func(s v1alpha1.WorkspaceShare) bool { return s.Name == name && s.DeletionTimestamp == nil })
	})
	switch applied := meta.FindStatusCondition(routing.Status.Conditions, v1alpha1.ConditionPolicyApplied); {
	case applied == nil:
		return finding{}
	case len(deleted) > 0:
		return finding{warning, "the deleted share " + strings.Join(deleted, ", ") + " may still give access", advice}
	case applied.ObservedGeneration != routing.Generation:
		return finding{warning, "the pods have not confirmed the latest spec yet", advice}
	case applied.Status != metav1.ConditionTrue:
		return finding{level: warning, text: applied.Message}
	}
	return passedf("no running pod has an outdated list of who may open the workspace")
}
