//go:build upgrade

package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// flagValue suits every type of flag that is not in typedFlagValues.
const flagValue = "a=b"

var typedFlagValues = map[string]string{"int": "1", "duration": "1h"}

// flagInHelp matches a flag's short name, long name and, unless it is a switch, the name of its value.
var flagInHelp = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)(?: (\S+))?  `)

// subcommandsIn returns the commands that a help text lists, under whatever headings.
func subcommandsIn(t *testing.T, help string) (names []string) {
	_, usage, _ := strings.Cut(help, "Usage:\n")
	for _, section := range strings.Split(usage, "\n\n")[1:] {
		heading, list, _ := strings.Cut(section, ":\n")
		if list != "" && !slices.Contains([]string{"Aliases", "Examples", "Flags", "Global Flags"}, heading) {
			names = append(names, listed(t, `^  (\S+)`, list)...)
		}
	}
	equal(t, "whether subcommands were read from\n"+help, len(names) > 0, strings.Contains(usage, " [command]\n"))
	return names
}

func TestUpgradeAcceptsTheReleasedFlags(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, r release) {
		var walk func(command ...string)
		walk = func(command ...string) {
			ask := slices.Concat(command, []string{"--help"})
			help := r.run(t, r.program(t), ask...)
			flags := flagInHelp.FindAllStringSubmatch(help, -1)
			equal(t, fmt.Sprint("flags read from the help of ", command), len(flags), len(listed(t, `^ +(-)`, help)))
			for _, flag := range flags {
				for _, name := range strings.Fields(flag[1] + " " + flag[2]) {
					if flag[3] != "" {
						name += "=" + cmp.Or(typedFlagValues[flag[3]], flagValue)
					}
					ask = append(ask, name)
				}
			}
			// Flags are parsed before the help is printed, and nothing else runs. An unknown command gets the help of its parent.
			usage := "Usage:\n  " + strings.Join(slices.Concat([]string{"workspace-routing"}, command), " ")
			output, err := today.try(t, today.program(t), ask...)
			if err != nil || !strings.Contains(output, usage) {
				t.Errorf("%q is not accepted: %s", ask, output)
			}
			// In the middle of the line, a switch that has come to need a value would take the next flag for it.
			for _, now := range flagInHelp.FindAllStringSubmatch(output, -1) {
				if now[3] != "" && slices.Contains(ask, now[2]) {
					t.Errorf("%s of %v is not a switch", now[2], command)
				}
			}
			for _, name := range subcommandsIn(t, help) {
				walk(slices.Concat(command, []string{name})...)
			}
		}
		walk()

		for _, name := range listed(t, `^  (-\S+)`, r.run(t, r.sidecar(t), "-help")) {
			today.run(t, today.sidecar(t), "-"+name+"="+flagValue, "-help")
		}
	})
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
	forEachRelease(t, func(t *testing.T, r release) {
		var all settings
		check(t, yaml.UnmarshalStrict(must(os.ReadFile("testdata/upgrade/config.yaml"))(t), &all))
		bundle, _, err := cert.GenerateSelfSignedCertKey("login.example.com", nil, nil)
		check(t, err)
		all["oidc.ca_bundle"] = string(bundle)
		keys := listed(t, "^\\| `(\\w+\\.[\\w.]+)` ", r.read(t, "docs/config.md"))
		equal(t, "keys that this test gives no value", missingFrom(slices.Collect(maps.Keys(all)), keys), nil)
		maps.DeleteFunc(all, func(key, _ string) bool { return !slices.Contains(keys, key) })

		for platform, modes := range map[string][]string{
			"auto": {""}, "route": {"off", "router", "external"}, "ingress": {"off", "router", "external", "cert-manager"}, "gateway": {"off", "router", "external"},
		} {
			for _, tls := range modes {
				data := maps.Clone(all)
				data["cluster.routing.platform"], data["cluster.routing.tls"] = platform, tls
				if platform != "ingress" || tls != "router" {
					delete(data, "ingress.tls_secret")
				}
				file := writeConfigMap(t, data)
				var printed []string
				for _, s := range []tree{r.tree, today} {
					s.run(t, s.program(t), "validate", "--openshift", "-f", file)
					printed = append(printed, s.run(t, s.program(t), "render", "--openshift", "--config", file, "-f", r.path(t, "config/samples/shop.yaml"), "-o", "urls"))
				}
				const url = `(\w+://\S+)`
				equal(t, fmt.Sprintf("URLs on %s with TLS %q", platform, tls), listed(t, url, printed[1]), listed(t, url, printed[0]))
			}
		}
	})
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

// knownValues returns, as JSON, those of the values that a chart with these defaults has.
func knownValues(t *testing.T, values, defaults map[string]json.RawMessage) json.RawMessage {
	known := map[string]json.RawMessage{}
	for name, value := range values {
		var nested, nestedDefaults map[string]json.RawMessage
		if json.Unmarshal(defaults[name], &nestedDefaults) == nil && len(nestedDefaults) > 0 {
			check(t, json.Unmarshal(value, &nested))
			known[name] = knownValues(t, nested, nestedDefaults)
		} else if defaults[name] != nil {
			known[name] = value
		}
	}
	return must(json.Marshal(known))(t)
}

func TestUpgradeAcceptsTheReleasedHelmValues(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, r release) {
		var values, all map[string]json.RawMessage
		check(t, yaml.Unmarshal([]byte(r.read(t, "deploy/chart/values.yaml")), &values))
		check(t, yaml.Unmarshal([]byte(today.read(t, "test/testdata/upgrade/values.yaml")), &all))
		defaults, changed := r.path(t, "deploy/chart/values.yaml"), filepath.Join(t.TempDir(), "values.json")
		check(t, os.WriteFile(changed, knownValues(t, all, values), 0o600))
		template := func(args ...string) []string {
			return append([]string{"template", "routing", "deploy/chart", "--values", defaults, "--values", changed}, args...)
		}
		// Some values serve one platform only.
		ingress, gateway := `--set-json=config.cluster\.routing\.platform="ingress"`, `--set-json=config.cluster\.routing\.platform="gateway"`
		output := map[string]string{}
		for _, platform := range []string{ingress, gateway} {
			r.run(t, "helm", template(platform)...)
			output[platform] = today.run(t, "helm", template(platform)...)
		}

		// A value that is accepted but ignored is as good as gone, so putting each back to its default has to show.
		for _, assignment := range helmValues("", values) {
			// The route's other values need it switched on, as it is by default.
			assignment = strings.Replace(assignment, "login.route.enabled=true", "login.route.enabled=false", 1)
			shows := func(platform string) bool {
				got, err := today.try(t, "helm", template(platform, "--set-json", assignment)...)
				// The release refuses some defaults too, such as blanks that have to be filled in.
				if err != nil {
					if _, err := r.try(t, "helm", template(platform, "--set-json", assignment)...); err == nil {
						t.Errorf("%s is refused: %s", assignment, got)
					}
				}
				return got != output[platform]
			}
			if !shows(ingress) && !shows(gateway) {
				t.Errorf("%s changes nothing", assignment)
			}
		}
	})
}

func TestUpgradeKeepsTheReleasedMakeTargets(t *testing.T) {
	t.Parallel()
	// offered lists each target in the help, alone and with each of its variables.
	offered := func(t *testing.T, s tree) (names []string) {
		for _, line := range listed(t, `^  ([a-z].*)$`, s.run(t, "make", "--no-print-directory", "help")) {
			target := strings.Fields(line)[0]
			names = append(names, target)
			for _, variable := range regexp.MustCompile(`[A-Z_]+=`).FindAllString(line, -1) {
				names = append(names, target+" "+variable)
			}
		}
		return names
	}
	forEachRelease(t, func(t *testing.T, r release) {
		equal(t, "targets and variables that are gone", missingFrom(offered(t, today), offered(t, r.tree)), nil)
	})
}
