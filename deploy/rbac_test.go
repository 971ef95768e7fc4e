package deploy_test

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	namespaceScope = "rbac: {scope: namespaces}\n"
	tenantRole     = "ClusterRole/workspace-routing-tenant"
)

func convert[T any](t *testing.T, object map[string]any) (typed T) {
	t.Helper()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &typed); err != nil {
		t.Fatal(err)
	}
	return typed
}

// rightsOf expands a role into single rights.
func rightsOf(t *testing.T, role map[string]any) sets.Set[right] {
	t.Helper()
	rights := sets.New[right]()
	for _, rule := range convert[rbacv1.Role](t, role).Rules {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					if len(rule.ResourceNames) == 0 {
						rights.Insert(right{verb, resource, group, ""})
					}
					for _, name := range rule.ResourceNames {
						rights.Insert(right{verb, resource, group, name})
					}
				}
			}
		}
	}
	return rights
}

func rightsByRole(t *testing.T, found objects) map[string]sets.Set[right] {
	t.Helper()
	roles := map[string]sets.Set[right]{}
	for key, object := range found {
		if kind := object["kind"]; kind == "Role" || kind == "ClusterRole" {
			roles[key] = rightsOf(t, object)
		}
	}
	return roles
}

func TestDefaultValuesKeepTheReleasedRights(t *testing.T) {
	t.Parallel()
	want := rightsByRole(t, read(t, "testdata/released-roles.yaml"))
	// These came with features that are newer than the release.
	for _, added := range []struct{ role, verbs, resources string }{
		{"ClusterRole/workspace-routing", "list,watch", "endpointslices.discovery.k8s.io"},
		{"ClusterRole/workspace-routing", "get", "ingressclassparams.eks.amazonaws.com"},
		{"ClusterRole/workspace-routing-injector", "list", "limitranges"},
		{"Role/workspace-routing", "list,watch", "workspaceblocks.workspacerouting.io"},
		{"Role/workspace-routing", "update", "workspaceblocks/status.workspacerouting.io"},
		{"Role/workspace-routing", "list,watch,delete", "workspacesignouts.workspacerouting.io"},
		{"Role/workspace-routing", "list,watch,delete", "workspacerequests.workspacerouting.io"},
		{"Role/workspace-routing-login", "list,watch,create", "workspacerequests.workspacerouting.io"},
		{"Role/workspace-routing-login", "list,watch", "workspaceblocks.workspacerouting.io"},
		{"Role/workspace-routing-login", "get,list,watch,create,update", "workspacesignouts.workspacerouting.io"},
	} {
		want[added.role].Insert(parseRights(added.verbs, added.resources)...)
	}
	onKubernetes := maps.Clone(want)
	maps.DeleteFunc(onKubernetes, func(role string, _ sets.Set[right]) bool { return strings.HasSuffix(role, "-openshift") })

	for values, want := range map[string]map[string]sets.Set[right]{
		"openshift: true":  want,
		"openshift: false": onKubernetes,
		// So are the values of an older release, with --reuse-values.
		"openshift: true\nrbac: null": want,
	} {
		found := render(t, suffix+login+injector+values)
		got := rightsByRole(t, found)
		delete(got, tenantRole)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", values, diff)
		}
		if found["RoleBinding/workspace-routing-tenant"] != nil {
			t.Errorf("%q binds the tenant role", values)
		}
	}
}

func TestScopeNamespacesLeavesFewClusterWideWrites(t *testing.T) {
	t.Parallel()
	const everything = suffix + login + injector + sleepEveryKind + "rbac: {scope: namespaces, gatewayAPI: true, namespaces: [a]}\n"
	for name, found := range map[string]objects{
		"Kubernetes":        render(t, everything),
		"OpenShift":         render(t, everything, onOpenShift),
		"only certificates": render(t, everything+"config: {cluster.routing.allowed_classes: basic, ingress.tls_secret: a, cluster.routing.tls: cert-manager}"),
		"plain Kubernetes":  read(t, "kubernetes-namespaces.yaml", "injector-namespaces.yaml", "login.yaml", "sleep-kubernetes-namespaces.yaml"),
		"plain OpenShift":   read(t, "openshift-namespaces.yaml", "injector-namespaces.yaml", "login.yaml", "sleep-openshift-namespaces.yaml"),
	} {
		accounts := sets.New[string]()
		for _, binding := range bindings(t, found, "ClusterRoleBinding") {
			for _, subject := range binding.Subjects {
				accounts.Insert(subject.Name)
				for r := range grantedBy(t, found, binding) {
					if !mayBeClusterWide(subject.Name, r) {
						t.Errorf("%s: %s may %s across the cluster", name, subject.Name, r)
					}
				}
			}
		}
		if accounts.Len() != 3 {
			t.Errorf("%s: found bindings for %v", name, sets.List(accounts))
		}
	}
}

func mayBeClusterWide(account string, r right) bool {
	switch {
	case r.resource == "secrets" || strings.Contains(r.String(), "*"):
		return false
	case slices.Contains([]string{"get", "list", "watch"}, r.verb):
		return true
	case account == injectorName:
		return r == right{"patch", "mutatingwebhookconfigurations", "admissionregistration.k8s.io", injectorName}
	case account == "workspace-routing-login":
		return r.resource == "workspaceshares" || r.resource == "tokenreviews"
	}
	// The right to open endpoints is in our group too, but it is access to workspaces, and no resource of ours.
	return (r.group == "workspacerouting.io" && r.resource != "workspaceendpoints") || r.resource == "events" || r.resource == "devworkspaceroutings/status"
}

func TestTheChartReadsTheConfigAsTheControllerDoes(t *testing.T) {
	t.Parallel()
	// Each of these rights stands for one condition.
	markers := map[string]right{
		"secrets": {"patch", "secrets", "", ""},
		"login":   {"create", "networkpolicies", "networking.k8s.io", ""},
		"oauth":   {"create", "roles", "rbac.authorization.k8s.io", ""},
		"oidc":    {"list", "endpointslices", "discovery.k8s.io", ""},
		"gateway": {"create", "httproutes", "gateway.networking.k8s.io", ""},
		"tls":     {"watch", "secrets", "", "123"},
	}
	const classes = "config:\n  cluster.routing.allowed_classes: "
	for values, want := range map[string]string{
		classes + `" , "`: "gateway login oauth oidc secrets",
		classes + `" Basic ,CLUSTER\n cluster-tls,"`:              "",
		classes + "[basic, ' OIDC ']":                             "login oidc secrets",
		classes + `"basic\nOpenShift-OAuth"`:                      "login oauth secrets",
		classes + "[basic, fenced]":                               "login oauth oidc secrets",
		classes + "basic\n  cluster.routing.url_file: true":       "secrets",
		classes + "basic\n  cluster.routing.url_file: ' True '":   "secrets",
		classes + "basic\n  cluster.routing.url_file: 'false'":    "",
		classes + "basic\n  ingress.tls_secret: 123":              "tls",
		classes + "basic\n  cluster.routing.platform: ' Gateway'": "gateway",
		classes + "basic\nrbac: {gatewayAPI: true}":               "gateway",
		"config: {cluster.routing.platform: ingress}":             "login oauth oidc secrets",
		"rbac: {gatewayAPI: false}":                               "login oauth oidc secrets",
	} {
		roles := rightsByRole(t, render(t, values, onOpenShift, "--show-only=templates/rbac.yaml"))
		granted := roles["ClusterRole/workspace-routing"].Union(roles["ClusterRole/workspace-routing-openshift"])
		got := slices.DeleteFunc(slices.Sorted(maps.Keys(markers)), func(name string) bool { return !granted.Has(markers[name]) })
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, want %q", values, got, want)
		}
	}
}

func TestTheManualsNarrowValuesGrantNoSecrets(t *testing.T) {
	t.Parallel()
	roles := rightsByRole(t, render(t, examples(t, "permissions.md", "scope: namespaces")[0]))
	if roles[tenantRole].Len() == 0 {
		t.Error("the tenant role is empty")
	}
	for role, rights := range roles {
		for r := range rights {
			if r.resource == "secrets" {
				t.Errorf("%s may %s", role, r)
			}
		}
	}
}

func TestChartBindsEachNamespaceOnce(t *testing.T) {
	t.Parallel()
	for _, scope := range []string{"cluster", "namespaces"} {
		out, err := helm(suffix+"rbac: {scope: "+scope+", namespaces: [a, 123, a, '123', 12345678, '007', 'no', '1e3']}", "--namespace=routing")
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for document := range bytes.SplitSeq(out, []byte("\n---\n")) {
			if object := decode(t, document)["RoleBinding/workspace-routing-tenant"]; object != nil {
				binding := convert[rbacv1.RoleBinding](t, object)
				got = append(got, binding.Namespace)
				if binding.RoleRef.Kind+"/"+binding.RoleRef.Name != tenantRole ||
					!slices.Equal(binding.Subjects, []rbacv1.Subject{{Kind: "ServiceAccount", Name: "workspace-routing", Namespace: "routing"}}) {
					t.Errorf("scope %s: got %+v", scope, binding)
				}
			}
		}
		if diff := cmp.Diff([]string{"a", "123", "12345678", "007", "no", "1e3"}, got); diff != "" {
			t.Errorf("scope %s (-want +got):\n%s", scope, diff)
		}
	}
}

func TestChartLeavesRolesToTheAdmin(t *testing.T) {
	t.Parallel()
	got := slices.Sorted(maps.Keys(render(t, login+injector+"rbac: {create: false, namespaces: [a]}", onOpenShift)))
	got = slices.DeleteFunc(got, func(key string) bool {
		return !strings.Contains(key, "Role") && !strings.HasPrefix(key, "ServiceAccount/")
	})
	want := []string{"ServiceAccount/workspace-routing", "ServiceAccount/workspace-routing-injector", "ServiceAccount/workspace-routing-login"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAChangeOfRightsRestartsTheProgramsThatItConcerns(t *testing.T) {
	t.Parallel()
	const controller, both = "workspace-routing", "workspace-routing " + injectorName
	pods := func(values string) objects {
		found := render(t, login+injector+values, onOpenShift)
		maps.DeleteFunc(found, func(key string, _ map[string]any) bool { return !strings.HasPrefix(key, "Deployment/") })
		return found
	}
	for _, test := range []struct{ from, to, want string }{
		{"", "rbac: {namespaces: [a], gatewayAPI: true}\nconfig: {cluster.routing.url_file: true}", ""},
		{"", namespaceScope, both},
		{"", "rbac: {devWorkspaces: false}", controller},
		{namespaceScope, "rbac: {scope: namespaces, namespaces: [a]}", ""},
		{namespaceScope, "rbac: {scope: namespaces, gatewayAPI: true}", both},
		// This changes the tenant role alone.
		{namespaceScope + "config: {cluster.routing.allowed_classes: basic}", namespaceScope + "config: {cluster.routing.allowed_classes: basic, cluster.routing.url_file: true}", controller},
	} {
		from, to := pods(test.from), pods(test.to)
		var restarted []string
		for _, key := range slices.Sorted(maps.Keys(from)) {
			if !cmp.Equal(at(from[key], "spec", "template"), at(to[key], "spec", "template")) {
				restarted = append(restarted, strings.TrimPrefix(key, "Deployment/"))
			}
		}
		if got := strings.Join(restarted, " "); got != test.want {
			t.Errorf("%+v: restarts %q", test, got)
		}
	}
}
