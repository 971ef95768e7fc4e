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
		if fault := requestFailed(child.Service("db"), "create", tc.err); fault.IsTransient() != tc.mayPass || fault.Benign != tc.routine {
			t.Errorf("%v: got %+v", tc.err, fault)
		}
	}
}

func TestIsGivingUp(t *testing.T) {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "db", Annotations: map[string]string{v1alpha1.AnnotationEndpointName: "db"}}}
	for spec, want := range map[string]bool{
		m.Endpoints(m.DB): false, "stopped: true, " + m.Endpoints(m.DB): true, m.Endpoints(m.Web): true,
		m.Endpoints(`{name: db, targetPort: 1}`): true, m.Endpoints(`{name: db, targetPort: 1, exposure: none, attributes: {discoverable: true}}`): true,
	} {
		routing := m.Routing(t, spec)
		if got := isGivingUp(routing, service); got != want {
			t.Errorf("%s: got %t", spec, got)
		}
		if isGivingUp(routing, &corev1.Service{}) {
			t.Errorf("%s: gives up its own Service", spec)
		}
		if routing.DeletionTimestamp = new(metav1.Now()); !isGivingUp(routing, &corev1.Secret{}) {
			t.Errorf("%s: keeps a child while it is being deleted", spec)
		}
	}
}
