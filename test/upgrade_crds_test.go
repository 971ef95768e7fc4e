//go:build upgrade

package test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func TestUpgradeKeepsTheReleasedResourceFields(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, r release) {
		for _, name := range listed(t, `(\S+_\S+\.yaml)`, r.read(t, "config/crd/kustomization.yaml")) {
			var was, now apiextensionsv1.CustomResourceDefinition
			check(t, yaml.Unmarshal([]byte(r.read(t, filepath.Join("config/crd", name))), &was))
			check(t, yaml.Unmarshal([]byte(today.read(t, filepath.Join("config/crd", name))), &now))
			equal(t, "what "+name+" has lost", missingFrom(crdNames(now), crdNames(was)), nil)
			for _, old := range was.Spec.Versions {
				at := slices.IndexFunc(now.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == old.Name })
				compareSchemas(t, was.Spec.Names.Kind, old.Schema.OpenAPIV3Schema, now.Spec.Versions[at].Schema.OpenAPIV3Schema)
			}
		}
	})
}

// crdNames lists what a script can name on kubectl's command line, or find in its output.
func crdNames(crd apiextensionsv1.CustomResourceDefinition) []string {
	names := slices.Concat([]string{crd.Name, crd.Spec.Names.Kind, crd.Spec.Names.Singular, string(crd.Spec.Scope)}, crd.Spec.Names.ShortNames, crd.Spec.Names.Categories)
	for _, version := range crd.Spec.Versions {
		names = append(names, fmt.Sprint(version.Name, " served: ", version.Served))
		for _, column := range version.AdditionalPrinterColumns {
			names = append(names, fmt.Sprintf("%s column %s: %s", version.Name, column.Name, column.JSONPath))
		}
	}
	return names
}

// compareSchemas reports each way in which a field, or one below it, refuses, drops or changes what the release took.
// It does not compare patterns and CEL rules, since their text does not show whether a change is stricter.
func compareSchemas(t *testing.T, path string, was, now *apiextensionsv1.JSONSchemaProps) {
	if now == nil || now.Type != was.Type {
		t.Errorf("%s is gone, or is not of type %q", path, was.Type)
		return
	}
	values := func(list ...apiextensionsv1.JSON) (texts []string) {
		for _, value := range list {
			texts = append(texts, string(value.Raw))
		}
		return texts
	}
	for what, broken := range map[string]bool{
		"requires " + strings.Join(missingFrom(was.Required, now.Required), ", "): len(missingFrom(was.Required, now.Required)) > 0,
		"has lost a value of its enum":                                            now.Enum != nil && (was.Enum == nil || len(missingFrom(values(now.Enum...), values(was.Enum...))) > 0),
		"has another default":                                                     fmt.Sprint(was.Default) != fmt.Sprint(now.Default),
		"drops unknown fields":                                                    was.XPreserveUnknownFields != nil && now.XPreserveUnknownFields == nil,
		"has a lower maximum": isLower(now.Maximum, was.Maximum) || isLower(now.MaxLength, was.MaxLength) ||
			isLower(now.MaxItems, was.MaxItems) || isLower(now.MaxProperties, was.MaxProperties),
		"has a higher minimum": isHigher(now.Minimum, was.Minimum) || isHigher(now.MinLength, was.MinLength) ||
			isHigher(now.MinItems, was.MinItems) || isHigher(now.MinProperties, was.MinProperties),
	} {
		if broken {
			t.Errorf("%s %s", path, what)
		}
	}
	nested := nestedSchemas(now)
	for name, field := range nestedSchemas(was) {
		compareSchemas(t, path+name, field, nested[name])
	}
}

// nestedSchemas returns the schemas of an object's fields, a list's items or a map's values, by their suffix in a path.
func nestedSchemas(schema *apiextensionsv1.JSONSchemaProps) map[string]*apiextensionsv1.JSONSchemaProps {
	nested := map[string]*apiextensionsv1.JSONSchemaProps{}
	for name, field := range schema.Properties {
		nested["."+name] = &field
	}
	if schema.Items != nil {
		nested["[]"] = schema.Items.Schema
	}
	if schema.AdditionalProperties != nil {
		nested[".*"] = schema.AdditionalProperties.Schema
	}
	return nested
}

// isLower and isHigher compare limits, of which nil means none.
func isLower[T int64 | float64](now, was *T) bool  { return now != nil && (was == nil || *now < *was) }
func isHigher[T int64 | float64](now, was *T) bool { return now != nil && (was == nil || *now > *was) }
