package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

const routingKind = "WorkspaceRouting"

// Routing is a routing that the API server would accept, with its defaults and without status or server metadata.
type Routing struct {
	*v1alpha1.WorkspaceRouting
	// Source names the file and the document, for messages.
	Source string
	// Size is the routing's length as JSON.
	Size int
	// Notes tell the user which parts of the input the routing omits. Each starts with its source.
	Notes []string
}

// Routings returns the valid routings in the file, even if others have problems. It ignores other kinds.
// The namespace may be empty, and works like kubectl's --namespace.
func (f File) Routings(namespace string) ([]Routing, error) {
	return collect(f, routingKind, (*document).isMeantAsRouting, func(d *document) (Routing, []string) { return admitRouting(d, namespace) })
}

// isMeantAsRouting is true if either the kind or the API group matches, so that a typo in the other is reported and not ignored.
func (d *document) isMeantAsRouting() bool {
	for _, kind := range []*kinds.Kind{kinds.WorkspaceShare, kinds.WorkspaceBlock, kinds.WorkspaceSignOut, kinds.WorkspaceRequest} {
		if d.GroupVersionKind() == kind.GroupVersionKind {
			return false
		}
	}
	return strings.EqualFold(d.GetKind(), routingKind) || d.GroupVersionKind().Group == v1alpha1.GroupVersion.Group
}

// admitRouting validates a routing and applies its defaults, as the API server would.
func admitRouting(d *document, namespace string) (Routing, []string) {
	if d.GetKind() != routingKind {
		return Routing{}, []string{fmt.Sprintf("kind: %q must be %s", d.GetKind(), routingKind)}
	}
	delete(d.Object, "status")
	if err := checkValues(d.Object); err != nil {
		return Routing{}, []string{err.Error()}
	}
	var problems []string
	if want := v1alpha1.GroupVersion.String(); d.GetAPIVersion() != want {
		problems = append(problems, fmt.Sprintf("apiVersion: %q must be %s", d.GetAPIVersion(), want))
	}
	if own := d.GetNamespace(); own != "" && namespace != "" && own != namespace {
		problems = append(problems, fmt.Sprintf("metadata.namespace: %q differs from --namespace %q", own, namespace))
	}
	if problems = append(problems, checkSchema(d.Object)...); len(problems) > 0 {
		return Routing{}, problems
	}

	var routing v1alpha1.WorkspaceRouting
	size, err := decode(d.Object, &routing)
	if err != nil {
		return Routing{}, []string{describeDecoding("", err)}
	}
	if problems := checkRules(&routing.Spec); len(problems) > 0 {
		return Routing{}, problems
	}
	if size > maxRoutingSize {
		return Routing{}, []string{fmt.Sprintf("too large: a cluster stores at most %d KiB for one object", maxRoutingSize>>10)}
	}
	delete(routing.Annotations, corev1.LastAppliedConfigAnnotation)
	routing.ObjectMeta = metav1.ObjectMeta{
		Name:        routing.Name,
		Namespace:   cmp.Or(routing.Namespace, namespace, metav1.NamespaceDefault),
		Labels:      routing.Labels,
		Annotations: routing.Annotations,
	}
	return Routing{WorkspaceRouting: &routing, Source: d.source, Size: size}, nil
}

// decode fills a struct from a JSON value, and returns the value's size as JSON.
func decode[T any](from any, to *T) (int, error) {
	data, err := json.Marshal(from)
	if err != nil {
		return 0, err
	}
	return len(data), kjson.UnmarshalCaseSensitivePreserveInts(data, to)
}
