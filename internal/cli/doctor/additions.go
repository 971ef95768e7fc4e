package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// maxLacking keeps a message short when every variable is stale.
const maxLacking = 4

func (e *endpoint) checkAdditions(ctx context.Context) (string, error) {
	isInjected := func(pod corev1.Pod) bool {
		return inject.IsRequested(pod.Labels) || pod.Annotations[inject.Annotation] != ""
	}
	if e.routing.Status.PodAdditions == nil && !slices.ContainsFunc(e.pods, isInjected) {
		return "", nil
	}
	if e.podsErr != nil {
		return "", e.podsErr
	}
	var list v1alpha1.WorkspaceRoutingList
	if err := e.Client.List(ctx, &list, client.InNamespace(e.routing.Namespace)); err != nil {
		return "", err
	}
	var worst error
	for i := range e.pods {
		routings := []v1alpha1.WorkspaceRouting{*e.routing}
		if isInjected(e.pods[i]) {
			routings = list.Items
		}
		err := examinePod(&e.pods[i], routings)
		if _, isWarning := errors.AsType[warning](err); err != nil && !isWarning {
			return "", err
		}
		worst = cmp.Or(worst, err)
	}
	return "merged", cmp.Or(e.checkAccountAnnotations(ctx), worst)
}

// examinePod says what a merge would change, and why the pod does not have that.
func examinePod(pod *corev1.Pod, routings []v1alpha1.WorkspaceRouting) error {
	labelled, injected := inject.IsRequested(pod.Labels), pod.Annotations[inject.Annotation] != ""
	why, advice := "its additions are stale", "make the pod again; without the injector, run workspace-routing inject again first"
	switch {
	case labelled && !injected:
		why, advice = "it was made before the injector was installed", "make the pod again, once your admin has installed the injector"
	case !injected:
		why = "it lacks the label " + inject.Label + `: "true", and nothing else has merged the additions as they are now`
		advice = "add that label to the pod's template, or merge status.podAdditions into the pod and its ServiceAccount, and start it again"
	}
	changes, err := changesFor(pod, routings, labelled || injected)
	if err != nil {
		return brokenf(advice, "pod %s does not suit its routing: %v", pod.Name, err)
	}
	var lacking []string
	for _, change := range changes[:min(len(changes), maxLacking)] {
		lacking = append(lacking, change.Description)
	}
	switch what := "pod " + pod.Name + " lacks " + strings.Join(lacking, ", ") + ": " + why; {
	case len(changes) == 0:
		return nil
	case changes[0].Kind == inject.Required:
		return brokenf(advice, "%s", what)
	default:
		return warning(what + "\n" + indent + advice)
	}
}

// changesFor has the vital changes first.
func changesFor(pod *corev1.Pod, routings []v1alpha1.WorkspaceRouting, isInjected bool) ([]inject.Change, error) {
	var sources []inject.Source
	var sidecars []corev1.Container
	for i := range routings {
		if routing := routings[i].DeepCopy(); routing.DeletionTimestamp == nil && inject.Selects(routing.Spec.PodSelector, pod.Labels) {
			source := inject.FromStatus(routing)
			if !isInjected {
				source.URLs = render.URLs{}
			}
			takeFromPod(source.Additions.Containers, pod)
			sources, sidecars = append(sources, source), append(sidecars, source.Additions.Containers...)
		}
	}
	text, err := json.Marshal(pod)
	if err != nil {
		return nil, err
	}
	result, err := inject.Merge(text, sources)
	// Other webhooks may have added containers after ours, so only the first app counts.
	app := pod.Spec.Containers[max(0, slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return !slices.ContainsFunc(sidecars, func(sidecar corev1.Container) bool { return sidecar.Name == c.Name })
	}))].Name
	// For the file of URLs the injector goes by the config, and not by the status.
	changes := slices.DeleteFunc(result.Changes, func(c inject.Change) bool {
		return c.Container != "" && c.Container != app || isInjected && c.Kind == inject.URLFile
	})
	slices.SortStableFunc(changes, func(a, b inject.Change) int { return cmp.Compare(a.Kind, b.Kind) })
	return changes, err
}

// takeFromPod copies the image, resources and security context of the pod's sidecars, so that a later config makes none stale.
func takeFromPod(sidecars []corev1.Container, pod *corev1.Pod) {
	for _, have := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		if at := slices.IndexFunc(sidecars, func(c corev1.Container) bool { return c.Name == have.Name }); at >= 0 {
			sidecars[at].Image, sidecars[at].Resources, sidecars[at].SecurityContext = have.Image, have.Resources, have.SecurityContext
		}
	}
}
