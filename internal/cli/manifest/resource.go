package manifest

import (
	"cmp"
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"
)

// podPaths has the kinds that are or make pods, with the fields that lead to the pod.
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
	// Source says where it was read, for messages.
	Source string
	// JSON is all of it, as it was written.
	JSON []byte

	Kind, Name string
	// Namespace is its own, or else the one that it would get.
	Namespace string
	// Labels are read only for workloads and ServiceAccounts.
	Labels map[string]string

	// These say what it is, if anything that we know.
	Routing   *Routing
	Pod       *Pod
	IsAccount bool
}

// Pod is a pod, or the pod template in a workload.
type Pod struct {
	// Path is the fields that lead to it.
	Path   []string
	Labels map[string]string
}

// Resources returns the sound objects in the file, even if others have problems. The namespace is as for Routings.
func (f File) Resources(namespace string) ([]Resource, error) {
	var problems Problems
	var resources []Resource
	for _, d := range f.resources(&problems) {
		if problems.Full() {
			break
		}
		resource, found := readResource(d, namespace)
		if problems.Add(d.source, found...); len(found) == 0 {
			resources = append(resources, resource)
		}
	}
	if len(resources) == 0 && problems.Err() == nil {
		problems.Add(f.Name, lacks("object", nil))
	}
	return resources, problems.Err()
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
		if r.Labels, problems = readLabels(d.Object, nil); problems == nil {
			r.Pod, problems = readPod(d.Object, path)
		}
	}
	return r, problems
}

// readPod leaves a missing template for the API server to complain of.
func readPod(workload object, path []string) (*Pod, []string) {
	found, _, _ := unstructured.NestedFieldNoCopy(workload, path...)
	template, _ := found.(object)
	labels, problems := readLabels(template, path)
	return &Pod{Path: path, Labels: labels}, problems
}

// described has the metadata that is read or rewritten, so that a wrong type in it is an error and not a loss.
type described struct {
	Metadata struct {
		Namespace   string            `json:"namespace"`
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
}

func readLabels(o object, path []string) (map[string]string, []string) {
	var read described
	if _, err := decode(object{"metadata": o["metadata"]}, &read); err != nil {
		return nil, []string{describeDecoding(strings.Join(path, "."), err)}
	}
	return read.Metadata.Labels, nil
}

// Object returns a copy of the resource to edit and print.
func (r *Resource) Object() (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{}
	return u, kjson.UnmarshalCaseSensitivePreserveInts(r.JSON, &u.Object)
}
