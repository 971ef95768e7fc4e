package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
)

// workloadKinds are the kinds that take the label for sleep, with the field of spec that has their pod template.
var workloadKinds = []struct {
	*kinds.Kind
	template string
}{{kinds.Deployment, "template"}, {kinds.StatefulSet, "template"}, {kinds.Sandbox, "podTemplate"}, {kinds.Notebook, "template"}}

// workloadLabels are the labels of a workload, and those of its pod template.
type workloadLabels struct {
	kind, name string
	own, pods  labels.Set
}

// checkWorkloads looks for workloads that are meant to sleep with the routing, and that the controller does not see.
func (d *Doctor) checkWorkloads(ctx context.Context, w *workspace) (found []finding) {
	for _, kind := range workloadKinds {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind.Kind + "List"))
		// A cluster need not have the custom kinds, and a user need not be allowed to read any of them.
		if err := d.Client.List(ctx, &list, client.InNamespace(w.routing.Namespace)); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			found = append(found, finding{level: unknown, text: err.Error()})
		}
		for _, item := range list.Items {
			pods, _, _ := unstructured.NestedStringMap(item.Object, "spec", kind.template, "metadata", "labels")
			found = append(found, w.diagnoseWorkload(workloadLabels{kind.Kind.Kind, item.GetName(), item.GetLabels(), pods}))
		}
	}
	return found
}

func (w *workspace) diagnoseWorkload(l workloadLabels) finding {
	const key = v1alpha1.LabelSleepsWith
	routing, name := w.routing, l.kind+" "+l.name
	label := fmt.Sprintf("kubectl -n %s label --overwrite %s %s %s=%s", routing.Namespace, strings.ToLower(l.kind), l.name, key, routing.Name)
	isSeen := routing.Status.Sleep != nil && slices.ContainsFunc(routing.Status.Sleep.Workloads, func(s v1alpha1.Workload) bool { return s.Kind == l.kind && s.Name == l.name })
	runsThePods := labels.SelectorFromSet(routing.Spec.PodSelector).Matches(l.pods)
	namesARouting := w.routingsErr != nil || slices.ContainsFunc(w.routings, func(r v1alpha1.WorkspaceRouting) bool { return r.Name == l.own[key] })
	switch {
	case l.own[key] == routing.Name && !isSeen:
		return finding{warning, name + " has the label " + key + ", but the controller does not stop or start it",
			"ask your admin to set the Helm value sleep.enabled, with this kind in sleep.kinds, and to check that the controller has its rights in this namespace"}
	case !l.own.Has(key) && l.pods[key] == routing.Name:
		return finding{warning, name + " has the label " + key + " on its pod template, where it has no effect", "put it in the workload's own metadata: " + label}
	case l.own.Has(key) && runsThePods && !namesARouting:
		return finding{warning, fmt.Sprintf("the label %s of %s has the value %q, which is no routing's name", key, name, l.own[key]), label}
	case !l.own.Has(key) && runsThePods && (routing.Spec.SleepAfter != "" || routing.Status.Sleep != nil) && !strings.EqualFold(routing.Spec.SleepAfter, sleep.Never):
		return finding{warning, name + " runs this workspace's pods, and lacks the label that lets it sleep", label}
	}
	return finding{}
}
