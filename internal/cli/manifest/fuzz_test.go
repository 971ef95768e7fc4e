package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"
)

const sampleConfigMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: workspace-routing}\ndata:\n  a: 'off'\n  b: |\n    x: y\n  c:\n"

func addSeeds(f *testing.F, seeds ...string) {
	for _, seed := range append(seeds, "", "a: &a [*a]\n", `{"a": 1, "a": 2} [`, "? [a]\n: b\n", "\xff\xfea\x00") {
		f.Add(seed)
	}
}

// checkMessage holds an error to its form: a short list of printable lines, each of which names the file.
func checkMessage(t *testing.T, err error) {
	t.Helper()
	if err == nil {
		return
	}
	lines := strings.Split(err.Error(), "\n")
	if len(lines) > maxProblems+1 {
		t.Errorf("%d problems", len(lines))
	}
	for _, line := range lines {
		named := strings.HasPrefix(line, "f: ") || strings.HasPrefix(line, "f, ")
		if !named || !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) || strings.Contains(line, "Go struct") {
			t.Errorf("bad line %q", line)
		}
	}
}

func asFile[T any](t *testing.T, value T) File {
	t.Helper()
	content, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return file(string(content))
}

// checkReadsBack requires a routing that was accepted to be accepted again, unchanged.
func checkReadsBack(t *testing.T, routing Routing) {
	t.Helper()
	again, err := asFile(t, routing.WorkspaceRouting).Routings("")
	if err != nil || len(again) != 1 {
		t.Fatalf("got %d routings and error %v from %+v", len(again), err, routing.WorkspaceRouting)
	}
	if diff := cmp.Diff(routing.WorkspaceRouting, again[0].WorkspaceRouting, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-first +second):\n%s", diff)
	}
}

func FuzzRoutings(f *testing.F) {
	addSeeds(f, shop, shopJSON, shop+"---\n"+shop+"x: 1\n", `{"apiVersion": "v1", "kind": "List", "items": [`+shopJSON+`, 1]}`,
		edit(shop, "web,", "web, attributes: {a: [1.5, null, {b: no}]}, annotations: {a: b}, access: {users: [a]},"), shop+`"a\n\e": 1`)
	f.Fuzz(func(t *testing.T, content string) {
		routings, err := file(content).Routings("")
		checkMessage(t, err)
		if err == nil && len(routings) == 0 {
			t.Error("neither a routing nor a problem")
		}
		for _, routing := range routings {
			checkReadsBack(t, routing)
		}
	})
}

func FuzzDevfile(f *testing.F) {
	addSeeds(f, sampleDevfile, sampleDevWorkspace, sampleDevWorkspace+"  routingClass: che\n  contributions: [{name: a}]\n", sampleDevfile+"parent: {id: go}\n")
	f.Fuzz(func(t *testing.T, content string) {
		routing, err := file(content).Devfile(DevfileOptions{})
		if checkMessage(t, err); err == nil {
			checkReadsBack(t, routing)
		}
	})
}

func FuzzConfigMap(f *testing.F) {
	addSeeds(f, sampleConfigMap, shop+"---\n"+sampleConfigMap, sampleConfigMap+"  d: 1\nbinaryData: {a: YQ==}\nimmutable: true\n")
	f.Fuzz(func(t *testing.T, content string) {
		configMap, err := file(content).ConfigMap()
		if checkMessage(t, err); err != nil {
			return
		}
		again, err := asFile(t, object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": "a"}, "data": configMap.Data}).ConfigMap()
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(configMap.Data, again.Data); diff != "" {
			t.Errorf("(-first +second):\n%s", diff)
		}
	})
}

// FuzzYAML holds our conversion against kubectl's, and the count of indicators against the values that it is to bound.
func FuzzYAML(f *testing.F) {
	addSeeds(f, shop, sampleDevfile, "{1: a, 1.5: b, no: c}", "{.inf: d}", "[1.0, 1e3, 0x10, 010, 1e30, 18446744073709551615, -0.0, ~, 020000000008000010]",
		"[2026-01-02, !!timestamp 2026-01-02, !!binary /w==]", "{!!binary /w==: 1}", "a: &a {b: 1}\nc: {<<: *a, d: 2}", "-", "- - ? a\n-\u0085- b")
	f.Fuzz(func(t *testing.T, content string) {
		documents, err := parseYAML([]byte(content), func(error) {})
		if err != nil || len(documents) == 0 {
			return
		}
		value := documents[0].value
		if marks := countIndicators([]byte(content)); utf8.ValidString(content) && !strings.Contains(content, "*") && countValues(value) > 2*marks+1 {
			t.Errorf("%d values from %d marks", countValues(value), marks)
		}
		want, err := yaml.YAMLToJSON([]byte(content))
		if err != nil {
			t.Fatal(err)
		}
		// The API server decodes kubectl's JSON.
		sent, err := parseJSON(want)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := fmt.Sprintf("%#v", value), fmt.Sprintf("%#v", sent[0].value); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
