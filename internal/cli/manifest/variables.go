package manifest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var variableReference = regexp.MustCompile(`\{\{[^{}]*\}\}`)

// substitute replaces a devfile's {{variables}} in all strings of a JSON value.
func (c *converter) substitute(path string, value any) any {
	switch value := value.(type) {
	case string:
		return variableReference.ReplaceAllStringFunc(value, func(reference string) string { return c.resolve(path, reference) })
	case []any:
		for i := range value {
			value[i] = c.substitute(fmt.Sprintf("%s[%d]", path, i), value[i])
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			value[key] = c.substitute(path+"."+key, value[key])
		}
	}
	return value
}

func (c *converter) resolve(path, reference string) string {
	// Like YAML aliases, variables can expand a small file to a huge size.
	if c.inserted > maxRoutingSize || len(c.problems) > maxProblems {
		return reference
	}
	text, ok := c.variables[strings.TrimSpace(strings.Trim(reference, "{}"))]
	if !ok {
		c.problems = append(c.problems, fmt.Sprintf("%s: %s is not defined under variables", path, reference))
		return reference
	}
	if c.inserted += len(text); c.inserted > maxRoutingSize {
		c.problems = append(c.problems, fmt.Sprintf("%s: too large: variables expand to more than %d KiB", path, maxRoutingSize>>10))
	}
	return text
}
