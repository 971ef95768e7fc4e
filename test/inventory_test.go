package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// tableRows returns the lines of a table, with single spaces between the fields.
func tableRows(text string) (rows []string) {
	for line := range strings.Lines(text) {
		rows = append(rows, strings.Join(strings.Fields(line), " "))
	}
	return rows
}

func TestKubectlShowsTheOwnerAndATunnelsURL(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper, settings{"url_file": "true"})
	w.apply("shell", owner, endpoints(tcpEndpoint("ssh", 22), tcpEndpoint("db", 5432)))
	url := urls(w.await("shell", ready))["ssh"]
	contains(t, url, "wss://shell-ssh-")
	rows := tableRows(w.kubectl("", "get", "wr"))
	equal(t, "the default columns", rows[0], "NAME PHASE CLASS URL MESSAGE AGE")
	contains(t, rows[1], "shell Ready oidc "+url+" ")
	rows = tableRows(w.kubectl("", "get", "wr", "-o", "wide"))
	equal(t, "the wide columns", rows[0], "NAME PHASE CLASS URL MESSAGE AGE OWNER")
	contains(t, rows[1], "shell Ready oidc "+url+" ", " ana@example.com")

	t.Log("the pod gets no main URL, and doctor misses none")
	var files []render.URLs
	for _, child := range w.children(kinds.Secret, "shell") {
		if text, has := child.(*corev1.Secret).Data["urls.json"]; has {
			files = append(files, render.URLs{})
			check(t, json.Unmarshal(text, &files[len(files)-1]))
		}
	}
	equal(t, "files of URLs", len(files), 1)
	equal(t, "the file's main URL and ssh", []string{files[0].Main, files[0].ByName["ssh"]}, []string{"", url})
	config := filepath.Join(t.TempDir(), "config.yaml")
	check(t, os.WriteFile(config, []byte(w.kubectl("", "get", "configmap", "workspace-routing", "-o", "yaml")), 0o600))
	documents := w.kubectl("", "get", "wr", "shell", "-o", "yaml") + "\n---\n" +
		`{apiVersion: v1, kind: Pod, metadata: {name: shell, labels: {app: workspace, workspacerouting.io/inject: "true"}}, spec: {containers: [{name: app, image: app}]}}`
	injected, code := w.command(documents, "inject", "--config", config, "-n", w.namespace, "-f", "-")
	equal(t, "the exit code of inject, which said:\n"+injected, code, 0)
	w.kubectl(injected[strings.LastIndex(injected, "\n---\n"):], "create", "-f", "-")
	pod := &corev1.Pod{}
	check(t, w.Get(t.Context(), w.key("shell"), pod))
	equal(t, "variables", []string{variable(pod, "WORKSPACE_URL"), variable(pod, "WORKSPACE_URL_SSH")}, []string{"", url})
	w.patchStatus(pod, `{conditions: [{type: Ready, status: "True"}]}`)
	diagnosis, _ := w.command("", "doctor", "--kubeconfig", w.Kubeconfig, "-n", w.namespace, "shell")
	contains(t, strings.Join(tableRows(diagnosis), "\n"), "additions merged")
}

// inventory checks the exit code and some parts of standard error, and returns the table's rows without the header.
func (w *world) inventory(kubeconfig, args string, wantCode int, notes ...string) []string {
	w.t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(w.t.Context(), w.program, append([]string{"inventory", "--kubeconfig", kubeconfig, "-n", w.namespace}, strings.Fields(args)...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), programEnv...), &stdout, &stderr
	_ = cmd.Run() // The exit code is checked.
	equal(w.t, fmt.Sprintf("the exit code of inventory %s, which said:\n%s", args, &stderr), cmd.ProcessState.ExitCode(), wantCode)
	contains(w.t, stderr.String(), notes...)
	rows := tableRows(stdout.String())
	if len(rows) == 0 {
		return nil
	}
	equal(w.t, "the header", rows[0], "NAMESPACE NAME DEVWORKSPACE PHASE CLASS ACCESS GROUP SHARE UNTIL ENDPOINTS")
	return rows[1:]
}

func TestInventory(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper)
	// The command reads the whole cluster, so no other test may use these names.
	const ida, ldapGroup = "inventory.ida@example.com", "cn=inventory,dc=example"
	w.apply("hers", "access: {owner: Inventory.Ida@example.com}", endpoints(secure))
	w.apply("shop", owner, endpoints(secure, "{name: my api, targetPort: 9090, secure: true, access: {users: ["+ida+"]}}"))
	w.apply("team", `access: {owner: ana@example.com, groups: ["`+ldapGroup+`"]}`, endpoints(secure))
	for _, name := range []string{"hers", "shop", "team"} {
		w.await(name, ready)
	}
	w.createShare("review", "shop", "endpoint: web, users: ["+ida+"]")
	w.createShare("ended", "team", `endpoint: web, users: [`+ida+`], expiresAt: "2020-01-01T00:00:00Z"`)
	until := w.awaitShare("review", v1alpha1.ShareReady, "").Status.ExpiresAt.UTC().Format(time.RFC3339)
	// No controller serves the second namespace.
	other := w.namespace + "-other"
	check(t, w.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: other}}))
	w.kubectl(`{apiVersion: workspacerouting.io/v1alpha1, kind: WorkspaceRouting, metadata: {name: lab},
		spec: {routingClass: openshift-oauth, podSelector: {app: lab}, access: {owner: inventory-ida, users: [`+ida+`]}, `+endpoints(secure)+`}}`, "create", "-n", other, "-f", "-")

	owned := w.namespace + " hers - Ready oidc owner - - - *"
	endpoint := w.namespace + " shop - Ready oidc endpoint - - - my%20api"
	shared := w.namespace + " shop - Ready oidc share - review " + until + " web"
	byGroup := w.namespace + " team - Ready oidc member cn=inventory%2Cdc=example - - *"
	elsewhere := other + " lab - - openshift-oauth member - - - *"
	equal(t, "with a group", w.inventory(w.Kubeconfig, ida+" --group "+ldapGroup, 0, "no login", "link"), []string{owned, endpoint, shared, byGroup, elsewhere})
	equal(t, "owned", w.inventory(w.Kubeconfig, ida+" --owned", 0), []string{owned})
	equal(t, "an OpenShift user", w.inventory(w.Kubeconfig, "inventory-ida", 0, "OpenShift user name"), []string{other + " lab - - openshift-oauth owner - - - *"})
	equal(t, "a typo", w.inventory(w.Kubeconfig, "inventory.idda@example.com", 0, "found no workspace", "Did you mean"), nil)
	w.inventory(w.Kubeconfig, ida+" -n default", 1, "namespace default has no ConfigMap or Deployment")

	t.Log("missing rights and CRDs, with a view of one namespace")
	api := newAPIProxy(t, w.Config, w.namespace)
	proxied := w.kubeconfig(&rest.Config{Host: "http://" + api.address})
	for _, tc := range []struct {
		status int
		call   string
		code   int
		note   string
		rows   []string
	}{
		{http.StatusForbidden, "list workspaceroutings", 1, "the verb list on workspaceroutings in all namespaces", nil},
		{http.StatusNotFound, "list workspaceroutings", 1, "no CRD for WorkspaceRoutings", nil},
		{http.StatusForbidden, "list workspaceshares", 1, "the verb list on workspaceshares in all namespaces", []string{owned, endpoint}},
		{http.StatusNotFound, "list workspaceshares", 0, "no CRD for WorkspaceShares", []string{owned, endpoint}},
		{http.StatusForbidden, "list workspaceblocks", 0, "blocks are not taken into account", []string{owned, endpoint, shared}},
		{http.StatusNotFound, "list workspaceblocks", 0, "no CRD for WorkspaceBlocks", []string{owned, endpoint, shared}},
		{http.StatusForbidden, "get configmaps", 1, "may be incomplete: ConfigMap " + w.namespace + "/workspace-routing cannot be read", []string{endpoint, shared}},
	} {
		api.failing(tc.status, tc.call)
		equal(t, fmt.Sprint(tc.status, " for ", tc.call), w.inventory(proxied, ida, tc.code, tc.note), tc.rows)
	}

	t.Log("a block, and an invalid config")
	api.inject(nil)
	w.admin("block "+ida, 0)
	equal(t, "blocked", w.inventory(proxied, ida, 0, "is blocked", "1 further workspace names groups"), []string{owned, endpoint, shared})
	w.configure(settings{"shares.max_duration": "soon"})
	equal(t, "with an invalid config", w.inventory(proxied, ida, 1, "is invalid", "shares.max_duration"), []string{owned, endpoint, shared})
}
