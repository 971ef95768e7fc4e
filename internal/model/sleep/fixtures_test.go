package sleep

import (
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// The package modeltest imports this one, so these tests have fixtures of their own.

var start = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

const (
	secure   = `{name: web, targetPort: 8080, secure: true}`
	open     = `{name: api, targetPort: 9090}`
	internal = `{name: db, targetPort: 5432, protocol: tcp, exposure: internal}`
)

func newRouting(t *testing.T, endpoints ...string) *v1alpha1.WorkspaceRouting {
	routing := &v1alpha1.WorkspaceRouting{}
	if err := yaml.UnmarshalStrict([]byte("endpoints: {tools: ["+strings.Join(endpoints, ", ")+"]}"), &routing.Spec); err != nil {
		t.Fatal(err)
	}
	return routing
}

func defaultConfig() *config.Config {
	return &config.Config{Sleep: config.Sleep{After: time.Hour, MaxHold: 24 * time.Hour}}
}
