package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// object is the form in which the API server's libraries take a resource.
type object = map[string]any

// document is one YAML or JSON document, or one item of a list.
type document struct {
	unstructured.Unstructured
	// source names the file, and the place in it if it holds more than this.
	source string
}

func (d *document) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", d.source, fmt.Errorf(format, args...))
}

// documents returns the documents that are not empty. It returns those that it could read even if there are problems.
func (f File) documents() ([]*document, []error) {
	text, err := f.text()
	if err != nil {
		return nil, []error{err}
	}
	var problems []error
	encoded, isJSON := splitJSON(text)
	if !isJSON {
		encoded, problems = splitYAML(text)
		for i, problem := range problems {
			problems[i] = fmt.Errorf("%s: %s", f.Name, strings.TrimPrefix(problem.Error(), "yaml: "))
		}
	}
	encoded = slices.DeleteFunc(encoded, func(data []byte) bool { return string(data) == "null" })

	var documents []*document
	for i, data := range encoded {
		d := &document{source: f.Name}
		if len(encoded) > 1 {
			d.source = fmt.Sprintf("%s, document %d", f.Name, i+1)
		}
		if data[0] != '{' {
			problems = append(problems, d.errorf("not an object: expected fields such as kind: or schemaVersion:"))
			continue
		}
		duplicates, err := kjson.UnmarshalStrict(data, &d.Object)
		if err != nil {
			problems = append(problems, d.errorf("%w", err))
			continue
		}
		for _, duplicate := range duplicates {
			problems = append(problems, d.errorf("%w", duplicate))
		}
		documents = append(documents, d)
	}
	return documents, problems
}

// splitJSON takes what a YAML parser does not: surrogate pairs, and objects in a row as jq prints them.
func splitJSON(text []byte) (encoded [][]byte, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		var data json.RawMessage
		if err := decoder.Decode(&data); err != nil {
			return encoded, errors.Is(err, io.EOF)
		}
		encoded = append(encoded, data)
	}
}

// splitYAML converts each document to JSON with kubectl's parser, for which off and yes are booleans.
func splitYAML(text []byte) (encoded [][]byte, problems []error) {
	problems, err := inspectYAML(text)
	if err != nil {
		return nil, append(problems, err)
	}
	decoder := yamlv2.NewDecoder(bytes.NewReader(text))
	for {
		data, err := nextAsJSON(decoder)
		if errors.Is(err, io.EOF) {
			return encoded, problems
		}
		if err != nil {
			return nil, append(problems, err)
		}
		encoded = append(encoded, data)
	}
}

func nextAsJSON(decoder *yamlv2.Decoder) ([]byte, error) {
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	// The converter takes only text, and only one document.
	single, err := yamlv2.Marshal(value)
	if err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(single)
}

// resources returns the Kubernetes objects in the file, with lists taken apart.
func (f File) resources() ([]*document, []error) {
	documents, problems := f.documents()
	var resources []*document
	var add func(d *document)
	add = func(d *document) {
		items, isList := d.Object["items"].([]any)
		switch {
		case d.GetKind() == "" && d.Object["schemaVersion"] != nil:
			problems = append(problems, d.errorf("kind: missing; this looks like a devfile, which render takes with --devfile"))
		case d.GetKind() == "":
			problems = append(problems, d.errorf("kind: missing"))
		case d.GetAPIVersion() == "":
			problems = append(problems, d.errorf("apiVersion: missing"))
		case isList && strings.HasSuffix(d.GetKind(), "List"):
			for i, value := range items {
				item := &document{source: fmt.Sprintf("%s, items[%d]", d.source, i)}
				if item.Object, _ = value.(object); item.Object == nil {
					problems = append(problems, item.errorf("not an object"))
					continue
				}
				// The items of a typed list may leave their type out.
				if item.GetKind() == "" && item.GetAPIVersion() == "" {
					item.SetKind(strings.TrimSuffix(d.GetKind(), "List"))
					item.SetAPIVersion(d.GetAPIVersion())
				}
				add(item)
			}
		default:
			resources = append(resources, d)
		}
	}
	for _, d := range documents {
		add(d)
	}
	return resources, problems
}

// lacks says that the file has nothing of a kind, and what it has instead.
func (f File) lacks(kind string, resources []*document) error {
	var kinds []string
	for _, d := range resources {
		kinds = append(kinds, d.GetKind())
	}
	if len(kinds) == 0 {
		return fmt.Errorf("%s: holds no %s: it is empty", f.Name, kind)
	}
	slices.Sort(kinds)
	return fmt.Errorf("%s: holds no %s, only kind %s", f.Name, kind, strings.Join(slices.Compact(kinds), ", "))
}
