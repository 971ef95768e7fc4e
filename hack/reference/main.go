// Command reference writes the tables of fields in the manual from the CRDs, and the chart's copy of the routers.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func main() {
	if err := errors.Join(
		writeFields("workspaceroutings", "docs/resource.md"), writeFields("workspaceshares", "docs/sharing.md"),
		writeFields("workspaceblocks", "docs/offboarding.md"), writeRouters(),
	); err != nil {
		log.Fatal(err)
	}
}

func writeFields(resource, page string) error {
	text, err := os.ReadFile("config/crd/workspacerouting.io_" + resource + ".yaml")
	if err != nil {
		return err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(text, &crd); err != nil {
		return err
	}
	if text, err = os.ReadFile(page); err != nil {
		return err
	}
	for _, part := range []string{"spec", "status"} {
		start := "<!-- " + part + ": made by make generate -->\n"
		table := "| Field | Type | Meaning |\n|---|---|---|\n" + rows("", crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties[part])
		text = regexp.MustCompile("(?s)"+start+".*?<!-- end -->").ReplaceAllLiteral(text, []byte(start+table+"<!-- end -->"))
	}
	return os.WriteFile(page, text, 0o644)
}

func rows(prefix string, schema apiextensionsv1.JSONSchemaProps) string {
	switch {
	case schema.Items != nil:
		return rows(strings.TrimSuffix(prefix, ".")+"[].", *schema.Items.Schema)
	case schema.AdditionalProperties != nil:
		return rows(prefix+"*.", *schema.AdditionalProperties.Schema)
	}
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		field := schema.Properties[name]
		fmt.Fprintf(&table, "| `%s%s` | %s | %s |\n", prefix, name, describe(field, slices.Contains(schema.Required, name)), strings.Join(strings.Fields(field.Description), " "))
		// Conditions have the usual fields.
		if name != "conditions" {
			table.WriteString(rows(prefix+name+".", field))
		}
	}
	return table.String()
}

func describe(field apiextensionsv1.JSONSchemaProps, required bool) string {
	// Only lists of Kubernetes' own types are left without a schema.
	facts := []string{cmp.Or(field.Type, "array")}
	if len(field.Enum) > 0 {
		facts = nil
		for _, value := range field.Enum {
			facts = append(facts, "`"+strings.Trim(string(value.Raw), `"`)+"`")
		}
	}
	if required {
		facts = append(facts, "required")
	}
	if field.Default != nil {
		facts = append(facts, "default `"+strings.Trim(string(field.Default.Raw), `"`)+"`")
	}
	if limit := cmp.Or(field.MaxLength, field.MaxItems, field.MaxProperties); limit != nil {
		facts = append(facts, fmt.Sprint("up to ", *limit))
	}
	return strings.Join(facts, ", ")
}
