package inject

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

func (m *merger) mergeSidecars() error {
	for _, want := range m.sidecars {
		if err := m.checkPorts(want); err != nil {
			return err
		}
		named := func(c item[corev1.Container]) bool { return c.value.Name == want.Name }
		all := slices.Concat(m.containers, m.initContainers)
		switch at := slices.IndexFunc(all, named); {
		case at >= 0 && covers(all[at].value, want):
			continue
		case at < 0:
			m.containers = append(m.containers, item[corev1.Container]{value: want})
		case at < len(m.containers) && (slices.Contains(m.had.Containers, want.Name) || sharesPortName(all[at].value, want)):
			m.containers[at] = item[corev1.Container]{value: want}
		default:
			return fmt.Errorf("the pod has a container %s that is not the sidecar of that name; rename or remove it", want.Name)
		}
		m.changes = append(m.changes, Change{What: "container " + want.Name, Kind: Vital})
	}
	return nil
}

// covers allows for what the API server, other webhooks and those who merge by hand add to a container.
func covers(have, want corev1.Container) bool {
	return have.Image == want.Image && slices.Equal(have.Command, want.Command) && slices.Equal(have.Args, want.Args) &&
		equality.Semantic.DeepEqual(have.Resources, want.Resources) && equality.Semantic.DeepEqual(have.SecurityContext, want.SecurityContext) &&
		hasAll(have.Env, want.Env, func(a, b corev1.EnvVar) bool { return equality.Semantic.DeepDerivative(b, a) }) &&
		hasAll(have.VolumeMounts, want.VolumeMounts, func(a, b corev1.VolumeMount) bool { return a.Name == b.Name }) &&
		hasAll(have.Ports, want.Ports, func(a, b corev1.ContainerPort) bool { return a.Name == b.Name && a.ContainerPort == b.ContainerPort })
}

func hasAll[T any](have, want []T, same func(have, want T) bool) bool {
	return !slices.ContainsFunc(want, func(w T) bool { return !slices.ContainsFunc(have, func(h T) bool { return same(h, w) }) })
}

// sharesPortName recognises an earlier form of a sidecar that someone else has merged.
func sharesPortName(have, want corev1.Container) bool {
	return len(want.Ports) > 0 && hasAll(have.Ports, want.Ports, func(a, b corev1.ContainerPort) bool { return a.Name == b.Name && a.Name != "" })
}

func (m *merger) checkPorts(sidecar corev1.Container) error {
	for _, app := range m.apps() {
		for _, theirs := range app.value.Ports {
			for _, ours := range sidecar.Ports {
				if theirs.ContainerPort == ours.ContainerPort && cmp.Or(theirs.Protocol, corev1.ProtocolTCP) == cmp.Or(ours.Protocol, corev1.ProtocolTCP) {
					return fmt.Errorf("container %s has port %d, on which the sidecar listens; use another, or list it as an endpoint with exposure none", app.value.Name, ours.ContainerPort)
				}
				// The Service goes by this name, and would lead past the login.
				if theirs.Name != "" && theirs.Name == ours.Name {
					return fmt.Errorf("container %s has a port named %s, like the sidecar's; rename it", app.value.Name, ours.Name)
				}
			}
		}
	}
	return nil
}
