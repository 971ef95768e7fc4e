// Package pod builds pod additions. It sets the fields that the API server would default, so that a controller that
// compares its desired Deployment with the live one finds no difference.
package pod

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// Sidecar returns a container that meets the restricted Pod Security profile and listens on port.
// It has the admin's sidecar resources and a read-only root. It sets no user id, because OpenShift assigns one,
// so elsewhere the image has to name a numeric user other than root.
func Sidecar(in *solver.Input, name, image string, port corev1.ServicePort) corev1.Container {
	var seccomp *corev1.SeccompProfile
	// On OpenShift, a security context constraint that lists no seccomp profile rejects any, and the others set one on the pod.
	if !in.Config.OpenShift {
		seccomp = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	}
	return corev1.Container{
		Name:                     name,
		Image:                    image,
		ImagePullPolicy:          corev1.PullIfNotPresent,
		Ports:                    []corev1.ContainerPort{{Name: port.Name, ContainerPort: port.Port, Protocol: corev1.ProtocolTCP}},
		Resources:                *in.Config.SidecarResources.DeepCopy(),
		TerminationMessagePath:   corev1.TerminationMessagePathDefault,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			RunAsNonRoot:             new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile:           seccomp,
		},
	}
}

// FromNextStart keeps a changed argument from restarting a running pod. Use it for an argument of the form --name=value
// that depends on the config or is new in a release. If the named sidecar is running, it returns the arguments that the
// sidecar already has for that flag, which may be none. Otherwise it returns the given argument.
func FromNextStart(in *solver.Input, sidecar, argument string) []string {
	flag, _, _ := strings.Cut(argument, "=")
	for _, running := range ptr.Deref(in.Running, v1alpha1.PodAdditions{}).Containers {
		if running.Name == sidecar {
			return slices.DeleteFunc(slices.Clone(running.Args), func(has string) bool { return has != flag && !strings.HasPrefix(has, flag+"=") })
		}
	}
	return []string{argument}
}

// SecretVolume returns a volume for a Secret, and its read-only mount.
func SecretVolume(name, secretName, mountPath string) (corev1.Volume, corev1.VolumeMount) {
	source := &corev1.SecretVolumeSource{SecretName: secretName, DefaultMode: new(corev1.SecretVolumeSourceDefaultMode)}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: source}},
		corev1.VolumeMount{Name: name, MountPath: mountPath, ReadOnly: true}
}

// ServingCertPath is the directory in which RequestServingCert mounts tls.crt and tls.key.
const ServingCertPath = "/var/serving-cert"

// RequestServingCert annotates the workspace's Service so that OpenShift issues a certificate, and returns the volume and the mount
// for it. Call it after Serve. If the plan has no Service, no certificate is issued, and a pod with the volume cannot start.
func RequestServingCert(in *solver.Input, plan *solver.Plan) (corev1.Volume, corev1.VolumeMount) {
	secret := in.ObjectName("serving-cert")
	if service := plan.WorkspaceService(); service != nil {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, "service.beta.openshift.io/serving-cert-secret-name", secret)
	}
	return SecretVolume("workspace-routing-serving-cert", secret, ServingCertPath)
}
