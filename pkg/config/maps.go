package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	k8syaml "sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

func parseMetadataKey(key string) (string, error) {
	if len(validation.IsQualifiedName(key)) > 0 {
		return "", fmt.Errorf("%q is not a key such as example.com/team", key)
	}
	if strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") {
		return "", fmt.Errorf("%q belongs to the controller", key)
	}
	return key, nil
}

func parseLabels(value string) (map[string]string, error) {
	return parseMap(value, validation.IsValidLabelValue)
}

func parseAnnotations(value string) (map[string]string, error) {
	annotations, err := parseMap(value, func(string) []string { return nil })
	if err != nil {
		return nil, err
	}
	return annotations, apivalidation.ValidateAnnotationsSize(annotations)
}

// parseMap keeps each value as it was typed: 1.10 does not become 1.1, nor "on" true.
func parseMap(value string, checkValue func(string) []string) (map[string]string, error) {
	var parsed map[string]string
	// Duplicate keys are found by counting, because the library's strict mode can use memory out of all proportion to the input.
	var written yaml.MapSlice
	if err := cmp.Or(yaml.Unmarshal([]byte(value), &parsed), yaml.Unmarshal([]byte(value), &written)); err != nil {
		return nil, fmt.Errorf("is not a YAML map such as {example.com/team: tools}: %s", flatten(err))
	}
	if len(written) > len(parsed) {
		return nil, errors.New("has the same key twice")
	}
	var problems []string
	for _, key := range slices.Sorted(maps.Keys(parsed)) {
		if _, err := parseMetadataKey(key); err != nil {
			problems = append(problems, err.Error())
		}
		if found := checkValue(parsed[key]); len(found) > 0 {
			problems = append(problems, fmt.Sprintf("the value of %s: %s", key, found[0]))
		}
	}
	return parsed, oneLine(problems)
}

func setSidecarResources(c *Config, value string) error {
	// YAML aliases can expand a small input enormously, so the input's size is limited.
	if len(value) > 4<<10 {
		return errors.New("is longer than 4 KiB")
	}
	resources := &c.SidecarResources
	if err := k8syaml.UnmarshalStrict([]byte(value), resources); err != nil {
		return fmt.Errorf("is not a YAML map such as {requests: {cpu: 10m}, limits: {memory: 128Mi}}: %s", flatten(err))
	}
	for _, name := range slices.Sorted(maps.Keys(resources.Limits)) {
		if request := resources.Requests[name]; request.Cmp(resources.Limits[name]) > 0 {
			return fmt.Errorf("the request for %s is above its limit", name)
		}
	}
	return nil
}

func flatten(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }
