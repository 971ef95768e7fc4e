package status

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

const (
	// maxAttributes limits the bytes of attributes that are copied to the status, since spec and status have to fit in one object.
	maxAttributes = 64 << 10
	// maxReadAttribute is far longer than any valid value of the attributes that the controller reads.
	maxReadAttribute = 64

	attributesNote = "the attributes pass 64 KiB, so the status has only those that the controller reads"
)

// trimAttributes reports whether the attributes exceed maxAttributes, and if so keeps only those that the controller reads.
func trimAttributes(status *v1alpha1.WorkspaceRoutingStatus) bool {
	var all []*v1alpha1.ExposedEndpoint
	size := 0
	for _, endpoints := range status.ExposedEndpoints {
		for i := range endpoints {
			all = append(all, &endpoints[i])
			for key, value := range endpoints[i].Attributes {
				size += len(key) + len(value.Raw)
			}
		}
	}
	if size <= maxAttributes {
		return false
	}
	for _, e := range all {
		kept := v1alpha1.Attributes{}
		for _, key := range []string{"type", "discoverable", "secure", "appProtocol", "appHost"} {
			if value, has := e.Attributes[key]; has && len(value.Raw) <= maxReadAttribute {
				kept[key] = value
			}
		}
		e.Attributes = kept
	}
	return true
}

// WithoutEndpoints replaces a status that is too large to store. It keeps the fields that must not change while the workspace runs.
func WithoutEndpoints(full v1alpha1.WorkspaceRoutingStatus, old *v1alpha1.WorkspaceRoutingStatus, now time.Time) v1alpha1.WorkspaceRoutingStatus {
	why := finding{failed, v1alpha1.ReasonStatusNotStored, "the routing is served, but its status is too large to store, so it lists no endpoints " +
		"and nobody new can log in through class oidc; give it fewer endpoints, or shorter paths, attributes or lists of people"}
	if full.StoppedAt != nil {
		why.severity = tolerated
	}
	full.ExposedEndpoints = nil
	computed := full.Conditions
	setPhaseAndConditions(&full, old, findings{why}, now)
	for _, name := range []string{v1alpha1.ConditionPolicyApplied, v1alpha1.ConditionPodReady, v1alpha1.ConditionMaySleep} {
		if kept := meta.FindStatusCondition(computed, name); kept != nil {
			meta.SetStatusCondition(&full.Conditions, *kept)
		}
	}
	return full
}
