package workload

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const (
	// podDelay is far longer than a workload's controller needs to create a pod.
	podDelay = 20 * time.Second
	// nodeDelay leaves a cluster autoscaler time to add a node.
	nodeDelay = 4 * time.Minute
	// crashesToReport lets a container fail once while something that it needs is still starting.
	crashesToReport = 2
)

// WhyFailing says why the running workloads of a workspace, which has waited for a ready pod for some time, will not get one unless
// somebody acts. It returns "" if waiting may be enough. The text stays the same while the kubelet alternates between attempts and waits.
func WhyFailing(workloads []Workload, pods []corev1.Pod, waited time.Duration) string {
	for i := range pods {
		if cause := whyPodFails(&pods[i], waited); cause != "" && pods[i].DeletionTimestamp == nil {
			return "pod " + pods[i].Name + " " + cause
		}
	}
	for _, w := range workloads {
		if w.Replicas > 0 && w.Refusal != "" {
			return fmt.Sprintf("%s cannot create a pod: %s", w, w.Refusal)
		}
	}
	if at := slices.IndexFunc(workloads, func(w Workload) bool { return w.Replicas > 0 }); at >= 0 && len(pods) == 0 && waited >= podDelay {
		return fmt.Sprintf("%s has created no pod that matches spec.podSelector; if a quota or a policy refuses it, the Events of that object say so", workloads[at])
	}
	return ""
}

func whyPodFails(pod *corev1.Pod, waited time.Duration) string {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting, last := c.State.Waiting, c.LastTerminationState.Terminated
		switch {
		case CannotPull(c):
			return fmt.Sprintf("cannot pull the image %s of container %s", c.Image, c.Name)
		case waiting != nil && (waiting.Reason == "CreateContainerConfigError" || waiting.Reason == "CreateContainerError"):
			return fmt.Sprintf("cannot create container %s: %s", c.Name, waiting.Message)
		case !c.Ready && last != nil && c.RestartCount >= crashesToReport:
			return fmt.Sprintf("has a container %s that keeps ending (%s, exit code %d)", c.Name, last.Reason, last.ExitCode)
		}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable && waited >= nodeDelay {
			return "cannot be scheduled: " + c.Message
		}
	}
	return ""
}

// CannotPull reports whether a container waits for an image that the kubelet has failed to pull.
func CannotPull(container corev1.ContainerStatus) bool {
	waiting := container.State.Waiting
	return waiting != nil && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}, waiting.Reason)
}
