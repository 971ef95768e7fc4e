package doctor

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// maxListedChanges keeps a message short when every variable is stale.
const maxListedChanges = 4

func usesInjector(pod corev1.Pod) bool {
	return inject.IsRequested(pod.Labels) || pod.Annotations[inject.Annotation] != ""
}

// diagnoseAdditions returns the finding for the first broken pod, or else the first warning.
func (w *workspace) diagnoseAdditions() finding {
	if w.routing.Status.PodAdditions == nil && !slices.ContainsFunc(w.pods, usesInjector) {
		return finding{}
	}
	if err := cmp.Or(w.podsErr, w.routingsErr); err != nil {
		return diagnoseError(err)
	}
	var firstWarning finding
	for i := range w.pods {
		routings := []v1alpha1.WorkspaceRouting{*w.routing}
		if usesInjector(w.pods[i]) {
			routings = w.routings
		}
		found := diagnosePod(&w.pods[i], routings)
		if found.level == broken {
			return found
		}
		firstWarning = cmp.Or(firstWarning, found)
	}
	return cmp.Or(firstWarning, passedf("merged"))
}

// diagnosePod reports what a merge would add to the pod, and why the pod lacks it.
func diagnosePod(pod *corev1.Pod, routings []v1alpha1.WorkspaceRouting) finding {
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
	if len(changes) == 0 {
		return finding{}
	}
	var missing []string
	for _, change := range changes[:min(len(changes), maxListedChanges)] {
		missing = append(missing, change.Description)
	}
	found := finding{warning, "pod " + pod.Name + " lacks " + strings.Join(missing, ", ") + ": " + why, advice}
	if changes[0].Kind == inject.Required {
		found.level = broken
	}
	return found
}

// changesFor returns the changes that a merge would make to the pod, with the required ones first.
func changesFor(pod *corev1.Pod, routings []v1alpha1.WorkspaceRouting, isInjected bool) ([]inject.Change, error) {
	var sources []inject.Source
	var sidecars []corev1.Container
	for i := range routings {
		if routing := routings[i].DeepCopy(); routing.DeletionTimestamp == nil && inject.Selects(routing.Spec.PodSelector, pod.Labels) {
			source := inject.FromStatus(routing)
			if !isInjected {
				source.URLs = render.URLs{}
			}
			copyPodSettings(source.Additions.Containers, pod)
			sources, sidecars = append(sources, source), append(sidecars, source.Additions.Containers...)
		}
	}
	// The sidecars have the pod's own resources by now, so there is no need to fit them again.
	unbounded := *pod
	unbounded.Spec.Resources = nil
	text, err := json.Marshal(unbounded)
	if err != nil {
		return nil, err
	}
	result, err := inject.Merge(text, sources, inject.Target{})
	// Other webhooks may have added containers after the injector ran, so only the first app container is compared.
	app := pod.Spec.Containers[max(0, slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return !slices.ContainsFunc(sidecars, func(sidecar corev1.Container) bool { return sidecar.Name == c.Name })
	}))].Name
	// The injector takes the URL file's volume from the config and not from the status, so that volume cannot be compared.
	changes := slices.DeleteFunc(result.Changes, func(c inject.Change) bool {
		return c.Container != "" && c.Container != app || isInjected && c.Kind == inject.URLFile
	})
	slices.SortStableFunc(changes, func(a, b inject.Change) int { return cmp.Compare(a.Kind, b.Kind) })
	return changes, err
}

// copyPodSettings takes the image, resources and security context from the pod, so that a config change makes no sidecar stale.
func copyPodSettings(sidecars []corev1.Container, pod *corev1.Pod) {
	for _, have := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		if at := slices.IndexFunc(sidecars, func(c corev1.Container) bool { return c.Name == have.Name }); at >= 0 {
			sidecars[at].Image, sidecars[at].Resources, sidecars[at].SecurityContext = have.Image, have.Resources, have.SecurityContext
		}
	}
}
