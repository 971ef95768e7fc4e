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
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// Annotation on a pod or a ServiceAccount lists the injected parts, which a later merge may replace or remove.
const Annotation = "workspacerouting.io/injected"

// injectedParts is the value of a pod's Annotation.
type injectedParts struct {
	Containers []string `json:"containers,omitempty"`
	Volumes    []string `json:"volumes,omitempty"`
	// Variables are digests of name and value, so that a variable that the user has edited counts as the user's.
	Variables []string `json:"variables,omitempty"`
}

func digestOf(v corev1.EnvVar) string {
	sum := sha256.Sum256([]byte(v.Name + "=" + v.Value))
	return hex.EncodeToString(sum[:4])
}

// Result is a pod into which the additions of its routings have been merged.
type Result struct {
	Pod []byte
	// Changes are the parts that were missing or outdated before the merge.
	Changes  []Change
	Warnings []string
}

// Change is one part of a pod that a merge has added or replaced.
type Change struct {
	Description string // such as "variable WORKSPACE_URL"
	Container   string // set only for a variable or a mount
	Kind        Kind
}

// Kind says how much a pod needs a change. A lower value is more important.
type Kind int

// A pod does not work without a Required change. Without the other kinds, its app only lacks the URLs.
const (
	Required Kind = iota
	Variable
	URLFile
)

// These limits bound the work for one pod. maxVariableBytes also keeps each variable small enough for Linux to pass to a program.
const (
	maxPodBytes      = 1 << 20
	maxVariableBytes = 256 << 10
)

type merger struct {
	*document
	wanted          additions
	previous        injectedParts
	changes         []Change
	variableDigests sets.Set[string]
}

// Merge adds the sources to the JSON of a pod or a pod template, and updates or removes the parts that an earlier merge added.
func Merge(pod []byte, sources []Source) (_ Result, err error) {
	if len(pod) > maxPodBytes {
		return Result{}, errors.New("the pod is larger than 1 MiB")
	}
	m := &merger{variableDigests: sets.New[string]()}
	if m.document, err = parse(pod); err != nil {
		return Result{}, fmt.Errorf("cannot read the pod: %w", err)
	}
	if m.wanted, err = combine(sources); err != nil {
		return Result{}, err
	}
	// If the annotation is malformed, every part of the pod counts as the user's.
	_ = json.Unmarshal([]byte(m.annotations[Annotation]), &m.previous)
	m.removeObsolete()
	if err := errors.Join(m.mergeIntoApps(), m.mergeSidecars(), m.mergeVolumes(), m.writeAnnotation()); err != nil {
		return Result{}, err
	}
	for _, s := range sources {
		if runsAs := cmp.Or(m.account, "default"); s.Account != "" && s.Account != runsAs {
			m.wanted.warnings = append(m.wanted.warnings, fmt.Sprintf("nobody can log in: WorkspaceRouting %s is for ServiceAccount %s, and the pod runs as %s", s.Routing, s.Account, runsAs))
		}
	}
	merged, err := m.encode()
	return Result{merged, m.changes, m.wanted.warnings}, err
}

func (m *merger) isSidecar(name string) bool {
	return slices.ContainsFunc(m.wanted.sidecars, func(c corev1.Container) bool { return c.Name == name })
}

func (m *merger) isObsoleteVolume(volume string) bool {
	return slices.Contains(m.previous.Volumes, volume) && !slices.ContainsFunc(m.wanted.volumes, func(v corev1.Volume) bool { return v.Name == volume })
}

func (m *merger) removeObsolete() {
	m.containers = slices.DeleteFunc(m.containers, func(c container) bool {
		return slices.Contains(m.previous.Containers, c.value.Name) && !m.isSidecar(c.value.Name)
	})
	m.volumes = slices.DeleteFunc(m.volumes, func(v item[corev1.Volume]) bool { return m.isObsoleteVolume(v.value.Name) })
}

// sameVolume compares whether a Secret is optional only if the pod changes anyway, since that alone is not worth a restart.
func sameVolume(have, want corev1.Volume, podChanges bool) bool {
	if have.Secret != nil && want.Secret != nil {
		return have.Secret.SecretName == want.Secret.SecretName && (!podChanges || ptr.Deref(have.Secret.Optional, false) == ptr.Deref(want.Secret.Optional, false))
	}
	return equality.Semantic.DeepDerivative(want, have)
}

func (m *merger) mergeVolumes() error {
	podChanges := slices.ContainsFunc(m.changes, func(c Change) bool { return c.Kind == Required })
	for _, want := range m.wanted.volumes {
		switch at := slices.IndexFunc(m.volumes, func(v item[corev1.Volume]) bool { return v.value.Name == want.Name }); {
		case at >= 0 && sameVolume(m.volumes[at].value, want, podChanges && slices.Contains(m.previous.Volumes, want.Name)):
			continue
		case at < 0:
			m.volumes = append(m.volumes, item[corev1.Volume]{value: want})
		case slices.Contains(m.previous.Volumes, want.Name):
			m.volumes[at] = item[corev1.Volume]{value: want}
		default:
			return fmt.Errorf("the pod has a volume %s that is not the routing's of that name; rename or remove it", want.Name)
		}
		m.changes = append(m.changes, Change{Description: "volume " + want.Name, Kind: kindOf(want.Name)})
	}
	return nil
}

func kindOf(volume string) Kind {
	if volume == render.URLVolume {
		return URLFile
	}
	return Required
}

func (m *merger) writeAnnotation() error {
	parts := injectedParts{Variables: sets.List(m.variableDigests)}
	for _, c := range m.wanted.sidecars {
		parts.Containers = append(parts.Containers, c.Name)
	}
	for _, v := range m.wanted.volumes {
		parts.Volumes = append(parts.Volumes, v.Name)
	}
	text, err := json.Marshal(parts)
	m.annotations = labels.Merge(m.annotations, labels.Set{Annotation: string(text)})
	return err
}
