package workload

import (
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/workloadapi"
)

// Kinds lists the kinds of workload.
var Kinds = []*Kind{Deployment, StatefulSet, Sandbox, Notebook, DevWorkspace}

const (
	suspended        = "Suspended"
	notebookStopped  = "kubeflow-resource-stopped"
	devWorkspaceStop = "controller.devfile.io/stopped-by"
)

// The kinds of workload.
var (
	Deployment = &Kind{
		Kind: kinds.Deployment, Label: v1alpha1.LabelSleepsWith, Subresource: "scale", patch: scalePatch,
		read: reader(func(d *appsv1.Deployment) Summary {
			s := Summary{Replicas: ptr.Deref(d.Spec.Replicas, 1), Erased: erased(d.Spec.Template.Spec.Volumes)}
			for _, c := range d.Status.Conditions {
				if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
					s.Refusal = c.Message
				}
			}
			return s
		}),
	}
	StatefulSet = &Kind{
		Kind: kinds.StatefulSet, Label: v1alpha1.LabelSleepsWith, Subresource: "scale", patch: scalePatch,
		read: reader(func(set *appsv1.StatefulSet) Summary {
			s := Summary{Replicas: ptr.Deref(set.Spec.Replicas, 1), Erased: erased(set.Spec.Template.Spec.Volumes)}
			if policy := set.Spec.PersistentVolumeClaimRetentionPolicy; policy != nil && policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType && len(set.Spec.VolumeClaimTemplates) > 0 {
				s.Erased = "the PersistentVolumeClaims (whenScaled is Delete)"
			}
			return s
		}),
	}
	Sandbox = &Kind{
		Kind: kinds.Sandbox, Label: v1alpha1.LabelSleepsWith,
		read: reader(func(s *workloadapi.Sandbox) Summary {
			return Summary{Replicas: oneUnless(s.Spec.OperatingMode == suspended), Erased: erased(s.Spec.PodTemplate.Spec.Volumes)}
		}),
		patch: func(c Change, _ time.Time) (p patch) {
			if p.Spec.OperatingMode = "Running"; c.Replicas == 0 {
				p.Spec.OperatingMode = suspended
			}
			return p
		},
	}
	Notebook = &Kind{
		Kind: kinds.Notebook, Label: v1alpha1.LabelSleepsWith,
		read: reader(func(n *workloadapi.Notebook) Summary {
			_, isStopped := n.Annotations[notebookStopped]
			return Summary{Replicas: oneUnless(isStopped), Erased: erased(n.Spec.Template.Spec.Volumes)}
		}),
		patch: func(c Change, now time.Time) (p patch) {
			p.setAnnotation(notebookStopped, now.UTC().Format(time.RFC3339), c.Replicas == 0)
			return p
		},
	}
	// A DevWorkspace consents with an annotation, so all of them are watched.
	DevWorkspace = &Kind{
		Kind: kinds.DevWorkspace,
		read: reader(func(w *dwr.DevWorkspace) Summary {
			s := Summary{Replicas: oneUnless(!w.Spec.Started)}
			if w.HasSetting(dwr.SettingSleepAfter) && w.Status.DevWorkspaceID != "" {
				s.Routing = dwr.RoutingName(w.Status.DevWorkspaceID)
			}
			if w.Spec.Template.Attributes.StorageType == "ephemeral" {
				s.Erased = "the emptyDir volumes (the storage type is ephemeral)"
			}
			return s
		}),
		patch: func(c Change, _ time.Time) (p patch) {
			p.Spec.Started = new(c.Replicas > 0)
			p.setAnnotation(devWorkspaceStop, "inactivity", c.IsForIdleness)
			return p
		},
	}
)

func scalePatch(c Change, _ time.Time) (p patch) {
	p.Spec.Replicas = &c.Replicas
	return p
}

func oneUnless(isStopped bool) int32 {
	if isStopped {
		return 0
	}
	return 1
}

// maxNamedVolumes keeps a summary small.
const maxNamedVolumes = 3

// erased describes the volumes whose files go with the pod, or returns "". A volume in memory, such as /dev/shm, is not for files to keep.
func erased(volumes []corev1.Volume) string {
	var names []string
	for _, v := range volumes {
		if v.EmptyDir != nil && v.EmptyDir.Medium == corev1.StorageMediumDefault {
			names = append(names, "the emptyDir volume "+v.Name)
		} else if v.Ephemeral != nil {
			names = append(names, "the ephemeral volume "+v.Name)
		}
	}
	if len(names) > maxNamedVolumes {
		names = append(slices.Clip(names[:maxNamedVolumes]), "further volumes")
	}
	return strings.Join(names, ", ")
}
