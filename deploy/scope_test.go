package deploy_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

func runHelm(t *testing.T, cluster *localcluster.Cluster, namespace, values, args string) string {
	t.Helper()
	cmd := exec.Command("helm", append(strings.Fields(args), "--namespace="+namespace, "--kubeconfig="+cluster.Kubeconfig)...)
	cmd.Stdin = strings.NewReader(values)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("helm %s: %v: %s", args, err, out)
	}
	return string(out)
}

// expectScope checks an installation on OpenShift that has the injector: a right from each role that the scope changes, the label
// that records the scope, and the annotation that restarts the pods.
func (s site) expectScope(t *testing.T, cluster *localcluster.Cluster, scope string) {
	t.Helper()
	tenant, controller, injector, label, digests := "all", "-", "all", "", 0
	if scope == "namespaces" {
		tenant, controller, injector, label, digests = "b", "b", "-", scope, 2
	}
	s.expect(t, cluster,
		expectation{localcluster.Name, right{"get", "secrets", "", ""}, tenant},
		expectation{localcluster.Name, right{"create", "routes", "route.openshift.io", ""}, tenant},
		expectation{localcluster.Name, right{"patch", "serviceaccounts", "", ""}, controller},
		expectation{injectorName, right{"patch", "serviceaccounts", "", ""}, injector},
	)
	if got := kubectl(t, cluster, "get", "clusterrole", localcluster.Name, "-o", `jsonpath={.metadata.labels.workspacerouting\.io/scope}`); got != label {
		t.Errorf("with scope %s the ClusterRole's label is %q", scope, got)
	}
	got := kubectl(t, cluster, "get", "-n", s.own, "deployments", "-o", `jsonpath={.items[*].spec.template.metadata.annotations.workspacerouting\.io/rbac-digest}`)
	if len(strings.Fields(got)) != digests {
		t.Errorf("with scope %s the pods have the digests %q", scope, got)
	}
}

func (s site) bindUnbound(t *testing.T, cluster *localcluster.Cluster, account string) {
	t.Helper()
	kubectl(t, cluster, "-n", s.unbound, "create", "rolebinding", "workspace-routing-tenant", "--clusterrole=workspace-routing-tenant", "--serviceaccount="+s.own+":"+account)
}

func TestHelmMovesBetweenScopes(t *testing.T) {
	cluster, _ := forRoles.use(t)
	s := newSite(t, cluster, "helm")
	runHelm(t, cluster, s.own, injector+"rbac: {namespaces: ["+s.bound+"]}", "install release chart --take-ownership --force-conflicts --values=-")
	defer runHelm(t, cluster, s.own, "", "uninstall release")
	s.expectScope(t, cluster, "cluster")
	for _, serverSide := range []string{"true", "false"} {
		for _, scope := range []string{"namespaces", "cluster"} {
			runHelm(t, cluster, s.own, "", "upgrade release chart --reuse-values --server-side="+serverSide+" --set=rbac.scope="+scope)
			s.expectScope(t, cluster, scope)
		}
	}
}

func TestDeployMovesBetweenScopes(t *testing.T) {
	cluster, _ := forRoles.use(t)
	s := newSite(t, cluster, "make")
	kubectl(t, cluster, "create", "namespace", "123")
	finishRollouts(t, cluster)
	run := func(args ...string) string {
		t.Helper()
		out, err := runMake(t, cluster.Kubeconfig, append(args, "NAMESPACE="+s.own)...)
		if err != nil {
			t.Fatalf("make %v: %v:\n%s", args, err, out)
		}
		return out
	}
	expectBound := func(want string) {
		t.Helper()
		var got []string
		for namespace := range strings.FieldsSeq(kubectl(t, cluster, "get", "rolebindings", "-A", "--field-selector=metadata.name=workspace-routing-tenant", "-o", "jsonpath={.items[*].metadata.namespace}")) {
			if namespace == "123" || strings.HasPrefix(namespace, "make-") {
				got = append(got, namespace)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("the bindings are in %q, want %q", got, want)
		}
	}
	makeFails(t, cluster.Kubeconfig, "SLEEP 'yes' is neither", "deploy", "SLEEP=yes")
	run("deploy", "INJECTOR=1", "SLEEP=1")
	s.expectSleep(t, cluster, "all")

	s.bindUnbound(t, cluster, "other")
	makeFails(t, cluster.Kubeconfig, "RBAC_SCOPE 'namespace' is neither", "deploy", "RBAC_SCOPE=namespace", "RBAC_NAMESPACES="+s.bound)
	for namespace, want := range map[string]string{
		"missing":         "has missing, which does not exist",
		"*":               "has '*', which is not the name",
		"$(shell echo a)": "has '$(shell', which is not the name",
		s.unbound:         "does not give that ClusterRole to the ServiceAccount " + s.own + "/workspace-routing",
	} {
		makeFails(t, cluster.Kubeconfig, want, "deploy", "RBAC_SCOPE=namespaces", "RBAC_NAMESPACES="+s.bound+" "+namespace)
	}
	expectBound(s.unbound)
	s.expectScope(t, cluster, "cluster")
	kubectl(t, cluster, "-n", s.unbound, "delete", "rolebinding", "workspace-routing-tenant")

	out := run("deploy", "RBAC_SCOPE=namespaces", "RBAC_NAMESPACES=123, "+s.bound+"\r\n123")
	beforeNarrowing, _, narrowed := strings.Cut(out, "clusterrole.rbac.authorization.k8s.io/workspace-routing configured")
	if !narrowed || strings.Count(beforeNarrowing, "rolebinding.rbac.authorization.k8s.io/workspace-routing-tenant created") != 2 {
		t.Errorf("the bindings have to come before the narrower role:\n%s", out)
	}
	s.expectScope(t, cluster, "namespaces")
	s.expectSleep(t, cluster, "b")
	run("deploy", "SLEEP=0")
	s.expectScope(t, cluster, "namespaces")
	s.expectSleep(t, cluster, "-")

	// An admin's binding stays the admin's, even if its namespace is listed.
	s.bindUnbound(t, cluster, localcluster.Name)
	run("deploy", "RBAC_SCOPE=cluster", "RBAC_NAMESPACES="+s.unbound, "SLEEP=1")
	s.expectScope(t, cluster, "cluster")
	expectBound("123 " + s.bound + " " + s.unbound)

	run("undeploy")
	expectBound(s.unbound)
	if roles := kubectl(t, cluster, "get", "clusterroles", "-o", "name"); strings.Contains(roles, "workspace-routing") {
		t.Errorf("a role of ours is left:\n%s", roles)
	}
}
