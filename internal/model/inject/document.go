package inject

import (
	"encoding/json"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kjson "sigs.k8s.io/json"
)

// fields is a JSON object whose values have not been decoded.
type fields map[string]json.RawMessage

func get[T any](f fields, name string, into *T) error {
	if f[name] == nil {
		return nil
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(f[name], into)
}

func set[T any](f fields, name string, value T) (err error) {
	f[name], err = json.Marshal(value)
	return err
}

// setList omits an empty list, unless the user wrote the field as an empty list.
func setList[T any](f fields, name string, list []T) error {
	if len(list) > 0 {
		return set(f, name, list)
	}
	if string(f[name]) != "[]" {
		delete(f, name)
	}
	return nil
}

// setPath sets a field of a nested object, and creates the objects on the way.
func setPath[T any](f fields, value T, path ...string) error {
	if len(path) == 1 {
		return set(f, path[0], value)
	}
	var inner fields
	if err := get(f, path[0], &inner); err != nil {
		return err
	} else if inner == nil {
		inner = fields{}
	}
	return errors.Join(setPath(inner, value, path[1:]...), set(f, path[0], inner))
}

// item is a decoded list element together with its original JSON, which is nil for an element that the merge adds.
type item[T any] struct {
	value T
	raw   json.RawMessage
}

func (i *item[T]) UnmarshalJSON(data []byte) error {
	i.raw = slices.Clone(data)
	return kjson.UnmarshalCaseSensitivePreserveInts(data, &i.value)
}

func (i item[T]) MarshalJSON() ([]byte, error) {
	if i.raw != nil {
		return i.raw, nil
	}
	return json.Marshal(i.value)
}

type container = item[corev1.Container]

// document is a pod or a pod template. It keeps the original JSON, because the cluster may have fields that our types lack.
type document struct {
	top, metadata, spec        fields
	annotations                map[string]string
	account                    string
	containers, initContainers []container
	volumes                    []item[corev1.Volume]
	pullSecrets                []item[corev1.LocalObjectReference]

	// These are only read.
	restartPolicy   corev1.RestartPolicy
	os              corev1.PodOS
	securityContext corev1.PodSecurityContext
	resources       corev1.ResourceRequirements
}

func parse(pod []byte) (*document, error) {
	d := &document{}
	if err := json.Unmarshal(pod, &d.top); err != nil {
		return nil, err
	}
	if err := errors.Join(get(d.top, "metadata", &d.metadata), get(d.top, "spec", &d.spec)); err != nil {
		return nil, err
	}
	err := errors.Join(get(d.metadata, "annotations", &d.annotations), get(d.spec, "serviceAccountName", &d.account),
		get(d.spec, "containers", &d.containers), get(d.spec, "initContainers", &d.initContainers), get(d.spec, "volumes", &d.volumes),
		get(d.spec, "imagePullSecrets", &d.pullSecrets), get(d.spec, "restartPolicy", &d.restartPolicy), get(d.spec, "os", &d.os),
		get(d.spec, "securityContext", &d.securityContext), get(d.spec, "resources", &d.resources))
	if err == nil && len(d.containers) == 0 {
		err = errors.New("it has no container")
	}
	return d, err
}

func (d *document) encode() ([]byte, error) {
	if d.metadata == nil {
		d.metadata = fields{}
	}
	err := errors.Join(setList(d.spec, "containers", d.containers), setList(d.spec, "initContainers", d.initContainers),
		setList(d.spec, "volumes", d.volumes), setList(d.spec, "imagePullSecrets", d.pullSecrets), set(d.metadata, "annotations", d.annotations))
	if err := errors.Join(err, set(d.top, "metadata", d.metadata), set(d.top, "spec", d.spec)); err != nil {
		return nil, err
	}
	return json.Marshal(d.top)
}
