package deploy_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestHelmKeepsBlocks(t *testing.T) {
	// The chart takes over the installed objects, and uninstalling deletes them, so the install file is applied again afterwards.
	cluster, _ := withTraefik.use(t)
	runHelm := func(args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "helm", append(args, "--namespace=workspace-routing", "--kubeconfig="+cluster.Kubeconfig)...)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("helm %v: %v\n%s", args, err, out)
		}
	}
	runHelm("install", "release", "chart", "--set=routingSuffix=apps.example.com", "--take-ownership", "--force-conflicts")
	defer deleteAll(t, cluster, "workspaceblocks")
	apply(t, cluster, "---\n{apiVersion: workspacerouting.io/v1alpha1, kind: WorkspaceBlock, metadata: {name: ana, namespace: workspace-routing}, spec: {user: ana@example.com}}")
	for _, args := range [][]string{{"upgrade", "release", "chart", "--reset-values", "--set=routingSuffix=other.example.com"}, {"uninstall", "release"}} {
		runHelm(args...)
		if got := kubectl(t, cluster, "get", "-n", "workspace-routing", "workspaceblocks"); !strings.Contains(got, "ana@example.com") {
			t.Fatalf("after helm %s, the blocks are:\n%s", args[0], got)
		}
	}
	if err := cluster.Install(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
}
