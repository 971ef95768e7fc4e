package test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestWhatOtherRoutingsNameChangesNothingForMe(t *testing.T) {
	l := beginLogins(t, "ingress")
	var groups []string
	for i := range 200 {
		groups = append(groups, fmt.Sprintf("%s-%03d", l.namespace, i))
	}
	// The controller leaves this class alone, but the login service lists its routings.
	l.apply("neighbour", "routingClass: theirs", "access: {owner: eve@example.com, groups: ["+strings.Join(groups[:70], ", ")+"]}", endpoints(secure))
	shop, name := l.workspace("shop", "{owner: ana@example.com, groups: ["+groups[90]+", "+groups[199]+"]}"), l.namespace+"/shop"

	for user, theirs := range map[string][]string{"bo": groups[:100], "cy": append(append(groups[:90:90], "other"), groups[91:]...)} {
		browser := l.signedIn(person(user, theirs...))
		contains(t, navigate(browser, l.loginURL).body, shop["preview"], "neighbour")
		equal(t, "where the bookmark leads "+user, l.awaitEntry(browser, l.loginURL+access.OpenPath+name+"/preview").url, shop["preview"]+"/")
		terminal := l.consoleOf(person(user, theirs...))
		contains(t, terminal.begin("open").succeeds(), name+" is Ready")
		token := strings.TrimSpace(terminal.begin("token", shop["preview"]).succeeds())
		equal(t, "whom the app sees by a token", appSaw(t, fetch(l.httpClient(), shop["preview"], access.TokenHeader, token)).Header.Get("X-Forwarded-User"), user+"@example.com")
	}
	outsider := l.signedIn(person("di", groups[:90]...))
	equal(t, "the bookmark of someone in the other groups", navigate(outsider, l.loginURL+access.OpenPath+name).code, http.StatusNotFound)

	// Routings that are too large to cache, and that name one of my groups.
	for i := range 3 {
		l.apply(fmt.Sprint("huge-", i), "routingClass: theirs", "access: {owner: eve@example.com, groups: ["+groups[0]+"]}",
			"endpoints: {tools: ["+repeat(100, "{name: e%d, targetPort: 1, path: /"+strings.Repeat("x", 400)+"}")+"]}")
	}
	terminal := l.consoleOf(person("di", groups[0]))
	eventually(t, "the list names the last of them", func() bool {
		return strings.Contains(terminal.begin("open").succeeds(), "See it with: workspace-routing open --show "+l.namespace+"/huge-2")
	})
	listed := terminal.begin("open", "--search", "huge-0").succeeds()
	contains(t, listed, "e1 ", "more endpoints. See all with: workspace-routing open --show "+l.namespace+"/huge-0")
	equal(t, "the list has the last endpoint", strings.Contains(listed, "e100 "), false)
	contains(t, terminal.begin("open", "--show", "huge-0").succeeds(), "e1 ", "e100 ")

	// A finalizer holds the routing after its deletion.
	bo := l.consoleOf(person("bo", groups[90]))
	l.patch(l.routing("shop"), "metadata: {finalizers: [example.com/hold]}")
	check(t, l.Delete(t.Context(), l.routing("shop"), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	eventually(t, "the deleted routing is not listed", func() bool { return !strings.Contains(bo.begin("open").succeeds(), name) })
	bo.begin("token", shop["preview"]).fails("has no access")
	l.patch(l.routing("shop"), "metadata: {finalizers: null}")
}
