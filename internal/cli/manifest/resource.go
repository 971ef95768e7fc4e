package manifest

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"
)

// podPaths has the kinds that are pods or have a pod template, with the fields that lead to the pod.
var podPaths = map[schema.GroupKind][]string{
	{Kind: "Pod"}:                        {},
	{Group: "apps", Kind: "Deployment"}:  {"spec", "template"},
	{Group: "apps", Kind: "StatefulSet"}: {"spec", "template"},
	{Group: "apps", Kind: "ReplicaSet"}:  {"spec", "template"},
	{Group: "apps", Kind: "DaemonSet"}:   {"spec", "template"},
	{Group: "batch", Kind: "Job"}:        {"spec", "template"},
	{Group: "batch", Kind: "CronJob"}:    {"spec", "jobTemplate", "spec", "template"},
}

// Resource is an object of any kind, kept whole so that it can be printed again.
type Resource struct {
	// Source names the file and the document, for messages.
	Source string
	// JSON is the whole object, without defaults.
	JSON []byte

	Kind, Name string
	// Namespace is the object's own, or else the default that applies to it.
	Namespace string
	// Labels are read only for workloads and ServiceAccounts.
	Labels map[string]string

	// At most one of these is set: for a WorkspaceRouting, a kind in podPaths or a ServiceAccount.
	Routing   *Routing
	Pod       *Pod
	IsAccount bool
}

// Pod is a pod, or the pod template in a workload.
type Pod struct {
	// Path lists the fields that lead from the resource to the pod.
	Path   []string
	Labels map[string]string
}

// Resources returns the valid objects in the file, even if others have problems. The namespace is as for Routings.
func (f File) Resources(namespace string) ([]Resource, error) {
	return collect(f, "object", func(*document) bool { return true }, func(d *document) (Resource, []string) { return readResource(d, namespace) })
}

func readResource(d *document, namespace string) (Resource, []string) {
	r := Resource{Source: d.source, Kind: d.GetKind(), Name: d.GetName(), Namespace: cmp.Or(d.GetNamespace(), namespace, metav1.NamespaceDefault)}
	err := checkValues(d.Object)
	if err == nil {
		r.JSON, err = json.Marshal(d.Object)
	}
	if err != nil {
		return r, []string{err.Error()}
	}

	var problems []string
	kind := d.GroupVersionKind().GroupKind()
	switch path, hasPod := podPaths[kind]; {
	case d.isMeantAsRouting():
		r.Routing = &Routing{}
		*r.Routing, problems = admitRouting(d, namespace)
	case kind == schema.GroupKind{Kind: "ServiceAccount"}:
		r.IsAccount = true
		r.Labels, problems = readLabels(d.Object, nil)
	case hasPod:
		r.Pod = &Pod{Path: path}
		if r.Labels, problems = readLabels(d.Object, nil); problems == nil {
			r.Pod.Labels, problems = readLabels(d.Object, path)
		}
	}
	return r, problems
}

// readLabels returns the labels of the object at a path. A missing object is not a problem here: the API server reports it.
func readLabels(resource object, path []string) (map[string]string, []string) {
	path = append(slices.Clip(path), "metadata")
	metadata, _, _ := unstructured.NestedFieldNoCopy(resource, path...)
	// The other fields are decoded too, because inject rewrites them and would silently lose a value of the wrong type.
	var decoded struct {
		Namespace   string            `json:"namespace"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	}
	if _, err := decode(metadata, &decoded); err != nil {
		return nil, []string{describeDecoding(strings.Join(path, "."), err)}
	}
	return decoded.Labels, nil
}

// Object returns a copy of the resource to edit and print.
func (r *Resource) Object() (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{}
	return u, kjson.UnmarshalCaseSensitivePreserveInts(r.JSON, &u.Object)
}
