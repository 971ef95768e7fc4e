package deploy_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// documentedLeftovers reads the manual's table, as "Kind" or, if the row gives a name, "Kind/name".
func documentedLeftovers(t *testing.T) (rows []string) {
	t.Helper()
	page, err := os.ReadFile("../docs/install.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "### After helm uninstall")
	_, table, _ := strings.Cut(section, "---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	for line := range strings.Lines(table) {
		cells := strings.Split(line, "|")
		for kind := range strings.SplitSeq(strings.TrimSpace(cells[1]), ", ") {
			if quoted := strings.Split(cells[2], "`"); len(quoted) > 1 {
				kind += "/" + quoted[1]
			}
			rows = append(rows, kind)
		}
	}
	return slices.Sorted(slices.Values(rows))
}

// leftovers lists the objects of every kind that are in the site's namespaces, or are cluster-wide and ours, as "Kind/name".
func (s site) leftovers(t *testing.T, cluster *localcluster.Cluster) (found []string) {
	t.Helper()
	kinds := strings.Fields(kubectl(t, cluster, "api-resources", "--verbs=list,delete", "-o", "name"))
	// The two APIs for Events name the writer in different fields.
	const columns = "custom-columns=:.kind,:.metadata.namespace,:.metadata.name,:.reportingComponent,:.reportingController"
	for line := range strings.Lines(kubectl(t, cluster, "get", "-A", strings.Join(kinds, ","), "--no-headers", "-o", columns)) {
		cells := strings.Fields(line)
		kind, namespace, name, writers := cells[0], cells[1], cells[2], cells[3:]
		// On a busy machine, the API server can see a new Service before its IP address, and then writes an Event about that.
		if slices.Contains(writers, "ipallocator-repair-controller") {
			continue
		}
		// The API server keeps an APIService for each group of CRDs, and the namespace workspace-routing came with the cluster.
		clusterWide := namespace == "<none>" && strings.Contains(name, "workspace") && kind != "APIService" && kind != "Namespace"
		if clusterWide || name == s.own || slices.Contains([]string{s.own, s.bound, s.unbound}, namespace) {
			found = append(found, kind+"/"+name)
		}
	}
	return found
}

func TestHelmUninstallLeavesWhatTheManualSays(t *testing.T) {
	cluster, _ := forRoles.use(t)
	s := newSite(t, cluster, "uninstall")
	const command = "create secret generic workspace-routing-oidc-client"
	const withLogin = " --set=login.enabled=true,login.url=https://login.example.com,login.issuer=https://id.example.com,login.clientID=routing"
	values := suffix + injector + sleep + examples(t, "install.md", "topologySpreadConstraints")[0] +
		"networkPolicy: {enabled: true}\npodDisruptionBudget: {enabled: true}\nrbac: {scope: namespaces, namespaces: [" + s.bound + "]}"
	if notes := runHelm(t, cluster, s.own, values, "install release chart --take-ownership --force-conflicts --values=-"+withLogin); !strings.Contains(notes, command) {
		t.Errorf("the notes do not ask for the client's Secret:\n%s", notes)
	}
	kubectl(t, cluster, strings.Fields("-n "+s.own+" "+command+" --from-literal client-secret=secret")...)
	if notes := runHelm(t, cluster, s.own, "", "upgrade release chart --reuse-values"); strings.Contains(notes, command) {
		t.Errorf("the notes ask for a Secret that exists:\n%s", notes)
	}

	// No pod runs here, so the test writes what the programs and people would.
	s.bindUnbound(t, cluster, localcluster.Name)
	kubectl(t, cluster, "patch", "-n", s.own, "secret", injectorName, "-p", `{"stringData":{"1.pem":"certificate"}}`)
	apply(t, cluster, fmt.Sprintf(`---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: workspace-routing, namespace: %[1]s}}
---
{apiVersion: v1, kind: Secret, metadata: {name: workspace-routing-signing-keys, namespace: %[1]s}}
---
{apiVersion: workspacerouting.io/v1alpha1, kind: WorkspaceBlock, metadata: {name: ana, namespace: %[1]s}, spec: {user: ana@example.com}}
---
{apiVersion: workspacerouting.io/v1alpha1, kind: WorkspaceSignOut, metadata: {name: ben, namespace: %[1]s}, spec: {user: ben@example.com}}
---
{apiVersion: workspacerouting.io/v1alpha1, kind: WorkspaceRouting, metadata: {name: shop, namespace: %[2]s}, spec: {podSelector: {app: shop}}}
---
{apiVersion: workspacerouting.io/v1alpha1, kind: WorkspaceShare, metadata: {name: shop, namespace: %[2]s}, spec: {routing: shop, endpoint: web, users: [eve@example.com]}}
`, s.own, s.bound))

	runHelm(t, cluster, s.own, "", "uninstall release")
	want, left := documentedLeftovers(t), s.leftovers(t, cluster)
	var got []string
	crds := 0
	for _, object := range left {
		kind, _, _ := strings.Cut(object, "/")
		if kind == "CustomResourceDefinition" {
			crds++
		}
		if !slices.Contains(want, kind) {
			got = append(got, object)
		} else if !slices.Contains(got, kind) {
			got = append(got, kind)
		}
	}
	if diff := cmp.Diff(want, slices.Sorted(slices.Values(got))); diff != "" || crds != 5 {
		t.Errorf("%d CRDs stay, and (-manual +cluster):\n%s", crds, diff)
	}

	cleanUp := strings.NewReplacer("\\\n", "", "kubectl -n workspace-routing", "-n "+s.own).Replace(examples(t, "install.md", "lease/workspace-routing")[0])
	kubectl(t, cluster, strings.Fields(cleanUp)...)
	if left := kubectl(t, cluster, "get", "-n", s.own, "leases,secrets", "-o", "name"); left != "" {
		t.Errorf("the manual's command leaves:\n%s", left)
	}
}
