package deploy_test

import (
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/router"
)

func TestRoutesToTheLoginServiceTakeOnlySmallBodies(t *testing.T) {
	t.Parallel()
	const loginIngress = "Ingress/workspace-routing-login"
	checked := 0
	for _, row := range router.Table {
		if row.Ingress == nil {
			continue
		}
		for key := range row.Ingress.Always {
			if !strings.HasSuffix(key, "body-size") {
				continue
			}
			checked++
			config := suffix + login + "config: {cluster.routing.router: " + row.Name
			own := "annotations." + strings.ReplaceAll(key, ".", `\.`) + "=1m"
			for _, test := range []struct{ name, values, set, want string }{
				{"by default", config + "}", "", "128k"},
				{"with a size for workspaces", config + ", cluster.routing.annotations: {" + key + ": 2g}}", "", "128k"},
				{"with a size of their own", config + "}", "login.route." + own + ",login.catchAll." + own, "1m"},
			} {
				found := render(t, test.values, catchAll, "--set="+test.set)
				for _, route := range []string{loginIngress, catchAllIngress} {
					if got := at(found[route], "metadata", "annotations", key); got != test.want {
						t.Errorf("%s, %s: %s has %s: %v, want %s", row.Name, test.name, route, key, got, test.want)
					}
				}
			}
		}
	}
	if checked < 4 {
		t.Errorf("only %d profiles lift the body size; the generic one and all three kinds of nginx do", checked)
	}
}
