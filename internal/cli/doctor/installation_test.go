package doctor

import (
	"net/http"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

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

func TestDiagnoseConfig(t *testing.T) {
	t.Parallel()
	valid := func(keys string) finding {
		return diagnoseConfig(clusterconfig.Loaded{Config: configWith(t, keys)}, nil, m.Solvers, nil)
	}
	invalid := func(configMap, controller string) finding {
		metadata := func(fields string) string { return "metadata: {namespace: system, name: routing, " + fields + "}" }
		return diagnoseConfig(clusterconfig.Loaded{ConfigMap: parse[*corev1.ConfigMap](t, metadata(configMap))},
			parse[*appsv1.Deployment](t, metadata(controller)), m.Solvers, &clusterconfig.InvalidError{})
	}
	const exists, byHelm = `resourceVersion: "1", `, "annotations: {meta.helm.sh/release-name: ours}"
	strict := valid(`cluster.routing.require_login: "true"`)
	expect(t,
		row{"no login", valid(""), finding{passed, "default class basic", "open to everyone"}},
		row{"login required", strict, finding{passed, "platform ingress", ""}},
		row{"invalid", invalid(exists, ""), finding{broken, "", "kubectl -n system edit configmap routing"}},
		row{"invalid, from Helm", invalid(exists+byHelm, ""), finding{broken, "", "helm upgrade ours deploy/chart -n system"}},
		row{"not a release's name", invalid(exists+`annotations: {meta.helm.sh/release-name: "a; b"}`, ""), finding{broken, "", "edit configmap"}},
		row{"missing", invalid("", ""), finding{broken, "", "create it"}},
		row{"missing, from Helm", invalid("", byHelm), finding{broken, "", "helm upgrade ours"}},
		row{"forbidden", diagnoseConfig(clusterconfig.Loaded{}, nil, m.Solvers, errForbidden), finding{unknown, "no role", ""}},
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
		row{"a balancer for each route", diagnoseRouter(clusterconfig.Loaded{Config: &config.Config{WhyNoNewRoutes: "ask"}}), finding{broken, "ask", ""}},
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
