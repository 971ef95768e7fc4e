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

// maxRoutings bounds the work for one pod.
const maxRoutings = 16

// routings finds routings by their pods and by their ServiceAccounts.
type routings struct {
	*kube.Store[kept]
	client *kube.Client
}

type kept struct {
	// selector is pairs of key and value, sorted by key. A map for each routing would double the cache.
	selector [][2]string
	// account is empty unless the status has annotations for it.
	account     string
	annotations map[string]string
	packed      kube.Packed
}

type entry = kube.Entry[kept]

func newRoutings(c *kube.Client) routings {
	keep := func(routing *v1alpha1.WorkspaceRouting, err error) kept {
		source := inject.FromStatus(routing)
		k := kept{account: source.Account, annotations: source.Additions.ServiceAccountAnnotations}
		for _, key := range slices.Sorted(maps.Keys(routing.Spec.PodSelector)) {
			k.selector = append(k.selector, [2]string{key, routing.Spec.PodSelector[key]})
		}
		// One that does not decode is read live, and so refuses its pod with the cause.
		if err == nil {
			k.packed = kube.Pack(routing)
		}
		return k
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
	return routings{kube.NewStore(kube.Source{Kind: kinds.WorkspaceRouting}, keep, index), c}
}

func labelKey(namespace, key, value string) string { return namespace + " " + key + "=" + value }

func accountKey(namespace, account string) string { return namespace + "/" + account }

func (r routings) ofPod(ctx context.Context, namespace string, labels map[string]string) ([]*v1alpha1.WorkspaceRouting, error) {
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
	return r.load(ctx, found)
}

func (r routings) ofAccount(key client.ObjectKey) (sources []inject.Source) {
	for _, e := range r.Find(accountKey(key.Namespace, key.Name)) {
		sources = append(sources, inject.Source{Account: key.Name, Additions: v1alpha1.PodAdditions{ServiceAccountAnnotations: e.Value.annotations}})
	}
	return sources
}

func (r routings) load(ctx context.Context, entries []*entry) (loaded []*v1alpha1.WorkspaceRouting, _ error) {
	for _, e := range entries {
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
