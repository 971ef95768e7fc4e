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

// Change names one thing, such as "variable WORKSPACE_URL".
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

func sameVolume(have, want corev1.Volume) bool {
	if have.Secret != nil && want.Secret != nil {
		return have.Secret.SecretName == want.Secret.SecretName
	}
	return equality.Semantic.DeepDerivative(want, have)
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
