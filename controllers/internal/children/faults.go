package children

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/sleep"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

// maxMessage limits a fault's message, because the API server's error may quote the whole object.
const maxMessage = 1024

func requestFailed(id child.ID, verb string, err error) *child.Fault {
	fault := &child.Fault{
		Reason:  v1alpha1.ReasonWriteFailed,
		Message: status.Truncate(fmt.Sprintf("cannot %s %s: %v", verb, id, err), maxMessage),
		Benign:  kube.IsBenign(err) || errors.Is(err, errGone),
	}
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || kube.IsTooLarge(err) {
		fault.Reason = v1alpha1.ReasonRejected
	}
	fault.Persistent = !fault.IsTransient() || apierrors.IsForbidden(err)
	return fault
}

// nameTaken returns the fault for a child whose name is held by an object that the routing does not own.
func nameTaken(id child.ID, object client.Object, beingFreed bool) *child.Fault {
	fault := &child.Fault{Reason: v1alpha1.ReasonNameTaken, Benign: true}
	switch owner := metav1.GetControllerOfNoCopy(object); {
	case beingFreed:
		fault.Reason, fault.Message = v1alpha1.ReasonWriteFailed, fmt.Sprintf("waiting for an earlier %s to go", id)
	case owner != nil:
		fault.Message = fmt.Sprintf("%s belongs to %s %s", id, owner.Kind, owner.Name)
	default:
		fault.Message = fmt.Sprintf("%s exists and does not belong to this routing", id)
	}
	return fault
}

// isGivingUp reports whether a routing is about to release a child, because it is being deleted or no longer needs the child.
func isGivingUp(routing *v1alpha1.WorkspaceRouting, object client.Object) bool {
	if routing.DeletionTimestamp != nil {
		return true
	}
	if kinds.Of(object) != kinds.Service || !render.IsDiscoverable(object) {
		return false
	}
	name := object.GetAnnotations()[v1alpha1.AnnotationEndpointName]
	for _, endpoints := range routing.Spec.Endpoints {
		for i := range endpoints {
			if e := &endpoints[i]; e.Name == name && e.IsDiscoverable() && e.Exposure != v1alpha1.ExposureNone {
				return sleep.IsStopped(routing)
			}
		}
	}
	return true
}

const maxFields = 3

// difference names the first few fields in which two objects differ. It shows no values, because those may be secret.
func difference(before, after solver.Object) string {
	was, _ := json.Marshal(before)
	is, _ := json.Marshal(after)
	fields := differingFields("", was, is)
	if len(fields) > maxFields {
		fields = append(fields[:maxFields], "more")
	}
	return strings.Join(fields, ", ")
}

func differingFields(path string, a, b json.RawMessage) (fields []string) {
	if bytes.Equal(a, b) {
		return nil
	}
	inA, inB := fieldsOf(a), fieldsOf(b)
	for _, name := range sets.List(sets.KeySet(inA).Union(sets.KeySet(inB))) {
		fields = append(fields, differingFields(strings.TrimPrefix(path+"."+name, "."), inA[name], inB[name])...)
	}
	if fields == nil {
		return []string{path}
	}
	return fields
}

// fieldsOf returns the fields of a JSON object, and nothing for any other value.
func fieldsOf(value json.RawMessage) (fields map[string]json.RawMessage) {
	_ = json.Unmarshal(value, &fields)
	return fields
}
