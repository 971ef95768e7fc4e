package inject

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// Annotation marks a pod or a ServiceAccount that has been injected, and says what in it is ours to replace.
const Annotation = "workspacerouting.io/injected"

// record is the value of a pod's Annotation.
type record struct {
	Containers []string `json:"containers,omitempty"`
	Volumes    []string `json:"volumes,omitempty"`
	// Variables are digests of name and value, so that one which the user has changed since is theirs.
	Variables []string `json:"variables,omitempty"`
}

func digestOf(v corev1.EnvVar) string {
	sum := sha256.Sum256([]byte(v.Name + "=" + v.Value))
	return hex.EncodeToString(sum[:4])
}

// Result is a pod with all that its routings have for it.
type Result struct {
	Pod []byte
	// Changes are what it lacked, or had in another form.
	Changes  []Change
	Warnings []string
}

// Change names one thing, such as "volume urls".
type Change struct {
	What string
	// In is the container, for a variable or a mount.
	In   string
	Kind Kind
}

// Kind says what goes wrong without a change. The worst comes first.
type Kind int

// The kinds of change.
const (
	Vital Kind = iota
	Variable
	URLFile
)

// These bound the work for one pod. The second also keeps each variable within what Linux passes to a program.
const (
	maxPodBytes      = 1 << 20
	maxVariableBytes = 256 << 10
)

type merger struct {
	*document
	wanted
	had     record
	changes []Change
	// inserted has the digests of our variables.
	inserted sets.Set[string]
}

// Merge takes the JSON of a pod or a pod template. What an earlier merge has put in is brought up to date.
func Merge(pod []byte, sources []Source) (_ Result, err error) {
	if len(pod) > maxPodBytes {
		return Result{}, errors.New("the pod is larger than 1 MiB")
	}
	m := &merger{inserted: sets.New[string]()}
	if m.document, err = parse(pod); err != nil {
		return Result{}, fmt.Errorf("cannot read the pod: %w", err)
	}
	if m.wanted, err = combine(sources); err != nil {
		return Result{}, err
	}
	// With a record that has been spoilt, nothing is ours.
	_ = json.Unmarshal([]byte(m.annotations[Annotation]), &m.had)
	m.dropUnwanted()
	if err := errors.Join(m.mergeIntoApps(), m.mergeSidecars(), m.mergeVolumes(), m.writeRecord()); err != nil {
		return Result{}, err
	}
	for _, s := range sources {
		if runsAs := cmp.Or(m.account, "default"); s.Account != "" && s.Account != runsAs {
			m.warnings = append(m.warnings, fmt.Sprintf("nobody can log in: WorkspaceRouting %s is for ServiceAccount %s, and the pod runs as %s", s.Routing, s.Account, runsAs))
		}
	}
	merged, err := m.encode()
	return Result{merged, m.changes, m.warnings}, err
}

func (m *merger) isSidecar(name string) bool {
	return slices.ContainsFunc(m.sidecars, func(c corev1.Container) bool { return c.Name == name })
}

func (m *merger) isDropped(volume string) bool {
	return slices.Contains(m.had.Volumes, volume) && !slices.ContainsFunc(m.wanted.volumes, func(v corev1.Volume) bool { return v.Name == volume })
}

func (m *merger) dropUnwanted() {
	m.containers = slices.DeleteFunc(m.containers, func(c item[corev1.Container]) bool {
		return slices.Contains(m.had.Containers, c.value.Name) && !m.isSidecar(c.value.Name)
	})
	m.document.volumes = slices.DeleteFunc(m.document.volumes, func(v item[corev1.Volume]) bool { return m.isDropped(v.value.Name) })
}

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

func sameVolume(have, want corev1.Volume) bool {
	if have.Secret != nil && want.Secret != nil {
		return have.Secret.SecretName == want.Secret.SecretName
	}
	return equality.Semantic.DeepDerivative(want, have)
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

func (m *merger) mergeVolumes() error {
	for _, want := range m.wanted.volumes {
		have := &m.document.volumes
		switch at := slices.IndexFunc(*have, func(v item[corev1.Volume]) bool { return v.value.Name == want.Name }); {
		case at >= 0 && sameVolume((*have)[at].value, want):
			continue
		case at < 0:
			*have = append(*have, item[corev1.Volume]{value: want})
		case slices.Contains(m.had.Volumes, want.Name):
			(*have)[at] = item[corev1.Volume]{value: want}
		default:
			return fmt.Errorf("the pod has a volume %s that is not the routing's of that name; rename or remove it", want.Name)
		}
		m.changes = append(m.changes, Change{What: "volume " + want.Name, Kind: kindOf(want.Name)})
	}
	return nil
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

func kindOf(volume string) Kind {
	if volume == render.URLVolume {
		return URLFile
	}
	return Vital
}

func (m *merger) writeRecord() error {
	r := record{Variables: sets.List(m.inserted)}
	for _, c := range m.sidecars {
		r.Containers = append(r.Containers, c.Name)
	}
	for _, v := range m.wanted.volumes {
		r.Volumes = append(r.Volumes, v.Name)
	}
	text, err := json.Marshal(r)
	if m.annotations == nil {
		m.annotations = map[string]string{}
	}
	m.annotations[Annotation] = string(text)
	return err
}
