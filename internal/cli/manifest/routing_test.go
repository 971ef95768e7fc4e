package manifest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
)

const (
	header = "apiVersion: workspacerouting.io/v1alpha1\nkind: WorkspaceRouting\n"
	shop   = header + `metadata:
  name: shop
spec:
  podSelector: {app: shop}
  endpoints:
    tools:
    - {name: web, targetPort: 8080, path: /😀}
    - {name: api, targetPort: 8080, path: /😀}
`
	shopFields = `"metadata": {"name": "shop"},
	"spec": {"podSelector": {"app": "shop"}, "endpoints": {"tools": [
		{"name": "web", "targetPort": 8080, "path": "\/\ud83d\ude00"}, {"name": "api", "targetPort": 8080, "path": "/😀"}]}}`
	shopJSON = `{"apiVersion": "workspacerouting.io/v1alpha1", "kind": "WorkspaceRouting", ` + shopFields + `}`
)

func file(content string) File { return File{Name: "f", Content: []byte(content)} }

func edit(text string, oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(text) }

// checkProblems compares the start of each line, since the rest may be a library's wording.
func checkProblems(t *testing.T, err error, want []string) {
	t.Helper()
	var got []string
	if err != nil {
		got = strings.Split(err.Error(), "\n")
	}
	for i := range min(len(got), len(want)) {
		if strings.HasPrefix(got[i], want[i]) {
			got[i] = want[i]
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("problems (-want +got):\n%s", diff)
	}
}

func TestRoutingAsPeopleSaveIt(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(edit(shop, "\n", "\r\n"))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	const other = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n"
	endpoint := func(name string) v1alpha1.Endpoint {
		return v1alpha1.Endpoint{Name: name, TargetPort: 8080, Path: "/😀", Exposure: "public", Protocol: "http"}
	}
	want := &v1alpha1.WorkspaceRouting{
		TypeMeta:   metav1.TypeMeta{APIVersion: "workspacerouting.io/v1alpha1", Kind: "WorkspaceRouting"},
		ObjectMeta: metav1.ObjectMeta{Name: "shop", Namespace: "default"},
		Spec: v1alpha1.WorkspaceRoutingSpec{
			PodSelector: map[string]string{"app": "shop"},
			Endpoints:   map[string]v1alpha1.EndpointList{"tools": {endpoint("web"), endpoint("api")}},
		},
	}
	for name, content := range map[string]string{
		"clean":           shop,
		"CRLF":            edit(shop, "\n", "\r\n"),
		"BOM":             "\ufeff" + shop,
		"BOM after cat":   "\ufeff" + other + "\ufeff---\n" + shop,
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
		"comments":        "# top\n" + edit(shop, "\n", " # why\n"),
		"empty documents": "---\n# nothing\n---\n" + shop + "...\n---\n",
		"other kinds":     other + "---\n" + shop,
		"null field":      shop + "  access:\n",
		"merge key":       edit(shop, "- {name: web", "- &web {name: web", "{name: api, targetPort: 8080, path: /😀}", "{<<: *web, name: api}"),
		"JSON":            shopJSON,
		"JSON with BOM":   "\ufeff" + shopJSON,
		"JSON in a row":   `{"apiVersion": "v1", "kind": "Pod"}` + shopJSON,
		"List":            `{"apiVersion": "v1", "kind": "List", "items": [` + shopJSON + `]}`,
		"typed list":      `{"apiVersion": "workspacerouting.io/v1alpha1", "kind": "WorkspaceRoutingList", "items": [{` + shopFields + `}]}`,
		"kubectl get": edit(shop, "  name: shop\n", `  name: shop
  namespace: default
  uid: 0b1f
  resourceVersion: "7"
  generation: 2
  creationTimestamp: 2026-01-02T03:04:05Z
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
  managedFields: [{manager: kubectl, operation: Update, fieldsType: FieldsV1, fieldsV1: {"f:spec": {}}}]
`) + "status: {phase: Ready, routingClass: cluster}\n",
	} {
		t.Run(name, func(t *testing.T) {
			routings, err := file(content).Routings("")
			if err != nil || len(routings) != 1 {
				t.Fatalf("got %d routings and error %v", len(routings), err)
			}
			if diff := cmp.Diff(want, routings[0].WorkspaceRouting, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestRoutingProblems(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := range 80 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, test := range []struct {
		name, content string
		want          []string
	}{
		{"empty", "# nothing\n", []string{"f: holds no WorkspaceRouting: it is empty"}},
		{"other kind", "apiVersion: v1\nkind: Pod\n", []string{"f: holds no WorkspaceRouting, only kind Pod"}},
		{"devfile", "schemaVersion: 2.2.0\n", []string{"f: kind: missing; this looks like a devfile"}},
		{"text", "hello\n", []string{"f: not an object"}},
		{"tab", header + "spec:\n\tstopped: true\n", []string{"f: not valid YAML or JSON: line 4: found character that cannot start any token; indent with spaces"}},
		{"Latin-1", header + "# caf\xe9\n", []string{"f: line 3: not UTF-8 text"}},
		{"kind", edit(shop, "kind: WorkspaceRouting", "kind: Routing"), []string{`f: kind: "Routing" must be WorkspaceRouting`}},
		{"version", edit(shop, "v1alpha1", "v1"), []string{`f: apiVersion: "workspacerouting.io/v1" must be workspacerouting.io/v1alpha1`}},
		{"no name", edit(shop, "name: shop", "generateName: shop-"), []string{"f: metadata.name: Required value"}},
		{"other namespace", edit(shop, "name: shop", "name: shop\n  namespace: b"), []string{`f: metadata.namespace: "b" differs from --namespace "a"`}},
		{"label type", edit(shop, "name: shop", "name: shop\n  labels: {a: 1}"), []string{"f: metadata.labels: found number, must be a string"}},
		{"no spec", header + "metadata: {name: shop}\n", []string{"f: spec: Required value"}},
		{"YAML 1.1 boolean", edit(shop, "app: shop", "app: no"), []string{`f: spec.podSelector.app: Invalid value: "boolean": must be of type string`}},
		{"fraction", edit(shop, "web, targetPort: 8080", "web, targetPort: 80.5"), []string{"f: Checked value must be of type integer", "f: spec.endpoints.tools[0].targetPort: Invalid value"}},
		{"CEL rule", edit(shop, "tools", strings.Repeat("c", 64)), []string{"f: spec.endpoints: Invalid value: a component's name may have 63 characters"}},
		{"duplicate in JSON", edit(shopJSON, `"app": "shop"`, `"app": "a", "app": "b"`), []string{`f: duplicate field "spec.podSelector.app"`}},
		{
			"all at once",
			edit(shop, "name: shop", "name: Shop\n  lables: {}", "web, targetPort: 8080", "web, targetPort: 0, protocol: ftp", "api,", "api, name: b, port: 1,"),
			[]string{
				"f: line 11: spec.endpoints.tools[1].name: duplicate field, first set on line 11",
				"f: metadata.lables: unknown field",
				`f: metadata.name: Invalid value: "Shop"`,
				"f: spec.endpoints.tools[1].port: unknown field",
				`f: spec.endpoints.tools[0].protocol: Unsupported value: "ftp"`,
				"f: spec.endpoints.tools[0].targetPort: Invalid value: 0: should be greater than or equal to 1",
			},
		},
		{
			"position in the file",
			"---\n" + shop + "x: 1\n---\napiVersion: v1\nkind: List\nitems:\n- {apiVersion: workspacerouting.io/v1alpha1, kind: WorkspaceRouting, metadata: {name: b}}\n",
			[]string{"f, document 1: x: unknown field", "f, document 2, items[0]: spec: Required value"},
		},
		{"keys that YAML reads as one", `{on: 1, "true": 2}`, []string{`f: duplicate field: YAML reads two keys as "true"`}},
		{"unquoted variable", "a: {{b}}\n", []string{"f: line 1: a key is a list or an object"}},
		{"control characters", shop + `"a\n\e": 1`, []string{`f: a\n\x1b: unknown field`}},
		{"DevWorkspace", sampleDevWorkspace, []string{"f: holds no WorkspaceRouting, only kind DevWorkspace; render takes a DevWorkspace with --devfile"}},
		{"nested aliases", laughs, []string{"f: too large: the limit is 200000 values"}},
		{"alias of itself", "a: &a [*a]\n", []string{"f: too deep: the limit is 100 levels"}},
		{"aliases of long text", "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a, *a, *a, *a, *a]\n", []string{"f: too large: the limit is 6 MiB of text"}},
		{"more than etcd stores", edit(shop, "web,", "web, attributes: {a: "+strings.Repeat("x", maxRoutingSize)+"},"), []string{"f: too large: a cluster stores"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := file(test.content).Routings("a")
			checkProblems(t, err, test.want)
		})
	}
}

func TestOpenStopsReadingEndlessInput(t *testing.T) {
	_, err := Open(Stdin, rand.Reader)
	checkProblems(t, err, []string{"standard input: too large: the limit is 3 MiB"})
}

func TestEmbeddedCRDIsCurrent(t *testing.T) {
	generated, err := os.ReadFile("../../../config/crd/workspacerouting.io_workspaceroutings.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(generated, crdYAML) {
		t.Error("crd.yaml differs from config/crd; run make generate")
	}
}
