package state_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/state"
)

const quota = `cannot create Ingress x: ingresses "x" is forbidden: exceeded quota: small`

type change func(*state.Facts)

func condition(name string, status metav1.ConditionStatus, reason, message string) change {
	return func(f *state.Facts) {
		meta.RemoveStatusCondition(&f.Routing.Status.Conditions, name)
		f.Routing.Status.Conditions = append(f.Routing.Status.Conditions, metav1.Condition{
			Type: name, Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(m.SharedAt),
		})
	}
}

func notReady(phase v1alpha1.Phase, reason, message string) change {
	return func(f *state.Facts) {
		f.Routing.Status.Phase = phase
		condition(v1alpha1.ConditionReady, metav1.ConditionFalse, reason, message)(f)
	}
}

func after(d time.Duration) change { return func(f *state.Facts) { f.Now = m.SharedAt.Add(d) } }

func target(t state.Target) change { return func(f *state.Facts) { f.Target = &t } }

func devWorkspace(phase, message string) change {
	return func(f *state.Facts) {
		f.Routing.Annotations = map[string]string{dwr.AnnotationName: "notes", dwr.AnnotationPhase: phase, dwr.AnnotationMessage: message}
	}
}

func stopped(f *state.Facts)  { f.Routing.Spec.Stopped = true }
func startURL(f *state.Facts) { f.StartURL = "https://start.example/shop" }
func mistyped(f *state.Facts) {
	f.Routing.Spec.RoutingClass, f.Routing.Status = "oicd", v1alpha1.WorkspaceRoutingStatus{}
}

var (
	noPod      = condition(v1alpha1.ConditionPodReady, metav1.ConditionFalse, v1alpha1.ReasonNoReadyPod, "")
	lostRights = condition(v1alpha1.ConditionDegraded, metav1.ConditionTrue, v1alpha1.ReasonPermissionMissing, "run x")
	readyPod   = condition(v1alpha1.ConditionPodReady, metav1.ConditionTrue, v1alpha1.ReasonReady, "")
)

func factsWith(t *testing.T, changes ...change) state.Facts {
	f := state.Facts{Routing: m.Routing(t, m.Login+m.Endpoints(m.Secure)), Now: m.SharedAt}
	f.Routing.CreationTimestamp = metav1.NewTime(m.SharedAt)
	m.Serve(f.Routing, m.Config(t))
	for _, apply := range changes {
		apply(&f)
	}
	return f
}

func TestDescribe(t *testing.T) {
	const preparing, failed = v1alpha1.PhasePreparing, v1alpha1.PhaseFailed
	port := func(phase v1alpha1.SharePhase, message string) change {
		s := m.Share(t, "port", "port: 5173")
		s.Status.Phase, s.Status.Message = phase, message
		return target(state.Target{Port: 5173, Share: s})
	}
	silent := target(state.Target{Port: 3000, HasURL: true, IsSilent: true})
	// Each result is the phase, the headline, whether to wait or to act, the explanation, the next step and the detail.
	for name, tc := range map[string]struct {
		changes []change
		want    string
	}{
		"ready":                      {[]change{readyPod}, `^Ready \|  \| act \|  \|  \| $`},
		"ready, with pods not known": {nil, `^Ready \|  \| act \|  \|  \| $`},
		"no ready pod":               {[]change{noPod}, `^Preparing \| is starting \| wait .*no ready pod.*its owner`},
		"no ready pod for long":      {[]change{noPod, after(6 * time.Minute)}, `^Preparing \| is not running \| act .*Its owner has to check its pod.*doctor -n team shop$`},
		"no app":                     {[]change{readyPod, silent}, `^Ready \| does not answer \| act .*nothing listens on port 3000`},
		"no app, and no login":       {[]change{target(state.Target{HasURL: true, IsOpen: true, IsSilent: true})}, `has to start it. It has to listen on all addresses`},
		"no app and no pod":          {[]change{noPod, silent}, `^Preparing \| is starting \| wait`},

		"stopped":             {[]change{stopped}, `^Stopped \| is stopped \| act .*Its owner has to start it, in the tool.*spec.stopped`},
		"stopped, with a URL": {[]change{stopped, startURL}, `^Stopped \| is stopped \| act .*Its owner has to start it. \| https://start.example/shop$`},
		"just started":        {[]change{notReady(v1alpha1.PhaseStopped, v1alpha1.ReasonStopped, ""), after(time.Hour)}, `^Preparing \| is starting \| wait .*check the controller`},

		"no rights, and new":              {[]change{notReady(failed, v1alpha1.ReasonPermissionMissing, "run x")}, `^Failed \| has no address \| act .*An admin has to grant.*run x$`},
		"no rights, and served":           {[]change{lostRights}, `^Failed \| takes no new logins \| act .*can go on working.*An admin has to grant.*run x$`},
		"no rights, and an open endpoint": {[]change{lostRights, target(state.Target{HasURL: true, IsOpen: true})}, `^Ready \|  \| act \|  \|  \| $`},
		"no rights, and a new port":       {[]change{lostRights, port("", "")}, `^Failed \| has no address \| act .*run x$`},

		"no status yet":    {[]change{mistyped}, `^Preparing \| is starting \| wait .*routing class.*class, oicd`},
		"a mistyped class": {[]change{mistyped, after(time.Minute)}, `^Preparing \| has no address \| act .*mistyped.*Its owner has to check.*class, oicd`},
		"a slow router":    {[]change{notReady(preparing, v1alpha1.ReasonWaitingForRouter, "x"), after(time.Minute)}, `^Preparing \| is starting \| wait`},
		"a silent router":  {[]change{notReady(preparing, v1alpha1.ReasonWaitingForRouter, "cause"), after(time.Hour)}, `^Preparing \| has no address \| act .*An admin has to check the router.*cause$`},
		"a new route after a long fault": {[]change{notReady(preparing, v1alpha1.ReasonWaitingForRouter, "x"), after(time.Hour), func(f *state.Facts) {
			f.Routing.Status.ExposedEndpoints["tools"][0].Routes[0] = v1alpha1.RouteStatus{State: v1alpha1.RoutePending, Since: new(metav1.NewMicroTime(f.Now))}
		}}, `^Preparing \| is starting \| wait`},
		"a full quota":      {[]change{notReady(preparing, v1alpha1.ReasonWriteFailed, quota)}, `^Preparing \| has no address \| act .*quota.*An admin has to raise.*exceeded quota: small$`},
		"one failed write":  {[]change{notReady(preparing, v1alpha1.ReasonWriteFailed, "x")}, `^Preparing \| is starting \| wait`},
		"writes still fail": {[]change{notReady(preparing, v1alpha1.ReasonWriteFailed, "denied"), after(time.Hour)}, `^Preparing \| has no address \| act .*keeps refusing.*denied$`},
		"a brief rejection": {[]change{notReady(preparing, v1alpha1.ReasonRejected, "x")}, `^Preparing \| is starting \| wait`},
		"rejected":          {[]change{notReady(failed, v1alpha1.ReasonRejected, "taken")}, `^Failed \| has no address \| act .*An admin.*is Failed \(Rejected\): taken$`},
		"invalid":           {[]change{notReady(failed, v1alpha1.ReasonInvalid, "x")}, `^Failed \| has no address \| act .*Its owner has to correct`},
		"too large":         {[]change{notReady(failed, v1alpha1.ReasonStatusNotStored, "x")}, `^Failed .* act .*Its owner has to correct`},
		"a name is taken":   {[]change{notReady(failed, v1alpha1.ReasonNameTaken, "x")}, `^Failed .* act .*Its owner has to rename`},
		"no certificate":    {[]change{notReady(preparing, v1alpha1.ReasonNoCertificate, "x")}, `^Preparing .* act .*An admin has to provide the certificate`},
		"paid balancers":    {[]change{notReady(preparing, v1alpha1.ReasonBalancerPerRoute, "x")}, `^Preparing .* act .*router's settings`},
		"contested":         {[]change{notReady(preparing, v1alpha1.ReasonContested, "x")}, `^Preparing .* act .*find that program`},

		"the failed endpoint":            {[]change{notReady(failed, v1alpha1.ReasonInvalid, "x"), target(state.Target{})}, `^Failed \| has no address`},
		"an endpoint beside that, works": {[]change{notReady(failed, v1alpha1.ReasonInvalid, "x"), target(state.Target{HasURL: true})}, `^Ready \|  \|`},

		"a new port":          {[]change{port("", "")}, `^Preparing \| is opening \| wait`},
		"an unseen port":      {[]change{port("", ""), after(time.Minute)}, `^Preparing \| has no address \| act .*check the controller`},
		"a port in progress":  {[]change{port(v1alpha1.SharePreparing, "x"), after(time.Minute)}, `^Preparing \| is opening \| wait`},
		"a port that is late": {[]change{port(v1alpha1.SharePreparing, "cause"), after(time.Hour)}, `has no address \| act .*cause$`},
		"a port over quota":   {[]change{port(v1alpha1.SharePreparing, quota)}, `has no address \| act .*quota.*WorkspaceShare team/port.*exceeded quota`},
		"a refused port":      {[]change{port(v1alpha1.ShareFailed, "taken")}, `has no address \| act .*taken$`},

		"a dead editor":          {[]change{readyPod, devWorkspace(dwr.PhaseStarting, "Waiting for editor")}, `^Preparing \| is starting \| wait .*DevWorkspace team/notes is Starting: Waiting for editor$`},
		"a missing image":        {[]change{stopped, devWorkspace(dwr.PhaseFailed, "ImagePullBackOff")}, `^Failed \| has failed \| act .*start it again.*ImagePullBackOff$`},
		"a stopped DevWorkspace": {[]change{stopped, devWorkspace("", "")}, `^Stopped .*kubectl -n team patch devworkspace notes `},
	} {
		got := state.Describe(factsWith(t, tc.changes...))
		wait := map[bool]string{true: "wait", false: "act"}[got.WaitingHelps]
		m.Matches(t, name, strings.Join([]string{got.Phase, got.Headline, wait, got.Explanation, got.NextStep, got.Detail + got.StartURL}, " | "), tc.want)
		if !got.IsWell() {
			m.Matches(t, "who has to act, for "+name, got.NextStep, `(?i)(its owner|an admin|someone in the workspace) has to`)
		}
	}
}

func TestGuestsDoNotSeeWhatUsersAndTheClusterWrote(t *testing.T) {
	private := "private" + strings.Repeat(".", 5000)
	for _, changes := range [][]change{{notReady(v1alpha1.PhaseFailed, v1alpha1.ReasonInvalid, private)}, {devWorkspace(dwr.PhaseFailed, private)}} {
		got := state.Describe(factsWith(t, changes...))
		m.Matches(t, "the detail", fmt.Sprint(len(got.Detail), " ", got.Detail), `^2400 .*private`)
		if got = state.Describe(factsWith(t, append(changes, forGuest)...)); strings.Contains(fmt.Sprint(got), "private") {
			t.Errorf("guests would see %+v", got)
		}
	}
}

func TestIsServed(t *testing.T) {
	for name, tc := range map[string]struct {
		changes []change
		want    bool
	}{
		"routes that have just been accepted": {nil, false},
		"pods that are not known":             {[]change{after(time.Minute)}, true},
		"no ready pod":                        {[]change{noPod, after(time.Minute)}, false},
		"a pod that has just become ready":    {[]change{readyPod, after(time.Second)}, false},
		"a pod that has been ready":           {[]change{readyPod, after(time.Minute)}, true},
	} {
		if f := factsWith(t, tc.changes...); state.IsServed(f.Routing, f.Now) != tc.want {
			t.Errorf("%s: want %t", name, tc.want)
		}
	}
}

func TestAnAliasHasToBeAName(t *testing.T) {
	for annotated, want := range map[string]string{"notes": "notes", "my.notes": "my.notes", "": "", "a/b": "", "..": "", "x; rm": "", "<b>": ""} {
		routing := &v1alpha1.WorkspaceRouting{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{dwr.AnnotationName: annotated}}}
		if got := state.Alias(routing); got != want {
			t.Errorf("%q: got %q", annotated, got)
		}
	}
}

func TestIsOpenToAll(t *testing.T) {
	for _, tc := range []struct {
		class            string
		wantsLogin, want bool
	}{{"oidc", true, false}, {"oidc", false, true}, {"basic", true, true}, {"custom", true, false}, {"custom", false, true}, {"", false, false}} {
		routing := &v1alpha1.WorkspaceRouting{Status: v1alpha1.WorkspaceRoutingStatus{RoutingClass: tc.class}}
		if state.IsOpenToAll(routing, tc.wantsLogin) != tc.want {
			t.Errorf("%+v does not hold", tc)
		}
	}
}
