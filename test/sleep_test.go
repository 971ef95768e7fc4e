package test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

const (
	deployment  = "Deployment"
	statefulSet = "StatefulSet"
	sleepsSoon  = "sleepAfter: 10s"
)

// applyTied applies a routing of class oidc that has a pod selector of its own and a StatefulSet of its name, and waits until it is Ready.
func (w *world) applyTied(name string, parts ...string) {
	w.t.Helper()
	w.createWorkload(statefulSet, name, name, 1)
	if !slices.ContainsFunc(parts, func(part string) bool { return strings.HasPrefix(part, "endpoints") }) {
		parts = append(parts, endpoints(secure))
	}
	w.apply(name, append(parts, owner, "podSelector: {app: "+name+"}")...)
	w.until(name, "is Ready with its workload", func(r *routing) bool { return r.Status.Phase == ready && r.Status.Sleep != nil })
}

func TestARoutingFollowsAndDrivesItsWorkloads(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper)
	w.createWorkload(deployment, "api", "shop", 3)
	w.createWorkload(deployment, "spare", "shop", 0)
	w.createWorkload(deployment, "unlabelled", "", 2)
	w.createWorkload(deployment, "blog", "blog", 1)
	w.apply("blog", "routingClass: basic", "stopped: true", sleepsSoon, endpoints(web))
	w.applyTied("shop")
	url := w.routing("shop").Status.MainURL
	awaitAll := func(api, shop int) {
		t.Helper()
		w.awaitReplicas(deployment, "api", api)
		w.awaitReplicas(statefulSet, "shop", shop)
		equal(t, "the replicas of the one that was at zero", w.replicas(deployment, "spare"), 0)
	}
	w.until("shop", "has three workloads", func(r *routing) bool { return len(r.Status.Sleep.Workloads) == 3 })
	w.createShare("port", "shop", "port: 5173")
	w.awaitChildren(kinds.Ingress, "shop", 2)

	equal(t, "the answer to Stop", w.answerTo(w.request("shop", v1alpha1.ActionStop, 0)), "")
	awaitAll(0, 0)
	equal(t, "the message", w.awaitStop("shop", v1alpha1.ReasonStoppedByUser).Status.Message, "stopped by ana@example.com")
	// The grace period is two minutes, which is longer than any wait here.
	w.awaitChildren(kinds.Ingress, "shop", 0)
	w.awaitChildren(kinds.Service, "shop", 0)
	eventually(t, "the port has closed", func() bool { return w.kubectl("", "get", "workspaceshares", "-o", "name") == "" })
	contains(t, w.answerTo(w.request("shop", v1alpha1.ActionWake, 0)), "only its owner or a member")
	contains(t, w.answerTo(w.request("shop", v1alpha1.ActionKeepAwake, 60)), "not running")
	w.staysQuiet()

	equal(t, "the answer to Start", w.answerTo(w.request("shop", v1alpha1.ActionStart, 0)), "")
	awaitAll(3, 1)
	equal(t, "the URL", w.await("shop", ready).Status.MainURL, url)
	contains(t, w.awaitEvent("shop", "Started"), "started by ana@example.com", "Deployment api")

	w.patch(w.routing("shop"), "spec: {stopped: true}")
	awaitAll(0, 0)
	contains(t, w.answerTo(w.request("shop", v1alpha1.ActionStart, 0)), "spec.stopped: true")
	w.patch(w.routing("shop"), "spec: {stopped: false}")
	awaitAll(3, 1)
	w.await("shop", ready)

	w.scale(deployment, "api", 0)
	w.scale(statefulSet, "shop", 0)
	w.awaitStop("shop", v1alpha1.ReasonScaledToZero)
	contains(t, w.answerTo(w.request("shop", v1alpha1.ActionWake, 0)), "only its owner or a member")
	w.scale(statefulSet, "shop", 1)
	w.await("shop", ready)

	// A request is for one routing, and not for a later one of its name.
	stale := &v1alpha1.WorkspaceRequest{ObjectMeta: w.meta("stale"), Spec: v1alpha1.WorkspaceRequestSpec{Action: v1alpha1.ActionStop, Namespace: w.namespace, Routing: "shop", RoutingUID: "earlier"}}
	check(t, w.Create(t.Context(), stale))
	w.awaitGone(stale)
	w.awaitGone(w.request("blog", v1alpha1.ActionStop, 0))
	w.awaitIdle()
	equal(t, "the replicas after a stale request", w.replicas(statefulSet, "shop"), 1)
	equal(t, "the replicas without the label", w.replicas(deployment, "unlabelled"), 2)
	equal(t, "the replicas in another class", w.replicas(deployment, "blog"), 1)
	equal(t, "the routing's generation", w.routing("shop").Generation, int64(3))
	w.metricIs(`sleeps_total{reason="Stopped"}`, 1)
	w.metricIs(`wakes_total{reason="Spec"}`, 1)
	w.metricIs(`drift_repairs_total{kind="Service"}`, 0)
	w.loggedNoError()
}

func TestRefusedAndUndoneChangesAreNotRepeated(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper)
	w.applyTied("shop")
	const scale = "patch statefulsets/scale"

	// The label is taken off while the cache still shows it.
	w.applyTied("withdrawn")
	thaw := w.api.freeze("statefulsets")
	w.patch(w.workload(statefulSet, "withdrawn"), "metadata: {labels: null}")
	request := w.request("withdrawn", v1alpha1.ActionStop, 0)
	eventually(t, "the controller has tried", func() bool { return w.api.seen(scale) > 0 })
	thaw()
	w.awaitGone(request)
	equal(t, "the replicas without consent", w.replicas(statefulSet, "withdrawn"), 1)
	w.until("withdrawn", "has no workload", func(r *routing) bool { return r.Status.Sleep == nil && r.Status.Phase == ready })

	w.api.failing(http.StatusForbidden, scale)
	contains(t, w.answerTo(w.request("shop", v1alpha1.ActionStop, 0)), "refused to stop StatefulSet shop", "injected fault")
	equal(t, "the phase after a refused stop", w.routing("shop").Status.Phase, ready)
	w.api.inject(nil)
	equal(t, "the answer to the next Stop", w.answerTo(w.request("shop", v1alpha1.ActionStop, 0)), "")

	w.settle()
	w.api.failing(http.StatusForbidden, scale)
	contains(t, w.answerTo(w.request("shop", v1alpha1.ActionStart, 0)), "refused to start StatefulSet shop")
	w.awaitEvent("shop", "StartFailed")
	w.awaitIdle()
	equal(t, "attempts to start it", w.api.seen(scale), 1)
	w.api.inject(nil)

	// Git undoes the person's stop, and then spec.stopped.
	w.scale(statefulSet, "shop", 1)
	contains(t, w.awaitMaySleep("shop", v1alpha1.ReasonBackOff), "something else started StatefulSet shop", "Git or an autoscaler")
	w.await("shop", ready, "something else started")
	w.patch(w.routing("shop"), "spec: {stopped: true}")
	w.awaitReplicas(statefulSet, "shop", 0)
	w.until("shop", "has recorded the stop", func(r *routing) bool { return !r.Status.Sleep.Stop.Pending })
	w.scale(statefulSet, "shop", 2)
	w.until("shop", "is Stopped and backs off", func(r *routing) bool {
		return r.Status.Phase == stopped && degraded(r).Reason == v1alpha1.ReasonBackOff
	})
	w.staysQuiet()
	equal(t, "the replicas during the back-off", w.replicas(statefulSet, "shop"), 2)

	// The next attempt is made when the back-off has ended.
	w.patchStatus(w.routing("shop"), `{sleep: {backOff: {until: "2020-01-01T00:00:00Z"}}}`)
	w.awaitReplicas(statefulSet, "shop", 0)
	w.patch(w.routing("shop"), "spec: {stopped: false}")
	w.awaitReplicas(statefulSet, "shop", 2)
}

func TestFaultsLoseNoRecordOfAStop(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper)
	w.applyTied("shop")
	w.scale(statefulSet, "shop", 3)
	const scale = "patch statefulsets/scale"

	w.api.inject(func(c call) (injected injection) {
		if c.String() == scale {
			injected = injection{code: http.StatusGatewayTimeout, applied: true}
		}
		return injected
	})
	equal(t, "the answer to a Stop that is made and times out", w.answerTo(w.request("shop", v1alpha1.ActionStop, 0)), "")
	w.awaitStop("shop", v1alpha1.ReasonStoppedByUser)
	w.settle()

	// The API server is unavailable for a moment, and the watch then misses the start.
	thaw := w.api.freeze("statefulsets")
	w.api.failing(http.StatusServiceUnavailable, scale)
	request := w.request("shop", v1alpha1.ActionStart, 0)
	eventually(t, "the controller has tried again", func() bool { return w.api.seen(scale) > 1 })
	w.api.inject(nil)
	equal(t, "the answer to Start", w.answerTo(request), "")
	w.await("shop", ready)
	equal(t, "the replicas", w.replicas(statefulSet, "shop"), 3)
	thaw()

	equal(t, "the answer to KeepAwake", w.answerTo(w.request("shop", v1alpha1.ActionKeepAwake, 3600)), "")
	check(t, w.Delete(t.Context(), w.workload(statefulSet, "shop")))
	w.until("shop", "has no workload", func(r *routing) bool { return r.Status.Sleep == nil })
	w.createWorkload(statefulSet, "shop", "shop", 1)
	w.until("shop", "has its hold again", func(r *routing) bool { return r.Status.Sleep != nil && len(r.Status.Sleep.Holds) == 1 })

	w.api.failing(http.StatusInternalServerError, "create ingresses")
	w.patch(w.routing("shop"), "spec: {sleepAfter: 1h, "+endpoints(secure, api)+"}")
	contains(t, w.awaitMaySleep("shop", v1alpha1.ReasonNotReady), "until all of its addresses")
	equal(t, "the Warning Events about a stop", slices.Contains(w.warnings("shop"), "StopUndone"), false)
}

func TestAFailingPodIsNamed(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper)
	w.applyTied("shop")
	pod := &corev1.Pod{ObjectMeta: w.meta("shop-0"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "example.com/typo"}}}}
	pod.Labels = map[string]string{"app": "shop"}
	check(t, w.Create(t.Context(), pod))
	w.patchStatus(pod, `{containerStatuses: [{name: app, image: example.com/typo, state: {waiting: {reason: ImagePullBackOff}}}]}`)
	r := w.until("shop", "names the failure", func(r *routing) bool {
		return conditionOf(r, v1alpha1.ConditionPodReady).Reason == v1alpha1.ReasonPodFailing
	})
	equal(t, "the cause", conditionOf(r, v1alpha1.ConditionPodReady).Message, "pod shop-0 cannot pull the image example.com/typo of container app")
	w.staysQuiet()
	w.runPod("shop")
	w.until("shop", "has a ready pod", func(r *routing) bool {
		return conditionOf(r, v1alpha1.ConditionPodReady).Reason == v1alpha1.ReasonReady
	})
}

// Each workspace here has a reason to stay awake, except for those that show that the idle time has passed.
func TestOnlyIdleWorkspacesSleep(t *testing.T) {
	startFirst(t)
	w := begin(t, kubernetes, noRouter, loginOnPaper, settings{"sleep.after": "10s", "sleep.max_hold": "2h"})
	awake := []string{"used", "held", "job", "never", "open", "internal", "unreachable", "released", "two-pods"}
	specs := map[string][]string{
		"never": {"sleepAfter: never"}, "open": {endpoints(secure, api)}, "internal": {endpoints(secure, db)}, "accepts": {sleepsSoon, endpoints(secure, api)},
	}
	for _, name := range append(awake, "idle", "accepts") {
		w.applyTied(name, specs[name]...)
	}
	contains(t, w.answerTo(w.request("held", v1alpha1.ActionKeepAwake, 3*3600)), "2h0m0s", "sleep.max_hold")
	equal(t, "the answer to KeepAwake", w.answerTo(w.request("held", v1alpha1.ActionKeepAwake, 3600)), "")

	used, job, second := w.runPod("used"), w.runPod("job"), sleepPod{w, "two-pods", w.serveSecret("two-pods", &transcript{})}
	secondSlice := w.listPod("two-pods", "second", second.port)
	job.hold("1h")
	endUse, endSecondUse := used.keepUsing(), second.keepUsing()
	w.patch(w.workload(statefulSet, "used"), "spec: {template: {spec: {volumes: [{name: home, emptyDir: {}}]}}}")
	contains(t, w.awaitMaySleep("used", v1alpha1.ReasonSleepErasesData), "the emptyDir volume home of StatefulSet used")
	contains(t, w.routing("used").Status.Message, "emptyDir")
	for _, name := range []string{"held", "never", "open", "internal", "two-pods"} {
		w.runPod(name)
	}
	_, closed := freeAddress(t)
	w.listAsPod("unreachable", closed)
	w.listAsPod("released", serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.WriteHeader(http.StatusForbidden)
	})))
	idle := w.runPod("idle")
	idle.hold("0")
	w.runPod("accepts")
	eventually(t, "the idle workspaces sleep", func() bool {
		return w.routing("idle").Status.Phase == stopped && w.routing("accepts").Status.Phase == stopped
	})
	asleep := w.awaitStop("idle", v1alpha1.ReasonIdle)
	equal(t, "who last used it", asleep.Status.LastUsedBy, &v1alpha1.Use{Kind: string(access.UseHold)})
	if unused := asleep.Status.Sleep.Stop.At.Sub(asleep.Status.LastUsedAt.Time); unused < 10*time.Second {
		t.Errorf("it slept %s after its last use", unused)
	}
	contains(t, w.awaitEvent("idle", "Slept"), "nobody has used it")
	contains(t, w.controller.Log(), "msg=Slept workspace="+w.namespace+"/idle")
	w.metricIs(`sleeps_total{reason="Idle"}`, 2)
	eventually(t, "the first uses are reported", func() bool {
		return w.routing("used").Status.LastUsedAt != nil && w.routing("two-pods").Status.LastUsedAt != nil && len(w.routing("job").Status.Sleep.Holds) == 1
	})

	equal(t, "the job's policy has its own hold", strings.Contains(string(w.policySecret("job").Data[access.PolicyFile]), "heldUntil"), false)

	// The job's sidecar restarts and forgets its hold, and the controller restarts. The wake shows when another idle time has passed.
	w.runPod("job")
	w.restart()
	idle.remove()
	equal(t, "the answer to Wake", w.answerTo(w.request("idle", v1alpha1.ActionWake, 0)), "")
	w.awaitReplicas(statefulSet, "idle", 1)
	w.await("idle", ready)
	w.runPod("idle")
	usedVersion := w.routing("used").ResourceVersion
	eventually(t, "it sleeps again", func() bool { return w.routing("idle").Status.Phase == stopped })
	equal(t, "the version of the routing that is in use", w.routing("used").ResourceVersion, usedVersion)
	contains(t, string(w.policySecret("job").Data[access.PolicyFile]), "heldUntil")
	for _, name := range awake {
		equal(t, "the replicas of "+name, w.replicas(statefulSet, name), 1)
	}
	contains(t, w.awaitMaySleep("never", v1alpha1.ReasonNever), "spec.sleepAfter is never")
	contains(t, w.awaitMaySleep("open", v1alpha1.ReasonUseNotVisible), `the open endpoint "api"`)
	contains(t, w.awaitMaySleep("internal", v1alpha1.ReasonUseNotVisible), `the internal endpoint "db"`)
	contains(t, w.awaitMaySleep("unreachable", v1alpha1.ReasonPodUnreachable), "the connection is refused")
	contains(t, w.awaitMaySleep("released", v1alpha1.ReasonSidecarOutdated), "earlier release")

	// The pod that is in use goes, and leaves one that has long been idle.
	endUse()
	endSecondUse()
	second.hold("0")
	left := time.Now().Truncate(time.Second)
	check(t, w.Delete(t.Context(), secondSlice))
	equal(t, "the answer to the end of a hold", w.answerTo(w.request("held", v1alpha1.ActionKeepAwake, 0)), "")
	w.awaitStop("held", v1alpha1.ReasonIdle)
	w.awaitStop("used", v1alpha1.ReasonIdle)
	if unused := w.awaitStop("two-pods", v1alpha1.ReasonIdle).Status.Sleep.Stop.At.Sub(left); unused < 10*time.Second {
		t.Errorf("it slept %s after the pod in use had gone", unused)
	}
	w.loggedNoError()
}

func TestSleepsAfterAnOutageArePaced(t *testing.T) {
	startFirst(t)
	w := begin(t, kubernetes, noRouter, loginOnPaper)
	// The idle time is long until all of them run, so that none sleeps before the outage.
	const burst, count = 20, 24
	for i := range count {
		w.applyTied(fmt.Sprint("w", i))
		w.runPod(fmt.Sprint("w", i))
	}
	w.reconfigure(settings{"sleep.after": "10s"})
	w.api.down()
	down := time.Now()
	eventually(t, "the outage has outlasted the idle time", func() bool { return time.Since(down) > 11*time.Second })
	w.api.up()
	back := time.Now().Truncate(time.Second)

	postponed := func(r routing) bool {
		return conditionOf(&r, v1alpha1.ConditionMaySleep).Reason == v1alpha1.ReasonPostponed
	}
	eventually(t, "a sleep is postponed", func() bool { return slices.ContainsFunc(w.routings(), postponed) })
	eventually(t, "the gauge shows it", func() bool { return w.metricSum("workspace_routing_postponed_sleeps") > 0 })
	eventually(t, "a postponed workspace has had its turn", func() bool { return w.metricSum(`workspace_routing_sleeps_total{reason="Idle"}`) > burst })
	for _, r := range w.routings() {
		if stop := r.Status.Sleep.Stop; stop != nil && stop.At.Sub(back) < 10*time.Second {
			t.Errorf("%s slept %s after the outage", r.Name, stop.At.Sub(back))
		}
	}
}
