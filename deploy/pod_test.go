package deploy_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func TestChartPodSettings(t *testing.T) {
	t.Parallel()
	const (
		zones    = "{maxSkew: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule"
		nodes    = "{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway"
		selector = ", labelSelector: {matchLabels: {app.kubernetes.io/name: workspace-routing"
		awkward  = `"a: \"{{.}}\" <&> #\\\n\u00e9"`
	)
	env, spread := []any{"spec", "containers", 0, "env"}, []any{"spec", "topologySpreadConstraints"}
	for _, test := range []struct {
		name, values string
		// The other fields are YAML for the component's own values, and for what the three pods have at the path.
		login, injector string
		path            []any
		want            [3]string
	}{
		{
			name: "labels", values: "podLabels: {team: a, tier: 1}\ncontroller: {podLabels: {team: b}}", login: "podLabels: {tier: null, public: true}",
			path: []any{"metadata", "labels"}, want: [3]string{
				"{app.kubernetes.io/name: workspace-routing, team: b, tier: '1'}",
				"{app.kubernetes.io/name: workspace-routing-login, team: a, public: 'true'}",
				"{app.kubernetes.io/name: workspace-routing-injector, team: a, tier: '1'}",
			},
		},
		{
			name: "annotations", values: "podAnnotations: {note: " + awkward + "}", injector: "podAnnotations: {note: '', 'no': $(A)}",
			path: []any{"metadata", "annotations"}, want: [3]string{"{note: " + awkward + "}", "{note: " + awkward + "}", "{note: '', 'no': $(A)}"},
		},
		{
			name: "a map of variables under lists", values: "env: {A: 12345678, B: '$(A)$$'}\ncontroller: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}",
			login: "env: [{name: HTTPS_PROXY, value: 'http://me:pa$$@proxy:3128'}, {name: B}]",
			path:  env, want: [3]string{
				"[{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: B, value: $$(A)$$$$}]",
				"[{name: A, value: '12345678'}, {name: B}, {name: HTTPS_PROXY, value: 'http://me:pa$$$$@proxy:3128'}]",
				"[{name: A, value: '12345678'}, {name: B, value: $$(A)$$$$}]",
			},
		},
		{
			name: "a list of variables under maps", values: "env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]", login: "env: {A: " + awkward + ", B: false}", injector: "env: {A: null}",
			path: env, want: [3]string{"[{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]", "[{name: A, value: " + awkward + "}, {name: B, value: 'false'}]", "null"},
		},
		{
			name: "affinity", values: "affinity: {nodeAffinity: {}}", login: "affinity: {podAntiAffinity: {}}", injector: "affinity: {}",
			path: []any{"spec", "affinity"}, want: [3]string{"{nodeAffinity: {}}", "{podAntiAffinity: {}}", "null"},
		},
		{
			name: "one spread for all", values: "topologySpreadConstraints: [" + zones + "}]", injector: "topologySpreadConstraints: [" + nodes + ", labelSelector: {}}]",
			path: spread, want: [3]string{"[" + zones + selector + "}}}]", "[" + zones + selector + "-login}}}]", "[" + nodes + ", labelSelector: {}}]"},
		},
		{
			name: "the default spread", values: "controller: {topologySpreadConstraints: []}", injector: "topologySpreadConstraints: [" + zones + "}]",
			path: spread, want: [3]string{"null", "[" + nodes + selector + "-login}}}]", "[" + zones + selector + "-injector}}}]"},
		},
		{
			name: "the values of an older release", values: "controller: null\npodLabels: null\npodAnnotations: null\naffinity: null", login: "podLabels: null, podAnnotations: null",
			path: []any{"metadata"}, want: [3]string{
				"labels: {app.kubernetes.io/name: workspace-routing}",
				"labels: {app.kubernetes.io/name: workspace-routing-login}",
				"labels: {app.kubernetes.io/name: workspace-routing-injector}",
			},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			found := render(t, suffix+strings.Replace(login, "}", ", "+test.login+"}", 1)+"injector: {enabled: true, "+test.injector+"}\n"+test.values)
			for i, name := range []string{"workspace-routing", "workspace-routing-login", injectorName} {
				var want any
				if err := yaml.Unmarshal([]byte(test.want[i]), &want); err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(want, at(at(found["Deployment/"+name], "spec", "template"), test.path...)); diff != "" {
					t.Errorf("%s (-want +got):\n%s", name, diff)
				}
			}
		})
	}
}

func TestChartNotes(t *testing.T) {
	t.Parallel()
	const bind = "kubectl -n NAMESPACE create rolebinding workspace-routing-tenant --clusterrole=workspace-routing-tenant --serviceaccount=routing:workspace-routing\n"
	for _, test := range []struct {
		namespace, values string
		want, never       []string
	}{
		{
			"workspace-routing", "",
			[]string{"under apps.example.com", "workspace-routing doctor\n", "WARNING: The default class, basic, has no login", "even the secure ones"},
			[]string{"Login URL", "create secret", "rolebinding", "rbac.create"},
		},
		{
			"routing", login + namespaceScope + "config: {cluster.routing.default_class: OIDC}",
			[]string{" https://login.example.com:8443\n", " https://login.example.com:8443/callback ", "-n routing create secret generic workspace-routing-oidc-client", bind, "doctor -n routing\n"},
			[]string{"WARNING"},
		},
		{
			// The login service drops the default port from its redirect URI.
			"routing", strings.Replace(login, ":8443", ":443/", 1) + "rbac: {create: false}\nconfig: {cluster.routing.require_login: true, cluster.routing.suffix: '*.Apps.example.com.'}",
			[]string{"under apps.example.com.\n", " https://login.example.com/callback ", "rbac.create is false", "It refuses secure public endpoints"},
			[]string{"even the secure ones"},
		},
	} {
		cmd := exec.Command("helm", "install", "release", "chart", "--dry-run=client", "--values=-", "--namespace="+test.namespace)
		cmd.Stdin = strings.NewReader(suffix + test.values)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		_, notes, _ := strings.Cut(string(out), "\nNOTES:\n")
		for _, text := range test.want {
			if !strings.Contains(notes, text) {
				t.Errorf("%q: %q is not in:\n%s", test.values, text, notes)
			}
		}
		for _, text := range test.never {
			if strings.Contains(notes, text) {
				t.Errorf("%q: %q is in:\n%s", test.values, text, notes)
			}
		}
	}
}
