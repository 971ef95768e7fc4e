package cli

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAShareBesideItsRoutingIsLeftAlone(t *testing.T) {
	const document = "apiVersion: workspacerouting.io/v1alpha1\nkind: WorkspaceShare\nmetadata: {name: review, namespace: team-a}\nspec: {routing: shop, port: 5173}\n"
	injected := asKubectlReads(t, mustInject(t, stream(document, shopPod, shopRouting), "-n", "team-a"))
	if diff := cmp.Diff(asKubectlReads(t, document)[0], injected[0]); diff != "" {
		t.Errorf("inject (-want +got):\n%s", diff)
	}
	args, routing := "--openshift -n team-a --config "+savedAs(t, "config.yaml", injectConfig), edited(shopRouting, "oidc", "basic")
	for _, kind := range []string{"WorkspaceShare", "WorkspaceBlock", "WorkspaceSignOut", "WorkspaceRequest"} {
		if diff := cmp.Diff(mustRender(t, args, routing), mustRender(t, args, stream(strings.Replace(document, "WorkspaceShare", kind, 1), routing))); diff != "" {
			t.Errorf("render beside a %s (-want +got):\n%s", kind, diff)
		}
	}
	if _, problems := runOffline(renderCommand, args, stream(edited(document, "WorkspaceShare", "WorkspaceShares"), routing)); !strings.Contains(problems, "WorkspaceShares") {
		t.Errorf("a misspelt kind gives %q", problems)
	}
}
