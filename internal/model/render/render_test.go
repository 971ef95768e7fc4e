package render_test

import (
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/config"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
	"github.com/workspace-routing/workspace-routing/pkg/solver/basic"
	"github.com/workspace-routing/workspace-routing/pkg/solver/cluster"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oauth"
	"github.com/workspace-routing/workspace-routing/pkg/solver/oidc"
)

var (
	update  = flag.Bool("update", false, "rewrite the golden files")
	solvers = render.Solvers{basic.New(), cluster.New(), cluster.NewTLS(), oauth.New(), oidc.New()}
)

func sample(t *testing.T) *v1alpha1.WorkspaceRouting {
	routing := &v1alpha1.WorkspaceRouting{}
	if err := yaml.UnmarshalStrict([]byte(`
metadata: {name: shop, namespace: team-a}
spec:
  podSelector: {app: shop}
  access: {owner: ana@example.com, groups: [team]}
  endpoints:
    tools:
      - {name: ide, targetPort: 3100, secure: true}
      - {name: db, targetPort: 5432, protocol: tcp, exposure: internal, attributes: {discoverable: true}}
`), routing); err != nil {
		t.Fatal(err)
	}
	return routing
}

func configure(t *testing.T, keys map[string]string) *config.Config {
	data := map[string]string{
		"cluster.routing.suffix": "apps.example.com", "cluster.routing.platform": "ingress", "gateway.parent": "infra/gateway/https",
		"oidc.login_url": "https://login.example.com", "oidc.image": "example.com/workspace-routing:1", "cert_manager.issuer": "acme",
	}
	for key, value := range keys {
		data["cluster.routing."+key] = value
	}
	cfg, err := config.Parse(data, config.Cluster{OpenShift: true, GatewayAPI: true, Classes: solvers.Classes()})
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestEachClassOnEachPlatform(t *testing.T) {
	for _, s := range solvers {
		for _, platform := range []string{"route", "ingress", "gateway"} {
			r := render.Render(s, sample(t), configure(t, map[string]string{"platform": platform, "tls": "router"}))
			var got strings.Builder
			for _, problem := range r.Problems() {
				fmt.Fprintln(&got, "# Failed:", problem)
			}
			writeObjects(&got, r.All())
			additions, _ := yaml.Marshal(r.PodAdditions)
			fmt.Fprintf(&got, "--- # pod additions\n%s", additions)
			compareGolden(t, fmt.Sprintf("testdata/%s.%s.yaml", s.Class().Name, platform), got.String())
		}
	}
}

func writeObjects(out io.Writer, objects []solver.Object) {
	for _, object := range objects {
		text, _ := yaml.Marshal(object)
		fmt.Fprintf(out, "--- # %T\n%s", object, text)
	}
}

func compareGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-file +got); if that is meant, run with -update:\n%s", path, diff)
	}
}

func TestTLSModesAndTimeouts(t *testing.T) {
	for mode, want := range map[string]string{"off": "http :8000 none ", "external": "https  none ", "router": "https   ", "cert-manager": "https  -tls acme"} {
		e := render.Render(basic.New(), sample(t), configure(t, map[string]string{"tls": mode, "http_port": "8000", "idle_timeout": "90m"})).Main()
		ingress, secret := e.Route.(*networkingv1.Ingress), "none"
		for _, tls := range ingress.Spec.TLS {
			secret = strings.TrimPrefix(tls.SecretName, ingress.Name)
		}
		got := strings.Replace(e.Origin, "://"+ingress.Spec.Rules[0].Host, " ", 1) + " " + secret + " " + ingress.Annotations["cert-manager.io/cluster-issuer"]
		if timeout := ingress.Annotations["nginx.ingress.kubernetes.io/proxy-read-timeout"]; got != want || timeout != "5400" {
			t.Errorf("%s: got %q and timeout %s, want %q and 5400", mode, got, timeout, want)
		}
	}
}

func TestHostTemplates(t *testing.T) {
	const hash = "bnhlfycthrqju"
	for template, want := range map[string]string{
		"": "shop-ide-" + hash, "{{.Owner}}.{{.Namespace}}/{{.WorkspaceID}}_{{.Endpoint}}": "ana-example-com-team-a-shop-ide-" + hash,
		"{{/* nothing */}}": hash, strings.Repeat("x", 80): strings.Repeat("x", 49) + "-" + hash,
	} {
		got := render.Render(basic.New(), sample(t), configure(t, map[string]string{"host_template": template})).Main().Origin
		if got != "http://"+want+".apps.example.com" {
			t.Errorf("%q gives %s, want label %s", template, got, want)
		}
	}
}

func TestOrderAndNeighboursMoveNoHost(t *testing.T) {
	random, cfg := rand.New(rand.NewPCG(5, 6)), configure(t, nil)
	names := []string{"8080/tcp", "8080-tcp", "Web", "web", "a--b", "a-b", "тест", "日本", strings.Repeat("x", 62) + "1", strings.Repeat("x", 62) + "2"}
	seen := map[string]string{}
	for range 200 {
		routing := sample(t)
		clear(routing.Spec.Endpoints)
		for _, i := range random.Perm(len(names))[:1+random.IntN(len(names))] {
			component := fmt.Sprint(random.IntN(3))
			routing.Spec.Endpoints[component] = append(routing.Spec.Endpoints[component], v1alpha1.Endpoint{Name: names[i], TargetPort: 1 + random.Int32N(3)})
		}
		for _, e := range render.Render(basic.New(), routing, cfg).Endpoints {
			got := e.Origin + " " + e.Route.GetName()
			if was := seen[e.Name]; was != "" && was != got {
				t.Fatalf("%s moved from %s to %s", e.Name, was, got)
			}
			seen[e.Name] = got
		}
	}
	if distinct := sets.New(slices.Collect(maps.Values(seen))...); distinct.Len() != len(names) {
		t.Errorf("some endpoints share a host: %v", seen)
	}
}

func TestOIDCNamesWhatItLacks(t *testing.T) {
	routing, cfg := sample(t), configure(t, map[string]string{"tls": "router"})
	unset := *cfg
	unset.OIDC.LoginURL = ""
	named := routing.DeepCopy()
	named.Spec.Access.Owner = "ana"
	for want, r := range map[string]*render.Rendering{"oidc.login_url": render.Render(oidc.New(), routing, &unset), "email address": render.Render(oidc.New(), named, cfg)} {
		if e := r.Main(); e.Route != nil || !strings.Contains(e.Problem, want) {
			t.Errorf("want no route and a problem with %q, got %q", want, e.Problem)
		}
	}
}
