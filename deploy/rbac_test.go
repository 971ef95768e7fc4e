package deploy_test

import (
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

// rightsOf expands a role into single rights, such as "get secrets", "list ingresses.networking.k8s.io" or "get secrets named tls".
func rightsOf(t *testing.T, role map[string]any) sets.Set[string] {
	t.Helper()
	rights := sets.New[string]()
	for _, rule := range convert[rbacv1.Role](t, role).Rules {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					right := strings.TrimSuffix(verb+" "+resource+"."+group, ".")
					if len(rule.ResourceNames) == 0 {
						rights.Insert(right)
					}
					for _, name := range rule.ResourceNames {
						rights.Insert(right + " named " + name)
					}
				}
			}
		}
	}
	return rights
}

func rightsByRole(t *testing.T, found objects) map[string]sets.Set[string] {
	t.Helper()
	roles := map[string]sets.Set[string]{}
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
	want["ClusterRole/workspace-routing"].Insert(
		"list endpointslices.discovery.k8s.io", "watch endpointslices.discovery.k8s.io", "get ingressclassparams.eks.amazonaws.com")
	want["ClusterRole/workspace-routing-injector"].Insert("list limitranges")
	for role, added := range map[string]map[string]string{
		"Role/workspace-routing":       {"workspaceblocks": "list watch", "workspaceblocks/status": "update", "workspacesignouts": "list watch delete"},
		"Role/workspace-routing-login": {"workspaceblocks": "list watch", "workspacesignouts": "get list watch create update"},
	} {
		for resource, verbs := range added {
			for verb := range strings.FieldsSeq(verbs) {
				want[role].Insert(verb + " " + resource + ".workspacerouting.io")
			}
		}
	}
	onKubernetes := maps.Clone(want)
	maps.DeleteFunc(onKubernetes, func(role string, _ sets.Set[string]) bool { return strings.HasSuffix(role, "-openshift") })

	for values, want := range map[string]map[string]sets.Set[string]{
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
		if slices.Contains(slices.Collect(maps.Keys(found)), "RoleBinding/workspace-routing-tenant") {
			t.Errorf("%q binds the tenant role", values)
		}
	}
}
