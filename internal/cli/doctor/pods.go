package doctor

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/workload"
)

func (w *workspace) diagnosePods() finding {
	selector := labels.Set(w.routing.Spec.PodSelector)
	switch {
	case w.podsErr != nil:
		return diagnoseError(w.podsErr)
	case len(w.pods) == 0:
		return brokenf("start the workspace's pod, or correct spec.podSelector", "no pod has the labels %s", selector)
	}
	return passedf("%d with the labels %s", len(w.pods), selector)
}

func (w *workspace) diagnoseReadiness() finding {
	if len(w.pods) == 0 {
		return w.diagnosePods()
	}
	for i := range w.pods {
		if isReady(&w.pods[i]) {
			return passedf("pod %s is ready", w.pods[i].Name)
		}
	}
	pod := &w.pods[0]
	cause := string(pod.Status.Phase)
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch waiting := container.State.Waiting; {
		// This reason only says that an init container has not started or finished.
		case waiting == nil || waiting.Reason == "PodInitializing":
		case workload.CannotPull(container) && w.isSidecar(container.Name):
			return diagnoseImagePull(pod, container)
		default:
			cause = "container " + container.Name + ": " + waiting.Reason
		}
	}
	return brokenf("see: kubectl describe pod -n "+pod.Namespace+" "+pod.Name, "pod %s is not ready (%s)", pod.Name, cause)
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

func (w *workspace) isSidecar(name string) bool {
	return slices.ContainsFunc(inject.FromStatus(w.routing).Additions.Containers, func(c corev1.Container) bool { return c.Name == name })
}

func diagnoseImagePull(pod *corev1.Pod, sidecar corev1.ContainerStatus) finding {
	var names []string
	for _, secret := range pod.Spec.ImagePullSecrets {
		names = append(names, secret.Name)
	}
	secrets := "the pod has no pull Secret"
	if len(names) > 0 {
		secrets = "the pod's pull Secrets are " + strings.Join(names, ", ")
	}
	return brokenf("if the registry is private, ask your admin to put a pull Secret into namespace "+pod.Namespace+
		" and to name it in cluster.routing.sidecar_pull_secret, and then restart the workspace; otherwise ask them to check the image's name",
		"pod %s cannot pull the sidecar's image %s, and %s", pod.Name, sidecar.Image, secrets)
}
