package inject

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
)

// placement says where sidecars go in a pod.
type placement int

const (
	// regular sidecars are appended to the pod's containers.
	regular placement = iota
	// native sidecars are the first init containers, with the restart policy Always. They start first, stop last, and do not keep
	// a pod from completing. Their named ports are declared on the first app container, because F5's NGINX, and Kubernetes before
	// 1.33, look for a Service's target port only on regular containers. A pod's containers share their ports, whichever declares them.
	native
)

func placementFor(target Target, policy corev1.RestartPolicy) placement {
	if target.NativeSidecars || policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure {
		return native
	}
	return regular
}

// apply returns a sidecar in the form that it has in this placement.
func (p placement) apply(sidecar corev1.Container) corev1.Container {
	if p == native {
		sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		sidecar.Ports = slices.DeleteFunc(slices.Clone(sidecar.Ports), isNamed)
	}
	return sidecar
}

func isNamed(port corev1.ContainerPort) bool { return port.Name != "" }

// nonRootUser is the user of our own image.
const nonRootUser = 65532

// fitSidecars adapts the wanted sidecars to the pod and its namespace, or says why they cannot run there.
func (m *merger) fitSidecars() error {
	if len(m.wanted.sidecars) == 0 {
		return nil
	}
	if m.os.Name == corev1.Windows {
		return errors.New("the pod is for Windows, and the sidecar runs only on Linux; run the protected endpoints in a Linux pod")
	}
	for i := range m.wanted.sidecars {
		// A sidecar inherits the pod's user. The kubelet does not start it if that is root and it has runAsNonRoot.
		context, user := m.wanted.sidecars[i].SecurityContext, m.securityContext.RunAsUser
		if user != nil && *user == 0 && context != nil && context.RunAsUser == nil && ptr.Deref(context.RunAsNonRoot, false) {
			context.RunAsUser = new(int64(nonRootUser))
		}
	}
	return m.fitResources()
}

func (m *merger) mergeSidecars() error {
	for i, want := range m.wanted.sidecars {
		if err := m.checkPorts(want); err != nil {
			return err
		}
		have, exists, isInPlace := m.findSidecar(want.Name)
		isCurrent := exists && isUpToDate(have.value, want)
		if exists && !isCurrent && !slices.Contains(m.previous.Containers, want.Name) && !sharesPortName(have.value, want) {
			return fmt.Errorf("the pod has a container %s that is not the sidecar of that name; rename or remove it", want.Name)
		}
		// A sidecar that only moves is no Change, because it works in either place.
		if !isCurrent {
			m.changes = append(m.changes, Change{Description: "container " + want.Name, Kind: Required})
		}
		if !isCurrent || !isInPlace {
			m.putSidecar(m.placement.apply(want), i)
		}
	}
	return nil
}

// findSidecar returns the pod's container of a name, together with the ports that an app container declares for it.
func (m *merger) findSidecar(name string) (_ container, exists, isInPlace bool) {
	all := slices.Concat(m.containers, m.initContainers)
	at := slices.IndexFunc(all, func(c container) bool { return c.value.Name == name })
	if at < 0 {
		return container{}, false, false
	} else if at < len(m.containers) {
		return all[at], true, m.placement == regular
	}
	sidecar := all[at]
	isInPlace = m.placement == native && sidecar.value.RestartPolicy != nil && !slices.ContainsFunc(sidecar.value.Ports, isNamed)
	for _, app := range m.apps() {
		for _, port := range app.value.Ports {
			if m.wasDeclaredOnApp(port) {
				sidecar.value.Ports = append(slices.Clip(sidecar.value.Ports), port)
			}
		}
	}
	return sidecar, true, isInPlace
}

// putSidecar replaces or adds the sidecar that has an index among the wanted ones.
func (m *merger) putSidecar(sidecar corev1.Container, index int) {
	named := func(c container) bool { return c.value.Name == sidecar.Name }
	list, other := &m.initContainers, &m.containers
	if m.placement == regular {
		list, other, index = other, list, len(m.containers)
	}
	*other = slices.DeleteFunc(*other, named)
	if at := slices.IndexFunc(*list, named); at >= 0 {
		(*list)[at] = container{value: sidecar}
	} else {
		*list = slices.Insert(*list, min(index, len(*list)), container{value: sidecar})
	}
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
		for _, appPort := range slices.DeleteFunc(slices.Clone(app.value.Ports), m.wasDeclaredOnApp) {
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
