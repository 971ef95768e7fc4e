package manifest

import (
	"fmt"
	"strings"
	"testing"
)

func TestLimitsAreExact(t *testing.T) {
	for name, test := range map[string]struct {
		limit int
		build func(n int) string
	}{
		"depth": {maxDepth, func(n int) string { return strings.Repeat(`{"a": `, n) + "1" + strings.Repeat("}", n) }},
		"path": {maxKeyPathSize, func(n int) string {
			return fmt.Sprintf(`{"%s": {"%s": 1}}`, strings.Repeat("a", 500), strings.Repeat("b", n-500))
		}},
		"values": {maxFileValues, func(n int) string { return `{"a": [1` + strings.Repeat(",1", n-3) + "]}" }},
	} {
		for format, start := range map[string]string{"JSON": "", "YAML": "---\n"} {
			t.Run(name+" in "+format, func(t *testing.T) {
				var at, past Problems
				file(start + test.build(test.limit)).documents(&at)
				file(start + test.build(test.limit+1)).documents(&past)
				if at.Err() != nil || !strings.Contains(fmt.Sprint(past.Err()), fmt.Sprint("the limit is ", test.limit)) {
					t.Errorf("at the limit: %v; past it: %v", at.Err(), past.Err())
				}
			})
		}
	}
}

func TestLongListFromKubectl(t *testing.T) {
	var endpoints, applied, statuses strings.Builder
	for i := range 5 {
		fmt.Fprintf(&endpoints, "      - exposure: public\n        name: e%d\n        protocol: http\n        targetPort: 808%[1]d\n", i)
		fmt.Fprintf(&applied, `{"name":"e%d","targetPort":808%[1]d},`, i)
		fmt.Fprintf(&statuses, "      - name: e%d\n        phase: Ready\n        routes:\n        - kind: Ingress\n          name: a\n        url: https://a.example\n", i)
	}
	item := `- apiVersion: workspacerouting.io/v1alpha1
  kind: WorkspaceRouting
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"spec":{"endpoints":{"tools":[` + applied.String() + `]}}}
    creationTimestamp: "2026-01-02T03:04:05Z"
    name: shop
  spec:
    podSelector:
      app: shop
    endpoints:
      tools:
` + endpoints.String() + "  status:\n    exposedEndpoints:\n      tools:\n" + statuses.String()
	const head = "apiVersion: v1\nkind: List\nitems:\n"
	count := (maxFileSize - len(head)) / len(item)
	if routings, err := file(head + strings.Repeat(item, count)).Routings(""); err != nil || len(routings) != count {
		t.Errorf("got %d of %d routings and error %v", len(routings), count, err)
	}
}
