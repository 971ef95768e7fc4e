package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

// putToSleep gives a workspace the status of one that has been idle, without the wait.
func (w *world) putToSleep(name string) {
	w.t.Helper()
	w.scale(statefulSet, name, 0)
	w.patchStatus(w.awaitStop(name, v1alpha1.ReasonScaledToZero), "{sleep: {stop: {reason: "+v1alpha1.ReasonIdle+"}}}")
	w.awaitStop(name, v1alpha1.ReasonIdle)
}

// visit navigates as a person does.
func visit(c *http.Client, address string) response {
	return fetch(c, address, "Accept", "text/html", "Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "document", "Sec-Fetch-User", "?1")
}

// postAt posts to one replica's API for a workspace.
func (l *logins) postAt(replica int, token, path, body string) response {
	request, _ := http.NewRequestWithContext(l.t.Context(), http.MethodPost, "http://"+l.addresses[replica]+access.WorkspacesPath+"/"+l.namespace+"/"+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	return do(http.DefaultClient, request)
}

// postUntilAnswered repeats a request while the login service responds that the controller has not answered yet.
func (l *logins) postUntilAnswered(token, path, body string) (got response) {
	eventually(l.t, "the controller has answered "+path, func() bool {
		got = l.postAt(1, token, path, body)
		return got.code != http.StatusAccepted
	})
	return got
}

// notRunning asks for a token, and returns why there is none.
func (l *logins) notRunning(subject, resource string, wake bool) (refusal access.ErrorResponse) {
	form := url.Values{
		"grant_type": {access.GrantExchange}, "subject_token_type": {access.SubjectJWT}, "subject_token": {subject}, "resource": {resource}, access.ParamWake: {fmt.Sprint(wake)},
	}
	request := must(http.NewRequestWithContext(l.t.Context(), http.MethodPost, l.loginURL+access.TokenPath, strings.NewReader(form.Encode())))(l.t)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	check(l.t, json.Unmarshal([]byte(do(l.httpClient(), request).body), &refusal))
	return refusal
}

func (l *logins) accountWithToken(name string) (user, token string) {
	check(l.t, l.Create(l.t.Context(), &corev1.ServiceAccount{ObjectMeta: l.meta(name)}))
	return access.AccountPrefix + l.namespace + ":" + name, l.projectedToken(name, l.loginURL)
}

func (l *logins) requestsMade() int {
	return strings.Count(l.replicas[0].Log()+l.replicas[1].Log(), "Request made")
}

func TestWhoStartsStopsAndWakesAWorkspace(t *testing.T) {
	l := beginLoginsWithLinks(t)
	agent, agentToken := l.accountWithToken("agent")
	tester, testerToken := l.accountWithToken("tester")
	_, strangerToken := l.accountWithToken("stranger")
	l.createWorkload(statefulSet, "shop", "shop", 1)
	l.apply("shop", fmt.Sprintf("access: {owner: ana@example.com, users: [cy@example.com, %q]}", agent), sleepsSoon, endpoints(
		fmt.Sprintf(`{name: ide, targetPort: %d, secure: true}`, l.appPort),
		fmt.Sprintf(`{name: preview, targetPort: %d, secure: true, access: {users: [guest@example.com, %q]}}`, l.appPort, tester)))
	shop := urls(l.await("shop", ready))
	pod := l.runPod("shop")
	l.createShare("demo", "shop", "endpoint: preview, linkDigest: "+access.LinkDigest("secret"))
	l.createShare("hook", "shop", "endpoint: preview, path: /, pathLinkDigest: "+access.LinkDigest("hook"))
	ana, cy, guest, eve := l.signedIn(person("ana")), l.signedIn(person("cy")), l.signedIn(person("guest")), l.signedIn(person("eve"))
	check(t, l.Create(t.Context(), &v1alpha1.WorkspaceBlock{ObjectMeta: l.meta("cy"), Spec: v1alpha1.WorkspaceBlockSpec{User: "cy@example.com"}}))
	page, bookmark := l.managePage("shop"), l.loginURL+access.OpenPath+l.namespace+"/shop"
	link := l.loginURL + "/wait?url=" + url.QueryEscape(shop["preview"]+access.LinkPath+"?token=secret")
	eventually(t, "the block is in force", func() bool { return navigate(cy, page).code == http.StatusForbidden })

	// The pages are read all along, which does not count as use.
	eventually(t, "the home page says that it is asleep", func() bool {
		return strings.Contains(visit(ana, l.loginURL+"/?q="+l.namespace).body+visit(ana, page).body, "It went to sleep at")
	})
	pod.remove()
	l.patch(l.routing("shop"), "spec: {sleepAfter: 1h}")
	nobodyElseControlsIt := func() {
		t.Helper()
		before := l.requestsMade()
		for _, suffix := range []string{access.StartSuffix, access.StopSuffix, access.KeepAwakeSuffix} {
			form := func(c *http.Client) int { return l.submit(c, page+suffix, "for", "1h").code }
			api := func(token string) int { return l.postAt(0, token, "shop"+suffix, `{"for": "1h"}`).code }
			equal(t, suffix, map[string]int{
				"guest": form(guest), "blocked": form(cy), "stranger": form(eve), "anonymous": form(l.browser()),
				"guest's API": api(testerToken), "stranger's API": api(strangerToken), "a link's secret": api("secret"),
				"from a workspace": l.submitWith(http.Header{"Origin": {shop["ide"]}}, ana, page+suffix, "for", "1h").code,
			}, map[string]int{
				"guest": 403, "blocked": 403, "stranger": 404, "anonymous": 401, "guest's API": 403, "stranger's API": 404, "a link's secret": 401, "from a workspace": 403,
			})
		}
		equal(t, "visits without access", []int{visit(eve, bookmark).code, visit(cy, bookmark).code, visit(guest, bookmark+"/ide").code}, []int{404, 403, 404})
		for token, resource := range map[string]string{strangerToken: shop["preview"], testerToken: shop["ide"]} {
			got := l.notRunning(token, resource, true)
			contains(t, fmt.Sprint(got.NotRunning, "|", got.AsleepSince.IsZero(), got.Description), "|true", "has no access")
			equal(t, "what a caller without access learns", got.NotRunning, "")
		}
		equal(t, "requests", l.requestsMade(), before)
	}
	nobodyElseControlsIt()
	got := l.notRunning(agentToken, shop["ide"], false)
	equal(t, "a token with no wake", fmt.Sprint(got.NotRunning, got.AsleepSince), fmt.Sprint(access.NotRunningAsleep, l.routing("shop").Status.Sleep.Stop.At.UTC()))
	contains(t, navigate(ana, bookmark).body, "shop is asleep")
	for _, address := range []string{access.PathLinkURL(shop["preview"], "hook", "/"), shop["preview"] + access.LinkPath + "?token=hook"} {
		waiting := l.loginURL + "/wait?url=" + url.QueryEscape(address)
		for _, seen := range []response{visit(l.browser(), waiting), l.submit(l.browser(), waiting), visit(l.browser(), address)} {
			equal(t, "what a path link learns at "+seen.url, strings.Contains(seen.body, "shop is"), false)
		}
	}
	equal(t, "requests before a wake", l.requestsMade(), 0)

	equal(t, "a guest's token with a wake", l.notRunning(testerToken, shop["preview"], true).NotRunning, access.NotRunningStarting)
	l.awaitReplicas(statefulSet, "shop", 1)
	l.await("shop", ready)
	equal(t, "until a pod is ready", l.notRunning(testerToken, shop["preview"], true).NotRunning, access.NotRunningStarting)
	l.runPod("shop")
	eventually(t, "there is a token", func() bool { return l.notRunning(testerToken, shop["preview"], true).Code == "" })
	nobodyElseControlsIt()

	isRefused(t, "a long hold", l.postAt(1, agentToken, "shop/keep-awake", `{"for": "25h"}`), http.StatusBadRequest, "1 day at most")
	isRefused(t, "a hold", l.postUntilAnswered(agentToken, "shop/keep-awake", `{"for": "6h"}`), http.StatusOK, `"heldUntil"`, agent+" has asked")
	isRefused(t, "a stop", l.postUntilAnswered(agentToken, "shop/stop", ""), http.StatusOK, `"reason":"StoppedByUser"`, `"canStart":true`)
	equal(t, "the replicas after the stop", l.world.replicas(statefulSet, "shop"), 0)
	for _, seen := range []response{visit(guest, bookmark), l.submit(guest, l.loginURL+"/wait/"+l.namespace+"/shop"), visit(l.browser(), link), l.submit(l.browser(), link)} {
		contains(t, seen.body, "It was stopped by its owner or a member")
	}
	contains(t, visit(ana, bookmark).body, "It was stopped by "+agent, "Start it")
	equal(t, "a wake after a stop", l.notRunning(agentToken, shop["ide"], true).NotRunning, access.NotRunningStopped)
	equal(t, "requests so far", l.requestsMade(), 3)

	l.api.failing(http.StatusForbidden, "patch statefulsets/scale")
	isRefused(t, "a start that fails", l.postAt(1, agentToken, "shop/start", ""), http.StatusConflict, "refused to start StatefulSet shop")
	contains(t, visit(ana, bookmark).body, "shop could not be started", "refused to start StatefulSet shop")
	l.api.inject(nil)
	contains(t, l.submit(ana, page+access.StartSuffix).url, "/wait/")
	l.awaitReplicas(statefulSet, "shop", 1)

	l.patch(l.routing("shop"), "spec: {stopped: true}")
	eventually(t, "the page knows of spec.stopped", func() bool { return strings.Contains(navigate(ana, page).body, "stopped by its settings") })
	isRefused(t, "a start against spec.stopped", l.postAt(1, agentToken, "shop/start", ""), http.StatusConflict, "spec.stopped: true")
	equal(t, "requests in all", l.requestsMade(), 5)
}

func TestAPersonsRequestsAreBoundedAcrossReplicas(t *testing.T) {
	l := beginLogins(t, "ingress")
	agent, token := l.accountWithToken("agent")
	other, otherToken := l.accountWithToken("other")
	l.createWorkload(statefulSet, "shop", "shop", 1)
	l.apply("shop", fmt.Sprintf("access: {owner: %q, users: [%q]}", agent, other), endpoints(secure))
	l.until("shop", "has its workload", func(r *routing) bool { return r.Status.Phase == ready && r.Status.Sleep != nil })
	for replica := range l.replicas {
		eventually(t, "the replica knows of the workload", func() bool { return l.postAt(replica, token, "shop/start", "").code == http.StatusOK })
	}
	l.controller.Kill()
	pending := func() int {
		var list v1alpha1.WorkspaceRequestList
		check(t, l.List(t.Context(), &list, client.InNamespace(l.namespace)))
		return len(list.Items)
	}
	// atOnce sends requests alternately to each replica, and counts the statuses.
	atOnce := func(count int, token string, hours func(i int) int) map[int]int {
		var all sync.WaitGroup
		var mu sync.Mutex
		statuses := map[int]int{}
		for i := range count {
			all.Go(func() {
				got := l.postAt(i%2, token, "shop/keep-awake", fmt.Sprintf(`{"for": "%dh"}`, hours(i)))
				mu.Lock()
				defer mu.Unlock()
				statuses[got.code]++
			})
		}
		all.Wait()
		return statuses
	}
	equal(t, "the responses to equal requests", atOnce(6, otherToken, func(int) int { return 1 }), map[int]int{http.StatusAccepted: 6})
	equal(t, "the requests that they have made", pending(), 1)
	equal(t, "the responses to different ones", atOnce(12, token, func(i int) int { return i + 2 }), map[int]int{http.StatusAccepted: 8, http.StatusConflict: 4})
	equal(t, "the requests of both users", pending(), 9)
	isRefused(t, "one more", l.postAt(0, token, "shop/stop", ""), http.StatusConflict, "you have 8 requests that the controller has not answered")

	l.start()
	eventually(t, "the controller has answered them", func() bool { return pending() == 0 })
	eventually(t, "there is room again", func() bool { return l.postAt(0, token, "shop/stop", "").code == http.StatusOK })
}
