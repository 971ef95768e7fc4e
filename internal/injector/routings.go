package injector

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// maxRoutings is how many routings may select one pod, which bounds the work for that pod.
const maxRoutings = 16

// routings is the cache of routings, indexed by pod label and by ServiceAccount.
type routings struct {
	*kube.Store[cachedRouting]
	client *kube.Client
}

type cachedRouting struct {
	// selector has the podSelector's keys and values, sorted by key. A map for each routing would double the cache's size.
	selector [][2]string
	// account is empty unless the status has annotations for a ServiceAccount.
	account     string
	annotations map[string]string
	packed      kube.Packed
}

type entry = kube.Entry[cachedRouting]

func newRoutings(c *kube.Client) routings {
	summarize := func(routing *v1alpha1.WorkspaceRouting, err error) cachedRouting {
		source := inject.FromStatus(routing)
		cached := cachedRouting{account: source.Account, annotations: source.Additions.ServiceAccountAnnotations}
		for _, key := range slices.Sorted(maps.Keys(routing.Spec.PodSelector)) {
			cached.selector = append(cached.selector, [2]string{key, routing.Spec.PodSelector[key]})
		}
		// A routing that failed to decode is not packed. It is read live later, so that its pod is refused with the decoding error.
		if err == nil {
			cached.packed = kube.Pack(routing)
		}
		return cached
	}
	index := func(e *entry) (keys []string) {
		if len(e.Value.selector) > 0 && !e.Deleting {
			keys = append(keys, labelKey(e.Key.Namespace, e.Value.selector[0][0], e.Value.selector[0][1]))
		}
		if e.Value.account != "" {
			keys = append(keys, accountKey(e.Key.Namespace, e.Value.account))
		}
		return keys
	}
	return routings{kube.NewStore(kube.Source{Kind: kinds.WorkspaceRouting}, summarize, index), c}
}

func labelKey(namespace, key, value string) string { return namespace + " " + key + "=" + value }

func accountKey(namespace, account string) string { return namespace + "/" + account }

func (r routings) forPod(ctx context.Context, namespace string, labels map[string]string) ([]*v1alpha1.WorkspaceRouting, error) {
	lacks := func(pair [2]string) bool {
		value, has := labels[pair[0]]
		return !has || value != pair[1]
	}
	var found []*entry
	for key, value := range labels {
		found = append(found, slices.DeleteFunc(r.Find(labelKey(namespace, key, value)), func(e *entry) bool { return slices.ContainsFunc(e.Value.selector, lacks) })...)
	}
	if len(found) > maxRoutings {
		return nil, fmt.Errorf("%d WorkspaceRoutings select the pod, and at most %d may", len(found), maxRoutings)
	}
	var loaded []*v1alpha1.WorkspaceRouting
	for _, e := range found {
		routing := &v1alpha1.WorkspaceRouting{}
		if err := r.client.Load(ctx, e.Key, e.Value.packed, routing); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("cannot read WorkspaceRouting %s: %w", e.Key.Name, err)
		} else if err == nil {
			status.FillLegacyServices(&routing.Status)
			loaded = append(loaded, routing)
		}
	}
	return loaded, nil
}

func (r routings) forAccount(key client.ObjectKey) (sources []inject.Source) {
	for _, e := range r.Find(accountKey(key.Namespace, key.Name)) {
		sources = append(sources, inject.Source{Account: key.Name, Additions: v1alpha1.PodAdditions{ServiceAccountAnnotations: e.Value.annotations}})
	}
	return sources
}
