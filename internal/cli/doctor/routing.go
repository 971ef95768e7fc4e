package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
)

// checkAccount finds workspaces that share a ServiceAccount. Each pod's creator writes its annotations anew, so the last one wins.
func (d *Doctor) checkAccount(ctx context.Context, routing *v1alpha1.WorkspaceRouting) (string, error) {
	var list v1alpha1.WorkspaceRoutingList
	if err := d.Client.List(ctx, &list, client.InNamespace(routing.Namespace)); err != nil {
		return "", err
	}
	name, others := inject.FromStatus(routing).Account, []string(nil)
	for i := range list.Items {
		if other := &list.Items[i]; other.Name != routing.Name && inject.FromStatus(other).Account == name {
			others = append(others, other.Name)
		}
	}
	if others == nil {
		return name + " is this workspace's alone", nil
	}
	var account corev1.ServiceAccount
	if err := d.Client.Get(ctx, client.ObjectKey{Namespace: routing.Namespace, Name: name}, &account); client.IgnoreNotFound(err) != nil {
		return "", err
	}
	shared := fmt.Sprintf("ServiceAccount %s is shared with routing %s", name, strings.Join(others, ", "))
	for key, value := range routing.Status.PodAdditions.ServiceAccountAnnotations {
		if account.Annotations[key] != value {
			return "", brokenf("give each workspace a ServiceAccount of its own, or give this one the label "+inject.Label+" for the injector", "%s, and lacks this one's redirect annotations, so nobody can log in", shared)
		}
	}
	if account.Annotations[inject.Annotation] != "" {
		return shared + ", and the injector keeps the annotations of all", nil
	}
	return "", warning(shared + ", whose next start may overwrite this one's redirect annotations")
}

func (e *endpoint) checkAccountAnnotations(ctx context.Context) error {
	wanted := inject.FromStatus(e.routing).Additions.ServiceAccountAnnotations
	if len(wanted) == 0 {
		return nil
	}
	var account corev1.ServiceAccount
	if err := e.Client.Get(ctx, e.key(cmp.Or(e.pods[0].Spec.ServiceAccountName, "default")), &account); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if account.Annotations[key] != wanted[key] {
			return brokenf("run the pod as spec.serviceAccountName, and give that account the label "+inject.Label+" or the annotations in status.podAdditions",
				"ServiceAccount %s lacks annotation %s", account.Name, key)
		}
	}
	return nil
}
