package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// object is a decoded JSON object, as the Kubernetes libraries take it.
type object = map[string]any

// document is one YAML or JSON document, or one item of a list.
type document struct {
	unstructured.Unstructured
	// source names the file and, if the file has several documents, this document's position.
	source string
}

// parsed is a decoded document, with the duplicate fields that the JSON parser found in it.
type parsed struct {
	value      any
	duplicates []error
}

// documents returns the documents that are not empty. It returns the readable ones even if others have problems.
func (f File) documents(problems *Problems) []*document {
	text, err := f.text()
	if err != nil {
		problems.Add(f.Name, err.Error())
		return nil
	}
	all, err := parseJSON(text)
	if errors.Is(err, errNotJSON) {
		all, err = parseYAML(text, func(duplicate error) { problems.Add(f.Name, duplicate.Error()) })
	}
	if err != nil {
		if problems.Full() {
			// Make room in the list, since the reason for refusing the file matters more than duplicate fields.
			*problems = Problems{}
		}
		problems.Add(f.Name, err.Error())
		return nil
	}

	all = slices.DeleteFunc(all, func(p parsed) bool { return p.value == nil })
	var documents []*document
	for i, p := range all {
		d := &document{source: f.Name}
		if len(all) > 1 {
			d.source = fmt.Sprintf("%s, document %d", f.Name, i+1)
		}
		if d.Object, _ = p.value.(object); d.Object == nil {
			problems.Add(d.source, "not an object: expected fields such as kind: or schemaVersion:")
			continue
		}
		for _, duplicate := range p.duplicates {
			problems.Add(d.source, duplicate.Error())
		}
		documents = append(documents, d)
	}
	return documents
}

// resources returns the Kubernetes objects in the file, with each list replaced by its items.
func (f File) resources(problems *Problems) []*document {
	documents := f.documents(problems)
	count := len(documents)
	var resources []*document
	var add func(d *document)
	add = func(d *document) {
		items, isList := d.Object["items"].([]any)
		switch {
		case count > maxFileResources: // The whole file is refused below.
		case d.GetKind() == "" && d.Object["schemaVersion"] != nil:
			problems.Add(d.source, "kind: missing; this looks like a devfile, which render takes with --devfile")
		case d.GetKind() == "":
			problems.Add(d.source, "kind: missing")
		case d.GetAPIVersion() == "":
			problems.Add(d.source, "apiVersion: missing")
		case isList && strings.HasSuffix(d.GetKind(), "List"):
			if count += len(items); count > maxFileResources {
				return
			}
			for i, value := range items {
				item := &document{source: fmt.Sprintf("%s, items[%d]", d.source, i)}
				if item.Object, _ = value.(object); item.Object == nil {
					problems.Add(item.source, "not an object")
					continue
				}
				// The items of a typed list may omit their kind and apiVersion.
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
	if count > maxFileResources {
		problems.Add(f.Name, fmt.Sprintf("too large: the limit is %d documents and list items in a file", maxFileResources))
		return nil
	}
	return resources
}

// collect reads the wanted objects in a file, and returns those that have no problems. A file without any is an error.
func collect[T any](f File, kind string, wanted func(*document) bool, read func(*document) (T, []string)) (valid []T, _ error) {
	var problems Problems
	resources := f.resources(&problems)
	for _, d := range resources {
		if !wanted(d) || problems.Full() {
			continue
		}
		if value, found := read(d); len(found) == 0 {
			valid = append(valid, value)
		} else {
			problems.Add(d.source, found...)
		}
	}
	if len(valid) == 0 && problems.Err() == nil {
		problems.Add(f.Name, missingKind(kind, resources))
	}
	return valid, problems.Err()
}

// missingKind returns the message for a file that has no object of a kind. The message lists the kinds that the file has.
func missingKind(kind string, resources []*document) string {
	var kinds []string
	for _, d := range resources {
		kinds = append(kinds, d.GetKind())
	}
	if len(kinds) == 0 {
		return fmt.Sprintf("holds no %s: it is empty", kind)
	}
	slices.Sort(kinds)
	problem := fmt.Sprintf("holds no %s, only kind %s", kind, strings.Join(slices.Compact(kinds), ", "))
	if kind == routingKind && slices.Contains(kinds, devWorkspaceKind) {
		problem += "; render takes a DevWorkspace with --devfile"
	}
	return problem
}
