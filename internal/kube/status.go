package kube

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// UpdateStatus writes a custom resource's status, provided that the object's resourceVersion is current. It does not send
// the spec, which may be large or may not survive our encoding unchanged, and it does not decode the response.
func UpdateStatus[S any](ctx context.Context, c *Client, object client.Object, status S) error {
	k := kinds.Of(object)
	body, err := json.Marshal(struct {
		metav1.TypeMeta
		Metadata metav1.Object `json:"metadata"`
		Status   S             `json:"status"`
	}{metav1.TypeMeta{APIVersion: k.GroupVersion().String(), Kind: k.Kind}, object.(metav1.ObjectMetaAccessor).GetObjectMeta(), status})
	if err != nil {
		return err
	}
	request := c.raw.Put().AbsPath(apiPath(k)).Namespace(object.GetNamespace()).Resource(k.Resource).Name(object.GetName()).SubResource("status")
	// The CRD of an earlier release lacks some fields, and the API server would otherwise send a warning for the log with each write.
	request = request.Param("fieldValidation", metav1.FieldValidationIgnore)
	return c.countError(object, request.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error())
}

// maxNote is the API server's limit on the length of an Event's note.
const maxNote = 1024

// Warn records a Warning Event.
func Warn(recorder events.EventRecorder, about runtime.Object, reason, message string) {
	recorder.Eventf(about, nil, corev1.EventTypeWarning, reason, "Reconcile", "%s", status.Truncate(message, maxNote))
}

// Inform records a Normal Event.
func Inform(recorder events.EventRecorder, about runtime.Object, reason, message string) {
	recorder.Eventf(about, nil, corev1.EventTypeNormal, reason, "Reconcile", "%s", status.Truncate(message, maxNote))
}
