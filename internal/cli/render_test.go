package cli

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/solver/basic"
	"github.com/workspace-routing/workspace-routing/pkg/solver/cluster"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oauth"
)

// runOffline returns what a command prints, and the text of its error.
func runOffline(build func(render.Solvers) *cobra.Command, args, stdin string) (stdout, problems string) {
	var out strings.Builder
	cmd := build(render.Solvers{basic.New(), cluster.New(), oauth.New()})
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetArgs(strings.Fields(args))
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	if err := cmd.Execute(); err != nil {
		problems = err.Error()
	}
	return out.String(), problems
}

func editedTestdata(t *testing.T, name string, oldNew ...string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.NewReplacer(oldNew...).Replace(string(content))
}

func mustRender(t *testing.T, args, stdin string) string {
	t.Helper()
	out, problems := runOffline(renderCommand, args, stdin)
	if problems != "" {
		t.Fatal(problems)
	}
	return out
}

const renderWithLogin = "--devfile testdata/devfile.yaml --class openshift-oauth --owner ana -n team-a"

func TestRenderWritesForTheRouter(t *testing.T) {
	const contours, traefiks = "projectcontour.io/websocket-routes", "traefik.ingress.kubernetes.io/"
	shop := editedTestdata(t, "routing.yaml")
	if out := mustRender(t, "--suffix a.example --router contour", shop); !strings.Contains(out, contours) || strings.Contains(out, traefiks) {
		t.Errorf("for Contour:\n%s", out)
	}
	if out := mustRender(t, "--suffix a.example", shop); strings.Contains(out, contours) {
		t.Errorf("for no router:\n%s", out)
	}
	if _, problems := runOffline(renderCommand, "--suffix a.example --router kontour", shop); !strings.Contains(problems, "--router") || !strings.Contains(problems, "contour") {
		t.Errorf("for an unknown router: %q", problems)
	}
}

func TestRenderObjects(t *testing.T) {
	const (
		service = "v1 Service"
		ingress = "networking.k8s.io/v1 Ingress"
		route   = "route.openshift.io/v1 Route"
	)
	login := []string{"networking.k8s.io/v1 NetworkPolicy", "v1 Secret", "rbac.authorization.k8s.io/v1 Role", "rbac.authorization.k8s.io/v1 RoleBinding"}
	shop := editedTestdata(t, "routing.yaml")
	stopped := strings.Replace(mustRender(t, renderWithLogin+" -o routing", ""), "spec:", "spec:\n  stopped: true", 1)
	for _, test := range []struct {
		name, args, stdin string
		want              []string
	}{
		{"ingress by default", "--suffix a.example", shop, []string{service, service, ingress}},
		{"route", "--suffix a.example --platform route -f -", shop, []string{service, service, route}},
		{"OpenShift", "--suffix a.example --openshift", shop, []string{service, service, route}},
		{"gateway", "--suffix a.example --platform gateway --gateway-parent a/b", shop, []string{service, service, "gateway.networking.k8s.io/v1 HTTPRoute"}},
		{"platform from the ConfigMap", "--config testdata/config.yaml", shop, []string{service, service, route}},
		{"flag over the ConfigMap", "--config testdata/config.yaml --platform ingress", shop, []string{service, service, ingress}},
		{"status is ignored", "--suffix a.example", shop + "status: {routingClass: cluster}", []string{service, service, ingress}},
		{"two files", "--suffix a.example -f testdata/routing.yaml -f -", editedTestdata(t, "routing.yaml", "shop", "b", "db", "db2"), []string{service, service, ingress, service, service, ingress}},
		{"login", "--config testdata/config.yaml " + renderWithLogin, "", append(login, service, route)},
		{"stopped", "--config testdata/config.yaml", stopped, login},
	} {
		t.Run(test.name, func(t *testing.T) {
			var got []string
			for document := range strings.SplitSeq(mustRender(t, test.args, test.stdin), "\n---\n") {
				var object unstructured.Unstructured
				if err := yaml.Unmarshal([]byte(document), &object); err != nil {
					t.Fatal(err)
				}
				got = append(got, object.GetAPIVersion()+" "+object.GetKind())
				if _, hasStatus := object.Object["status"]; hasStatus || object.GetOwnerReferences() != nil || object.GetNamespace() != "team-a" {
					t.Errorf("want namespace team-a, no status and no owner:\n%s", document)
				}
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("kinds (-want +got):\n%s", diff)
			}
		})
	}
}

func TestRenderFillsSecrets(t *testing.T) {
	var secret corev1.Secret
	documents := strings.Split(mustRender(t, "--config testdata/config.yaml "+renderWithLogin, ""), "\n---\n")
	if err := yaml.UnmarshalStrict([]byte(documents[1]), &secret); err != nil || len(secret.Data) != 1 {
		t.Fatalf("got %v and error %v, want one key", secret.Data, err)
	}
	for key, value := range secret.Data {
		if len(value) < 16 {
			t.Errorf("%s has only %d bytes", key, len(value))
		}
	}
}

func TestRenderText(t *testing.T) {
	for args, want := range map[string]string{
		"-f testdata/routing.yaml --suffix apps.example.com -o urls": `
NAMESPACE  ROUTING  ENDPOINT  URL                                                  INTERNAL URL                               NOTE
team-a     shop     web       http://shop-web-krftrjxslxikg.apps.example.com/app/  http://shop-axelg4zr.team-a.svc:8080/app/  -
team-a     shop     db        -                                                    tcp://db.team-a.svc:5432                   -
`,
		"--devfile testdata/devfile.yaml --name mine --pod-selector a=b,c=d -o routing": `
apiVersion: workspacerouting.io/v1alpha1
kind: WorkspaceRouting
metadata:
  name: mine
  namespace: default
spec:
  endpoints:
    tools:
    - exposure: public
      name: web
      protocol: http
      secure: true
      targetPort: 8080
  podSelector:
    a: b
    c: d
`,
	} {
		t.Run(args, func(t *testing.T) {
			if diff := cmp.Diff(want[1:], mustRender(t, args, "")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestRenderProblems(t *testing.T) {
	const withFile = "--suffix a.example -f testdata/routing.yaml"
	for _, test := range []struct{ args, stdin, want string }{
		{"", "", "hosts need a domain: give --suffix, such as apps.example.com, or --config"},
		{"routing.yaml", "", `unexpected argument "routing.yaml"; name a file with -f or --devfile`},
		{"--config -", "", "standard input can be read only once; name a file for the other input"},
		{withFile + " -o xml --owner ana", "", "--output: \"xml\" is not one of yaml, urls, routing\n--owner goes with --devfile; a WorkspaceRouting has its own"},
		{withFile + " -f missing.yaml", "", "missing.yaml: no such file or directory"},
		{withFile + " --platform nginx", "", `--platform: "nginx" is not one of auto, route, ingress, gateway`},
		{withFile + " --platform gateway", "", "--gateway-parent: missing; platform gateway needs namespace/name or namespace/name/listener"},
		{
			withFile + " --platform gateway --config testdata/config.yaml", "",
			"testdata/config.yaml: gateway.parent: missing; platform gateway needs namespace/name or namespace/name/listener (or give --gateway-parent)",
		},
		{"--suffix a.example --devfile testdata/devfile.yaml --class basik", "", `testdata/devfile.yaml: spec.routingClass: "basik" is not one of basic, cluster, openshift-oauth`},
		{"--suffix a.example " + renderWithLogin, "", "testdata/devfile.yaml: routing class openshift-oauth needs OpenShift, and this cluster is not OpenShift"},
		{withFile + " -f -", editedTestdata(t, "routing.yaml"), "standard input: the name of WorkspaceRouting team-a/shop is taken by routing shop in testdata/routing.yaml"},
		{withFile + " -f -", editedTestdata(t, "routing.yaml", "shop", "b"), "standard input: the name of Service team-a/db is taken by routing shop in testdata/routing.yaml"},
	} {
		t.Run(test.args, func(t *testing.T) {
			out, problems := runOffline(renderCommand, test.args, test.stdin)
			if diff := cmp.Diff([]string{"", test.want}, []string{out, problems}); diff != "" {
				t.Errorf("output and error (-want +got):\n%s", diff)
			}
		})
	}
}

func TestRenderCompletion(t *testing.T) {
	for flag, want := range map[string]string{"-o": "yaml\nurls\nrouting\n", "--platform": "ingress\nroute\ngateway\n", "--class": "basic\ncluster\nopenshift-oauth\n"} {
		if got := mustRender(t, "__complete "+flag+"=", ""); !strings.HasPrefix(got, want+":") {
			t.Errorf("%s completes to %q, want %q", flag, got, want)
		}
	}
}

func TestRenderSaysWhatItLeavesOut(t *testing.T) {
	var out, notes strings.Builder
	cmd := renderCommand(render.Solvers{basic.New()})
	cmd.SetArgs(strings.Fields("--devfile testdata/devworkspace.yaml --suffix a.example -o urls"))
	cmd.SetOut(&out)
	cmd.SetErr(&notes)
	if err := cmd.Execute(); err != nil || !strings.Contains(out.String(), "ana-che    shop     web") {
		t.Errorf("got error %v and output:\n%s", err, &out)
	}
	const want = `testdata/devworkspace.yaml: spec.contributions: cannot be fetched, so any endpoints of ["editor"] are left out
testdata/devworkspace.yaml: spec.routingClass: "che" is another controller's, so the default class is used; choose one with --class
`
	if diff := cmp.Diff(want, notes.String()); diff != "" {
		t.Errorf("notes (-want +got):\n%s", diff)
	}
}
