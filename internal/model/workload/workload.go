// Package workload describes the kinds of object that run a workspace's pods: how to read whether one is stopped, and the patch
// that stops or starts it.
package workload

import (
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// Kind is one kind of workload.
type Kind struct {
	*kinds.Kind
	// Label is the label whose value names the routing. It is empty if the kind consents in another way.
	Label string
	// Subresource is where the patch goes. With scale, the controller needs no right to change a pod template.
	Subresource string

	read  func(metav1.Object) Summary
	patch func(Change, time.Time) patch
}

func reader[O metav1.Object](read func(O) Summary) func(metav1.Object) Summary {
	return func(object metav1.Object) Summary { return read(object.(O)) }
}

// Summary is what the controller keeps of a workload.
type Summary struct {
	// Routing is the name of the routing that may stop and start the workload. It is empty if there is no consent.
	Routing string
	// Replicas is 0 for a stopped workload, and 1 for a running one of a kind that has no replicas.
	Replicas int32
	// Erased names the volumes whose files a stop erases.
	Erased string
	// Refusal says why the workload's own controller cannot create a pod.
	Refusal string
}

// Summarize reads an object of this kind.
func (k *Kind) Summarize(object metav1.Object) Summary {
	s := k.read(object)
	if k.Label != "" {
		s.Routing = object.GetLabels()[k.Label]
	}
	if s.Routing == "" {
		return Summary{}
	}
	s.Erased, s.Refusal = fmt.Sprintf("%.300s", s.Erased), fmt.Sprintf("%.500s", s.Refusal)
	return s
}

// Workload is one object in a routing's namespace.
type Workload struct {
	Kind            *Kind
	Name            string
	UID             types.UID
	ResourceVersion string
	Summary
}

func (w Workload) String() string { return w.Kind.Kind.Kind + " " + w.Name }

// Change stops a workload, or starts it with a number of replicas.
type Change struct {
	Workload Workload
	Replicas int32
	// IsForIdleness marks a stop that some kinds record as such.
	IsForIdleness bool
}

// patch has every field that the controller ever writes to a workload.
type patch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Replicas      *int32 `json:"replicas,omitempty"`
		OperatingMode string `json:"operatingMode,omitempty"`
		Started       *bool  `json:"started,omitempty"`
	} `json:"spec,omitzero"`
}

// setAnnotation sets an annotation if it is wanted, and otherwise removes it.
func (p *patch) setAnnotation(key, value string, isWanted bool) {
	p.Metadata.Annotations = map[string]*string{key: nil}
	if isWanted {
		p.Metadata.Annotations[key] = &value
	}
}

// Patch returns the change as a JSON merge patch. Its resource version makes it fail if the consent has been withdrawn meanwhile.
func (c Change) Patch(now time.Time) []byte {
	p := c.Workload.Kind.patch(c, now)
	p.Metadata.ResourceVersion = c.Workload.ResourceVersion
	text, _ := json.Marshal(p) // Strings and numbers always encode.
	return text
}
