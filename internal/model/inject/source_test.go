package inject

import (
	"testing"

	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
)

func TestAnEditorsLinksToPortsLeadToTheLoginService(t *testing.T) {
	const login = m.Login + "workspaceId: other, "
	for _, tc := range []struct {
		name, spec, container string
		ports                 bool
		want                  []string
	}{
		{"with a login", login + m.Endpoints(m.Secure), app, true, []string{"https://login.example/open/team/shop/{{port}}"}},
		{"with ports switched off", login + m.Endpoints(m.Secure), app, false, nil},
		{"with no sidecar", login + m.Endpoints(m.Web), app, true, nil},
		{"with OpenShift's login", "routingClass: openshift-oauth, access: {owner: ana}, " + m.Endpoints(m.Secure), app, true, nil},
		{"with a value of its own", login + m.Endpoints(m.Secure), `{name: app, env: [{name: VSCODE_PROXY_URI, value: own}]}`, true, []string{"own"}},
	} {
		cfg := m.Config(t)
		cfg.Shares.Ports = tc.ports
		s, err := ForNewPod(m.Solvers, m.Routing(t, tc.spec), cfg)
		check(t, err)
		_, spec := merged(t, podOf(t, "serviceAccountName: shop, containers: ["+tc.container+"]"), s)
		var got []string
		for _, variable := range spec.Containers[0].Env {
			if variable.Name == "VSCODE_PROXY_URI" {
				got = append(got, variable.Value)
			}
		}
		equal(t, tc.name, got, tc.want)
	}
}
