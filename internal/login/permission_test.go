package login

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestAWorkspaceThatTheControllerMayNotManageGetsNoGrantAndNoToken(t *testing.T) {
	g, routing := newRig(t), shop(t)
	routing.Status.Conditions = append(routing.Status.Conditions, metav1.Condition{
		Type: v1alpha1.ConditionDegraded, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonPermissionMissing, Message: "the command",
	})
	for i, e := range routing.Status.ExposedEndpoints["tools"] {
		routing.Status.ExposedEndpoints["tools"][i].URL = originOf(e.Name)
	}
	g.shop.Workspace = workspaceOf(routing)

	contains(t, g.logIn(person("eve")).Body.String(), "You have no access")
	page := g.logIn(person("ana"))
	equal(t, "the status of the owner's login", page.Code, http.StatusServiceUnavailable)
	contains(t, page.Body.String(), "takes no new logins", "An admin has to")
	for _, prompt := range []access.Prompt{access.PromptNone, access.PromptRenew} {
		back := g.location(g.get(startURL(asked, prompt)).Header())
		equal(t, "where prompt "+string(prompt)+" leads, and whether with a grant", fmt.Sprint(back.Path, back.Query().Has(access.ParamGrant)), fmt.Sprint(access.CallbackPath, false))
	}

	for user, want := range map[string]string{"ana@example.com": "takes no new logins", "eve@example.com": "has no access"} {
		_, err := tokenFor(access.Identity{User: user}, g.shop.Workspace, originOf("ide"), false, time.Now())
		contains(t, fmt.Sprint(err), want)
	}
}
