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
	// Ports are the names of the sidecars' ports that an app container declares; see placement.
	Ports       []string `json:"ports,omitempty"`
	PullSecrets []string `json:"pullSecrets,omitempty"`
	// Variables are digests of name and value, so that a variable that the user has edited counts as the user's.
	Variables []string `json:"variables,omitempty"`
}

func digestOf(v corev1.EnvVar) string {
	sum := sha256.Sum256([]byte(v.Name + "=" + v.Value))
	return hex.EncodeToString(sum[:4])
}

// Target describes the cluster and the namespace for which a pod is meant. The zero value suits every supported cluster.
type Target struct {
	// NativeSidecars gives every pod native sidecars. Without it, only a pod that has to complete gets them.
	NativeSidecars bool
	// LimitRanges are those of the pod's namespace, as the API server returns them.
	LimitRanges []corev1.LimitRange
	// BeforeAdmission is true for a manifest, to which the API server has yet to add what the pod's ServiceAccount gives it.
	BeforeAdmission bool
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
	target          Target
	wanted          additions
	placement       placement
	previous, next  injectedParts
	changes         []Change
	variableDigests sets.Set[string]
}

// Merge adds the sources to the JSON of a pod or a pod template, and updates or removes the parts that an earlier merge added.
func Merge(pod []byte, sources []Source, target Target) (_ Result, err error) {
	if len(pod) > maxPodBytes {
		return Result{}, errors.New("the pod is larger than 1 MiB")
	}
	m := &merger{target: target, variableDigests: sets.New[string]()}
	if m.document, err = parse(pod); err != nil {
		return Result{}, fmt.Errorf("cannot read the pod: %w", err)
	}
	if m.wanted, err = combine(sources); err != nil {
		return Result{}, err
	}
	// If the annotation is malformed, every part of the pod counts as the user's.
	_ = json.Unmarshal([]byte(m.annotations[Annotation]), &m.previous)
	m.removeObsolete()
	m.placement = placementFor(target, m.restartPolicy)
	m.mergePullSecrets()
	if err := errors.Join(m.mergeIntoApps(), m.fitSidecars(), m.mergeSidecars(), m.mergeVolumes(), m.writeAnnotation()); err != nil {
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
	isObsolete := func(c container) bool {
		return slices.Contains(m.previous.Containers, c.value.Name) && !m.isSidecar(c.value.Name)
	}
	m.containers, m.initContainers = slices.DeleteFunc(m.containers, isObsolete), slices.DeleteFunc(m.initContainers, isObsolete)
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

// mergePullSecrets reports no Change, because a pod whose sidecar runs has no more need of them.
func (m *merger) mergePullSecrets() {
	m.pullSecrets = slices.DeleteFunc(m.pullSecrets, func(s item[corev1.LocalObjectReference]) bool {
		return slices.Contains(m.previous.PullSecrets, s.value.Name)
	})
	hasOwn := len(m.pullSecrets) > 0
	for _, want := range m.wanted.pullSecrets {
		if !slices.ContainsFunc(m.pullSecrets, func(s item[corev1.LocalObjectReference]) bool { return s.value == want }) {
			m.pullSecrets = append(m.pullSecrets, item[corev1.LocalObjectReference]{value: want})
			m.next.PullSecrets = append(m.next.PullSecrets, want.Name)
		}
	}
	if m.target.BeforeAdmission && !hasOwn && len(m.pullSecrets) > 0 {
		m.wanted.warnings = append(m.wanted.warnings, fmt.Sprintf("the pod now lists the sidecar's pull Secret, so Kubernetes will not add those of ServiceAccount %s; "+
			"if the pod's own images need them, list them in its imagePullSecrets", cmp.Or(m.account, "default")))
	}
}

func kindOf(volume string) Kind {
	if volume == render.URLVolume {
		return URLFile
	}
	return Required
}

func (m *merger) writeAnnotation() error {
	parts := m.next
	parts.Variables = sets.List(m.variableDigests)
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
