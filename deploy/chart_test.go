package deploy_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	suffix      = "routingSuffix: apps.example.com\n"
	login       = "login: {enabled: true, url: 'https://login.example.com:8443', issuer: 'https://id.example.com', clientID: routing}\n"
	extras      = "admissionPolicy: {enabled: true}\nprometheusRule: {enabled: true}\n"
	injector    = "injector: {enabled: true}\n"
	onOpenShift = "--api-versions=route.openshift.io/v1"
)

// objects holds manifests by kind/name.
type objects map[string]map[string]any

func decode(t *testing.T, text []byte) objects {
	t.Helper()
	found := objects{}
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		var u unstructured.Unstructured
		if err := decoder.Decode(&u.Object); errors.Is(err, io.EOF) {
			return found
		} else if err != nil {
			t.Fatal(err)
		}
		if u.Object != nil {
			found[u.GetKind()+"/"+u.GetName()] = u.Object
		}
	}
}

func read(t *testing.T, files ...string) objects {
	t.Helper()
	found := objects{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		maps.Copy(found, decode(t, text))
	}
	return found
}

// at follows map keys and list indexes.
func at(value any, path ...any) any {
	for _, step := range path {
		switch step := step.(type) {
		case string:
			fields, _ := value.(map[string]any)
			value = fields[step]
		case int:
			value = value.([]any)[step]
		}
	}
	return value
}

func container(deployment map[string]any) map[string]any {
	return at(deployment, "spec", "template", "spec", "containers", 0).(map[string]any)
}

func helm(values string, flags ...string) ([]byte, error) {
	args := []string{"template", "release", "chart", "--namespace=workspace-routing", "--kube-version=1.30.0", "--values=-"}
	cmd := exec.Command("helm", append(args, flags...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(values), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("helm: %w: %s", err, &stderr)
	}
	return out, nil
}

func render(t *testing.T, values string, flags ...string) objects {
	t.Helper()
	out, err := helm(values, flags...)
	if err != nil {
		t.Fatal(err)
	}
	return decode(t, out)
}

// The chart's Deployments are written by hand; this keeps them in step with config/.
func TestChartMatchesInstallFiles(t *testing.T) {
	t.Parallel()
	const byNamespace = "rbac: {scope: namespaces, gatewayAPI: true}\n"
	for _, test := range []struct {
		name, values string
		flags, files []string
	}{
		{"Kubernetes", suffix, nil, []string{"kubernetes.yaml"}},
		{"OpenShift detected", "", []string{onOpenShift}, []string{"openshift.yaml"}},
		{"OpenShift forced", "openshift: true", nil, []string{"openshift.yaml"}},
		{"Kubernetes forced", suffix + "openshift: false", []string{onOpenShift}, []string{"kubernetes.yaml"}},
		{"with options", login + injector + extras, []string{onOpenShift, "--set=login.route.enabled=false"},
			[]string{"openshift.yaml", "login.yaml", "injector.yaml", "admission-policy.yaml", "alerts.yaml"}},
		{"Kubernetes, by namespace", suffix + byNamespace + "config: {oidc.login_url: 'https://login.example.com'}", nil, []string{"kubernetes-namespaces.yaml"}},
		{"OpenShift, by namespace", byNamespace + login + injector, []string{onOpenShift, "--set=login.route.enabled=false"},
			[]string{"openshift-namespaces.yaml", "login.yaml", "injector-namespaces.yaml"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			got, want := render(t, test.values, test.flags...), read(t, test.files...)
			delete(want, "Namespace/workspace-routing")
			for _, name := range []string{"workspaceroutings", "workspaceshares", "workspaceblocks", "workspacesignouts", "workspacerequests"} {
				at(want["CustomResourceDefinition/"+name+".workspacerouting.io"], "metadata", "annotations").(map[string]any)["helm.sh/resource-policy"] = "keep"
			}
			// The install files leave these two to the admin.
			delete(got["ConfigMap/workspace-routing"], "data")
			unstructured.RemoveNestedField(got["Deployment/workspace-routing"], "spec", "replicas")
			unstructured.RemoveNestedField(got["PrometheusRule/workspace-routing"], "metadata", "labels")
			// The plain file takes the login's settings from a ConfigMap, the chart from values.
			for _, side := range []objects{got, want} {
				if deployment, ok := side["Deployment/workspace-routing-login"]; ok {
					delete(container(deployment), "args")
					delete(container(deployment), "env")
				}
			}
			if diff := cmp.Diff(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))); diff != "" {
				t.Fatalf("objects (-install files +chart):\n%s", diff)
			}
			for name := range want {
				if diff := cmp.Diff(want[name], got[name]); diff != "" {
					t.Errorf("%s (-install files +chart):\n%s", name, diff)
				}
			}
		})
	}
}

func TestChartFollowsNamespace(t *testing.T) {
	t.Parallel()
	out, err := helm(login+injector+extras+"serviceMonitor: {enabled: true}\npodDisruptionBudget: {enabled: true}", onOpenShift, "--namespace=123")
	if err != nil {
		t.Fatal(err)
	}
	found := decode(t, out)
	for _, name := range []string{"ServiceMonitor/workspace-routing", "PodDisruptionBudget/workspace-routing", "PodDisruptionBudget/workspace-routing-login"} {
		if found[name] == nil {
			t.Errorf("%s is missing", name)
		}
	}
	for line := range strings.Lines(string(out)) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), "namespace: "); ok && value != `"123"` {
			t.Errorf("got namespace %s", value)
		}
	}
}

func TestChartConfig(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, values string
		want         map[string]string
	}{
		{"every type", suffix + `config:
  cluster.routing.https_port: 8443
  cluster.routing.tls: off
  cluster.routing.allowed_classes: [basic, oidc]
  cluster.routing.labels: {example.com/team: tools, version: "1.10"}
  cluster.routing.sidecar_resources: {limits: {cpu: 1}}
  cluster.routing.host_template: "{{.Namespace}}-{{.Endpoint}}"
  ingress.wait_for_address: false
  ingress.class: null`, map[string]string{
			"cluster.routing.suffix":            "apps.example.com",
			"cluster.routing.https_port":        "8443",
			"cluster.routing.tls":               "off",
			"cluster.routing.allowed_classes":   "basic,oidc",
			"cluster.routing.labels":            "example.com/team: tools\nversion: \"1.10\"",
			"cluster.routing.sidecar_resources": "limits:\n  cpu: 1",
			"cluster.routing.host_template":     "{{.Namespace}}-{{.Endpoint}}",
			"ingress.wait_for_address":          "false",
		}},
		{"a class's settings", suffix + "config: {class.fenced-2.router_namespace: edge, class.fenced-2.ipv6: true}", map[string]string{
			"cluster.routing.suffix":          "apps.example.com",
			"class.fenced-2.router_namespace": "edge",
			"class.fenced-2.ipv6":             "true",
		}},
		{"login", suffix + login + "image: example.com/routing:1", map[string]string{
			"cluster.routing.suffix": "apps.example.com",
			"oidc.login_url":         "https://login.example.com:8443",
			"oidc.image":             "example.com/routing:1",
		}},
		{"given keys win", login + "config: {cluster.routing.suffix: eu.example.com, oidc.image: 'mirror/routing:1', oidc.login_url: 'https://sso.example.com'}", map[string]string{
			"cluster.routing.suffix": "eu.example.com",
			"oidc.login_url":         "https://sso.example.com",
			"oidc.image":             "mirror/routing:1",
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			got, _, err := unstructured.NestedStringMap(render(t, test.values)["ConfigMap/workspace-routing"], "data")
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			cluster := config.Cluster{
				Classes:       []config.Class{{Name: "basic"}, {Name: "oidc"}, {Name: "fenced-2"}},
				ClassSettings: map[string][]config.Setting{"fenced-2": {{Name: "router_namespace"}, {Name: "ipv6"}}},
			}
			if _, err := config.Parse(got, cluster); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestChartAcceptsEveryKey(t *testing.T) {
	t.Parallel()
	values := "openshift: true\nconfig:\n"
	for _, key := range config.Keys() {
		values += "  " + key + ": ''\n"
	}
	data := at(render(t, values)["ConfigMap/workspace-routing"], "data").(map[string]any)
	if diff := cmp.Diff(slices.Sorted(slices.Values(config.Keys())), slices.Sorted(maps.Keys(data))); diff != "" {
		t.Errorf("(-program +chart):\n%s", diff)
	}
}

func TestChartLoginRoute(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		values, kind string
		path         []any
		want         string
	}{
		{"", "Ingress", []any{"tls"}, "[map[hosts:[login.example.com]]]"},
		{"config: {ingress.class: edge}", "Ingress", []any{"ingressClassName"}, "edge"},
		{"config: {cluster.routing.tls: external}", "Ingress", []any{"tls"}, "<nil>"},
		{"openshift: true", "Route", []any{"tls"}, "map[insecureEdgeTerminationPolicy:Redirect termination:edge]"},
		{"openshift: true\nconfig: {cluster.routing.platform: ingress}", "Ingress", []any{"rules", 0, "host"}, "login.example.com"},
		{"config: {cluster.routing.platform: gateway, gateway.parent: infra/edge/https}", "HTTPRoute", []any{"parentRefs"}, "[map[name:edge namespace:infra sectionName:https]]"},
	} {
		found := render(t, suffix+login+test.values)
		for _, kind := range []string{"Route", "Ingress", "HTTPRoute"} {
			if _, ok := found[kind+"/workspace-routing-login"]; ok != (kind == test.kind) {
				t.Errorf("%q: has a %s: %t", test.values, kind, ok)
			}
		}
		if got := fmt.Sprint(at(found[test.kind+"/workspace-routing-login"]["spec"], test.path...)); got != test.want {
			t.Errorf("%q: %v is %s, want %s", test.values, test.path, got, test.want)
		}
	}
}

func TestChartLoginFlags(t *testing.T) {
	t.Parallel()
	found := render(t, suffix+login, "--set=login.scopes={openid,groups},login.groupsClaim=roles,login.issuerCAConfigMap=ca,login.userClaim=sub,login.trustEmail=true")
	args := container(found["Deployment/workspace-routing-login"])["args"].([]any)
	for _, want := range []any{
		"--url=https://login.example.com:8443", "--issuer=https://id.example.com", "--client-id=routing",
		"--scopes=openid,groups", "--groups-claim=roles", "--issuer-ca-file=/etc/login/issuer-ca/ca.crt", "--user-claim=sub", "--trust-email",
	} {
		if !slices.Contains(args, want) {
			t.Errorf("%s is not in %v", want, args)
		}
	}
	plain := fmt.Sprint(container(render(t, suffix+login)["Deployment/workspace-routing-login"])["args"])
	if strings.Contains(plain, "--trust-email") || strings.Contains(plain, "--user-claim") {
		t.Errorf("by default only a verified address names a person: got %s", plain)
	}
}

func TestChartLoginFlagsStayText(t *testing.T) {
	t.Parallel()
	// The kubelet expands $(NAME), and reads $$ as $.
	const text, escaped = `$(HOME)$$"\{{.}}#`, `$$(HOME)$$$$"\{{.}}#`
	values := fmt.Sprintf("login: {enabled: true, url: 'https://login.example.com', issuer: 'https://id.example.com/%s', "+
		"clientID: '%[1]s', scopes: [openid, '$(HOME)'], groupsClaim: '%[1]s', userClaim: '%[1]s'}", text)
	args := container(render(t, suffix+values)["Deployment/workspace-routing-login"])["args"].([]any)
	for _, want := range []any{
		"--issuer=https://id.example.com/" + escaped, "--client-id=" + escaped, "--scopes=openid,$$(HOME)", "--groups-claim=" + escaped, "--user-claim=" + escaped,
	} {
		if !slices.Contains(args, want) {
			t.Errorf("%s is not in %v", want, args)
		}
	}
}

func TestLoginMetricsHaveAPortOfTheirOwn(t *testing.T) {
	t.Parallel()
	const name = "workspace-routing-login"
	for source, found := range map[string]objects{"chart": render(t, suffix+login+"serviceMonitor: {enabled: true}"), "login.yaml": read(t, "login.yaml")} {
		server := container(found["Deployment/"+name])
		if !slices.Contains(server["args"].([]any), "--metrics-bind-address=:8082") || !strings.Contains(fmt.Sprint(server["ports"]), "containerPort:8082 name:metrics") {
			t.Errorf("%s: got %v on %v", source, server["args"], server["ports"])
		}
		if public := at(found["Service/"+name], "spec", "ports").([]any); len(public) != 1 || at(public, 0, "targetPort") != "http" {
			t.Errorf("%s: the route's Service has the ports %v", source, public)
		}
	}
}

func TestChartScrapesWhatItInstalls(t *testing.T) {
	t.Parallel()
	const monitor = "serviceMonitor: {enabled: true, labels: {release: main}}\n"
	for values, want := range map[string][]string{
		login:           nil,
		monitor:         {"workspace-routing"},
		monitor + login: {"workspace-routing", "workspace-routing-login"},
	} {
		found := render(t, suffix+values)
		var scraped []string
		for _, key := range slices.Sorted(maps.Keys(found)) {
			name, isMonitor := strings.CutPrefix(key, "ServiceMonitor/")
			if !isMonitor {
				continue
			}
			scraped = append(scraped, name)
			service, pod := found["Service/"+name+"-metrics"], at(found["Deployment/"+name], "spec", "template")
			if diff := cmp.Diff(
				[]any{at(service, "metadata", "labels"), at(service, "spec", "ports", 0, "name"), at(pod, "metadata", "labels"), "metrics", "main"},
				[]any{
					at(found[key], "spec", "selector", "matchLabels"), at(found[key], "spec", "endpoints", 0, "port"),
					at(service, "spec", "selector"), at(service, "spec", "ports", 0, "targetPort"), at(found[key], "metadata", "labels", "release"),
				},
			); diff != "" {
				t.Errorf("the way from %s to its pods (-want +got):\n%s", key, diff)
			}
		}
		if !slices.Equal(scraped, want) {
			t.Errorf("%q: scrapes %v, want %v", values, scraped, want)
		}
	}
}

func TestChartRefusals(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		"": "set routingSuffix",
		"routingSuffix: https://apps.example.com":                "routingSuffix",
		"routingSuffix: 10.0.0.1":                                "routingSuffix",
		suffix + "replica: 2":                                    "replica",
		suffix + "replicas: -1":                                  "replicas",
		suffix + "openshift: maybe":                              "openshift",
		suffix + "image: two words":                              "image",
		suffix + "config: {ingress: {class: edge}}":              "ingress",
		suffix + "config: {class.fenced-2: {zone: a}}":           "class.fenced-2",
		suffix + "login: {enabled: true}":                        "set login.url",
		suffix + "login: {url: 'http://login.example.com'}":      "url",
		suffix + "login: {scopes: [email]}":                      "scopes",
		suffix + "login: {trustEmail: 'false'}":                  "trustEmail",
		suffix + "injector: {certificateLifetime: 30d}":          "certificateLifetime",
		suffix + "injector: {replica: 3}":                        "replica",
		suffix + "login: {userClaim: [sub]}":                     "userClaim",
		suffix + "config: {cluster.routing.tsl: router}":         "cluster.routing.tsl",
		suffix + "config: {classes.a.b: c}":                      "classes.a.b",
		suffix + "rbac: {scope: namespace}":                      "scope",
		suffix + "rbac: {gatewayAPI: 'false'}":                   "gatewayAPI",
		suffix + "rbac: {namespaces: a}":                         "namespaces",
		suffix + "rbac: {namespaces: [Team_A]}":                  "Team_A",
		suffix + "rbac: {namespaces: ['']}":                      "namespaces/0",
		suffix + "rbac: {namespaces: [a, no]}":                   "namespaces/1",
		suffix + "rbac: {namespaces: [-1]}":                      "namespaces/0",
		suffix + "sleep: {kinds: [Statefulset]}":                 `sleep.kinds has "Statefulset"`,
		suffix + "sleep: {enabled: true, kinds: []}":             "sleep.kinds is empty",
		suffix + "sleep: {enable: true}":                         "enable",
		suffix + sleepEveryKind + "rbac: {devWorkspaces: false}": "rbac.devWorkspaces is false",
		suffix + "controller: {replicas: 2}":                     "replicas",
		suffix + "podLabels: {app.kubernetes.io/name: other}":    "podLabels cannot set app.kubernetes.io/name",
		suffix + "podLabels: {version: 1.10}":                    "podLabels/version",
		suffix + "env: [{value: a}]":                             "name",
		suffix + "env: [{name: A, value: a, valueFrom: {}}]":     "env/0",
		suffix + "login: {env: {A: {value: a}}}":                 "env/A",
		suffix + "affinity: {nodeAfinity: {}}":                   "nodeAfinity",
		suffix + "topologySpreadConstraints: [{maxSkew: 1}]":     "topologyKey",
		suffix + login + "config: {ingress.class: gce}":          "GKE's Ingress",
	} {
		if _, err := helm(values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error about %s", values, err, want)
		}
	}
}

func TestChartLoginRouteIsMadeLikeAnyOther(t *testing.T) {
	t.Parallel()
	const annotations, tls = "annotations", "tls"
	for _, test := range []struct{ config, part, want, never string }{
		{config: "cluster.routing.tls: router", part: annotations, want: "traefik.ingress.kubernetes.io/router.tls:true"},
		{config: "cluster.routing.tls: external", part: annotations, never: "router.tls"},
		{config: "cluster.routing.tls: cert-manager, cert_manager.issuer: ClusterIssuer/acme", part: annotations, want: "cert-manager.io/cluster-issuer:acme"},
		{config: "cluster.routing.tls: cert-manager, cert_manager.issuer: Issuer/own", part: annotations, want: "cert-manager.io/issuer:own"},
		{config: "cluster.routing.tls: cert-manager, cert_manager.issuer: acme", part: tls, want: "[map[hosts:[login.example.com] secretName:workspace-routing-login-tls]]"},
		{config: "cluster.routing.router: contour, ingress.tls_secret: wildcard", part: tls, want: "secretName:wildcard"},
		{config: "cluster.routing.router: openshift, cluster.routing.tls: router", part: tls, want: "[map[]]"},
		{config: "cluster.routing.router: aws-alb", part: annotations, want: `healthcheck-path:/.workspace-routing/healthz alb.ingress.kubernetes.io/listen-ports:[{"HTTP":80},{"HTTPS":8443}]`, never: "idle"},
		{config: "cluster.routing.router: aws-alb, cluster.routing.annotations: {alb.ingress.kubernetes.io/group.name: HOST}", part: annotations, want: "group.name:HOST"},
		{config: "cluster.routing.router: cilium", part: annotations, want: "loadbalancer-mode:shared"},
		{config: "cluster.routing.router: eks-auto-mode", part: annotations, want: "healthcheck-path", never: "group.name"},
		{config: "cluster.routing.annotations: {nginx.ingress.kubernetes.io/proxy-buffer-size: 128k}", part: annotations, want: "proxy-buffer-size:128k", never: "buffers"},
		{config: "cluster.routing.labels: {shard: one}", part: "labels", want: "shard:one"},
		{config: "cluster.routing.platform: gateway, gateway.parent: a/b", part: "rules", want: "timeouts:map[request:0s]"},
		{config: "cluster.routing.platform: gateway, gateway.parent: a/b, cluster.routing.router: gke", part: "rules", never: "timeouts"},
	} {
		found := render(t, suffix+login+"config: {"+test.config+"}")
		route := found["Ingress/workspace-routing-login"]
		if route == nil {
			route = found["HTTPRoute/workspace-routing-login"]
		}
		got := fmt.Sprint(at(route, "metadata", test.part), at(route, "spec", test.part))
		if route == nil || !strings.Contains(got, test.want) || (test.never != "" && strings.Contains(got, test.never)) {
			t.Errorf("%+v: got %s", test, got)
		}
	}

	own := strings.Replace(login, "login: {", "login: {route: {tlsSecretName: mine}, ", 1)
	route := render(t, suffix+own+"config: {cluster.routing.tls: cert-manager, cert_manager.issuer: acme}")["Ingress/workspace-routing-login"]
	if got := fmt.Sprint(route); !strings.Contains(got, "secretName:mine") || strings.Contains(got, "issuer") {
		t.Errorf("with the admin's own certificate: got %s", got)
	}
}
