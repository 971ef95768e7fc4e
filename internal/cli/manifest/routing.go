package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

const (
	routingKind = "WorkspaceRouting"
	// What etcd stores by default.
	maxRoutingSize = 1536 << 10
)

// Routing is a routing that the API server would accept, with its defaults and without status or server metadata.
type Routing struct {
	*v1alpha1.WorkspaceRouting
	// Source says where it was read, for messages.
	Source string
}

// Routings returns the sound routings in the file, even if others have problems. It passes over other kinds.
// The namespace may be empty, and works like kubectl's --namespace.
func (f File) Routings(namespace string) ([]Routing, error) {
	resources, problems := f.resources()
	var routings []Routing
	for _, d := range resources {
		// Half a match is a typo and not someone else's kind.
		if !strings.EqualFold(d.GetKind(), routingKind) && d.GroupVersionKind().Group != v1alpha1.GroupVersion.Group {
			continue
		}
		routing, found := admitRouting(d, namespace)
		for _, problem := range found {
			problems = append(problems, d.errorf("%s", problem))
		}
		if len(found) == 0 {
			routings = append(routings, routing)
		}
	}
	if len(routings)+len(problems) == 0 {
		return nil, f.lacks(routingKind, resources)
	}
	return routings, errors.Join(problems...)
}

func admitRouting(d *document, namespace string) (Routing, []string) {
	if d.GetKind() != routingKind {
		return Routing{}, []string{fmt.Sprintf("kind: %q must be %s", d.GetKind(), routingKind)}
	}
	schema, err := routingSchema()
	if err != nil {
		return Routing{}, []string{"the built-in CRD is broken: " + err.Error()}
	}
	var problems []string
	if want := v1alpha1.GroupVersion.String(); d.GetAPIVersion() != want {
		problems = append(problems, fmt.Sprintf("apiVersion: %q must be %s", d.GetAPIVersion(), want))
	}
	if own := d.GetNamespace(); own != "" && namespace != "" && own != namespace {
		problems = append(problems, fmt.Sprintf("metadata.namespace: %q differs from --namespace %q", own, namespace))
	}
	if problems = append(problems, schema.check(d.Object)...); len(problems) > 0 {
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
	return Routing{&routing, d.source}, nil
}

// decode fills a struct from an object, and returns the object's size as JSON.
func decode[T any](from object, to *T) (int, error) {
	data, err := json.Marshal(from)
	if err != nil {
		return 0, err
	}
	return len(data), kjson.UnmarshalCaseSensitivePreserveInts(data, to)
}
