package deploy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	throughOpenShift = "--set=login.enabled=true,login.provider=openshift"
	redirectKey      = "serviceaccounts.openshift.io/oauth-redirecturi.login"
)

// loginAddresses returns the login's address as the ConfigMap, the flag, the Route and the ServiceAccount have it.
func loginAddresses(found objects) string {
	return fmt.Sprintln(at(found["ConfigMap/workspace-routing"], "data", "oidc.login_url"), at(container(found["Deployment/workspace-routing-login"]), "args", 1),
		at(found["Route/workspace-routing-login"], "spec", "host"), at(found["ServiceAccount/workspace-routing-login"], "metadata", "annotations", redirectKey))
}

func addressesAt(host, port string) string {
	return fmt.Sprintf("https://%[1]s%[2]s --url=https://%[1]s%[2]s %[1]s https://%[1]s%[2]s/callback\n", host, port)
}

func TestChartsOpenShiftLogin(t *testing.T) {
	t.Parallel()
	got := render(t, suffix, onOpenShift, throughOpenShift)
	if got := at(got["Route/workspace-routing-login"], "metadata", "annotations", "helm.sh/resource-policy"); got != "keep" {
		t.Errorf("an uninstall would free the login host: the Route's policy is %v", got)
	}
	unstructured.RemoveNestedField(got["Route/workspace-routing-login"], "metadata", "annotations")
	// Only the chart restarts a program when its rights change.
	unstructured.RemoveNestedField(got["Deployment/workspace-routing-login"], "spec", "template", "metadata", "annotations")
	for name, want := range read(t, "login-openshift.yaml") {
		if diff := cmp.Diff(want, got[name]); diff != "" {
			t.Errorf("%s (-file +chart):\n%s", name, diff)
		}
	}
	if data := at(got["ConfigMap/workspace-routing"], "data"); at(data, "oidc.provider") != "openshift" || at(data, "oidc.identity") != "name" {
		t.Errorf("the ConfigMap has %v", data)
	}
	for values, want := range map[string]string{
		"config: {cluster.routing.suffix: '*.Dev.example.com.', cluster.routing.https_port: 8443}": addressesAt("workspaces.dev.example.com", ":8443"),
		"login: {url: 'https://login.example.com'}":                                                addressesAt("login.example.com", ""),
		"config: {oidc.login_url: 'https://login.example.com'}":                                    addressesAt("login.example.com", ""),
	} {
		if got := loginAddresses(render(t, values, onOpenShift, throughOpenShift)); got != want {
			t.Errorf("%s: got %s, want %s", values, got, want)
		}
	}

	got = render(t, suffix+"login: {clientID: ours, allowVirtualGroups: true}", onOpenShift, throughOpenShift)
	deployment := fmt.Sprint(got["Deployment/workspace-routing-login"])
	for _, part := range []string{"--provider=openshift --client-id=ours --client-secret-file=", "--allow-virtual-groups", "workspace-routing-oidc-client"} {
		if !strings.Contains(deployment, part) || at(got["ServiceAccount/workspace-routing-login"], "metadata", "annotations") != nil {
			t.Errorf("with an OAuthClient, want %s and no redirect annotation: %v", part, deployment)
		}
	}

	for values, want := range map[string]string{
		"openshift: true\nroutingSuffix: null": "set login.url or routingSuffix",
		suffix:                                 "needs OpenShift",
		suffix + "openshift: true\nlogin: {issuer: 'https://id.example.com'}": "login.issuer has no effect",
		suffix + "openshift: true\nconfig: {oidc.identity: email}":            "leave oidc.identity out",
		suffix + "openshift: true\nconfig: {oidc.provider: oidc}":             "leave oidc.provider out",
	} {
		if _, err := helm(values, throughOpenShift); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error about %s", values, err, want)
		}
	}
}

func TestOpenShiftsLoginNeedsNoSetUp(t *testing.T) {
	cluster, _ := forRoles.use(t)
	const namespace = "openshift-login"
	removeRoles(t, cluster, namespace)
	apply(t, cluster, "{apiVersion: config.openshift.io/v1, kind: Ingress, metadata: {name: cluster}, spec: {domain: apps.found.example.com}}")
	defer kubectl(t, cluster, "delete", "ingresses.config.openshift.io", "cluster")
	want := addressesAt("workspaces.apps.found.example.com", "")
	out, err := helm("", throughOpenShift, "--kubeconfig="+cluster.Kubeconfig, "--dry-run=server", "--take-ownership")
	if err != nil || loginAddresses(decode(t, out)) != want {
		t.Fatalf("Helm: got %v and %s", err, out)
	}

	finishRollouts(t, cluster)
	run := func(args ...string) {
		t.Helper()
		if out, err := runMake(t, cluster.Kubeconfig, append(args, "NAMESPACE="+namespace)...); err != nil {
			t.Fatalf("make %v: %v:\n%s", args, err, out)
		}
	}
	installed := func() objects {
		found := objects{}
		list := decode(t, []byte(kubectl(t, cluster, "get", "-n", namespace, "configmaps,deployments,routes,serviceaccounts", "-o", "yaml")))["List/"]
		for _, item := range list["items"].([]any) {
			found[fmt.Sprint(at(item, "kind"), "/", at(item, "metadata", "name"))] = item.(map[string]any)
		}
		return found
	}
	makeFails(t, cluster.Kubeconfig, "LOGIN_PROVIDER 'oidc' is neither", "deploy", "LOGIN_PROVIDER=oidc")
	run("deploy", "LOGIN_PROVIDER=openshift")
	// An upgrade keeps the login, and its URL.
	run("deploy", "IMG=example.com/routing:2", "ROUTING_SUFFIX=dev.example.com")
	found := installed()
	data := at(found["ConfigMap/workspace-routing"], "data")
	got := fmt.Sprintln(loginAddresses(found), at(data, "oidc.provider"), at(data, "oidc.identity"), at(data, "oidc.image"), container(found["Deployment/workspace-routing-login"])["image"])
	if diff := cmp.Diff(want+" openshift name example.com/routing:2 example.com/routing:2\n", got); diff != "" {
		t.Errorf("make deploy (-want +got):\n%s", diff)
	}
	kubectl(t, cluster, "auth", "can-i", "get", "configmap/kube-root-ca.crt", "-n", namespace, "--as", "system:serviceaccount:"+namespace+":workspace-routing")

	run("deploy", "LOGIN_PROVIDER=none")
	found = installed()
	if found["Route/workspace-routing-login"] == nil || found["Deployment/workspace-routing-login"] != nil || at(found["ConfigMap/workspace-routing"], "data", "oidc.provider") != nil {
		t.Errorf("only the Route has to stay after the login's removal: %v", found)
	}
}
