package manifest

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const sampleDevWorkspace = `apiVersion: workspace.devfile.io/v1alpha2
kind: DevWorkspace
metadata: {name: my.shop, namespace: ana, uid: 0b1f}
status: {phase: Running}
spec:
  started: false
  template:
    variables: {base: app}
    components:
    - name: tools
      container:
        endpoints: [{name: web, targetPort: 8080, path: "/{{base}}"}]
`

func TestDevWorkspace(t *testing.T) {
	const (
		endpoints = "\n  endpoints: {tools: [{name: web, targetPort: 8080, path: /app}]}"
		defaults  = "metadata: {name: my.shop, namespace: ana}\nspec:\n  podSelector: {controller.devfile.io/devworkspace_name: my.shop}"
	)
	for _, test := range []struct {
		name, more string
		options    DevfileOptions
		want       string
		notes      int
	}{
		{name: "defaults", want: defaults},
		{name: "our default class", more: "  routingClass: workspace-routing", want: defaults},
		{name: "our class", more: "  routingClass: workspace-routing-oidc", want: defaults + "\n  routingClass: oidc"},
		{name: "Che", more: "  routingClass: che\n  contributions: [{name: editor, uri: 'https://che.example/editor'}]", want: defaults, notes: 2},
		{name: "another name, the same pod", options: DevfileOptions{Name: "b"}, want: edit(defaults, "{name: my.shop", "{name: b")},
		{
			name: "options", more: "  routingClass: che",
			options: DevfileOptions{Namespace: "team", PodSelector: map[string]string{"k": "v"}, Class: "cluster"},
			want:    "metadata: {name: my.shop, namespace: team}\nspec:\n  podSelector: {k: v}\n  routingClass: cluster",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			want, err := file(header + test.want + endpoints).Routings("")
			if err != nil {
				t.Fatal(err)
			}
			got, err := file(sampleDevWorkspace + test.more).Devfile(test.options)
			if err != nil || len(got.Notes) != test.notes {
				t.Fatalf("got error %v and notes %q, want %d notes", err, got.Notes, test.notes)
			}
			if diff := cmp.Diff(want[0].WorkspaceRouting, got.WorkspaceRouting, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestDevWorkspaceProblems(t *testing.T) {
	for _, test := range []struct {
		from, to string
		want     []string
	}{
		{"v1alpha2", "v1alpha1", []string{`f: apiVersion: "workspace.devfile.io/v1alpha1" must be workspace.devfile.io/v1alpha2`}},
		{"DevWorkspace", "List", []string{`f: kind: found "List", and --devfile takes one devfile or one DevWorkspace`}},
		{"template", "templat", []string{"f: spec.templat: unknown field", "f: spec.template: missing"}},
		{"components", "component", []string{"f: spec.template.component: unknown field"}},
		{"    variables", "    parent: {id: go}\n    variables", []string{"f: spec.template.parent: cannot be fetched"}},
		{"base: app", "base: 1", []string{"f: spec.template.variables: found number, must be a string"}},
		{"8080", "0", []string{"f: spec.template.components[0].container.endpoints[0].targetPort: Invalid value: 0"}},
		{"my.shop", "Shop", []string{`f: metadata.name: Invalid value: "Shop"`}},
		{"name: my.shop", "generateName: shop-", []string{"f: metadata.name: Required value"}},
		{"namespace: ana", "namespace: Ana", []string{`f: metadata.namespace: Invalid value: "Ana"`}},
	} {
		t.Run(test.to, func(t *testing.T) {
			_, err := file(edit(sampleDevWorkspace, test.from, test.to)).Devfile(DevfileOptions{})
			checkProblems(t, err, test.want)
		})
	}
}

func TestADevWorkspacesIdleTime(t *testing.T) {
	const sleepAfterSuffix = ".routing.controller.devfile.io/sleep-after"
	const field = "f: metadata.annotations[workspace-routing" + sleepAfterSuffix + "]: "
	for _, test := range []struct {
		class, prefix, value, want string
		problems                   []string
	}{
		{prefix: "workspace-routing", value: `" 30m"`, want: "30m"},
		{class: "workspace-routing-oidc", prefix: "workspace-routing-oidc", value: "never", want: "never"},
		{class: "workspace-routing-oidc", prefix: "workspace-routing", value: "30m"},
		{class: "che", prefix: "che", value: "30m"},
		{prefix: "workspace-routing", value: "5s", problems: []string{field + "Invalid value: give a duration of at least 10s"}},
		{prefix: "workspace-routing", value: "30", problems: []string{"f: metadata.annotations: found number"}},
	} {
		annotated := edit(sampleDevWorkspace, "uid: 0b1f", "annotations: {"+test.prefix+sleepAfterSuffix+": "+test.value+"}")
		got, err := file(annotated + "  routingClass: " + test.class).Devfile(DevfileOptions{})
		if checkProblems(t, err, test.problems); err == nil && got.Spec.SleepAfter != test.want {
			t.Errorf("%+v: got %q", test, got.Spec.SleepAfter)
		}
	}
}
