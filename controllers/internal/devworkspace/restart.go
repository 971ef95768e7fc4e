package devworkspace

import (
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
)

// annotationGeneration has the DevWorkspace's generation on its WorkspaceRouting, as of the adapter's last pass.
const annotationGeneration = "workspacerouting.io/devworkspace-generation"

// recordGeneration notes a DevWorkspace's generation on its routing, and reports whether that is reason enough to write the routing.
//
// A stop and a start that the adapter misses never reach the routing's spec, and would leave its ports on demand open. They
// advance the DevWorkspace's generation by two, so any such step is recorded as a possible restart. A routing from an earlier
// release gets the annotation with its next write, so that an upgrade writes nothing.
func recordGeneration(routing *v1alpha1.WorkspaceRouting, generation int64, now time.Time) (needsWrite bool) {
	recorded, err := strconv.ParseInt(routing.Annotations[annotationGeneration], 10, 64)
	if generation == 0 || generation == recorded {
		return false
	}
	metav1.SetMetaDataAnnotation(&routing.ObjectMeta, annotationGeneration, strconv.FormatInt(generation, 10))
	if err == nil && generation > recorded+1 {
		metav1.SetMetaDataAnnotation(&routing.ObjectMeta, share.AnnotationRestartedBy, now.UTC().Format(time.RFC3339))
	}
	return err == nil
}
