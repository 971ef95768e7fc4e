package share_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/revocation"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/policy"
)

const (
	withBo = "endpoint: web, users: [bo]"
	week   = 168 * time.Hour
)

var (
	made   = m.SharedAt
	digest = access.LinkDigest("secret")
)

func workspace(t *testing.T) share.Evaluator {
	routing, cfg := m.Routing(t, m.Login+m.Endpoints(m.Secure, m.API, m.DB,
		`{name: ssh, targetPort: 22, protocol: tcp, secure: true}`, `{name: raw, targetPort: 23, protocol: tcp}`,
		`{name: dns, targetPort: 53, protocol: udp, secure: true}`, `{name: hidden, targetPort: 24, exposure: none}`)), m.Config(t)
	cfg.Shares.Links = true
	return share.Evaluator{Routing: routing, Additions: m.Render(routing, cfg).PodAdditions, Config: cfg}
}

func TestJudge(t *testing.T) {
	type world struct {
		share.Evaluator
		share *v1alpha1.WorkspaceShare
		now   time.Time
	}
	stopAt := func(after time.Duration) func(*world) {
		return func(w *world) {
			w.Routing.Spec.Stopped, w.Routing.Status.StoppedAt = true, &metav1.MicroTime{Time: made.Add(after)}
		}
	}
	laterRoutingAndShareOf := func(owner string) func(*world) {
		return func(w *world) {
			w.Routing.CreationTimestamp.Time, w.share.Annotations = made.Add(time.Second), map[string]string{share.AnnotationOwner: owner}
		}
	}
	blocked := func(user string) func(*world) {
		return func(w *world) {
			w.Blocks = revocation.NewBlocks(revocation.Block{User: user, ChangedAt: made.Add(time.Second)})
		}
	}
	ownerUnblockedAt := func(after time.Duration) func(*world) {
		return func(w *world) {
			w.Blocks = revocation.NewBlocks(revocation.Block{User: "ana@example.com", ChangedAt: made.Add(after), IsLifted: true})
		}
	}
	for _, tc := range []struct {
		name, spec string
		change     func(*world)
		want       string
	}{
		{"an endpoint", withBo, nil, "in force"},
		{"a tunnel", "endpoint: ssh, users: [bo]", nil, "in force"},
		{"a link", "endpoint: web, linkDigest: " + digest, nil, "in force"},
		{"a link to a tunnel", "endpoint: ssh, linkDigest: " + digest, nil, "Failed.*not for browsers"},
		{"a link that is not allowed", withBo + ", linkDigest: " + digest, func(w *world) { w.Config.Shares.Links = false }, "Failed.*shares.links"},
		{"a link for a path", "endpoint: web, path: /hooks, pathLinkDigest: " + digest, nil, "in force"},
		{"the same at a port", "port: 5173, path: /hooks, pathLinkDigest: " + digest, nil, "in force"},
		{"the same at a tunnel", "endpoint: ssh, path: /hooks, pathLinkDigest: " + digest, nil, "Failed.*not for browsers"},
		{"the same, not allowed", "port: 5173, path: /hooks, pathLinkDigest: " + digest, func(w *world) { w.Config.Shares.Links = false }, "Failed.*shares.links"},
		{"a path that leads elsewhere", "endpoint: web, path: /hooks/.., pathLinkDigest: " + digest, nil, "Failed.*only dots"},
		{"a link with no path", "endpoint: web, pathLinkDigest: " + digest, nil, "Failed.*start with a slash"},
		{"a path for a person", withBo + ", path: /hooks", nil, "Failed.*link of its own"},
		{"a path for a browser's link", "endpoint: web, path: /hooks, linkDigest: " + digest, nil, "Failed.*link of its own"},
		{"no such endpoint", "endpoint: Web, users: [bo]", nil, `Failed.*no endpoint "Web"`},
		{"an open endpoint", "endpoint: api, users: [bo]", nil, "Failed.*has no login"},
		{"the same under protect_all", "endpoint: api, users: [bo]", func(w *world) { w.Config.ProtectAll = true }, "in force"},
		{"an internal endpoint", "endpoint: db, users: [bo]", nil, "Failed.*no public URL"},
		{"plain TCP", "endpoint: raw, users: [bo]", nil, "Failed.*no public URL"},
		{"UDP", "endpoint: dns, users: [bo]", nil, "Failed.*no public URL"},
		{"no sidecar", withBo, func(w *world) { w.Additions = nil }, "Failed.*class oidc"},

		{"a port", "port: 5173", nil, "in force"},
		{"a port that is listed for UDP", "port: 53", nil, "in force"},
		{"a port that is not allowed", "port: 5173", func(w *world) { w.Config.Shares.Ports = false }, "Failed.*shares.ports"},
		{"the sidecar's port", "port: 1", func(w *world) { w.share.Spec.Port = policy.SidecarPort(w.Additions) }, "Failed.*login's own"},
		{"an internal endpoint's port", "port: 5432", nil, `Failed.*"db"`},
		{"a hidden endpoint's port", "port: 24", nil, `Failed.*"hidden"`},
		{"a port at the stop", "port: 5173", func(w *world) { w.Routing.Spec.Stopped = true }, "Expired.*stopped.*discarded"},
		{"a port from before the stop", "port: 5173", stopAt(time.Second), "Expired.*stopped.*discarded"},
		{"a port from after the stop", "port: 5173", stopAt(-time.Second), "Preparing.*stopped$"},
		{"an endpoint outlasts a stop", withBo, stopAt(time.Second), "in force"},

		{"just before the cap", withBo, func(w *world) { w.now = made.Add(week - 1) }, "in force"},
		{"at the cap", withBo + `, expiresAt: "2999-01-01T00:00:00Z"`, func(w *world) { w.now = made.Add(week) }, "Expired.*2030-01-08T12:00:00Z$"},
		{"at its own end", withBo + `, expiresAt: "2030-01-01T12:00:02.9Z"`, nil, "Expired.*12:00:02Z$"},
		{"made with an end long past", withBo + `, expiresAt: "2020-01-01T00:00:00Z"`, nil, "Expired.*Z$"},
		{"after the grace period", withBo, func(w *world) { w.now = made.Add(week + w.Config.GracePeriod) }, "Expired.*discarded"},

		{"a blocked owner's", withBo, blocked("Ana@example.com"), "Expired.*blocked.*discarded"},
		{"a blocked owner's link", "endpoint: web, linkDigest: " + digest, blocked("ana@example.com"), "Expired.*blocked.*discarded"},
		{"a blocked owner's port", "port: 5173", blocked("ana@example.com"), "Expired.*blocked.*discarded"},
		{"someone else is blocked", withBo, blocked("eve@example.com"), "in force"},
		{"from before the owner was unblocked", withBo, ownerUnblockedAt(time.Second), "Expired.*blocked.*discarded"},
		{"from the second in which the owner was unblocked", withBo, ownerUnblockedAt(0), "Expired.*blocked.*discarded"},
		{"from after the owner was unblocked", withBo, ownerUnblockedAt(-time.Second), "in force"},

		{"no routing yet", withBo, func(w *world) { w.Routing = nil }, "Preparing.*namespace$"},
		{"no routing for long", withBo, func(w *world) { w.Routing, w.now = nil, made.Add(w.Config.GracePeriod) }, "Preparing.*discarded"},
		{"made with its routing", withBo, func(w *world) { w.Routing.CreationTimestamp.Time = made }, "in force"},
		{"a later routing", withBo, func(w *world) { w.Routing.CreationTimestamp.Time = made.Add(time.Second) }, "Failed.*older than"},
		{"a later routing of the same owner", withBo, laterRoutingAndShareOf("ana@example.com"), "in force"},
		{"a later routing of another owner", withBo, laterRoutingAndShareOf("eve@example.com"), "Failed.*eve@example.com"},
	} {
		w := world{workspace(t), m.Share(t, "review", tc.spec), made.Add(2 * time.Second)}
		if tc.change != nil {
			tc.change(&w)
		}
		v := w.Evaluate([]*v1alpha1.WorkspaceShare{w.share}, w.now)[0]
		got := fmt.Sprint(v.Phase, ": ", v.Message)
		if v.IsInForce() {
			got = "in force"
		}
		if !w.now.Before(v.DeleteAt) {
			got += ", discarded"
		}
		m.Matches(t, tc.name, got, "^"+tc.want)
	}
}

func TestTheOldestSharesInForceCount(t *testing.T) {
	shares := []*v1alpha1.WorkspaceShare{m.Share(t, "a-newest", withBo), m.Share(t, "b-failed", "port: 8080"), m.Share(t, "c-ended", withBo+`, expiresAt: "2020-01-01T00:00:00Z"`)}
	shares[0].CreationTimestamp.Time = made.Add(time.Second)
	for i := range share.MaxPerRouting + 1 {
		shares = append(shares, m.Share(t, fmt.Sprintf("d%02d", share.MaxPerRouting-i), withBo))
	}
	var out []string
	for _, v := range workspace(t).Evaluate(shares, made) {
		if !v.IsInForce() {
			out = append(out, v.Name)
		}
	}
	if diff := cmp.Diff([]string{"b-failed", "c-ended", "d32", "a-newest"}, out); diff != "" {
		t.Errorf("not in force (-want +got):\n%s", diff)
	}
}

func TestLongNamesCannotFillThePolicy(t *testing.T) {
	var shares []*v1alpha1.WorkspaceShare
	for i := range share.MaxPerRouting {
		s := m.Share(t, fmt.Sprintf("a%02d", i), withBo)
		// JSON takes six bytes for each of these.
		s.Spec.Groups = slices.Repeat([]string{strings.Repeat("<", 256)}, 32)
		shares = append(shares, s)
	}
	evaluations := workspace(t).Evaluate(append(shares, m.Share(t, "short", withBo)), made)
	if !evaluations[4].IsInForce() || !evaluations[share.MaxPerRouting].IsInForce() {
		t.Error("a share that fits is not in force")
	}
	m.Matches(t, "the first that does not fit", fmt.Sprint(evaluations[5].Phase, evaluations[5].Message), "^Failed.*256 KiB")
}

func TestOnlySharesInForceReachThePolicy(t *testing.T) {
	w := workspace(t)
	shares := []*v1alpha1.WorkspaceShare{
		m.Share(t, "a", withBo),
		m.Share(t, "b", "endpoint: web, linkDigest: "+strings.ToUpper(digest)),
		m.Share(t, "c", "port: 5173"),
		m.Share(t, "d", `port: 5173, groups: [team], expiresAt: "2030-01-01T13:00:00Z"`),
		m.Share(t, "not-in-the-policy", "endpoint: ssh, users: [bo]"),
		m.Share(t, "refused", "port: 5432, users: [bo]"),
	}
	web, port, end := share.HostHash(w.Routing, &shares[0].Spec), share.HostHash(w.Routing, &shares[2].Spec), made.Add(week).Unix()
	builder := policy.Builder{Routing: w.Routing, Endpoints: []policy.Endpoint{{Endpoint: &v1alpha1.Endpoint{Name: "web", TargetPort: 8080}}}}
	p := builder.Build(share.InForce(w.Routing, w.Evaluate(shares, made)))
	want := map[string]access.Endpoint{
		web: {App: access.App{Port: 8080}, HealthPath: "/healthz", Shares: []access.Share{{People: access.People{Users: []string{"bo"}}, Until: end}, {Link: digest, Until: end}}},
		port: {
			App: access.App{Port: 5173, Localhost: true}, ClosesAt: end,
			Shares: []access.Share{{People: access.People{Groups: []string{"team"}}, Until: made.Add(time.Hour).Unix()}},
		},
	}
	if diff := cmp.Diff(want, p.Endpoints); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if share.HostHash(w.Routing, &v1alpha1.WorkspaceShareSpec{Endpoint: "5173"}) == port {
		t.Error("a port has the host of an endpoint with its number as a name")
	}
}

func TestBind(t *testing.T) {
	routing, s := workspace(t).Routing, m.Share(t, "review", withBo)
	bind := func() string {
		changed := share.Bind(s, routing)
		return fmt.Sprint(changed, " ", s.Annotations[share.AnnotationOwner], " ", slices.ContainsFunc(s.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == routing.UID }))
	}
	routing.CreationTimestamp.Time = made.Add(time.Second)
	m.Matches(t, "older than its routing", bind(), "false  false")
	routing.CreationTimestamp.Time = made
	m.Matches(t, "new", bind(), "true ana@example.com true")
	m.Matches(t, "again", bind(), "false ana@example.com true")
	routing.UID, routing.CreationTimestamp.Time, s.OwnerReferences = "restored", made.Add(time.Hour), nil
	m.Matches(t, "restored", bind(), "true ana@example.com true")
	s.OwnerReferences = []metav1.OwnerReference{{UID: "a pipeline's"}}
	m.Matches(t, "something else's to delete", bind(), "false ana@example.com false")
	routing.UID, routing.Spec.Access.Owner, s.OwnerReferences = "later", "eve@example.com", nil
	m.Matches(t, "another owner's", bind(), "false ana@example.com false")
}
