package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const configMapName = "workspace-routing"

// ConfigMap is the data of the controller's ConfigMap.
type ConfigMap struct {
	Data map[string]string
	// Source names the file and the document, for messages.
	Source string
}

// ConfigMap returns the file's only ConfigMap, or else the one with the controller's name.
// If it finds one, it returns the valid keys even together with an error, so that the caller can check their values too.
func (f File) ConfigMap() (*ConfigMap, error) {
	var problems Problems
	resources := f.resources(&problems)
	all := slices.DeleteFunc(slices.Clone(resources), func(d *document) bool { return !strings.EqualFold(d.GetKind(), "ConfigMap") })
	chosen := all
	if len(all) > 1 {
		chosen = slices.DeleteFunc(slices.Clone(all), func(d *document) bool { return d.GetName() != configMapName })
	}
	switch {
	case len(all) == 0 && problems.Err() == nil:
		problems.Add(f.Name, missingKind("ConfigMap", resources))
	case len(all) == 0:
	case len(chosen) != 1:
		problems.Add(f.Name, fmt.Sprintf("holds %d ConfigMaps, of which exactly one must be named %s", len(all), configMapName))
	default:
		configMap := readConfigMap(chosen[0], &problems)
		return configMap, problems.Err()
	}
	return nil, problems.Err()
}

// readConfigMap returns nil if the ConfigMap is too large to be checked any further.
func readConfigMap(d *document, problems *Problems) *ConfigMap {
	if err := checkValues(d.Object); err != nil {
		problems.Add(d.source, err.Error())
		return nil
	}
	data, found := configMapData(d.Object)
	size := 0
	for _, value := range data {
		size += len(value)
	}
	if size > corev1.MaxSecretSize {
		problems.Add(d.source, "data: too large: a ConfigMap holds at most 1 MiB")
		return nil
	}
	problems.Add(d.source, append(checkConfigMap(d), found...)...)
	return &ConfigMap{Data: data, Source: d.source}
}

func checkConfigMap(d *document) []string {
	problems := checkMetadata(d.Object)
	if d.GetKind() != "ConfigMap" {
		problems = append(problems, fmt.Sprintf("kind: %q must be ConfigMap", d.GetKind()))
	}
	if d.GetAPIVersion() != "v1" {
		problems = append(problems, fmt.Sprintf("apiVersion: %q must be v1", d.GetAPIVersion()))
	}
	if _, err := decode(object{"immutable": d.Object["immutable"], "binaryData": d.Object["binaryData"]}, &corev1.ConfigMap{}); err != nil {
		problems = append(problems, describeDecoding("", err))
	}
	return append(problems, fieldsBesides(d.Object, "", "apiVersion", "kind", "metadata", "data", "binaryData", "immutable")...)
}

func configMapData(configMap object) (data map[string]string, problems []string) {
	values, ok := configMap["data"].(object)
	if !ok && configMap["data"] != nil {
		problems = append(problems, "data: must be an object with one field for each key")
	}
	data = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		switch value := values[key].(type) {
		case nil:
			data[key] = ""
		case string:
			data[key] = value
		case bool:
			problems = append(problems, key+": must be a string; put it in quotes, or YAML reads true, false, on, off, yes and no as booleans")
		case object:
			problems = append(problems, key+": must be a string; put | after the key to make the lines under it text")
		case []any:
			problems = append(problems, key+": must be a string; separate the items with commas")
		default:
			problems = append(problems, key+": must be a string; put the number in quotes")
		}
	}
	return data, problems
}
