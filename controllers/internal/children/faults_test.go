package children

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func TestRequestFailed(t *testing.T) {
	services := schema.GroupResource{Resource: "services"}
	for _, tc := range []struct {
		err              error
		mayPass, routine bool
	}{
		{context.DeadlineExceeded, true, false},
		{apierrors.NewForbidden(services, "db", errors.New("exceeded quota")), true, false},
		{apierrors.NewConflict(services, "db", nil), true, true},
		{errGone, true, true},
		{apierrors.NewInvalid(kinds.Service.GroupKind(), "db", nil), false, false},
		{apierrors.NewBadRequest("denied"), false, false},
		{apierrors.NewRequestEntityTooLargeError(""), false, false},
	} {
		if fault := requestFailed(child.Service("db"), "create", tc.err); fault.MayPass() != tc.mayPass || fault.Routine != tc.routine {
			t.Errorf("%v: got %+v", tc.err, fault)
		}
	}
}

func TestNameTaken(t *testing.T) {
	const waiting = "WriteFailed: waiting for an earlier Service db to go"
	for _, tc := range []struct {
		name, ownerKind string
		// holder is the spec of the routing that has the Service, if that exists.
		holder, want string
		deleting     bool
	}{
		{name: "a stranger's", want: "NameTaken: Service db exists and does not belong to this routing"},
		{name: "being deleted", deleting: true, want: waiting},
		{name: "another controller's", ownerKind: "Database", want: "NameTaken: Service db belongs to Database other"},
		{name: "in use", ownerKind: "WorkspaceRouting", holder: m.Endpoints(m.DB), want: "NameTaken: Service db belongs to WorkspaceRouting other"},
		{name: "its routing is gone", ownerKind: "WorkspaceRouting", want: waiting},
		{name: "its routing has stopped", ownerKind: "WorkspaceRouting", holder: "stopped: true, " + m.Endpoints(m.DB), want: waiting},
		{name: "its endpoint is gone", ownerKind: "WorkspaceRouting", holder: m.Endpoints(m.Web), want: waiting},
	} {
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "db", Annotations: map[string]string{v1alpha1.AnnotationEndpointName: "db"}}}
		if tc.ownerKind != "" {
			service.OwnerReferences = []metav1.OwnerReference{{Kind: tc.ownerKind, Name: "other", Controller: new(true)}}
		}
		if tc.deleting {
			service.DeletionTimestamp = new(metav1.Now())
		}
		var holder *v1alpha1.WorkspaceRouting
		if tc.holder != "" {
			holder = m.Routing(t, tc.holder)
		}
		if fault := nameTaken(child.IDOf(service), service, holder); fault.Reason+": "+fault.Message != tc.want {
			t.Errorf("%s: got %+v", tc.name, fault)
		}
	}
}
