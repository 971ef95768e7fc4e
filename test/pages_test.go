package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
)

func TestRequestsAtOnceMakeOneShareOrARefusal(t *testing.T) {
	l := beginLogins(t, "ingress")
	boss := l.shareUser("boss")
	l.workspace("shop", "{owner: '"+boss.name+"'}")
	// atOnce sends 45 requests, alternately to each replica, and returns the names of the shares that are reported as made.
	atOnce := func(body func(i int) string) (made map[string]bool, refused int) {
		made = map[string]bool{}
		var all sync.WaitGroup
		var mu sync.Mutex
		for i := range 45 {
			address := "http://" + l.addresses[i%2] + access.WorkspacesPath + "/" + l.namespace + "/shop/shares"
			all.Go(func() {
				var got response
				// The login service limits the rate of a ServiceAccount's requests.
				for got.code == 0 || got.code == http.StatusTooManyRequests {
					request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader(body(i)))
					request.Header.Set("Authorization", "Bearer "+boss.token)
					if got = do(http.DefaultClient, request); got.code == 0 {
						break
					}
				}
				var listed access.ListedShare
				mu.Lock()
				defer mu.Unlock()
				if got.code == http.StatusCreated && json.Unmarshal([]byte(got.body), &listed) == nil {
					made[listed.Name] = true
				} else if refused++; !strings.Contains(got.body, "take one back first") {
					t.Errorf("request %d: %d %s", i, got.code, got.body)
				}
			})
		}
		all.Wait()
		return made, refused
	}
	stored := func() map[string]bool {
		names := map[string]bool{}
		for _, s := range l.allShares() {
			names[s.Name] = true
		}
		return names
	}
	for _, address := range l.addresses {
		eventually(t, "each replica knows the workspace", func() bool {
			return strings.Contains(fetch(http.DefaultClient, "http://"+address+access.WorkspacesPath, "Authorization", "Bearer "+boss.token).body, `"protected":true`)
		})
	}

	made, refused := atOnce(func(int) string { return `{"target": "preview", "users": ["bo@example.com"], "for": "8h"}` })
	equal(t, "shares and refusals for equal requests", []int{len(made), refused}, []int{1, 0})
	equal(t, "what is stored", stored(), made)
	boss.run("share", "shop", "--revoke", "preview")
	equal(t, "shares after one take-back", len(l.allShares()), 0)

	made, refused = atOnce(func(i int) string { return fmt.Sprintf(`{"target": "preview", "groups": ["g%d"]}`, i) })
	equal(t, "what is stored for different requests", stored(), made)
	// If the two replicas try for the last place at the same moment, both give way.
	equal(t, fmt.Sprint(len(made), " shares and ", refused, " refusals are right"), len(made)+refused == 45 && len(made) <= share.MaxPerRouting && len(made) >= share.MaxPerRouting-1, true)
}

func TestTheCommandsSayWhatThePagesSay(t *testing.T) {
	l := beginLogins(t, "ingress")
	boss := l.shareUser("boss")
	owner := "access: {owner: '" + boss.name + "'}"
	says := func(parts ...string) {
		t.Helper()
		var shown string
		eventually(t, "open says "+parts[0], func() bool {
			shown, _, _ = boss.try("open", "--show", "shop")
			return strings.Contains(shown, parts[0])
		})
		contains(t, shown, parts...)
	}
	hasPod := func(r *routing) bool {
		return meta.IsStatusConditionTrue(r.Status.Conditions, v1alpha1.ConditionPodReady)
	}

	l.apply("shop", owner, endpoints(tcpEndpoint("ssh", l.appPort), web))
	address := urls(l.await("shop", ready))["ssh"]
	const noPod = "It has no ready pod yet. Waiting should be enough."
	says(noPod, "shop is Preparing", "(open to everyone)", "everyone, with no login (web)")
	boss.isRefused(noPod, "connect", address)
	_, warning, err := boss.try("open", "shop", "web")
	check(t, err)
	contains(t, warning, noPod)
	boss.isRefused(`no public endpoint "nosuch"; it has: ssh, web`, "open", "shop", "nosuch")
	boss.isRefused("from 1 to 65535", "open", "shop", "99999")

	l.playKubelet("shop", nil)
	l.until("shop", "has a ready pod", hasPod)
	says("shop is Ready")
	l.staysQuiet()
	check(t, l.Delete(t.Context(), &discoveryv1.EndpointSlice{ObjectMeta: l.meta(l.service("shop").Name)}))
	says(noPod)
	equal(t, "the routing's own phase", l.routing("shop").Status.Phase, ready)

	l.patch(l.routing("shop"), "spec: {stopped: true}")
	const stopped = "Waiting alone will not help. Its owner has to start it"
	says(stopped, "everyone, with no login (web)")
	boss.isRefused(stopped, "connect", address)
	equal(t, "the condition of a stopped workspace", meta.FindStatusCondition(l.await("shop", v1alpha1.PhaseStopped).Status.Conditions, v1alpha1.ConditionPodReady), nil)
	l.loggedNoError()
}

func TestCommandsFindAWorkspaceByItsName(t *testing.T) {
	l := beginLoginsWithLinks(t)
	boss := l.shareUser("boss")
	owner, bookmarks := "access: {owner: '"+boss.name+"'}", l.loginURL+access.OpenPath+l.namespace
	for i := range 23 {
		l.apply(fmt.Sprintf("api-%02d", i+1), owner, "routingClass: basic", "stopped: true", endpoints(web))
	}
	// It is someone else's, so it would come last by its owner.
	l.apply("api", "access: {owner: ana@example.com, users: ['"+boss.name+"']}", "routingClass: basic", "stopped: true", endpoints(web))
	opens := func(name, want string) {
		t.Helper()
		eventually(t, "open "+name+" leads to "+want, func() bool {
			got, _, _ := boss.try("open", name)
			return got == bookmarks+"/"+want
		})
	}
	opens("api", "api")

	const released = "routing-workspace1"
	l.workspace(released, "{owner: '"+boss.name+"'}")
	l.patch(l.routing(released), "metadata: {annotations: {"+dwr.AnnotationName+": notes}}")
	for _, name := range []string{"notes", l.namespace + "/notes", released, l.namespace + "/" + released} {
		opens(name, "notes")
	}
	address := boss.run("share", "notes", "preview", "--user", `"Berg, Bo" <bo@example.com>`, "--note", "Review")
	equal(t, "the share's address", address, bookmarks+"/notes/preview")
	equal(t, "the share's routing", l.allShares()[0].Spec.Routing, released)
	contains(t, boss.run("share", released), "bo@example.com (Review)")
	bo := l.signedIn(person("bo"))
	equal(t, "where both bookmarks lead", l.awaitEntry(bo, address+"/page").url, l.awaitEntry(bo, bookmarks+"/"+released+"/preview/page").url)

	// A routing that has the name itself keeps it.
	l.apply("notes", owner, "routingClass: basic", "stopped: true", endpoints(web))
	opens(released, released)
	contains(t, boss.run("open", "--show", "notes"), "notes is Stopped")
}
