package inject

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// apps are the user's containers.
func (m *merger) apps() (apps []*item[corev1.Container]) {
	for _, list := range [][]item[corev1.Container]{m.containers, m.initContainers} {
		for i := range list {
			if !m.isSidecar(list[i].value.Name) {
				apps = append(apps, &list[i])
			}
		}
	}
	return apps
}

func (m *merger) mergeIntoApps() error {
	size := 0
	for _, v := range m.variables {
		size += len(v.Name) + len(v.Value) + len(`{"name":"","value":""},`)
	}
	if apps := len(m.apps()); size*apps > maxVariableBytes {
		return fmt.Errorf("the variables take %d bytes in each of %d containers, and may take 256 KiB in all; use fewer endpoints or shorter paths", size, apps)
	}
	for _, app := range m.apps() {
		if err := editContainer(app, func(env *[]item[corev1.EnvVar], mounts *[]item[corev1.VolumeMount]) (err error) {
			*env = m.mergeVariables(app.value.Name, *env)
			*mounts, err = m.mergeMounts(app.value.Name, *mounts)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

// mergeVariables puts ours first, so that the user's can refer to them.
func (m *merger) mergeVariables(container string, have []item[corev1.EnvVar]) (merged []item[corev1.EnvVar]) {
	ours, theirs, had := sets.New(m.had.Variables...), sets.New[string](), map[string]string{}
	own := slices.DeleteFunc(slices.Clone(have), func(v item[corev1.EnvVar]) bool {
		if v.value.ValueFrom == nil && ours.Has(digestOf(v.value)) {
			had[v.value.Name] = v.value.Value
			return true
		}
		theirs.Insert(v.value.Name)
		return false
	})
	for _, want := range m.variables {
		if theirs.Has(want.Name) {
			continue
		}
		m.inserted.Insert(digestOf(want))
		if merged = append(merged, item[corev1.EnvVar]{value: want}); had[want.Name] != want.Value {
			m.changes = append(m.changes, Change{What: "variable " + want.Name, In: container, Kind: Variable})
		}
	}
	return append(merged, own...)
}

func (m *merger) mergeMounts(container string, have []item[corev1.VolumeMount]) ([]item[corev1.VolumeMount], error) {
	have = slices.DeleteFunc(have, func(mount item[corev1.VolumeMount]) bool { return m.isDropped(mount.value.Name) })
	for _, want := range m.mounts {
		switch at := slices.IndexFunc(have, func(mount item[corev1.VolumeMount]) bool { return mount.value.MountPath == want.MountPath }); {
		case at < 0:
			have = append(have, item[corev1.VolumeMount]{value: want})
			m.changes = append(m.changes, Change{What: "the mount at " + want.MountPath, In: container, Kind: kindOf(want.Name)})
		case have[at].value.Name != want.Name:
			return have, fmt.Errorf("container %s mounts volume %s at %s, where the routing's volume %s goes; use another path", container, have[at].value.Name, want.MountPath, want.Name)
		}
	}
	return have, nil
}
