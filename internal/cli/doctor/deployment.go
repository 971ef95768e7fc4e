package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/workload"
)

// deployment is the Deployment of one of our programs. It has its name even if reading it has failed.
type deployment struct {
	appsv1.Deployment
	err error
	// pods leaves out those that are being deleted or have ended, as by an eviction, and is empty if they cannot be listed.
	pods []corev1.Pod
	// dependencies has a finding for each Secret and ConfigMap that the pods need, and that is missing or unreadable.
	dependencies []finding
}

func (d *Doctor) readDeployment(ctx context.Context, namespace, name string) *deployment {
	read := &deployment{}
	read.Namespace, read.Name = namespace, name
	if read.err = d.Client.Get(ctx, read.key(), &read.Deployment); read.err != nil {
		return read
	}
	var pods corev1.PodList
	if selector, err := metav1.LabelSelectorAsSelector(read.Spec.Selector); err == nil {
		_ = d.Client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector})
	}
	read.pods = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	})
	read.dependencies = d.checkDependencies(ctx, namespace, &read.Spec.Template.Spec)
	return read
}

func (d *deployment) key() client.ObjectKey { return client.ObjectKeyFromObject(&d.Deployment) }

func (d *deployment) isMissing() bool { return apierrors.IsNotFound(d.err) }

func (d *deployment) isDown() bool { return d.err == nil && d.Status.ReadyReplicas == 0 }

// startFailures returns the known causes that keep new pods from starting. They count while older pods are ready too.
func (d *deployment) startFailures() []finding {
	found := slices.DeleteFunc(slices.Clone(d.dependencies), func(f finding) bool { return f.level != broken })
	for i := range d.pods {
		for _, container := range d.pods[i].Status.ContainerStatuses {
			if workload.CannotPull(container) {
				const change = "correct the image's name or, for a private registry, set imagePullSecrets"
				return append(found, brokenf(cmp.Or(helmAdvice(d, change), change+" in Deployment "+d.key().String()),
					"pod %s cannot pull the image %s (%s)", d.pods[i].Name, container.Image, container.State.Waiting.Reason))
			}
		}
	}
	return found
}

func diagnoseDeployment(d *deployment) []finding {
	if d.isMissing() {
		return []finding{brokenf("install it, or name its namespace with -n", "there is no Deployment %s", d.key())}
	} else if d.err != nil {
		return []finding{diagnoseError(d.err)}
	}
	if found := d.startFailures(); len(found) > 0 {
		return found
	}
	if d.isDown() {
		// A dependency that cannot be read may be the cause.
		return append(slices.Clone(d.dependencies), brokenf(d.adviceForUnreadyPods(), "no replica of Deployment %s is ready", d.key()))
	}
	found := passedf("%d of %d replicas are ready", d.Status.ReadyReplicas, ptr.Deref(d.Spec.Replicas, 1))
	if slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
		return c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse
	}) {
		found = finding{warning, found.text + ", but the latest rollout is stuck", d.adviceForUnreadyPods()}
	} else if at := slices.IndexFunc(d.pods, func(pod corev1.Pod) bool { return !isReady(&pod) }); at >= 0 {
		// A rollout counts as stuck only after ten minutes. Until then the old pods pass every check for a new one that cannot work.
		found = finding{warning, found.text + ", but pod " + d.pods[at].Name + " is not", d.adviceForUnreadyPods()}
	}
	return []finding{found}
}

// adviceForUnreadyPods names a log only for a container that has started, because any other has none.
func (d *deployment) adviceForUnreadyPods() string {
	kubectl := "kubectl -n " + d.Namespace
	if ptr.Deref(d.Spec.Replicas, 1) == 0 {
		const change = "raise its replicas from 0"
		return cmp.Or(helmAdvice(d, change), change+" with: "+kubectl+" scale deployment "+d.Name+" --replicas 1")
	}
	advice := "see: " + kubectl + " describe deployment " + d.Name
	for i := range d.pods {
		switch pod := &d.pods[i]; {
		case isReady(pod):
		case slices.ContainsFunc(pod.Status.ContainerStatuses, hasStarted):
			return "see: " + kubectl + " logs " + pod.Name
		default:
			advice = "its container has not started; see: " + kubectl + " describe pod " + pod.Name
		}
	}
	return advice
}

func hasStarted(container corev1.ContainerStatus) bool {
	return container.State.Running != nil || container.State.Terminated != nil || container.LastTerminationState.Terminated != nil
}

func (d *Doctor) checkController(ctx context.Context, controller *deployment) []finding {
	var lease coordinationv1.Lease
	_ = d.Client.Get(ctx, controller.key(), &lease) // A Lease that cannot be read counts as not held.
	return diagnoseControllerDeployment(controller, lease.Spec, time.Now())
}

// diagnoseControllerDeployment also accepts a recently renewed Lease, because the controller need not run in our Deployment.
func diagnoseControllerDeployment(controller *deployment, lease coordinationv1.LeaseSpec, now time.Time) []finding {
	holder := ptr.Deref(lease.HolderIdentity, "")
	// A pod that keeps crashing renews the Lease each time that it starts. A holder's name begins with its host's.
	isOwnPod := slices.ContainsFunc(controller.pods, func(pod corev1.Pod) bool { return strings.HasPrefix(holder, pod.Name+"_") })
	if controller.Status.ReadyReplicas == 0 && holder != "" && !isOwnPod && lease.RenewTime != nil && now.Sub(lease.RenewTime.Time) < time.Minute {
		return []finding{passedf("%s holds the lease", holder)}
	}
	return diagnoseDeployment(controller)
}
