package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func document(name, spec string) string {
	return fmt.Sprintf("{apiVersion: workspacerouting.io/v1alpha1, kind: WorkspaceRouting, metadata: {name: %s}, spec: {%s}}", name, spec)
}

func repeat(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(items, ", ")
}

// The API server and the render command have to refuse the same input.
func TestBadInputIsRefusedWhenApplied(t *testing.T) {
	t.Parallel()
	w := prepare(t, kubernetes)
	const selector = "podSelector: {app: a}, "
	long := func(n int) string { return strings.Repeat("a", n) }
	many := "[" + repeat(100, "{name: e%d, targetPort: 1}") + "]"
	var refusals string
	for _, tc := range []struct{ spec, names string }{
		{selector + "endpoints: {a: [null]}", "endpoints.a[0]"},
		{"podSelector: {a: null}", "podSelector"},
		{"podSelector: {" + long(318) + ": a}", "podSelector"},
		{selector + endpoints(`{name: a, targetPort: 1, annotations: {`+long(318)+`: a}}`), "annotations"},
		{selector + endpoints(`{name: a, targetPort: 0}`), "targetPort"},
		{selector + endpoints(`{name: a, targetPort: 70000}`), "targetPort"},
		{"podSelector: {}", "podSelector"},
		{"stopped: true", "podSelector"},
		{"podSelector: {a: " + long(64) + "}", "podSelector"},
		{"podSelector: {" + repeat(33, "k%d: v") + "}", "podSelector"},
		{selector + "sleepAfter: 9s", "sleepAfter"},
		{selector + "sleepAfter: 30", "sleepAfter"},
		{selector + "sleepAfter: 0d", "sleepAfter"},
		{selector + "sleepAfter: 1.5d", "sleepAfter"},
		{selector + "sleepAfter: 20000ms", "sleepAfter"},
		{selector + "sleepAfter: 999999h999999h999999h", "sleepAfter"},
		{selector + "workspaceId: Not_A_Label", "workspaceId"},
		{selector + "access: {owner: " + long(321) + "}", "owner"},
		{selector + "access: {users: [" + repeat(257, "u%d") + "]}", "users"},
		{selector + endpoints(`{name: `+long(64)+`, targetPort: 1}`), "name"},
		{selector + endpoints(`{name: "a\nb", targetPort: 1}`), "name"},
		{selector + endpoints(`{name: a, targetPort: 1, exposure: open}`), "exposure"},
		{selector + endpoints(`{name: a, targetPort: 1, path: `+long(2049)+`}`), "path"},
		{selector + endpoints(`{name: a, targetPort: 1, annotations: {a: `+long(4097)+`}}`), "annotations"},
		{selector + "endpoints: {" + long(64) + ": []}", "component's name"},
		{selector + endpoints(repeat(129, "{name: e%d, targetPort: 1}")), "128"},
		{selector + "endpoints: {a: " + many + ", " + repeat(25, "c%d: []") + "}", "too many endpoints"},
	} {
		applied, err := w.Kubectl(t.Context(), "---\n"+document("bad", tc.spec), "-n", w.namespace, "create", "-f", "-")
		rendered, code := w.command(document("bad", tc.spec), "render", "--suffix", "example.com")
		if err == nil || code == 0 || !strings.Contains(applied, tc.names) || !strings.Contains(rendered, tc.names) {
			t.Errorf("%.80s: want refusals that name %s, got:\n%.300s\n%.300s", tc.spec, tc.names, applied, rendered)
		}
		refusals += rendered
	}

	// The command has its own copy of each CEL rule, so each needs a case above.
	var crd apiextensionsv1.CustomResourceDefinition
	check(t, yaml.Unmarshal(must(os.ReadFile("../config/crd/workspacerouting.io_workspaceroutings.yaml"))(t), &crd))
	for _, message := range ruleMessages(crd.Spec.Versions[0].Schema.OpenAPIV3Schema) {
		contains(t, refusals, message)
	}

	var idleTimes string
	for i, value := range []string{"10s", "0.5h", "1H30m", "9999d23h", "Never", `""`} {
		idleTimes += "---\n" + document(fmt.Sprint("idle", i), selector+"sleepAfter: "+value) + "\n"
	}
	w.kubectl(idleTimes, "create", "--dry-run=server", "-f", "-")
	rendered, code := w.command(idleTimes, "render", "--suffix", "example.com")
	equal(t, "exit code of "+rendered, code, 0)

	atBounds := document("good", "podSelector: {"+long(253)+"/"+long(63)+": "+long(63)+"}, access: null, routingClass: cluster, endpoints: {"+strings.Repeat("é", 63)+
		": [{name: a, targetPort: 1, protocol: null, attributes: {a: null}, annotations: {"+long(317)+": "+long(4096)+"}}], none: null, b: ["+repeat(128, "{name: e%d, targetPort: 1}")+"], "+repeat(18, "c%d: []")+"}")
	w.kubectl("---\n"+atBounds, "create", "-f", "-")
	rendered, code = w.command(atBounds, "render", "--suffix", "example.com")
	equal(t, "exit code of "+rendered, code, 0)
}

// ruleMessages lists the messages of the CEL rules that apply to a new object.
func ruleMessages(s *apiextensionsv1.JSONSchemaProps) (messages []string) {
	for _, rule := range s.XValidations {
		if !strings.Contains(rule.Rule, "oldSelf") {
			messages = append(messages, rule.Message)
		}
	}
	for _, property := range s.Properties {
		messages = append(messages, ruleMessages(&property)...)
	}
	if s.AdditionalProperties != nil {
		messages = append(messages, ruleMessages(s.AdditionalProperties.Schema)...)
	}
	if s.Items != nil {
		messages = append(messages, ruleMessages(s.Items.Schema)...)
	}
	return messages
}

func TestIDAndClassAreImmutable(t *testing.T) {
	t.Parallel()
	w := prepare(t, kubernetes)
	w.apply("set", "workspaceId: one", "routingClass: basic")
	w.apply("unset")
	w.apply("oauth", "routingClass: openshift-oauth")
	for _, tc := range []struct{ name, spec string }{
		{"set", `"workspaceId":"two"`}, {"set", `"workspaceId":null`}, {"unset", `"workspaceId":"two"`},
		{"set", `"routingClass":"cluster"`}, {"set", `"routingClass":null`}, {"unset", `"routingClass":"basic"`},
		{"set", `"routingClass":"oidc"`}, {"unset", `"routingClass":"oidc"`}, {"oauth", `"routingClass":"basic"`}, {"oauth", `"routingClass":null`},
	} {
		output, _ := w.Kubectl(t.Context(), "", "-n", w.namespace, "patch", "wr", tc.name, "--type=merge", "-p", `{"spec":{`+tc.spec+`}}`)
		contains(t, output, "is immutable")
	}
}

func TestAHundredEndpoints(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	// The spread that comes closest to the bound.
	w.apply("big", "endpoints: {big: ["+repeat(50, "{name: b%[1]d, targetPort: 80%[1]d}")+"], "+repeat(50, "c%[1]d: [{name: e%[1]d, targetPort: %[1]d}]")+"}")
	r := w.await("big", ready)
	equal(t, "URLs", len(urls(r)), 100)
	contains(t, w.kubectl("", "get", "wr"), "PHASE", "CLASS", "URL", "MESSAGE", "Ready", "basic", r.Status.MainURL)
}

func TestNamespaceRolesGetRights(t *testing.T) {
	t.Parallel()
	w := prepare(t, kubernetes)
	can := func(user string, args ...string) bool {
		_, err := w.Kubectl(t.Context(), "", append([]string{"-n", w.namespace, "auth", "can-i", "--as", user}, args...)...)
		return err == nil
	}
	for _, role := range []string{"admin", "edit", "view"} {
		w.kubectl("", "create", "rolebinding", role, "--clusterrole", role, "--user", role)
		eventually(t, role+" can read", func() bool { return can(role, "list", "wr") })
		equal(t, role+" can create", can(role, "create", "wr"), role != "view")
		equal(t, role+" can write status", can(role, "update", "wr", "--subresource=status"), false)
	}
}

func TestRenderPrintsWhatKubectlApplies(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		where func() (site, error)
		kind  *kinds.Kind
		flags string
	}{
		{kubernetes, kinds.Ingress, "--platform=ingress"},
		{openShift, kinds.Route, "--platform=route"},
		{withTraefik, kinds.HTTPRoute, "--platform=gateway --gateway-parent=default/traefik"},
	} {
		w := prepare(t, tc.where)
		args := append([]string{"render", "--suffix=example.com", "-n", w.namespace}, strings.Fields(tc.flags)...)
		objects, code := w.command(document("shop", "podSelector: {app: a}, "+endpoints(web, db)), args...)
		equal(t, "exit code of "+objects, code, 0)
		contains(t, w.kubectl(objects, "apply", "--dry-run=server", "-f", "-"), "service/db created", strings.ToLower(tc.kind.Kind)+"."+tc.kind.Group+"/shop-web-")
	}
}
