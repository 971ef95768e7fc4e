package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"
	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestTheLoginServiceFollowsBlocks(t *testing.T) {
	l := beginLogins(t, "ingress")
	api, kubeconfig := l.loginAPI()
	l.restartWith(func(int) []string { return []string{"--kubeconfig", kubeconfig} })
	agent := access.AccountPrefix + l.namespace + ":agent"
	check(t, l.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: l.meta("agent")}))
	ide := l.workspace("shop", fmt.Sprintf("{owner: ana@example.com, users: [%q], groups: [team]}", agent))["ide"]
	bo, c, agentToken := person("bo", "team"), l.httpClient(), l.projectedToken("agent", l.loginURL)
	browser, terminal, ana := l.signedIn(bo), l.consoleOf(bo), l.signedIn(person("ana"))
	awaitAgent := func(code int) {
		t.Helper()
		eventually(t, fmt.Sprint("the agent gets ", code), func() bool { return l.exchangeToken(c, agentToken, ide).code == code })
	}
	agentsClaims := func() (claims access.Token) {
		var issued access.TokenResponse
		check(t, json.Unmarshal([]byte(l.exchangeToken(c, agentToken, ide).body), &issued))
		check(t, must(jwt.ParseSigned(issued.AccessToken, access.AccountAlgorithms))(t).UnsafeClaimsWithoutVerification(&claims))
		return claims
	}

	blocks := []*v1alpha1.WorkspaceBlock{
		{ObjectMeta: l.meta("bo"), Spec: v1alpha1.WorkspaceBlockSpec{User: bo.Email}}, {ObjectMeta: l.meta("agent"), Spec: v1alpha1.WorkspaceBlockSpec{User: agent}},
	}
	for _, block := range blocks {
		check(t, l.Create(t.Context(), block))
	}
	awaitAgent(http.StatusForbidden)
	isRefused(t, "the home page", navigate(browser, l.loginURL), http.StatusForbidden, "Your access is blocked")
	isRefused(t, "a new login", l.open(l.browser(), ide, bo), http.StatusForbidden, "Your access is blocked")
	terminal.begin("token", ide).fails("an admin has blocked bo@example.com")
	terminal.begin("open").fails("an admin has blocked bo@example.com")
	appSaw(t, navigate(ana, ide))

	for _, block := range blocks {
		l.patch(block, "spec: {unblockedAt: '2020-01-01T00:00:00Z'}")
	}
	awaitAgent(http.StatusOK)
	equal(t, "the agent's token is from after the block", agentsClaims().UnblockedAt, 1577836800)
	equal(t, "the old session", fetch(browser, l.loginURL).code, http.StatusUnauthorized)
	terminal.begin("token", ide).fails("the login has been ended")
	contains(t, l.open(browser, l.loginURL, bo).body, "My workspaces")
	l.awaitEntry(browser, ide)
	contains(t, l.log(), "msg=Refusal user=bo@example.com", `msg="Token refused" user=`+agent, "reason=blocked")

	// Only the watch of the blocks is broken.
	equal(t, "a decision from a current cache", agentsClaims().Decision != nil, true)
	api.failing(http.StatusInternalServerError, "list workspaceblocks", "watch workspaceblocks")
	api.hide()
	eventually(t, "the fault is known, and routings are watched again", func() bool {
		return strings.Contains(l.replicas[1].Log(), "injected fault") && api.seen("list workspaceroutings") >= 4
	})
	throughout(t, time.Second/2, "no token has a decision", func() bool { return agentsClaims().Decision == nil })
	api.inject(nil)
	eventually(t, "decisions are made again", func() bool { return agentsClaims().Decision != nil })
}
