package deploy_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// right is one verb on one resource, which may be a subresource such as routes/custom-host, and may be limited to a name.
type right struct{ verb, resource, group, name string }

func (r right) String() string {
	text := strings.TrimSuffix(r.verb+" "+r.resource+"."+r.group, ".")
	return strings.TrimSuffix(text+"="+r.name, "=")
}

// parseRights expands verbs such as "get,list" on resources such as "roles,rolebindings.rbac.authorization.k8s.io" or "secrets=name".
func parseRights(verbs, resources string) (rights []right) {
	resources, name, _ := strings.Cut(resources, "=")
	resources, group, _ := strings.Cut(resources, ".")
	for verb := range strings.SplitSeq(verbs, ",") {
		for resource := range strings.SplitSeq(resources, ",") {
			rights = append(rights, right{verb, resource, group, name})
		}
	}
	return rights
}

// expectation says where a ServiceAccount has a right, in the words of testdata/rights.txt.
type expectation struct {
	account string
	right   right
	where   string
}

// site names an installation's own namespace, a namespace that is bound, and one that is not.
type site struct{ own, bound, unbound string }

func (s site) where(t *testing.T, cluster *localcluster.Cluster, account string, r right) (places string) {
	t.Helper()
	resource, subresource, _ := strings.Cut(r.resource, "/")
	for _, place := range []struct{ word, namespace string }{{"all", ""}, {"b", s.bound}, {"o", s.own}, {" and in an unbound namespace", s.unbound}} {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + s.own + ":" + account,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: place.namespace, Verb: r.verb, Group: r.group, Resource: resource, Subresource: subresource, Name: r.name,
			},
		}}
		if err := cluster.Create(t.Context(), review); err != nil {
			t.Fatal(err)
		}
		if review.Status.Allowed {
			places += place.word
		}
		if places == "all" {
			break
		}
	}
	if places == "" {
		return "-"
	}
	return places
}

// expect waits, because the API server authorises from a cache.
func (s site) expect(t *testing.T, cluster *localcluster.Cluster, expectations ...expectation) {
	t.Helper()
	var wrong []string
	if err := wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		wrong = nil
		for _, want := range expectations {
			if got := s.where(t, cluster, want.account, want.right); got != want.where {
				wrong = append(wrong, fmt.Sprintf("%s, %s: got %q, want %q", want.account, want.right, got, want.where))
			}
		}
		return wrong == nil, nil
	}); err != nil {
		t.Fatalf("%v:\n%s", err, strings.Join(wrong, "\n"))
	}
}

// readExpectations returns the columns of testdata/rights.txt.
func readExpectations(t *testing.T, count int) [][]expectation {
	t.Helper()
	text, err := os.ReadFile("testdata/rights.txt")
	if err != nil {
		t.Fatal(err)
	}
	columns, account := make([][]expectation, count), ""
	for line := range strings.Lines(string(text)) {
		switch cells := strings.Fields(line); {
		case len(cells) == 0 || cells[0] == "#":
		case cells[0] == "account":
			account = cells[1]
		case len(cells) != 2+count:
			t.Fatalf("this row does not have %d columns: %s", count, line)
		default:
			for _, r := range parseRights(cells[0], cells[1]) {
				for i, where := range cells[2:] {
					columns[i] = append(columns[i], expectation{account, r, where})
				}
			}
		}
	}
	return columns
}

// removeRoles deletes the roles and bindings that an earlier installation left on a shared cluster.
func removeRoles(t *testing.T, cluster *localcluster.Cluster, namespace string) {
	t.Helper()
	var ours []string
	for name := range strings.FieldsSeq(kubectl(t, cluster, "get", "-n", namespace, "clusterroles,clusterrolebindings,roles,rolebindings", "-o", "name")) {
		if strings.Contains(name, "/workspace-routing") {
			ours = append(ours, name)
		}
	}
	if ours != nil {
		kubectl(t, cluster, append([]string{"delete", "--wait=false", "-n", namespace}, ours...)...)
	}
}

// newSite creates three namespaces, on a cluster with no roles of ours.
func newSite(t *testing.T, cluster *localcluster.Cluster, prefix string) site {
	t.Helper()
	s := site{prefix + "-own", prefix + "-bound", prefix + "-unbound"}
	const namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n"
	apply(t, cluster, fmt.Sprintf(strings.Repeat(namespace, 3), s.own, s.bound, s.unbound))
	removeRoles(t, cluster, s.own)
	return s
}

func TestEachRightIsGrantedOrRefused(t *testing.T) {
	cluster, _ := forRoles.use(t)
	s := newSite(t, cluster, "rights")
	const onOpenShift = "openshift: true\n"
	installations := []struct{ name, values string }{
		{"default", login + injector},
		{"default on OpenShift, with sleep", login + injector + onOpenShift + sleep},
		{"by namespace", login + injector + namespaceScope},
		{"by namespace on OpenShift, with sleep for every kind", login + injector + onOpenShift + sleepEveryKind + "rbac: {scope: namespaces, gatewayAPI: true}"},
		{"basic", injector + onOpenShift + "rbac: {devWorkspaces: false}\nconfig: {cluster.routing.allowed_classes: [basic, cluster, cluster-tls]}"},
		{"gateway", injector + namespaceScope + "config: {cluster.routing.allowed_classes: basic, cluster.routing.platform: gateway, ingress.tls_secret: wildcard}"},
		{"certs", login + "config: {cluster.routing.allowed_classes: basic, cluster.routing.tls: cert-manager}"},
		{"oidc, with sleep for one kind", login + injector + onOpenShift + "sleep: {enabled: true, kinds: [StatefulSet]}\nrbac: {scope: namespaces, devWorkspaces: false}\nconfig: {cluster.routing.allowed_classes: oidc}"},
		{"oauth", onOpenShift + namespaceScope + "config: {cluster.routing.allowed_classes: openshift-oauth}"},
	}
	for i, expectations := range readExpectations(t, len(installations)) {
		t.Run(installations[i].name, func(t *testing.T) {
			roles, err := helm(suffix+installations[i].values, "--namespace="+s.own, "--set=rbac.namespaces={"+s.bound+"}", "--show-only=templates/rbac.yaml")
			if err != nil {
				t.Fatal(err)
			}
			removeRoles(t, cluster, s.own)
			apply(t, cluster, string(roles))
			s.expect(t, cluster, expectations...)

			// Without this, a new rule would go unnoticed.
			listed := sets.New[string]()
			for _, e := range expectations {
				listed.Insert(e.account + " " + e.right.String())
			}
			found := decode(t, roles)
			for _, binding := range bindings(t, found, "ClusterRoleBinding", "RoleBinding") {
				for r := range grantedBy(t, found, binding) {
					if row := binding.Subjects[0].Name + " " + r.String(); !listed.Has(row) {
						t.Errorf("testdata/rights.txt has no row for %s", row)
					}
				}
			}
		})
	}
}

func bindings(t *testing.T, found objects, kinds ...string) (all []rbacv1.RoleBinding) {
	t.Helper()
	for _, kind := range kinds {
		for _, object := range found {
			if object["kind"] == kind {
				all = append(all, convert[rbacv1.RoleBinding](t, object))
			}
		}
	}
	return all
}

func grantedBy(t *testing.T, found objects, binding rbacv1.RoleBinding) sets.Set[right] {
	t.Helper()
	role := found[binding.RoleRef.Kind+"/"+binding.RoleRef.Name]
	if role == nil {
		t.Fatalf("the binding %s has no role", binding.Name)
	}
	return rightsOf(t, role)
}
