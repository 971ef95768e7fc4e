// Command reference writes the manual's tables of fields and of permissions, and the chart's copies of the routers and the config's keys.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func main() {
	if err := errors.Join(
		writeFields("workspaceroutings", "docs/resource.md"), writeFields("workspaceshares", "docs/sharing.md"),
		writeFields("workspaceblocks", "docs/offboarding.md"), writeRouters(), writeConfigKeys(), writePermissions(),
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
	tables := map[string]string{}
	for _, part := range []string{"spec", "status"} {
		tables[part] = "| Field | Type | Meaning |\n|---|---|---|\n" + rows("", crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties[part])
	}
	return writeTables(page, tables)
}

// writeTables puts each table between the comments that carry its name.
func writeTables(page string, tables map[string]string) error {
	for name, table := range tables {
		if err := replaceBetween(page, "<!-- "+name+": made by make generate -->\n", "<!-- end -->", table); err != nil {
			return err
		}
	}
	return nil
}

func replaceBetween(file, start, end, content string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	before, rest, hasStart := strings.Cut(string(text), start)
	_, after, hasEnd := strings.Cut(rest, end)
	if !hasStart || !hasEnd {
		return fmt.Errorf("%s has no part from %q to %q", file, start, end)
	}
	return os.WriteFile(file, []byte(before+start+content+end+after), 0o644)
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
