package inject

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// apps returns the user's containers and init containers, which are all except the sidecars.
func (m *merger) apps() (apps []*container) {
	for _, list := range [][]container{m.containers, m.initContainers} {
		for i := range list {
			if !m.isSidecar(list[i].value.Name) {
				apps = append(apps, &list[i])
			}
		}
	}
	return apps
}

func (m *merger) mergeIntoApps() error {
	apps, size := m.apps(), 0
	for _, v := range m.wanted.variables {
		size += len(v.Name) + len(v.Value) + len(`{"name":"","value":""},`)
	}
	if size*len(apps) > maxVariableBytes {
		return fmt.Errorf("the variables take %d bytes in each of %d containers, and may take 256 KiB in all; use fewer endpoints or shorter paths", size, len(apps))
	}
	for i, app := range apps {
		if err := m.mergeIntoApp(app, i == 0); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) mergeIntoApp(app *container, isFirst bool) (err error) {
	var object fields
	var env []item[corev1.EnvVar]
	var mounts []item[corev1.VolumeMount]
	var ports []item[corev1.ContainerPort]
	if err := json.Unmarshal(app.raw, &object); err != nil || object == nil {
		return errors.New("a container is not an object")
	}
	if err := errors.Join(get(object, "env", &env), get(object, "volumeMounts", &mounts), get(object, "ports", &ports)); err != nil {
		return err
	}
	env, ports = m.mergeVariables(app.value.Name, env), m.mergePorts(ports, isFirst)
	mounts, err = m.mergeMounts(app.value.Name, mounts)
	if err := errors.Join(err, setList(object, "env", env), setList(object, "volumeMounts", mounts), setList(object, "ports", ports)); err != nil {
		return err
	}
	app.raw, err = json.Marshal(object)
	return err
}

// mergeVariables puts the injected variables first, so that the user's can refer to them. A user's variable of the same name wins.
func (m *merger) mergeVariables(app string, have []item[corev1.EnvVar]) (merged []item[corev1.EnvVar]) {
	previousDigests, previousValues, userNames := sets.New(m.previous.Variables...), map[string]string{}, sets.New[string]()
	var userVariables []item[corev1.EnvVar]
	for _, v := range have {
		if v.value.ValueFrom == nil && previousDigests.Has(digestOf(v.value)) {
			previousValues[v.value.Name] = v.value.Value
		} else {
			userNames.Insert(v.value.Name)
			userVariables = append(userVariables, v)
		}
	}
	for _, want := range m.wanted.variables {
		if userNames.Has(want.Name) {
			continue
		}
		m.variableDigests.Insert(digestOf(want))
		merged = append(merged, item[corev1.EnvVar]{value: want})
		if previousValues[want.Name] != want.Value {
			m.changes = append(m.changes, Change{Description: "variable " + want.Name, Container: app, Kind: Variable})
		}
	}
	return append(merged, userVariables...)
}

func (m *merger) mergeMounts(app string, have []item[corev1.VolumeMount]) ([]item[corev1.VolumeMount], error) {
	have = slices.DeleteFunc(have, func(mount item[corev1.VolumeMount]) bool { return m.isObsoleteVolume(mount.value.Name) })
	for _, want := range m.wanted.mounts {
		at := slices.IndexFunc(have, func(mount item[corev1.VolumeMount]) bool { return mount.value.MountPath == want.MountPath })
		if at < 0 {
			have = append(have, item[corev1.VolumeMount]{value: want})
			m.changes = append(m.changes, Change{Description: "the mount at " + want.MountPath, Container: app, Kind: kindOf(want.Name)})
		} else if have[at].value.Name != want.Name {
			return have, fmt.Errorf("container %s mounts volume %s at %s, where the routing's volume %s goes; use another path", app, have[at].value.Name, want.MountPath, want.Name)
		}
	}
	return have, nil
}

// mergePorts declares native sidecars' named ports on the first app container.
func (m *merger) mergePorts(have []item[corev1.ContainerPort], isFirst bool) []item[corev1.ContainerPort] {
	have = slices.DeleteFunc(have, func(port item[corev1.ContainerPort]) bool { return m.wasDeclaredOnApp(port.value) })
	if m.placement != native || !isFirst {
		return have
	}
	for _, sidecar := range m.wanted.sidecars {
		for _, port := range sidecar.Ports {
			if isNamed(port) {
				have, m.next.Ports = append(have, item[corev1.ContainerPort]{value: port}), append(m.next.Ports, port.Name)
			}
		}
	}
	return have
}

func (m *merger) wasDeclaredOnApp(port corev1.ContainerPort) bool {
	return slices.Contains(m.previous.Ports, port.Name)
}
