package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// permissions is the content of deploy/chart/permissions.yaml, which explains the fields.
type permissions struct {
	Conditions map[string]string `json:"conditions"`
	Roles      []role            `json:"roles"`
}

type condition struct {
	When   []string `json:"when"`
	Unless []string `json:"unless"`
}

type role struct {
	condition
	Name        string   `json:"name"`
	Account     string   `json:"account"`
	AggregateTo []string `json:"aggregateTo"`
	Rules       []rule   `json:"rules"`
}

type rule struct {
	condition
	Where         string   `json:"where"`
	APIGroup      string   `json:"apiGroup"`
	Resources     []string `json:"resources"`
	ResourceNames []string `json:"resourceNames"`
	Verbs         []string `json:"verbs"`
	Why           string   `json:"why"`
}

// writePermissions writes the table of conditions, and a table of rules for each ServiceAccount and for users.
func writePermissions() error {
	text, err := os.ReadFile("deploy/chart/permissions.yaml")
	if err != nil {
		return err
	}
	var table permissions
	if err := yaml.UnmarshalStrict(text, &table); err != nil {
		return fmt.Errorf("permissions.yaml: %w", err)
	}
	tables := map[string]string{"conditions": "| Condition | Holds if |\n|---|---|\n"}
	for _, name := range slices.Sorted(maps.Keys(table.Conditions)) {
		tables["conditions"] += fmt.Sprintf("| `%s` | %s |\n", name, table.Conditions[name])
	}
	for _, role := range table.Roles {
		holder := cmp.Or(role.Account, "users")
		if tables[holder] == "" {
			tables[holder] = "| Role | API group | Resources | Names | Verbs | Where | When | Why |\n|---|---|---|---|---|---|---|---|\n"
		}
		for _, rule := range role.Rules {
			row, err := table.row(role, rule)
			if err != nil {
				return fmt.Errorf("permissions.yaml: the rule of %s for %v: %w", role.Name, rule.Resources, err)
			}
			tables[holder] += row
		}
	}
	return writeTables("docs/permissions.md", tables)
}

func (p permissions) row(role role, rule rule) (string, error) {
	name, where := "ClusterRole `"+role.Name+"`", "Whole cluster"
	switch rule.Where {
	case "cluster":
		if len(role.AggregateTo) > 0 {
			where = "Where a user has `" + strings.Join(role.AggregateTo, "` or `") + "`"
		}
	case "tenant":
		name, where = "ClusterRole `workspace-routing-tenant`; with scope `cluster` also `"+role.Name+"`", "Served namespaces"
	case "own":
		name, where = "Role `"+role.Name+"`", "Own namespace"
	default:
		return "", fmt.Errorf("where is %q, not cluster, tenant or own", rule.Where)
	}
	required, excluded := slices.Concat(role.When, rule.When), slices.Concat(role.Unless, rule.Unless)
	for _, name := range slices.Concat(required, excluded) {
		if p.Conditions[name] == "" {
			return "", fmt.Errorf("condition %s is not described", name)
		}
	}
	when := quoted("", required)
	when = append(when, quoted("not ", excluded)...)
	cells := []string{
		name, "`" + cmp.Or(rule.APIGroup, `""`) + "`", strings.Join(quoted("", rule.Resources), ", "),
		cmp.Or(strings.Join(quoted("", rule.ResourceNames), ", "), "any"), strings.Join(rule.Verbs, ", "),
		where, cmp.Or(strings.Join(when, " and "), "always"), rule.Why,
	}
	return "| " + strings.Join(cells, " | ") + " |\n", nil
}

// quoted formats each name as code, after a prefix.
func quoted(prefix string, names []string) (formatted []string) {
	for _, name := range names {
		formatted = append(formatted, prefix+"`"+name+"`")
	}
	return formatted
}
