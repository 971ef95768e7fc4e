package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/solver/basic"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oauth"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oidc"
)

const (
	injectConfig = `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {cluster.routing.suffix: a.example, cluster.routing.tls: router,
  oidc.image: sidecar, oidc.login_url: "https://login.a.example"}}`
	shopEndpoint = `{name: web, targetPort: 8080, secure: true}`
	shopRouting  = `apiVersion: workspacerouting.io/v1alpha1
kind: WorkspaceRouting
metadata: {name: shop}
spec: {routingClass: oidc, podSelector: {app: shop}, access: {owner: ana@a.example}, endpoints: {tools: [` + shopEndpoint + `]}}
`
	injectLabel  = `workspacerouting.io/inject: "true"`
	shopTemplate = `{metadata: {labels: {app: shop, ` + injectLabel + `}}, spec: {containers: [{name: app, image: app}]}}`
	shopPod      = "apiVersion: v1\nkind: Pod\nmetadata: {name: shop, labels: {app: shop, " + injectLabel + "}}\nspec: {containers: [{name: app, image: app}]}\n"
	shopAccount  = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: shop-sa, labels: {" + injectLabel + "}, annotations: {mine: kept}}\n"
)

var (
	shopDeployment = workload("apps/v1", "Deployment")
	shopCronJob    = "apiVersion: batch/v1\nkind: CronJob\nmetadata: {name: shop}\nspec: {jobTemplate: {spec: {template: " + shopTemplate + "}}}\n"
	oauthRouting   = edited(shopRouting, "oidc", "openshift-oauth")
)

func workload(apiVersion, kind string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: shop}\nspec: {template: %s}\n", apiVersion, kind, shopTemplate)
}

func edited(text string, oldNew ...string) string {
	return strings.NewReplacer(oldNew...).Replace(text)
}

func stream(documents ...string) string { return strings.Join(documents, "---\n") }

func savedAs(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func runInject(t *testing.T, stdin string, args ...string) (stdout, warnings, problems string) {
	t.Helper()
	var out, notes strings.Builder
	cmd := injectCommand(render.Solvers{basic.New(), oauth.New(), oidc.New()})
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetArgs(append([]string{"--openshift", "--config", savedAs(t, "config.yaml", injectConfig)}, args...))
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	cmd.SetErr(&notes)
	if err := cmd.Execute(); err != nil {
		problems = err.Error()
	}
	return out.String(), notes.String(), problems
}

// mustInject also checks that injecting the output changes nothing.
func mustInject(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	out, warnings, problems := runInject(t, stdin, args...)
	if warnings+problems != "" {
		t.Fatal(warnings, problems)
	}
	again, _, problems := runInject(t, out, slices.DeleteFunc(args, func(arg string) bool { return arg != "--native-sidecar" })...)
	if diff := cmp.Diff(out, again); diff != "" {
		t.Fatalf("injected again (-first +second):\n%s%s", diff, problems)
	}
	return out
}

// asKubectlReads goes through none of our own code.
func asKubectlReads(t *testing.T, text string) (objects []unstructured.Unstructured) {
	t.Helper()
	for reader := kyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects
		}
		var object unstructured.Unstructured
		if err == nil {
			document, err = kyaml.ToJSON(document)
		}
		if err := errors.Join(err, object.UnmarshalJSON(document)); err != nil {
			t.Fatalf("%v in:\n%s", err, text)
		}
		objects = append(objects, object)
	}
}

func TestInjectKinds(t *testing.T) {
	url := renderedURL(t)
	for _, test := range []struct{ kind, document, path string }{
		{"Pod", shopPod, ""},
		{"Deployment", shopDeployment, "spec template"},
		{"StatefulSet", workload("apps/v1", "StatefulSet"), "spec template"},
		{"ReplicaSet", workload("apps/v1", "ReplicaSet"), "spec template"},
		{"DaemonSet", workload("apps/v1", "DaemonSet"), "spec template"},
		{"Job", workload("batch/v1", "Job"), "spec template"},
		{"CronJob", shopCronJob, "spec jobTemplate spec template"},
	} {
		t.Run(test.kind, func(t *testing.T) {
			objects := asKubectlReads(t, mustInject(t, stream(test.document, shopRouting), "-n", "team-a"))
			var got []string
			for _, object := range objects {
				got = append(got, object.GetKind()+" in "+object.GetNamespace())
			}
			containers, _, _ := unstructured.NestedSlice(objects[0].Object, strings.Fields(test.path+" spec containers")...)
			for i, container := range containers {
				fields := container.(map[string]any)
				if got = append(got, fmt.Sprint(fields["image"])); i == 0 {
					got = append(got, fmt.Sprint(fields["env"].([]any)[0]))
				}
			}
			want := []string{test.kind + " in team-a", "WorkspaceRouting in team-a", "app", "map[name:WORKSPACE_URL value:" + url + "]", "sidecar"}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestInjectUsesANativeSidecarByFlagOrForAJob(t *testing.T) {
	job := edited(workload("batch/v1", "Job"), "{containers:", "{restartPolicy: Never, containers:")
	for _, test := range []struct{ name, document, flag, want string }{
		{"a Deployment", shopDeployment, "", "containers"},
		{"a Deployment with the flag", shopDeployment, "--native-sidecar", "initContainers"},
		{"a Job", job, "", "initContainers"},
	} {
		object := asKubectlReads(t, mustInject(t, stream(test.document, shopRouting), strings.Fields(test.flag)...))[0]
		list, _, _ := unstructured.NestedSlice(object.Object, "spec", "template", "spec", test.want)
		if !slices.ContainsFunc(list, func(c any) bool { return c.(map[string]any)["image"] == "sidecar" }) {
			t.Errorf("%s: the sidecar is not in %s: %v", test.name, test.want, object.Object)
		}
	}
}

// renderedURL is what render has for the shop in team-a.
func renderedURL(t *testing.T) string {
	t.Helper()
	table := mustRender(t, "-o urls --openshift -n team-a --config "+savedAs(t, "config.yaml", injectConfig), edited(shopRouting, "oidc", "basic"))
	_, row, _ := strings.Cut(table, "\n")
	return strings.Fields(row)[3]
}

const oddValues = `{big: 9007199254740993, least: -9223372036854775808, huge: 1e+30, half: 0.5, "on": "on", octal: "010", time: "1:30", day: "2001-01-01",
  nothing: null, word: "null", empty: "", list: [], object: {}, "2": a, "10": b, 1a: c, lines: "  a\n\n---\n\tb \n\n", html: "<a>&", emoji: "😀"}`

func TestInjectLeavesTheRestAlone(t *testing.T) {
	for name, input := range map[string]string{
		"another kind":                   "apiVersion: a.example/v1\nkind: Odd\nmetadata: {name: a}\nspec: " + oddValues + "\n",
		"a routing, with no defaults":    shopRouting + "status: {phase: Ready}\n",
		"another controller's routing":   edited(shopRouting, "oidc", "theirs"),
		"a pod that nothing selects":     stream(shopRouting, edited(shopPod, "app: shop, "+injectLabel, "app: other")),
		"a pod in another namespace":     stream(shopRouting, edited(shopPod, "{name: shop", "{namespace: b, name: shop", injectLabel, "a: b")),
		"a workload with no template":    "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec: {replicas: 2}\n",
		"a selector for labelled pods":   "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: a}\nspec: {selector: {matchLabels: {" + injectLabel + "}}}\n",
		"a pod that switches it off":     edited(shopPod, `"true"`, `"false"`),
		"a ServiceAccount with no label": edited(shopAccount, injectLabel, "a: b"),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(asKubectlReads(t, input), asKubectlReads(t, mustInject(t, input))); diff != "" {
				t.Errorf("(-in +out):\n%s", diff)
			}
		})
	}
}

func TestInjectKeepsUnknownFieldsInAPod(t *testing.T) {
	odd := "future: " + oddValues + ", "
	input := stream(shopRouting, edited(shopDeployment, "{template: {", "{"+odd+"template: {"+odd, "{containers: [{", "{"+odd+"containers: [{"+odd))
	futures := func(text string) (found []any) {
		spec := asKubectlReads(t, text)[1].Object["spec"].(map[string]any)
		template := spec["template"].(map[string]any)
		pod := template["spec"].(map[string]any)
		return []any{spec["future"], template["future"], pod["future"], pod["containers"].([]any)[0].(map[string]any)["future"]}
	}
	if diff := cmp.Diff(futures(input), futures(mustInject(t, input))); diff != "" {
		t.Errorf("(-in +out):\n%s", diff)
	}
}

func TestInjectKeepsAnyText(t *testing.T) {
	pieces := []string{
		" ", "\n", "\t", "\r", "---", "...", "#", ":", "-", "'", `"`, `\`, "|", "0", "1", "e", "x", "_", ".", "y", "~", "=", "&", "*", "!",
		"\x00", "\u0085", "\u00a0", "\u2028", "\ufeff", "é", "😀", strings.Repeat("word ", 20),
	}
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (text string) {
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	data := map[string]any{}
	for range 5000 {
		data[text()] = text()
	}
	want := map[string]any{"apiVersion": "a.example/v1", "kind": "Odd", "spec": data}
	input, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, asKubectlReads(t, mustInject(t, string(input)))[0].Object); diff != "" {
		t.Errorf("(-in +out):\n%s", diff)
	}
}

func TestInjectReadsAsRenderDoes(t *testing.T) {
	clean := stream(shopRouting, shopDeployment)
	var encoded []string
	for _, object := range asKubectlReads(t, clean) {
		data, err := json.Marshal(object.Object)
		if err != nil {
			t.Fatal(err)
		}
		encoded = append(encoded, string(data))
	}
	want := mustInject(t, clean)
	for _, test := range []struct {
		name, stdin string
		args        []string
	}{
		{"two files", shopDeployment, []string{"-f", savedAs(t, "routing.yaml", shopRouting), "-f", "-"}},
		{"from Windows", "\ufeff" + edited(clean, "\n", "\r\n"), nil},
		{"empty documents", stream("", "# nothing\n", clean, ""), nil},
		{"JSON", strings.Join(encoded, "\n"), nil},
		{"a List", `{"apiVersion":"v1","kind":"List","items":[` + strings.Join(encoded, ",") + `]}`, nil},
		{"the default namespace", clean, []string{"-n", "default"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			if diff := cmp.Diff(want, mustInject(t, test.stdin, test.args...)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestInjectIgnoresStatus(t *testing.T) {
	const status = "status: {routingClass: basic, phase: Ready, podAdditions: {containers: [{name: stale, image: stale}]}}\n"
	want, got := mustInject(t, stream(shopPod, shopRouting)), mustInject(t, stream(shopPod, shopRouting+status))
	if diff := cmp.Diff(asKubectlReads(t, want)[0], asKubectlReads(t, got)[0]); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestInjectFollowsAChangedRouting(t *testing.T) {
	const api = `{name: api, targetPort: 9090, secure: true}`
	workloads := stream(shopAccount, edited(shopDeployment, "{containers:", "{serviceAccountName: shop-sa, containers:"))
	routings := map[string]string{
		"oidc":          shopRouting,
		"another port":  edited(shopRouting, "8080", "8081"),
		"two endpoints": edited(shopRouting, shopEndpoint, shopEndpoint+", "+api),
		"a later one":   edited(shopRouting, shopEndpoint, shopEndpoint+", "+edited(api, "api", "zone")),
		"a path":        edited(shopRouting, "8080", "8080, path: /a"),
		"no login":      edited(shopRouting, "oidc", "basic"),
		"oauth":         oauthRouting,
		"two proxies":   edited(oauthRouting, shopEndpoint, shopEndpoint+", "+api),
	}
	// The ServiceAccount gets a warning unless the class is openshift-oauth.
	output := func(t *testing.T, documents ...string) string {
		out, warnings, problems := runInject(t, stream(documents...))
		again, _, _ := runInject(t, out)
		if problems != "" || again != out || strings.Count(warnings, "\n") != strings.Count(warnings, "ServiceAccount shop-sa: warning") {
			t.Fatalf("%s%s, and injected again:\n%s", warnings, problems, cmp.Diff(out, again))
		}
		return out
	}
	// A sidecar that stays keeps its place, and their order means nothing.
	result := func(t *testing.T, documents ...string) []unstructured.Unstructured {
		objects := asKubectlReads(t, output(t, documents...))
		containers, _, _ := unstructured.NestedFieldNoCopy(objects[2].Object, "spec", "template", "spec", "containers")
		slices.SortFunc(containers.([]any)[1:], func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		return objects
	}
	for before, old := range routings {
		_, injected, _ := strings.Cut(output(t, old, workloads), "---\n")
		for after, routing := range routings {
			t.Run(before+" to "+after, func(t *testing.T) {
				if diff := cmp.Diff(result(t, routing, workloads), result(t, routing, injected)); diff != "" {
					t.Errorf("(-from the original +from the output):\n%s", diff)
				}
			})
		}
	}
}

func TestInjectAnnotatesAccounts(t *testing.T) {
	routing := func(metadata, account string) string {
		return edited(oauthRouting, "{name: shop}", metadata, "podSelector", "serviceAccountName: "+account+", podSelector")
	}
	account := asKubectlReads(t, mustInject(t, stream(shopAccount, oauthRouting, routing("{name: second}", "shop-sa"),
		routing("{name: other}", "other"), routing("{name: elsewhere, namespace: b}", "shop-sa"))))[0]
	got := map[string]bool{}
	for key, value := range account.GetAnnotations() {
		if strings.HasPrefix(key, "serviceaccounts.openshift.io/oauth-redirecturi.") {
			start, _, _ := strings.Cut(value, "-")
			got[start] = true
		}
	}
	if diff := cmp.Diff(map[string]bool{"https://shop": true, "https://second": true}, got); diff != "" {
		t.Errorf("redirects (-want +got):\n%s", diff)
	}
	if account.GetAnnotations()["mine"] != "kept" || account.GetNamespace() != "default" {
		t.Errorf("want its own annotation and namespace default: %v", account.Object)
	}
}

func TestInjectWarnings(t *testing.T) {
	const (
		lacks     = `shop: warning: not injected: WorkspaceRouting shop selects it, but it lacks the label ` + injectLabel + `; put that in `
		misplaced = `Deployment shop: warning: not injected: the label ` + injectLabel + ` is on the Deployment and not on its pods; put it in spec.template.metadata.labels`
	)
	const has = ": warning: not injected: it has workspacerouting.io/inject in "
	unknownKind := func(kind string) string {
		return ", but inject knows no pod template in kind " + kind + "; if it makes pods, they get the sidecar only from the injector"
	}
	onTop := edited(shopDeployment, injectLabel, "a: b", "{name: shop}", "{name: shop, labels: {"+injectLabel+"}}")
	for _, test := range []struct {
		name, routing, document, want string
		injected                      bool
	}{
		{name: "a pod with no label", routing: shopRouting, document: edited(shopPod, injectLabel, "a: b"), want: "Pod " + lacks + "metadata.labels"},
		{name: "another value", routing: shopRouting, document: edited(shopCronJob, `"true"`, `"True"`), want: "CronJob " + lacks + "spec.jobTemplate.spec.template.metadata.labels"},
		{name: "the label on the workload", routing: shopRouting, document: onTop, want: misplaced},
		{name: "the same with no routing", routing: shopRouting, document: edited(onTop, "app: shop", "app: other"), want: misplaced},
		{
			name: "an unknown workload", routing: shopRouting, document: workload("a.example/v1", "Deployment"),
			want: "Deployment shop" + has + "spec.template.metadata.labels" + unknownKind("Deployment of a.example/v1"),
		},
		{
			name: "a Notebook", routing: shopRouting, want: "Notebook shop" + has + "metadata.labels" + unknownKind("Notebook of kubeflow.org/v1"),
			document: edited(shopPod, "v1", "kubeflow.org/v1", "Pod", "Notebook", "spec: {", "spec: {template: {spec: {", "}]}", "}]}}}"),
		},
		{
			name: "a Sandbox", routing: shopRouting, document: edited(workload("agents.x-k8s.io/v1beta1", "Sandbox"), "template", "podTemplate"),
			want: "Sandbox shop" + has + "spec.podTemplate.metadata.labels" + unknownKind("Sandbox of agents.x-k8s.io/v1beta1"),
		},
		{
			name: "a chart's values in a list, without quotes", routing: shopRouting,
			document: "apiVersion: a.example/v1\nkind: Release\nmetadata: {name: shop}\nspec: {charts: [{}, {podLabels: {workspacerouting.io/inject: true}}]}\n",
			want:     "Release shop" + has + "spec.charts[1].podLabels" + unknownKind("Release of a.example/v1"),
		},
		{
			name: "a routing that no pod uses", routing: shopRouting, document: edited(shopRouting, "{name: shop}", "{name: b, labels: {"+injectLabel+"}}"),
			want: "WorkspaceRouting b" + has + "metadata.labels, but only a pod or a pod template needs that label",
		},
		{
			name: "an annotation", routing: shopRouting, document: edited(shopDeployment, "app: shop, ", "app: other}, annotations: {"),
			want: "Deployment shop" + has + "spec.template.metadata.annotations, but only " + injectLabel + " in spec.template.metadata.labels counts",
		},
		{
			name: "another value with no routing", routing: shopRouting, document: edited(shopPod, "app: shop", "app: other", `"true"`, `"yes"`),
			want: "Pod shop" + has + "metadata.labels, but only " + injectLabel + " in metadata.labels counts",
		},
		{
			name: "an account that no routing uses", routing: shopRouting, document: edited(shopAccount, "{name: shop-sa", "{namespace: default, name: shop-sa"),
			want: "ServiceAccount shop-sa: warning: not injected: no WorkspaceRouting of class openshift-oauth in the input uses it; only that class needs the label on a ServiceAccount",
		},
		{
			name: "an account with no label", routing: oauthRouting, document: edited(shopAccount, injectLabel, "a: b"),
			want: "ServiceAccount shop-sa: warning: not injected: WorkspaceRouting shop uses it, but it lacks the label " + injectLabel + "; put that in metadata.labels",
		},
		{
			name: "from the merge", routing: oauthRouting, document: shopPod, injected: true,
			want: "Pod shop: warning: nobody can log in: WorkspaceRouting shop is for ServiceAccount shop-sa, and the pod runs as default",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			input := stream(test.routing, test.document)
			out, warnings, problems := runInject(t, input)
			if diff := cmp.Diff("standard input, document 2: "+test.want+"\n", warnings+problems); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if same := cmp.Equal(asKubectlReads(t, input), asKubectlReads(t, out)); same == test.injected || problems != "" {
				t.Errorf("want injected to be %t, got:\n%s", test.injected, out)
			}
		})
	}
}

func TestInjectProblems(t *testing.T) {
	const first, second = "standard input, document 1: ", "standard input, document 2: "
	with := func(document string, oldNew ...string) string {
		return stream(shopRouting, edited(document, oldNew...))
	}
	for _, test := range []struct{ name, args, stdin, want string }{
		{"an argument", "a.yaml", "", `unexpected argument "a.yaml"; name a file with -f`},
		{"no domain", "--config=", "", "hosts need a domain"},
		{"a bad namespace", "-n A", "", `--namespace: "A" is not the name of a namespace`},
		{"a missing file", "-f - -f missing.yaml", shopRouting, "missing.yaml: no such file or directory"},
		{"no input", "", "", "standard input: holds no object: it is empty"},
		{"no routing", "", shopPod, "standard input: Pod shop: the pod has the label workspacerouting.io/inject, and no WorkspaceRouting in namespace default selects it"},
		{"other labels", "", with(shopDeployment, "app: shop", "app: b"), second + "Deployment shop: the pod has the label"},
		{"another namespace", "", with(shopPod, "{name: shop", "{namespace: b, name: shop"), second + "Pod shop: the pod has the label workspacerouting.io/inject, and no WorkspaceRouting in namespace b"},
		{"a label with no quotes", "", with(shopDeployment, `"true"`, "true"), second + "spec.template.metadata.labels: found bool, must be a string (put it in quotes)"},
		{"a number as namespace", "", with(shopPod, "{name: shop", "{namespace: 1, name: shop"), second + "metadata.namespace: found number, must be a string"},
		{"a number as annotation", "", with(shopAccount, "kept", "1"), second + "metadata.annotations: found number, must be a string"},
		{"no container", "", with(shopPod, "{name: app, image: app}", ""), second + "Pod shop: cannot read the pod: it has no container"},
		{"a clash", "", with(shopPod, "name: app", "name: workspace-routing-proxy"), second + "Pod shop: the pod has a container workspace-routing-proxy that is not the sidecar"},
		{"a key that YAML cannot print", "", with(shopPod, "image: app", `"<<": {}`), second + `Pod shop: a key "<<" cannot be printed`},
		{"a routing twice", "", with(shopRouting), second + "WorkspaceRouting default/shop is also in standard input, document 1"},
		{"a typo in the routing", "", stream(edited(shopRouting, "secure", "secur"), shopPod), first + "spec.endpoints.tools[0].secur: unknown field"},
		{"a routing that cannot be served", "--openshift=false", stream(oauthRouting, shopPod), first + "WorkspaceRouting shop cannot be served"},
		{
			"an unknown class", "", stream(edited(shopRouting, "oidc", "odic"), shopPod),
			second + `Pod shop: WorkspaceRouting shop in standard input, document 1 selects it: spec.routingClass: "odic" is not one of`,
		},
		{"two sidecars", "", stream(shopPod, with(shopRouting, "name: shop", "name: b")), first + "Pod shop: WorkspaceRoutings b and shop both select the pod and add a sidecar"},
	} {
		t.Run(test.name, func(t *testing.T) {
			out, _, problems := runInject(t, test.stdin, strings.Fields(test.args)...)
			if out != "" || !strings.HasPrefix(problems, test.want) || strings.Contains(problems, "\n") {
				t.Errorf("want no output and one problem that starts with\n%s\ngot %d bytes and\n%s", test.want, len(out), problems)
			}
		})
	}
}
