package doctor

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube/clusterconfig"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

// configWith parses the ConfigMap's keys, given in YAML. The suffix is a name that doctor resolves to loopback by itself.
func configWith(t *testing.T, keys string) *config.Config {
	t.Helper()
	data := parse[map[string]string](t, "{cluster.routing.suffix: apps.localhost, "+keys+"}")
	cfg, err := config.Parse(data, config.Cluster{GatewayAPI: true, Classes: m.Solvers.Classes()})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestDiagnoseDeployment(t *testing.T) {
	t.Parallel()
	with := func(deployment string, err error, lease string) finding {
		return diagnoseDeployment(client.ObjectKey{Namespace: "system", Name: "routing"}, parse[*appsv1.Deployment](t, deployment), err,
			parse[coordinationv1.LeaseSpec](t, lease), time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))
	}
	const recent, old = `renewTime: "2030-01-01T11:59:01.000000Z"`, `renewTime: "2030-01-01T11:59:00.000000Z"`
	expect(t,
		row{"ready", with("{spec: {replicas: 2}, status: {readyReplicas: 1}}", nil, "{}"), finding{passed, "1 of 2 replicas", ""}},
		row{"not ready", with("{}", nil, "{}"), finding{broken, "no replica", "kubectl -n system logs deployment/routing"}},
		row{"only a lease", with("{}", errNotFound, "{holderIdentity: a, "+recent+"}"), finding{passed, "a holds the lease", ""}},
		row{"an old lease", with("{}", errNotFound, "{holderIdentity: a, "+old+"}"), finding{broken, "no Deployment system/routing", "-n"}},
		row{"a released lease", with("{}", nil, "{"+recent+"}"), finding{broken, "no replica", ""}},
		row{"forbidden", with("{}", errForbidden, "{}"), finding{unknown, "no role", ""}},
	)
}

func TestDiagnoseConfig(t *testing.T) {
	t.Parallel()
	open := diagnoseConfig("system", configWith(t, ""), m.Solvers, nil)
	strict := diagnoseConfig("system", configWith(t, `cluster.routing.require_login: "true"`), m.Solvers, nil)
	expect(t,
		row{"no login", open, finding{passed, "default class basic", "open to everyone"}},
		row{"login required", strict, finding{passed, "platform ingress", ""}},
		row{"invalid", diagnoseConfig("system", nil, m.Solvers, &clusterconfig.InvalidError{}), finding{level: broken}},
		row{"forbidden", diagnoseConfig("system", nil, m.Solvers, errForbidden), finding{unknown, "no role", ""}},
	)
	if strict.advice != "" {
		t.Errorf("with require_login, got the note %q", strict.advice)
	}
}

func TestDiagnoseRouter(t *testing.T) {
	t.Parallel()
	const traefik = "cluster.routing.router: traefik, "
	const onGateway = "cluster.routing.platform: gateway, cluster.routing.tls: router, gateway.parent: infra/main"
	with := func(keys, detected string, class clusterconfig.Class) finding {
		return diagnoseRouter(clusterconfig.Loaded{Config: configWith(t, keys), Cluster: config.Cluster{Router: detected}, Class: class})
	}
	gateway := func(keys, text string) finding {
		return with(keys, "generic", clusterconfig.Class{Gateway: parse[*gatewayv1.Gateway](t, text)})
	}
	listener := func(oldNew ...string) string {
		const usable = `spec: {listeners: [{name: web, protocol: HTTPS, hostname: "*.apps.localhost", allowedRoutes: {namespaces: {from: All}}}]}`
		return strings.NewReplacer(oldNew...).Replace(usable)
	}
	class := clusterconfig.Class{Name: "main", Controller: "example.com/router"}
	works, noListener := finding{level: passed}, finding{broken, "has no HTTPS listener for *.apps.localhost", "add such a listener"}
	expect(t,
		row{"detected", with(traefik, "traefik", class), finding{passed, "profile traefik, for class main of example.com/router", "yours to set"}},
		row{"not recognised", with(traefik, "generic", class), works},
		row{"another router", with(traefik, "istio", class), finding{broken, "which is istio", "cluster.routing.router to auto"}},
		row{"the profile that a managed router is based on", with("cluster.routing.router: ingress-nginx", "aks-nginx", class), works},
		row{"reloads of ingress-nginx", with("cluster.routing.router: ingress-nginx", "generic", class), finding{passed, "", "worker-shutdown-timeout"}},
		row{"reloads of HAProxy Ingress", with("cluster.routing.router: haproxy", "generic", class), finding{passed, "", "timeout-stop"}},
		row{"reloads of the other HAProxy", with("cluster.routing.router: haproxy", "generic", class), finding{passed, "", "hard-stop-after"}},
		row{"a balancer for each route", diagnoseRouter(clusterconfig.Loaded{Config: &config.Config{BalancerPerRoute: "ask"}}), finding{broken, "ask", ""}},
		row{"unreadable parameters", diagnoseRouter(clusterconfig.Loaded{Config: configWith(t, ""), ParamsForbidden: errForbidden}), finding{unknown, "no role", ""}},
		row{"no IngressClass", with("", "generic", clusterconfig.Class{Missing: errNotFound}), finding{unknown, "set ingress.class", ""}},
		row{"no Gateway", with(onGateway, "generic", clusterconfig.Class{Missing: errNotFound}), finding{broken, "not found", "gateway.parent"}},
		row{"forbidden", with(onGateway, "generic", clusterconfig.Class{Missing: errForbidden}), finding{unknown, "no role", ""}},

		row{"a usable listener", gateway(onGateway, listener()), works},
		row{"for any host", gateway(onGateway, listener(`hostname: "*.apps.localhost",`, "")), works},
		row{"for a parent domain", gateway(onGateway, listener("*.apps", "*")), works},
		row{"the named listener", gateway(onGateway+"/web", listener()), works},
		row{"not the named listener", gateway(onGateway+"/other", listener()), noListener},
		row{"plain HTTP", gateway(onGateway, listener("HTTPS", "HTTP")), noListener},
		row{"no wildcard", gateway(onGateway, listener("*.", "")), noListener},
		row{"another domain", gateway(onGateway, listener("apps", "pps")), noListener},
		row{"only its own namespace", gateway(onGateway, listener("from: All", "")), noListener},
		row{
			"not programmed", gateway(onGateway, listener()+"\nstatus: {conditions: [{type: Programmed, status: Unknown, message: waiting}]}"),
			finding{broken, "not programmed: waiting", "controller is running"},
		},
	)
}

func TestExamineHosts(t *testing.T) {
	t.Parallel()
	server, _ := startTLS(t, respond(http.StatusNotFound))
	port := `cluster.routing.https_port: "` + portOf(server) + `", cluster.routing.tls: router, `
	for _, test := range []struct {
		keys  string
		works bool
		want  string
	}{
		{port, false, "BROKEN  TLS"},
		{port + "ingress.tls_secret: wildcard", true, "unknown TLS"},
		{port + "cluster.routing.allowed_suffixes: more.localhost", false, "Hosts under more.localhost\n  ok      DNS"},
	} {
		var out strings.Builder
		works := (&Doctor{Out: &out}).examineHosts(t.Context(), configWith(t, test.keys))
		if works != test.works || !strings.Contains(out.String(), test.want) {
			t.Errorf("%s: works is %t, and want %q in:\n%s", test.keys, works, test.want, &out)
		}
	}
}

func TestLoginServiceIsNeededOnlyForClassOIDC(t *testing.T) {
	t.Parallel()
	for class, want := range map[string]bool{"basic": true, "oidc": false} {
		if works := (&Doctor{Out: io.Discard}).examineLoginService(t.Context(), &config.Config{DefaultClass: class}); works != want {
			t.Errorf("default class %s without a login URL: works is %t", class, works)
		}
	}
}

func TestCheckKeys(t *testing.T) {
	t.Parallel()
	with := func(handler http.HandlerFunc) finding {
		return resolved(t, start(t, handler).URL+access.KeysPath, nil).checkKeys(t.Context())
	}
	const advice = "deployment/workspace-routing-login"
	expect(t,
		row{"a key", with(respondJSON(`{"keys": [{"kty": "oct", "k": "YQ"}]}`)), finding{passed, "1 published", ""}},
		row{"no key", with(respondJSON(`{"keys": []}`)), finding{broken, "200 OK, with no keys", advice}},
		row{"another site", with(respond(http.StatusOK)), finding{broken, "200 OK, with no keys", advice}},
		row{"no route", with(respond(http.StatusNotFound)), finding{broken, "404 Not Found, with no keys", advice}},
		row{"no response", with(hangUp), finding{broken, "EOF", advice}},
	)
}
