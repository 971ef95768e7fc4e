package render

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

// isStarting reports whether this is the pass in which a stopped workspace starts, and so gets a new pod.
func (r *Rendering) isStarting() bool {
	status := &r.Routing.Status
	return !r.Routing.Spec.Stopped && (status.Phase == v1alpha1.PhaseStopped || awaitsPermissionToStart(status))
}

// awaitsPermissionToStart reports whether a routing was created or started while the controller lacked the rights to serve it.
func awaitsPermissionToStart(status *v1alpha1.WorkspaceRoutingStatus) bool {
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready == nil || ready.Reason != v1alpha1.ReasonPermissionMissing {
		return false
	}
	for _, endpoints := range status.ExposedEndpoints {
		if slices.ContainsFunc(endpoints, func(e v1alpha1.ExposedEndpoint) bool { return e.InternalURL != "" }) {
			return false
		}
	}
	return true
}

// running returns the additions that the running pod has, or nil if the pod is about to be created.
func (r *Rendering) running() *v1alpha1.PodAdditions {
	if r.isStarting() {
		return nil
	}
	return r.Routing.Status.PodAdditions
}

// completeAdditions returns a copy of a plan's additions, with the admin's pull Secret and with what a running pod has to keep.
func (r *renderer) completeAdditions(planned *v1alpha1.PodAdditions) *v1alpha1.PodAdditions {
	if planned == nil {
		return nil
	}
	additions := planned.DeepCopy()
	secret := corev1.LocalObjectReference{Name: r.Config.SidecarPullSecret}
	if secret.Name != "" && len(additions.Containers) > 0 && !slices.Contains(additions.PullSecrets, secret) {
		additions.PullSecrets = append(additions.PullSecrets, secret)
	}
	if running := r.running(); running != nil {
		keepLegacyVolume(additions, running)
		if !r.forNewPod {
			pin(additions, running)
		}
	}
	return additions
}

// pin keeps the image, pull Secrets, resources and security context of a running workspace's sidecars. They come from the config
// or the program's version, and changing them would restart the pod.
func pin(additions, running *v1alpha1.PodAdditions) {
	byName := map[string]*corev1.Container{}
	for i, container := range running.Containers {
		byName[container.Name] = &running.Containers[i]
	}
	for i := range additions.Containers {
		container := &additions.Containers[i]
		if was := byName[container.Name]; was != nil {
			container.Image, container.Resources, container.SecurityContext = was.Image, was.Resources, was.SecurityContext
			additions.PullSecrets = running.PullSecrets
		}
	}
}
