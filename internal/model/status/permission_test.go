package status_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/lifecycle"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/status"
)

// servedRouting returns a routing with the status that a pass gives it when all is well.
func servedRouting(t *testing.T, spec string) *v1alpha1.WorkspaceRouting {
	routing := m.Routing(t, spec)
	r := m.Render(routing, m.Config(t))
	routing.Status = compute(r, m.Healthy(r), now, false)
	return routing
}

func exposedURL(s *v1alpha1.WorkspaceRoutingStatus) string {
	if endpoints := s.ExposedEndpoints["tools"]; len(endpoints) > 0 {
		return endpoints[0].URL
	}
	return ""
}

func TestWithoutPermission(t *testing.T) {
	const url, failed = " at apps.example via Service shop:", "Failed/PermissionMissing/PermissionMissing"
	gone := child.Child{Presence: child.Absent}
	web, secure := m.Endpoints(m.Web), m.Login+m.Endpoints(m.Secure)
	for _, tc := range []struct {
		name string
		// served is a spec that was Ready, if any. Each of specs then gets a pass without the rights.
		served string
		specs  []string
		keys   []string
		// records replace the children that the served spec had.
		records m.Records
		want    string
	}{
		{name: "new", specs: []string{secure}, want: "Failed/PermissionMissing"},
		{name: "new and stopped", specs: []string{"stopped: true, " + web}, want: "Stopped/Stopped/PermissionMissing"},
		{name: "new, in a class that is not allowed", specs: []string{secure}, keys: []string{"allowed_classes=basic"}, want: "Failed/Invalid"},
		{name: "served", served: web, specs: []string{web}, want: "Ready/Ready/PermissionMissing; web Ready" + url + "8080"},
		{name: "served with a login", served: secure, specs: []string{secure}, want: "Ready/Ready/PermissionMissing/WriteFailed; web Ready" + url + "14180"},
		{name: "a new member", served: web, specs: []string{"access: {users: [bo]}, " + web}, want: "Ready/Ready/PermissionMissing; web Ready" + url + "8080"},
		{name: "another endpoint", served: web, specs: []string{m.Endpoints(m.API)}, want: failed + "; web Ready" + url + "8080"},
		{name: "one endpoint less", served: m.Endpoints(m.Web, m.API), specs: []string{web}, want: failed + "; web Ready" + url + "8080; api Ready" + url + "9090"},
		{name: "another port", served: web, specs: []string{m.Endpoints("{name: web, targetPort: 81}")}, want: failed + "; web Ready" + url + "8080"},
		{name: "made secure", served: m.Login + web, specs: []string{secure}, want: failed + "; web Ready" + url + "8080"},
		{name: "made internal", served: web, specs: []string{m.Endpoints("{name: web, targetPort: 8080, exposure: internal}")}, want: failed + "; web Ready" + url + "8080"},
		{name: "its route is deleted", served: web, specs: []string{web}, records: m.Records{"Route shop-web": gone}, want: failed + "; web Failed via Service shop:8080"},
		{name: "its Service is deleted", served: web, specs: []string{web}, records: m.Records{"Service shop": gone}, want: failed + "; web Failed"},
		{
			name: "served, in a class that is no longer allowed", served: secure, specs: []string{secure}, keys: []string{"allowed_classes=basic"},
			want: "Failed/Invalid/PermissionMissing/WriteFailed; web Ready" + url + "14180",
		},
		{name: "stopped", served: web, specs: []string{"stopped: true, " + web}, want: "Stopped/Stopped/PermissionMissing; web Stopped via Service shop:8080"},
		{name: "started again", served: web, specs: []string{"stopped: true, " + web, web}, want: failed + "; web Failed via Service shop:8080"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			routing, missing := m.Routing(t, ""), *status.Unbound("team", "system")
			if tc.served != "" {
				routing = servedRouting(t, tc.served)
			}
			before, children := routing.Status.DeepCopy(), m.Healthy(m.Render(routing, m.Config(t)))
			m.Overlay(children, tc.records)
			pass := func(at time.Time) v1alpha1.WorkspaceRoutingStatus {
				r := m.Render(routing, m.Config(t, tc.keys...))
				stop := lifecycle.Timers{Now: at, Config: r.Config}.StopState(routing.Spec.Stopped, routing.Status.StoppedAt)
				return status.WithoutPermission(r, missing, status.Observed{Children: children, StoppedAt: stop.At}, at)
			}
			for _, spec := range tc.specs {
				routing.Spec = m.Routing(t, spec).Spec
				routing.Generation++
				routing.Status = pass(now)
			}
			got := &routing.Status
			if describe(*got) != tc.want {
				t.Errorf("got %s, want %s", describe(*got), tc.want)
			}
			if diff := cmp.Diff(*got, pass(now.Add(time.Hour))); diff != "" {
				t.Errorf("a second pass changes the status:\n%s", diff)
			}
			if diff := cmp.Diff(before.PodAdditions, got.PodAdditions); diff != "" {
				t.Errorf("the pod's additions have changed:\n%s", diff)
			}
			if got.MainURL != exposedURL(got) {
				t.Errorf("the main URL is %q, and the endpoint's %q", got.MainURL, exposedURL(got))
			}
			ready := meta.FindStatusCondition(got.Conditions, v1alpha1.ConditionReady)
			if isCurrent := ready.ObservedGeneration == routing.Generation; isCurrent == (got.Phase == v1alpha1.PhaseReady) {
				t.Errorf("in phase %s, the condition Ready is about generation %d of %d", got.Phase, ready.ObservedGeneration, routing.Generation)
			}
			const command = "kubectl -n team create rolebinding workspace-routing-tenant --clusterrole=workspace-routing-tenant --serviceaccount=system:workspace-routing"
			if lacks := status.LacksPermission(got); (lacks != nil && strings.HasSuffix(lacks.Message, command)) != strings.Contains(tc.want, "PermissionMissing") {
				t.Errorf("the condition with the command is %+v", lacks)
			}

			routing.Spec.Stopped = false
			r := m.Render(routing, m.Config(t))
			if after := compute(r, m.Healthy(r), now, false); after.Phase != v1alpha1.PhaseReady || status.LacksPermission(&after) != nil {
				t.Errorf("with the rights back, it is %s", describe(after))
			}
		})
	}
}

func TestThePodsAdditionsOnceTheRightsAreBack(t *testing.T) {
	secure := m.Login + m.Endpoints(m.Secure)
	for name, tc := range map[string]struct {
		routing *v1alpha1.WorkspaceRouting
		// wantNew means that the pod gets what the config has gained meanwhile, which would restart a running one.
		wantNew bool
	}{
		"created meanwhile":  {m.Routing(t, secure), true},
		"started meanwhile":  {servedRouting(t, "stopped: true, "+secure), true},
		"running throughout": {servedRouting(t, secure), false},
	} {
		routing := tc.routing
		routing.Spec = m.Routing(t, m.Login+m.Endpoints(m.Secure, m.API)).Spec
		routing.Generation++
		r := m.Render(routing, m.Config(t))
		routing.Status = status.WithoutPermission(r, *status.Unbound("team", "system"), status.Observed{Children: m.Healthy(r)}, now)
		additions := m.Render(routing, m.Config(t, "url_file=true")).PodAdditions
		if hasFile := len(additions.VolumeMounts) > 0; routing.Status.Phase != v1alpha1.PhaseFailed || hasFile != tc.wantNew {
			t.Errorf("%s: after phase %s, the pod mounts %v", name, routing.Status.Phase, additions.VolumeMounts)
		}
	}
}

func TestMissingKind(t *testing.T) {
	web, secure := m.Endpoints(m.Web), m.Login+m.Endpoints(m.Secure)
	oauth := "routingClass: openshift-oauth, access: {owner: ana}, " + m.Endpoints(m.Secure)
	for name, tc := range map[string]struct {
		routing *v1alpha1.WorkspaceRouting
		lacks   []*kinds.Kind
		want    string
	}{
		"class basic needs no Secrets":         {m.Routing(t, web), []*kinds.Kind{kinds.Secret, kinds.NetworkPolicy, kinds.RBACRole}, ""},
		"class oidc needs no Roles":            {m.Routing(t, secure), []*kinds.Kind{kinds.RBACRole, kinds.RoleBinding, kinds.HTTPRoute}, ""},
		"class oidc needs Secrets":             {m.Routing(t, secure), []*kinds.Kind{kinds.Secret}, "secrets, which class oidc needs"},
		"also while it is served":              {servedRouting(t, secure), []*kinds.Kind{kinds.Secret}, "secrets, which class oidc needs"},
		"class openshift-oauth needs Roles":    {m.Routing(t, oauth), []*kinds.Kind{kinds.RBACRole}, "roles, which class openshift-oauth needs"},
		"a new routing needs its routes":       {m.Routing(t, web), []*kinds.Kind{kinds.Route}, "routes, which platform route needs"},
		"a served routing keeps those it has":  {servedRouting(t, web), []*kinds.Kind{kinds.Route}, ""},
		"a stopped routing needs none for now": {m.Routing(t, "stopped: true, "+web), []*kinds.Kind{kinds.Route}, ""},
	} {
		var got string
		if missing := status.MissingKind(m.Render(tc.routing, m.Config(t)), func(k *kinds.Kind) bool { return slices.Contains(tc.lacks, k) }); missing != nil {
			got = strings.TrimPrefix(missing.Cause, "the controller has no rights to ")
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
