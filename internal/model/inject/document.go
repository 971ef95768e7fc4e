package inject

import (
	"encoding/json"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kjson "sigs.k8s.io/json"
)

// A cluster may be newer than our types. So a pod stays as the JSON that it came as, except for what we put in or take out.

// fields is a JSON object.
type fields map[string]json.RawMessage

func get[T any](f fields, name string, into *T) error {
	if f[name] == nil {
		return nil
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(f[name], into)
}

// setList leaves out an empty list, unless the user has written one.
func setList[T any](f fields, name string, list []T) (err error) {
	if len(list) > 0 {
		f[name], err = json.Marshal(list)
	} else if string(f[name]) != "[]" {
		delete(f, name)
	}
	return err
}

// item is an element of a list: what we understand of it, and what it came as, if it is not ours.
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

// document is a pod, or a pod template.
type document struct {
	top, metadata, spec        fields
	annotations                map[string]string
	account                    string
	containers, initContainers []item[corev1.Container]
	volumes                    []item[corev1.Volume]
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
		get(d.spec, "containers", &d.containers), get(d.spec, "initContainers", &d.initContainers), get(d.spec, "volumes", &d.volumes))
	if err == nil && len(d.containers) == 0 {
		err = errors.New("it has no container")
	}
	return d, err
}

func (d *document) encode() (_ []byte, err error) {
	if d.metadata == nil {
		d.metadata = fields{}
	}
	errs := []error{setList(d.spec, "containers", d.containers), setList(d.spec, "initContainers", d.initContainers), setList(d.spec, "volumes", d.volumes)}
	d.metadata["annotations"], err = json.Marshal(d.annotations)
	errs = append(errs, err)
	for name, value := range map[string]fields{"metadata": d.metadata, "spec": d.spec} {
		d.top[name], err = json.Marshal(value)
		errs = append(errs, err)
	}
	pod, err := json.Marshal(d.top)
	return pod, errors.Join(append(errs, err)...)
}

// editContainer changes a container's variables and mounts.
func editContainer(c *item[corev1.Container], edit func(env *[]item[corev1.EnvVar], mounts *[]item[corev1.VolumeMount]) error) (err error) {
	var f fields
	var env []item[corev1.EnvVar]
	var mounts []item[corev1.VolumeMount]
	if err := json.Unmarshal(c.raw, &f); err != nil || f == nil {
		return errors.New("a container is not an object")
	}
	if err := errors.Join(get(f, "env", &env), get(f, "volumeMounts", &mounts)); err != nil {
		return err
	}
	if err := errors.Join(edit(&env, &mounts), setList(f, "env", env), setList(f, "volumeMounts", mounts)); err != nil {
		return err
	}
	c.raw, err = json.Marshal(f)
	return err
}
