package inject

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

func (m *merger) mergeSidecars() error {
	for _, want := range m.wanted.sidecars {
		if err := m.checkPorts(want); err != nil {
			return err
		}
		named := func(c container) bool { return c.value.Name == want.Name }
		all := slices.Concat(m.containers, m.initContainers)
		switch at := slices.IndexFunc(all, named); {
		case at >= 0 && isUpToDate(all[at].value, want):
			continue
		case at < 0:
			m.containers = append(m.containers, container{value: want})
		case at < len(m.containers) && (slices.Contains(m.previous.Containers, want.Name) || sharesPortName(all[at].value, want)):
			m.containers[at] = container{value: want}
		default:
			return fmt.Errorf("the pod has a container %s that is not the sidecar of that name; rename or remove it", want.Name)
		}
		m.changes = append(m.changes, Change{Description: "container " + want.Name, Kind: Required})
	}
	return nil
}

// isUpToDate ignores the fields that the API server, other webhooks or a manual merge may have added to a sidecar.
func isUpToDate(have, want corev1.Container) bool {
	return have.Image == want.Image && slices.Equal(have.Command, want.Command) && slices.Equal(have.Args, want.Args) &&
		equality.Semantic.DeepEqual(have.Resources, want.Resources) && equality.Semantic.DeepEqual(have.SecurityContext, want.SecurityContext) &&
		hasAll(have.Env, want.Env, func(a, b corev1.EnvVar) bool { return equality.Semantic.DeepDerivative(b, a) }) &&
		hasAll(have.VolumeMounts, want.VolumeMounts, func(a, b corev1.VolumeMount) bool { return a.Name == b.Name }) &&
		hasAll(have.Ports, want.Ports, func(a, b corev1.ContainerPort) bool { return a.Name == b.Name && a.ContainerPort == b.ContainerPort })
}

func hasAll[T any](have, want []T, same func(have, want T) bool) bool {
	return !slices.ContainsFunc(want, func(w T) bool { return !slices.ContainsFunc(have, func(h T) bool { return same(h, w) }) })
}

// sharesPortName recognises an outdated sidecar that another program merged, and that the Annotation therefore does not list.
func sharesPortName(have, want corev1.Container) bool {
	return len(want.Ports) > 0 && hasAll(have.Ports, want.Ports, func(a, b corev1.ContainerPort) bool { return a.Name == b.Name && a.Name != "" })
}

func (m *merger) checkPorts(sidecar corev1.Container) error {
	for _, app := range m.apps() {
		for _, appPort := range app.value.Ports {
			for _, sidecarPort := range sidecar.Ports {
				if appPort.ContainerPort == sidecarPort.ContainerPort && cmp.Or(appPort.Protocol, corev1.ProtocolTCP) == cmp.Or(sidecarPort.Protocol, corev1.ProtocolTCP) {
					return fmt.Errorf("container %s has port %d, on which the sidecar listens; use another, or list it as an endpoint with exposure none", app.value.Name, sidecarPort.ContainerPort)
				}
				// The Service selects the port by name, so traffic could reach the app without a login.
				if appPort.Name != "" && appPort.Name == sidecarPort.Name {
					return fmt.Errorf("container %s has a port named %s, like the sidecar's; rename it", app.value.Name, sidecarPort.Name)
				}
			}
		}
	}
	return nil
}
