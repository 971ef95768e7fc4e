package portal

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
)

// Submit leaves the request pending, unless the test has set a controller.
func (d *memoryDirectory) Submit(_ context.Context, _ access.Identity, spec v1alpha1.WorkspaceRequestSpec) (*v1alpha1.WorkspaceRequest, bool, error) {
	d.writes = append(d.writes, fmt.Sprint(spec.Action, " ", spec.User, " ", spec.HoldSeconds))
	request := &v1alpha1.WorkspaceRequest{ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprint(len(d.writes))), CreationTimestamp: metav1.Now()}, Spec: spec}
	d.requests = append(d.requests, request)
	if d.controller != nil {
		d.controller(request)
	}
	return request, true, nil
}

// answerWith has a controller carry out each request at once, or refuse it.
func (f *fixture) answerWith(failure string) {
	f.controller = func(r *v1alpha1.WorkspaceRequest) {
		s := f.shop.Status.Sleep
		s.LastRequest = &v1alpha1.RequestResult{UID: r.UID, Action: r.Spec.Action, At: metav1.Now(), Error: failure}
		switch {
		case failure != "":
		case r.Spec.Action == v1alpha1.ActionStop:
			s.Stop = &v1alpha1.Stop{Reason: v1alpha1.ReasonStoppedByUser, User: r.Spec.User, At: metav1.Now()}
		case r.Spec.Action == v1alpha1.ActionKeepAwake:
			s.Holds = []v1alpha1.Hold{{User: r.Spec.User, Until: metav1.NewTime(time.Now().Add(time.Duration(r.Spec.HoldSeconds) * time.Second))}}
		default:
			s.Stop = nil
		}
	}
}

// maySleep gives "shop" a workload, and a controller that carries out requests.
func maySleep(f *fixture) {
	f.shop.Status.Sleep = &v1alpha1.SleepStatus{Workloads: []v1alpha1.Workload{{Kind: "Deployment", Name: "shop"}}, After: &metav1.Duration{Duration: time.Hour}}
	meta.SetStatusCondition(&f.shop.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionMaySleep, Status: metav1.ConditionTrue})
	f.answerWith("")
}

func stoppedFor(reason string) func(*fixture) {
	return func(f *fixture) {
		maySleep(f)
		f.shop.Status.Sleep.Stop = &v1alpha1.Stop{Reason: reason, User: "cy@example.com", At: metav1.NewTime(time.Now().Add(-time.Hour))}
	}
}

var asleep, stoppedByUser = stoppedFor(v1alpha1.ReasonIdle), stoppedFor(v1alpha1.ReasonStoppedByUser)

// sendAction makes the same wish by the API or by a button.
func (f *fixture) sendAction(user, base, suffix, length string) response {
	if base == shopAPI {
		return f.send(user, http.MethodPost, base+suffix, fmt.Sprintf(`{"for": %q}`, length))
	}
	return f.send(user, http.MethodPost, base+suffix, "for="+length)
}

func TestWhoStartsStopsAndHolds(t *testing.T) {
	for user, refusal := range map[string]int{"owner": 0, "member": 0, "group member": 0, "guest": 403, "invited": 403, "stranger": 404, "anonymous": 401} {
		for base, success := range map[string]int{shopAPI: http.StatusOK, shopPage: http.StatusFound} {
			run(t, user+base, func(t *testing.T, f *fixture) {
				stoppedByUser(f)
				// Each is sent twice, as by a double click.
				for _, suffix := range []string{access.StartSuffix, access.KeepAwakeSuffix, access.StopSuffix} {
					f.sendAction(user, base, suffix, "2h").hasStatus(max(refusal, success))
					f.sendAction(user, base, suffix, "2h").hasStatus(max(refusal, success))
					if f.shop.Status.Sleep.Stop = nil; refusal != 0 {
						f.get(user, shopPage).hides("Stop", "Keep awake", "It sleeps")
					}
				}
				var want []string
				if name := users[user].User; refusal == 0 {
					want = []string{"Start " + name + " 0", "KeepAwake " + name + " 7200", "Stop " + name + " 0"}
				}
				equal(t, "requests", f.writes, want)
				equal(t, "requests in the log", strings.Count(f.log.String(), "Request made"), len(want))
				equal(t, "refusals are logged", strings.Contains(f.log.String(), "Request refused"), refusal > http.StatusUnauthorized)
			})
		}
	}
}

func TestARefusedRequestSaysWhy(t *testing.T) {
	then := func(first, second func(*fixture)) func(*fixture) { return func(f *fixture) { first(f); second(f) } }
	for name, tc := range map[string]struct {
		prepare        func(*fixture)
		suffix, length string
		status         int
		text           string
	}{
		"spec.stopped":     {then(asleep, stop), access.StartSuffix, "", 409, "spec.stopped: true; its owner can start it at https://start.example/shop"},
		"no workload":      {func(*fixture) {}, access.StopSuffix, "", 409, "workspacerouting.io/sleeps-with: shop on its Deployment, StatefulSet, Sandbox or Notebook, and an admin has to set sleep.enabled"},
		"past the cap":     {maySleep, access.KeepAwakeSuffix, "2d", 400, "hold may last 1 day at most"},
		"far past the cap": {maySleep, access.KeepAwakeSuffix, "99999d", 400, "hold may last 1 day at most"},
		"a negative hold":  {maySleep, access.KeepAwakeSuffix, "-1h", 400, "at least a second"},
		"no length":        {maySleep, access.KeepAwakeSuffix, "", 400, "is not a duration"},
		"a hold in sleep":  {asleep, access.KeepAwakeSuffix, "1h", 409, "start it first"},
		"a stale cache":    {then(maySleep, func(f *fixture) { f.stale = true }), access.StopSuffix, "", 503, "cannot be done right now"},
		"too often":        {then(maySleep, func(f *fixture) { f.portal.Control.Allow = func(string) bool { return false } }), access.StopSuffix, "", 429, "too often"},
	} {
		run(t, name, func(t *testing.T, f *fixture) {
			tc.prepare(f)
			f.sendAction("owner", shopAPI, tc.suffix, tc.length).hasStatus(tc.status).shows(tc.text)
			f.sendAction("owner", shopPage, tc.suffix, tc.length).hasStatus(tc.status).shows(tc.text)
			equal(t, "requests", f.writes, nil)
		})
	}
	run(t, "by the controller", func(_ *testing.T, f *fixture) {
		maySleep(f)
		f.answerWith("the scale is locked")
		f.sendAction("owner", shopAPI, access.StopSuffix, "").hasStatus(http.StatusConflict).shows("the scale is locked")
		f.sendAction("owner", shopPage, access.StopSuffix, "").hasStatus(http.StatusConflict).shows("the scale is locked", "Ready")
	})
}

func TestPagesOfferWhatCanBeDone(t *testing.T) {
	f := newFixture(t)
	f.get("owner", "/").hides("Start", "Stop", "Keep awake")
	maySleep(f)
	f.publish(f.addShare("dev", "port: 5173"))
	f.shop.Status.LastUsedAt, f.shop.Status.LastUsedBy = new(metav1.Now()), &v1alpha1.Use{Kind: "Input", User: markupText}
	for _, page := range []string{"/", shopPage} {
		got := f.get("member", page).shows("It sleeps after 1 hour", "It was last used", ">Stop<", ">Keep awake<", "4 hours", "1 day").hides(">Start<", "End the hold")
		equal(t, "a user's name is markup", strings.Contains(got.Body.String(), "<blink>"), false)
	}
	f.get("guest", shopAPI).hides("sleep", "canStop", "blink")
	f.get("member", shopPage+access.StopSuffix).shows("Stop shop?", "ends every program", "These ports close, and their shares end: 5173.")
	f.get("guest", shopPage+access.StopSuffix).hasStatus(http.StatusFound)
	equal(t, "requests after those pages", f.writes, nil)

	f.sendAction("member", shopPage, access.KeepAwakeSuffix, "4h")
	f.get("owner", "/").shows("as cy@example.com has asked", "End the hold")
	f.sendAction("owner", shopPage, access.KeepAwakeSuffix, "0")
	f.get("owner", "/").hides("has asked", "End the hold")

	stoppedByUser(f)
	f.get("owner", "/").shows("stopped by cy@example.com", ">Start<").hides(">Stop<", "Keep awake", "start.example", f.origins["ide"])
	f.get("guest", "/").shows("stopped by its owner or a member").hides("cy@example.com", ">Start<")
	f.controller = nil
	f.sendAction("owner", shopPage, access.StartSuffix, "").shows("/wait/team/shop")
	f.get("owner", "/wait/team/shop").shows("shop is starting", "The controller has been asked").hides("Start it")
}

func TestPagesSayThatTheControllerHasNotAnswered(t *testing.T) {
	f := newFixture(t)
	maySleep(f)
	for _, action := range []v1alpha1.RequestAction{v1alpha1.ActionKeepAwake, v1alpha1.ActionStop} {
		f.requests = append(f.requests, &v1alpha1.WorkspaceRequest{Spec: v1alpha1.WorkspaceRequestSpec{Action: action, RoutingUID: f.shop.UID}})
	}
	f.get("owner", shopPage).shows("not yet answered a request to set or end a hold", "asked to stop it, and has not answered", "An admin has to").hides("kept awake", "stopped by")
	f.get("guest", shopBookmark).hasStatus(http.StatusFound).shows(f.origins["web"])
	f.requests[1].CreationTimestamp = metav1.Now()
	f.get("guest", shopBookmark).shows("shop is stopping").hides(f.origins["web"])
}
