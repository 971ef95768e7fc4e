package render_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/child"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/pkg/solver"
)

func TestSharesChangeOnlyThePolicyAndTheirOwnRoutes(t *testing.T) {
	routing, cfg := m.Routing(t, m.Login+m.Endpoints(m.Secure)), m.Config(t, "url_file=true")
	plain := m.Render(routing, cfg)
	shared := m.Render(routing, cfg, m.Share(t, "a", "endpoint: web, users: [bo]"), m.Share(t, "b", "port: 5173"), m.Share(t, "c", "port: 5173, users: [cy]"), m.Share(t, "d", "port: 8080"))
	refused := m.Render(routing, cfg, m.Share(t, "d", "port: 8080"))

	text := func(r *render.Rendering) []byte { return r.PolicySecret().Data[access.PolicyFile] }
	if diff := cmp.Diff(string(text(plain)), string(text(refused))); diff != "" {
		t.Errorf("a share that is refused changes the policy:\n%s", diff)
	}
	if diff := cmp.Diff(plain.PodAdditions, shared.PodAdditions) + cmp.Diff(plain.URLs(), shared.URLs()); diff != "" {
		t.Errorf("shares change the pod or the URLs:\n%s", diff)
	}

	port, ports := shared.Port(5173), shared.Desired(render.Running, child.Seen{}).Ports
	if len(ports) != 1 || ports[0].Endpoint != port || shared.Port(8080) != nil {
		t.Fatalf("the ports' routes are %+v", ports)
	}
	for name, r := range map[string]*render.Rendering{"open": shared, "closed": plain} {
		isOfAPort := func(e *render.Endpoint) bool { return r.IsPortRoute(child.IDOf(e.Route), child.Child{Object: e.Route}) }
		if !isOfAPort(port) || isOfAPort(shared.Endpoints[0]) {
			t.Errorf("the route of a port that is %s is not told from an endpoint's", name)
		}
	}
	if !port.Protected || port.Backend != shared.Endpoints[0].Backend {
		t.Errorf("the port's route leads to %+v, and not to the proxy", port.Backend)
	}
	var policy access.Policy
	if err := json.Unmarshal(text(shared), &policy); err != nil || !slices.Contains(policy.Origins, port.Origin) {
		t.Errorf("the origins are %v: %v", policy.Origins, err)
	}
	var admitted []string
	for _, user := range []string{"ana@example.com", "bo", "cy"} {
		for _, e := range []*render.Endpoint{shared.Endpoints[0], port} {
			if _, is := policy.AdmitsUntil(access.Identity{User: user}, access.HostHashAt(e.Origin), m.SharedAt); is {
				admitted = append(admitted, user+" at "+e.Name)
			}
		}
	}
	if diff := cmp.Diff([]string{"ana@example.com at web", "ana@example.com at 5173", "bo at web", "cy at 5173"}, admitted); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// otherLogin is a custom class that wraps class oidc. It has a login service of its own, edits the policy, and returns a new plan.
type otherLogin struct{ solver.Solver }

func (o otherLogin) Solve(in *solver.Input) (*solver.Plan, error) {
	changed, cfg := *in, *in.Config
	cfg.OIDC.LoginURL, changed.Config = "https://other.example", &cfg
	plan, err := o.Solver.Solve(&changed)
	if err != nil {
		return nil, err
	}
	for _, object := range plan.Objects {
		if secret, ok := object.(*corev1.Secret); ok {
			secret.Data[access.PolicyFile] = bytes.ReplaceAll(secret.Data[access.PolicyFile], []byte("ana@"), []byte("di@"))
		}
	}
	return &solver.Plan{Services: plan.Services, Objects: plan.Objects, Exposures: plan.Exposures, PodAdditions: plan.PodAdditions}, nil
}

func TestAClassThatWrapsOIDCKeepsItsSettingsBesideShares(t *testing.T) {
	routing, shares := m.Routing(t, m.Login+m.Endpoints(m.Secure)), []*v1alpha1.WorkspaceShare{m.Share(t, "a", "endpoint: web, users: [bo]")}
	r := render.With(otherLogin{m.Solvers.Find("oidc")}, routing, m.Config(t), render.Related{Shares: shares, Now: m.SharedAt})
	var policy access.Policy
	if err := json.Unmarshal(r.PolicySecret().Data[access.PolicyFile], &policy); err != nil {
		t.Fatal(err)
	}
	_, admitted := policy.AdmitsUntil(access.Identity{User: "bo"}, access.HostHashAt(r.Endpoints[0].Origin), m.SharedAt)
	if !admitted || policy.LoginURL != "https://other.example" || !slices.Equal(policy.People.Users, []string{"di@example.com"}) {
		t.Errorf("the policy is %+v", policy)
	}
}
