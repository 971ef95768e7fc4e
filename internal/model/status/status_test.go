package status_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// compute gives the status after a pass that has left the children as seen.
func compute(r *render.Rendering, seen child.Seen, at time.Time, routerDown bool) v1alpha1.WorkspaceRoutingStatus {
	timers := lifecycle.Timers{Now: at, Config: r.Config, APIServer: lifecycle.Uptime{Up: true}, Router: lifecycle.Uptime{Up: !routerDown}}
	stop := timers.StopState(r.Routing.Spec.Stopped, r.Routing.Status.StoppedAt)
	observed := status.Observed{Children: seen, Routes: map[*render.Endpoint]lifecycle.Result{}, StoppedAt: stop.At, RouterDown: routerDown}
	wants, dependencies := r.Desired(stop.Mode, seen).Routes, r.Dependencies(seen)
	for i := range wants {
		wants[i].Action = dependencies.SafeAction(wants[i])
	}
	for e, routes := range lifecycle.Gather(r, wants, seen) {
		observed.Routes[e] = lifecycle.Step(routes, stop.At != nil, timers)
	}
	return status.Compute(r, observed, at)
}

// describe gives the phase, the conditions' reasons, and each endpoint's phase and URLs.
func describe(s v1alpha1.WorkspaceRoutingStatus) string {
	text := string(s.Phase)
	for _, condition := range s.Conditions {
		text += "/" + condition.Reason
	}
	for _, e := range s.ExposedEndpoints["tools"] {
		text += fmt.Sprint("; ", e.Name, " ", e.Phase)
		if _, suffix, routed := strings.Cut(e.URL, "."); routed {
			text += " at " + suffix
		}
		if e.Service != nil {
			text += fmt.Sprint(" via ", m.ShortName(child.Service(e.Service.Name)), ":", e.Service.Port)
		}
	}
	return text
}

func TestCompute(t *testing.T) {
	const (
		silent   = corev1.ConditionUnknown
		rejected = corev1.ConditionFalse
		served   = "web Ready at apps.example via Service shop:8080"
	)
	web, secure, move := m.Endpoints(m.Web), m.Login+m.Endpoints(m.Secure), []string{"suffix=new.example"}
	for _, tc := range []struct {
		name string
		// before is a spec that was Ready. With frozen, its children are all that there is.
		before, spec string
		frozen       bool
		keys         []string
		// admitted is the condition on the current Routes. It is true by default.
		admitted   corev1.ConditionStatus
		records    m.Records
		routerDown bool
		// later is the time to a second pass.
		later         time.Duration
		want, message string
	}{
		{name: "ready", spec: m.Endpoints(m.Web, m.DB), want: "Ready/Ready; " + served + "; db Ready via Service db:5432"},
		{name: "no endpoints", want: "Ready/Ready"},
		{name: "in the cluster", spec: "routingClass: cluster, " + web, want: "Ready/Ready; web Ready at team.svc:8080 via Service shop:8080"},
		{name: "waiting", spec: web, admitted: silent, want: "Preparing/WaitingForRouter; web Preparing via Service shop:8080", message: "a router to admit"},
		{name: "waiting too long", spec: web, admitted: silent, later: time.Hour, want: "Preparing/WaitingForRouter; web Preparing via Service shop:8080", message: "check that an OpenShift router"},
		{name: "just rejected", spec: web, admitted: rejected, want: "Preparing/Rejected; web Preparing via Service shop:8080", message: "Taken"},
		{name: "no login", spec: "access: {owner: ana}, " + m.Endpoints(m.Secure), want: "Ready/Ready; " + served, message: "open to everyone"},
		{name: "a login is required", spec: m.Endpoints(m.Secure), keys: []string{"require_login=true"}, want: "Failed/Invalid; web Failed", message: "require_login"},
		{name: "rejected", spec: web, admitted: rejected, later: time.Minute, want: "Failed/Rejected; web Failed via Service shop:8080", message: "router main rejected the Route: Taken"},
		{name: "one wrong endpoint", spec: m.Endpoints(m.Web, `{name: api, targetPort: 1, annotations: {a: b}}`),
			want: "Failed/Invalid; " + served + "; api Failed via Service shop:1", message: `endpoint "api": annotation "a"`},

		{name: "silent", before: web, spec: web, admitted: silent, want: "Ready/Ready/RouterSilent; " + served},
		{name: "silent too long", before: web, spec: web, admitted: silent, later: time.Hour, want: "Preparing/WaitingForRouter; web Preparing via Service shop:8080"},
		{name: "router outage", before: web, spec: web, admitted: silent, routerDown: true, later: time.Hour, want: "Ready/Ready/Meltdown; " + served},

		{name: "moving", before: web, spec: web, keys: move, admitted: silent, want: "Ready/Ready/Moving; " + served, message: "its old Route serves on"},
		{name: "settling", before: web, spec: web, keys: move, want: "Ready/Ready; " + served},
		{name: "moved", before: web, spec: web, keys: move, later: time.Minute, want: "Ready/Ready; web Ready at new.example via Service shop:8080"},
		{name: "a move on which no router reports", before: web, spec: web, keys: move, admitted: silent, later: time.Hour, want: "Ready/Ready/MoveStalled; " + served},
		{name: "a move that is rejected", before: web, spec: web, keys: move, admitted: rejected, later: time.Minute, want: "Ready/Ready/MoveStalled; " + served, message: "Taken"},

		{name: "a route cannot be made", spec: web, records: m.Records{"Route shop-web": m.Uncreated}, want: "Preparing/WriteFailed; web Preparing via Service shop:8080", message: "uncreated"},
		{name: "a route is invalid", spec: web, records: m.Records{"Route shop-web": m.Invalid}, want: "Failed/Rejected; web Failed via Service shop:8080"},
		{name: "a Service cannot be made", spec: web, records: m.Records{"Service shop": m.Uncreated}, want: "Preparing/WriteFailed; web Preparing"},
		{name: "another owner has the Service", before: web, spec: web, records: m.Records{"Service shop": m.Taken}, want: "Failed/NameTaken; web Failed"},
		{name: "another owner has a discoverable name", spec: m.Endpoints(m.Web, m.DB), records: m.Records{"Service db": m.Taken},
			want: "Failed/NameTaken; " + served + "; db Failed via Service shop:5432"},
		{name: "a served endpoint survives failed reads", before: web, spec: web, records: m.Records{"Service shop": m.Unread, "Route shop-web": m.Unread}, want: "Ready/Ready/WriteFailed; " + served},
		{name: "what has not worked is", spec: web, records: m.Records{"Service shop": m.Unpatched}, want: "Preparing/WriteFailed; web Preparing"},
		{name: "a new port is missing", before: web, spec: m.Endpoints(`{name: web, targetPort: 1}`), frozen: true, records: m.Records{"Service shop": m.Unpatched},
			want: "Preparing/WriteFailed; web Preparing at apps.example via Service shop:8080"},
		{name: "contested", spec: web, records: m.Records{"Route shop-web": {Presence: child.Ours, Contention: "undone"}}, want: "Ready/Ready/Contested; " + served, message: "undone"},
		{name: "an access-control object is missing", before: secure, spec: secure, records: m.Records{"Secret shop-login": m.Uncreated}, want: "Preparing/WriteFailed; web Preparing"},

		{name: "no plan", before: web, spec: m.Endpoints(m.Web, m.API), frozen: true, keys: []string{"default_class=cluster", "allowed_classes=cluster"},
			want: "Failed/Invalid; " + served + "; api Failed", message: "not allowed here"},

		{name: "stopped", before: web, spec: "stopped: true, " + web, later: time.Hour, records: m.Records{"Service shop": {Presence: child.Absent}}, want: "Stopped/Stopped; web Stopped"},
		{name: "a fault in stopping", before: secure, spec: "stopped: true, " + secure, records: m.Records{"Secret shop-login": m.Invalid, "Service shop": {Presence: child.Absent}},
			want: "Stopped/Stopped/Rejected; web Stopped", message: "invalid"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			routing, cfg, seen := m.Routing(t, tc.spec), m.Config(t, tc.keys...), child.Seen{}
			if tc.before != "" {
				before := m.Render(m.Routing(t, tc.before), m.Config(t))
				seen = m.Healthy(before)
				routing.Status = compute(before, seen, now, false)
			}
			if !tc.frozen {
				for id, c := range m.Healthy(m.Render(routing, cfg)) {
					m.SetAdmitted(c.Object, cmp.Or(tc.admitted, corev1.ConditionTrue))
					seen[id] = c
				}
			}
			m.Overlay(seen, tc.records)
			for _, at := range []time.Time{now, now.Add(tc.later)} {
				routing.Status = compute(m.Render(routing, cfg), seen, at, tc.routerDown)
			}
			if got := describe(routing.Status); got != tc.want || !strings.Contains(fmt.Sprint(routing.Status.Conditions), tc.message) {
				t.Errorf("\n got: %s\nwant: %s\nwith %q in %v", got, tc.want, tc.message, routing.Status.Conditions)
			}
		})
	}
}

func TestMigrateGivesWhatComputeWould(t *testing.T) {
	r := m.Render(m.Routing(t, m.Login+m.Endpoints(`{name: web, targetPort: 80, secure: true, path: "/a?b#c"}`, m.API, m.DB)), m.Config(t))
	want := compute(r, m.Healthy(r), now, false)
	old := want.DeepCopy()
	for i := range old.ExposedEndpoints["tools"] {
		old.ExposedEndpoints["tools"][i].Service = nil
	}
	status.FillLegacyServices(old)
	if diff := gocmp.Diff(want, *old); diff != "" {
		t.Error(diff)
	}
}

// parse reads "phase/reason of Ready[/reason of Degraded][ edited]".
func parse(text string) *v1alpha1.WorkspaceRoutingStatus {
	text, edited := strings.CutSuffix(text, " edited")
	parts := strings.Split(text, "/")
	s := &v1alpha1.WorkspaceRoutingStatus{Phase: v1alpha1.Phase(parts[0])}
	if edited {
		s.ObservedGeneration++
	}
	for i, reason := range parts[1:] {
		s.Conditions = append(s.Conditions, metav1.Condition{
			Type: []string{v1alpha1.ConditionReady, v1alpha1.ConditionDegraded}[i], Status: metav1.ConditionTrue, Reason: reason,
			ObservedGeneration: s.ObservedGeneration, LastTransitionTime: metav1.NewTime(now),
		})
	}
	return s
}

func TestTransitions(t *testing.T) {
	const ready, waiting = "Ready/Ready", "Preparing/WaitingForRouter"
	for _, tc := range []struct {
		before, after string
		routeWritten  bool
		warning       string
		held          bool
	}{
		{before: "", after: waiting},
		{before: waiting, after: waiting, held: true},
		{before: waiting, after: waiting + " edited"},
		{before: waiting, after: ready},
		{before: waiting, after: "Preparing/WriteFailed", warning: "WriteFailed"},
		{before: ready, after: "Preparing/Rejected"},
		{before: "Preparing/Rejected", after: "Failed/Rejected", warning: "Rejected"},
		{before: "", after: "Failed/Invalid", warning: "Invalid"},
		{before: "Failed/Invalid", after: "Failed/Invalid edited"},
		{before: "Failed/Invalid", after: "Preparing/WriteFailed"},
		{before: ready, after: waiting, warning: "WaitingForRouter"},
		{before: ready, after: waiting + " edited"},
		{before: ready, after: "Stopped/Stopped edited"},
		{before: ready, after: ready + "/Moving"},
		{before: ready + "/Moving", after: ready + "/MoveStalled", warning: "MoveStalled"},
		{before: ready, after: ready + "/RouterSilent", warning: "RouterSilent"},
		{before: ready, after: ready + "/RouterSilent", routeWritten: true},
		{before: ready + "/RouterSilent", after: ready + "/Meltdown"},
	} {
		var warning string
		if condition := status.NewWarning(parse(tc.before), parse(tc.after), tc.routeWritten); condition != nil {
			warning = condition.Reason
		}
		if held := status.HoldUntil(parse(tc.before), parse(tc.after)).After(now); warning != tc.warning || held != tc.held {
			t.Errorf("%+v: got warning %q, held %t", tc, warning, held)
		}
	}
}
