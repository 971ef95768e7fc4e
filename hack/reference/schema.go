package main

import (
	"fmt"
	"strings"

	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// writeConfigKeys lists the ConfigMap's keys in the chart's schema, so that Helm refuses a misspelt one.
func writeConfigKeys() error {
	var properties []string
	for _, key := range config.Keys() {
		properties = append(properties, fmt.Sprintf("        %q: {}", key))
	}
	const start = "Made by make generate from pkg/config.\",\n      \"properties\": {\n"
	return replaceBetween("deploy/chart/values.schema.json", start, "\n      }", strings.Join(properties, ",\n"))
}
