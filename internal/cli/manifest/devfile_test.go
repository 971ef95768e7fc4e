package manifest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const sampleDevfile = `schemaVersion: 2.3.0
metadata: {name: My Shöp}
variables: {base: app}
components:
- name: deploy
  kubernetes:
    endpoints: [{name: elsewhere, targetPort: 1}]
- name: tools
  container:
    image: "{{undefined}}"
    endpoints:
    - name: web
      targetPort: 8080
      path: /{{base}}/
      annotation: {note: "{{ base }}"}
      attributes: {tags: ["{{base}}"], discoverable: true}
- name: idle
  container: {image: busybox}
`

func TestDevfile(t *testing.T) {
	const endpoints = `
  endpoints:
    tools:
    - {name: web, targetPort: 8080, path: /app/, annotations: {note: app}, attributes: {tags: [app], discoverable: true}}
`
	for _, test := range []struct {
		name, content string
		options       DevfileOptions
		want          string
	}{
		{"defaults", sampleDevfile, DevfileOptions{}, "metadata: {name: my-shop}\nspec:\n  podSelector: {app: my-shop}" + endpoints},
		{
			"options", sampleDevfile,
			DevfileOptions{Name: "a.b", Namespace: "team", PodSelector: map[string]string{"k": "v"}, Class: "oidc", Owner: "ana"},
			"metadata: {name: a.b, namespace: team}\nspec:\n  podSelector: {k: v}\n  routingClass: oidc\n  access: {owner: ana}" + endpoints,
		},
		{"bare", "schemaVersion: 2.2.0", DevfileOptions{}, "metadata: {name: workspace}\nspec: {podSelector: {app: workspace}}"},
	} {
		t.Run(test.name, func(t *testing.T) {
			want, err := file(header + test.want).Routings("")
			if err != nil {
				t.Fatal(err)
			}
			got, err := file(test.content).Devfile(test.options)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want[0].WorkspaceRouting, got.WorkspaceRouting, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestDevfileProblems(t *testing.T) {
	const web = "f: components[1].container.endpoints[0]"
	for _, test := range []struct {
		name, content string
		want          []string
	}{
		{"parent", sampleDevfile + "parent: {id: go}\n", []string{"f: parent: cannot be fetched"}},
		{"version 1", "apiVersion: 1.0.0\n", []string{"f: schemaVersion: must be that of a devfile 2"}},
		{"routing", shop, []string{"f: schemaVersion: missing; this is a WorkspaceRouting"}},
		{"two documents", sampleDevfile + "---\n" + sampleDevfile, []string{"f: holds 2 documents"}},
		{"components as a map", "schemaVersion: 2.2.0\ncomponents: {a: b}\n", []string{"f: components: found object, must be a list"}},
		{"same name twice", edit(sampleDevfile, "idle", "tools"), []string{`f: components[2].name: "tools" is also the name of components[1]`}},
		{"misspelt endpoints", edit(sampleDevfile, "endpoints:\n", "endpoint:\n"), []string{"f: components[1].container.endpoint: unknown field"}},
		{"annotation type", edit(sampleDevfile, `"{{ base }}"`, "1"), []string{web + ".annotation.note: Invalid value"}},
		{"CEL rule", edit(sampleDevfile, "{{ base }}", strings.Repeat("x", 4097)), []string{web + ".annotation: Invalid value: an annotation key"}},
		{"all at once", edit(sampleDevfile, "8080", "70000", "/{{base}}", "/{{bass}}", "annotation:", "annotations:"), []string{
			web + ".annotations: unknown field",
			web + ".path: {{bass}} is not defined under variables",
			web + ".targetPort: Invalid value: 70000",
		}},
		{"endless variables", edit(sampleDevfile, "base: app", "base: app, big: "+strings.Repeat("x", 1<<20), `["{{base}}"]`, `"`+strings.Repeat("{{big}}", 1<<16)+`"`), []string{
			web + ".attributes.tags: too large: variables expand",
			"f: too large",
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := file(test.content).Devfile(DevfileOptions{})
			checkProblems(t, err, test.want)
		})
	}
}
