//go:build upgrade

package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// flagValue suits every type of flag that the release has.
const flagValue = "a=b"

// flagInHelp matches a flag's short name, long name and, unless it is a switch, the name of its value.
var flagInHelp = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?  `)

func TestUpgradeAcceptsTheReleasedFlags(t *testing.T) {
	t.Parallel()
	var walk func(command ...string)
	walk = func(command ...string) {
		ask := slices.Concat(command, []string{"--help"})
		help := release.run(t, release.program(t), ask...)
		// An unknown command gets the help of its parent.
		contains(t, today.run(t, today.program(t), ask...), "Usage:\n  "+strings.Join(slices.Concat([]string{"workspace-routing"}, command), " "))
		flags := flagInHelp.FindAllStringSubmatch(help, -1)
		equal(t, fmt.Sprint("flags read from the help of ", command), len(flags), len(listed(t, `^ +(-)`, help)))
		for _, flag := range flags {
			for _, name := range strings.Fields(flag[1] + " " + flag[2]) {
				if flag[3] != "" {
					name += "=" + flagValue
				}
				// Flags are parsed before the help is printed, and nothing else runs.
				if output, err := today.try(t, today.program(t), append(ask, name)...); err != nil {
					t.Errorf("%s of %v: %s", name, command, output)
				}
			}
		}
		if _, rest, found := strings.Cut(help, "Available Commands:\n"); found {
			section, _, _ := strings.Cut(rest, "\n\n")
			for _, name := range listed(t, `^  (\S+)`, section) {
				walk(slices.Concat(command, []string{name})...)
			}
		}
	}
	walk()

	for _, name := range listed(t, `^  (-\S+)`, release.run(t, release.sidecar(t), "-help")) {
		today.run(t, today.sidecar(t), "-"+name+"="+flagValue, "-help")
	}
}

func writeConfigMap(t *testing.T, data settings) string {
	file := filepath.Join(t.TempDir(), "configmap.json")
	check(t, os.WriteFile(file, must(json.Marshal(corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Name: localcluster.Name}, Data: data,
	}))(t), 0o600))
	return file
}

func TestUpgradeAcceptsTheReleasedConfigKeys(t *testing.T) {
	t.Parallel()
	var all settings
	check(t, yaml.UnmarshalStrict(must(os.ReadFile("testdata/upgrade/config.yaml"))(t), &all))
	bundle, _, err := cert.GenerateSelfSignedCertKey("login.example.com", nil, nil)
	check(t, err)
	all["oidc.ca_bundle"] = string(bundle)
	keys := listed(t, "^\\| `(\\w+\\.[\\w.]+)` ", release.read(t, "docs/config.md"))
	equal(t, "keys that this test gives no value", missingFrom(slices.Collect(maps.Keys(all)), keys), nil)

	for platform, modes := range map[string][]string{
		"auto": {""}, "route": {"off", "router", "external"}, "ingress": {"off", "router", "external", "cert-manager"}, "gateway": {"off", "router", "external"},
	} {
		for _, tls := range modes {
			all["cluster.routing.platform"], all["cluster.routing.tls"] = platform, tls
			file := writeConfigMap(t, all)
			var printed []string
			for _, s := range []tree{release, today} {
				s.run(t, s.program(t), "validate", "--openshift", "-f", file)
				printed = append(printed, s.run(t, s.program(t), "render", "--openshift", "--config", file, "-f", release.path(t, "config/samples/shop.yaml"), "-o", "urls"))
			}
			const url = `(\w+://\S+)`
			equal(t, fmt.Sprintf("URLs on %s with TLS %q", platform, tls), listed(t, url, printed[1]), listed(t, url, printed[0]))
		}
	}
}

// helmValues flattens values into assignments for --set-json.
func helmValues(prefix string, values map[string]json.RawMessage) (assignments []string) {
	for name, value := range values {
		var nested map[string]json.RawMessage
		switch {
		case json.Unmarshal(value, &nested) == nil && len(nested) > 0:
			assignments = append(assignments, helmValues(prefix+name+".", nested)...)
		case string(value) == "{}":
			// Helm merges maps, so only null empties one.
			assignments = append(assignments, prefix+name+"=null")
		default:
			assignments = append(assignments, prefix+name+"="+string(value))
		}
	}
	return assignments
}

func TestUpgradeAcceptsTheReleasedHelmValues(t *testing.T) {
	t.Parallel()
	defaults, changed := release.path(t, "deploy/chart/values.yaml"), today.path(t, "test/testdata/upgrade/values.yaml")
	template := func(args ...string) []string {
		return append([]string{"template", "routing", "deploy/chart", "--values", defaults, "--values", changed}, args...)
	}
	// Some values serve one platform only.
	ingress, gateway := `--set-json=config.cluster\.routing\.platform="ingress"`, `--set-json=config.cluster\.routing\.platform="gateway"`
	output := map[string]string{}
	for _, platform := range []string{ingress, gateway} {
		release.run(t, "helm", template(platform)...)
		output[platform] = today.run(t, "helm", template(platform)...)
	}

	// A value that is accepted but ignored is as good as gone, so putting each back to its default has to show.
	var values map[string]json.RawMessage
	check(t, yaml.Unmarshal([]byte(release.read(t, "deploy/chart/values.yaml")), &values))
	for _, assignment := range helmValues("", values) {
		// The route's other values need it switched on, as it is by default.
		assignment = strings.Replace(assignment, "login.route.enabled=true", "login.route.enabled=false", 1)
		shows := func(platform string) bool {
			got, err := today.try(t, "helm", template(platform, "--set-json", assignment)...)
			// Some of the defaults are blanks that have to be filled in.
			if err != nil && !strings.HasSuffix(assignment, `=""`) {
				t.Errorf("%s is refused: %s", assignment, got)
			}
			return got != output[platform]
		}
		if !shows(ingress) && !shows(gateway) {
			t.Errorf("%s changes nothing", assignment)
		}
	}
}

func TestUpgradeKeepsTheReleasedMakeTargets(t *testing.T) {
	t.Parallel()
	// offered lists each target in the help, alone and with each of its variables.
	offered := func(s tree) (names []string) {
		for _, line := range listed(t, `^  ([a-z].*)$`, s.run(t, "make", "--no-print-directory", "help")) {
			target := strings.Fields(line)[0]
			names = append(names, target)
			for _, variable := range regexp.MustCompile(`[A-Z_]+=`).FindAllString(line, -1) {
				names = append(names, target+" "+variable)
			}
		}
		return names
	}
	equal(t, "targets and variables that are gone", missingFrom(offered(today), offered(release)), nil)
}

func TestUpgradeKeepsTheReleasedMetrics(t *testing.T) {
	t.Parallel()
	w := beginReleased(t, releasedCluster(t, false, localcluster.Options{}), noRouter)
	w.apply("shop", endpoints(web))
	w.await("shop", ready)
	documented := listed(t, "^\\| `(\\w+)", release.read(t, "docs/metrics.md"))

	// scrape lists each metric with its type, and with each of its labels. Those of Go's runtime are not ours to keep.
	scrape := func() (names []string) {
		var text string
		eventually(t, "a repair is counted", func() bool {
			check(t, client.IgnoreNotFound(w.Delete(t.Context(), w.service("shop"))))
			text = fetch(http.DefaultClient, "http://"+w.scrapeAt+"/metrics").body
			return regexp.MustCompile(`(?m)^\w+{kind="Service"} [1-9]`).MatchString(text)
		})
		names = listed(t, `^# TYPE (.*)$`, text)
		for _, series := range listed(t, `^(workspace_routing_\w+{.*)}`, text) {
			name, labels, _ := strings.Cut(series, "{")
			for _, label := range listed(t, `(\w+)="`, labels) {
				names = append(names, name+" by "+label)
			}
		}
		slices.Sort(names)
		return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return strings.HasPrefix(name, "go_") || strings.HasPrefix(name, "process_") })
	}
	released := scrape()
	for _, name := range documented {
		contains(t, strings.Join(released, "\n"), "workspace_routing_"+name+" ")
	}
	installToday(t, w)
	equal(t, "metrics that are gone", missingFrom(scrape(), released), nil)
}
