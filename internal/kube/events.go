package kube

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"

	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// maxNote is the API server's limit on the length of an Event's note.
const maxNote = 1024

// Warn records a Warning Event.
func Warn(recorder events.EventRecorder, about runtime.Object, reason, message string) {
	recorder.Eventf(about, nil, corev1.EventTypeWarning, reason, "Reconcile", "%s", status.Truncate(message, maxNote))
}
