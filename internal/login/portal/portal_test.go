package portal

import (
	"context"
	"fmt"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/login/control"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	m "github.com/workspace-routing/workspace-routing/internal/model/modeltest"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/web"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	loginOrigin = "https://login.example"
	shopPage    = "/workspaces/team/shop"
	shopAPI     = "/api/workspaces/team/shop"
)

var shopKey = client.ObjectKey{Namespace: "team", Name: "shop"}

// users are keyed by their relation to the workspace "shop". The guest is named by the endpoint "web", and the invited user by
// a share of it. Any other key stands for a client that has not logged in.
var users = map[string]access.Identity{
	"owner":        {User: "ana@example.com"},
	"member":       {User: "cy@example.com"},
	"group member": {User: "di@example.com", Groups: []string{"developers"}},
	"guest":        {User: "gus@example.com"},
	"invited":      {User: "bo@example.com"},
	"stranger":     {User: "eve@example.com", Groups: []string{"others"}},
	"markup":       {User: markupText},
}

// markupText would add an element to a page that failed to escape it, whether in text, in an attribute or in a script.
const markupText = `"></script><blink>`

// memoryDirectory is a Directory without a cluster. Its workspaces are built by the real directory.WorkspaceOf.
type memoryDirectory struct {
	config     *config.Config
	routings   []*v1alpha1.WorkspaceRouting
	shares     []*v1alpha1.WorkspaceShare
	requests   []*v1alpha1.WorkspaceRequest
	controller func(*v1alpha1.WorkspaceRequest)
	// writes has a line for each successful Create, Delete and Submit.
	writes            []string
	reads             int
	stale             bool
	readErr, writeErr error
}

// Search ignores the user, so that the tests show that the portal itself hides the workspaces that a user may not see.
func (d *memoryDirectory) Search(_ access.Identity, query string) (keys []client.ObjectKey) {
	for _, routing := range d.routings {
		if strings.Contains(routing.Name, query) {
			keys = append(keys, client.ObjectKeyFromObject(routing))
		}
	}
	return keys
}

func (d *memoryDirectory) IsLarge(key client.ObjectKey) bool {
	return slices.ContainsFunc(d.routings, func(r *v1alpha1.WorkspaceRouting) bool {
		return client.ObjectKeyFromObject(r) == key && kube.Pack(r) == nil
	})
}

func (d *memoryDirectory) Get(_ context.Context, key client.ObjectKey) (*directory.Workspace, error) {
	at := slices.IndexFunc(d.routings, func(r *v1alpha1.WorkspaceRouting) bool { return client.ObjectKeyFromObject(r) == key })
	if at < 0 || d.readErr != nil {
		return nil, d.readErr
	}
	d.reads++
	shares := slices.DeleteFunc(slices.Clone(d.shares), func(s *v1alpha1.WorkspaceShare) bool { return s.Spec.Routing != key.Name })
	w := directory.WorkspaceOf(d.routings[at].DeepCopy(), shares, d.config, time.Now())
	w.SetRequests(d.requests)
	return w, nil
}

func (d *memoryDirectory) HasLink(digest string) bool {
	return slices.ContainsFunc(d.shares, func(s *v1alpha1.WorkspaceShare) bool { return s.Spec.LinkDigest == digest })
}

func (d *memoryDirectory) ByOrigin(ctx context.Context, origin string) (*directory.Workspace, error) {
	for _, routing := range d.routings {
		if w, err := d.Get(ctx, client.ObjectKeyFromObject(routing)); err != nil || w.TargetAt(access.HostHashAt(origin)) != nil {
			return w, err
		}
	}
	return nil, nil
}

func (d *memoryDirectory) FindPort(who access.Identity, origin string) (client.ObjectKey, int32) {
	for _, routing := range d.routings {
		port := naming.PortAt(strings.TrimPrefix(origin, "https://"), routing.Namespace, routing.Name)
		if port != 0 && directory.WorkspaceOf(routing.DeepCopy(), d.shares, d.config, time.Now()).IsVisibleTo(who) {
			return client.ObjectKeyFromObject(routing), port
		}
	}
	return client.ObjectKey{}, 0
}

func (d *memoryDirectory) IsCurrent() bool { return !d.stale }

func (d *memoryDirectory) Create(_ context.Context, s *v1alpha1.WorkspaceShare) error {
	if d.writeErr != nil {
		return d.writeErr
	}
	if slices.ContainsFunc(d.shares, func(other *v1alpha1.WorkspaceShare) bool { return other.Name == s.Name }) {
		return apierrors.NewAlreadyExists(schema.GroupResource{}, s.Name)
	}
	s.CreationTimestamp = metav1.Now()
	d.shares = append(d.shares, s)
	d.writes = append(d.writes, fmt.Sprintf("create %s users=%q groups=%q link=%t for %.0fh",
		share.Target(&s.Spec), s.Spec.Users, s.Spec.Groups, share.HasLink(&s.Spec), time.Until(s.Spec.ExpiresAt.Time).Hours()))
	return nil
}

func (d *memoryDirectory) Delete(_ context.Context, s *v1alpha1.WorkspaceShare) error {
	if d.writeErr != nil {
		return d.writeErr
	}
	d.shares = slices.DeleteFunc(d.shares, func(other *v1alpha1.WorkspaceShare) bool { return other.Name == s.Name })
	d.writes = append(d.writes, "delete "+s.Name)
	return nil
}

// fixture is a portal with the running workspace team/shop, whose share "review" opens the endpoint "web" to the invited user.
type fixture struct {
	memoryDirectory
	t      *testing.T
	portal *Portal
	mux    *http.ServeMux
	shop   *v1alpha1.WorkspaceRouting
	// origins are those of the endpoints of "shop", by name.
	origins map[string]string
	log     strings.Builder
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, mux: http.NewServeMux(), origins: map[string]string{}}
	f.config = m.Config(t, "start_url=https://start.example/{{.Name}}/{{.Endpoint}}")
	f.config.Shares.Links = true
	f.shop = f.addRouting("shop", "{owner: ana@example.com, users: [cy@example.com], groups: [developers]}",
		`{name: ide, targetPort: 3100, secure: true, path: /editor/, attributes: {type: main}}`,
		`{name: web, targetPort: 8080, secure: true, access: {users: [gus@example.com]}}`,
		`{name: ssh, targetPort: 22, protocol: tcp, secure: true}`, m.DB)
	for _, e := range f.shop.Status.ExposedEndpoints["tools"] {
		for _, route := range e.Routes {
			f.origins[e.Name] = route.Origin
		}
	}
	f.addShare("review", "endpoint: web, users: [bo@example.com]")
	f.portal = &Portal{
		Origin: loginOrigin, Directory: f, Settings: func() *config.Config { return f.config },
		Log:     logr.FromSlogHandler(slog.NewTextHandler(&f.log, nil)),
		Changes: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "changes"}, []string{"change"}),
		AuthenticateBrowser: func(w http.ResponseWriter, r *http.Request) (access.Identity, bool) {
			who, ok := users[r.Header.Get("Cookie")]
			if !ok {
				w.WriteHeader(http.StatusUnauthorized)
			}
			return who, ok
		},
		AuthenticateAPI: func(r *http.Request) (access.Identity, *access.ErrorResponse) {
			if who, ok := users[r.Header.Get("Authorization")]; ok {
				return who, nil
			}
			return access.Identity{}, &access.ErrorResponse{Status: http.StatusUnauthorized, Code: "invalid_token"}
		},
		OfferSwitch: func(_ http.ResponseWriter, _ *http.Request, page web.Page) web.Page {
			page.Actions = append(page.Actions, web.Action{Label: "Switch account", URL: "/switch"})
			return page
		},
		SignAppCheck: func(_ string, check access.AppCheck) (string, error) {
			return fmt.Sprint("open-port-", check.OpenPort), nil
		},
	}
	f.portal.HasSession = func(r *http.Request) bool { return users[r.Header.Get("Cookie")].User != "" }
	f.portal.Control = &control.Service{
		Directory: f, Log: f.portal.Log, Requests: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "requests"}, []string{"outcome"}), Allow: func(string) bool { return true },
	}
	f.portal.Register(f.mux)
	return f
}

func (f *fixture) addRouting(name, people string, endpoints ...string) *v1alpha1.WorkspaceRouting {
	routing := m.Routing(f.t, "routingClass: oidc, access: "+people+", "+m.Endpoints(endpoints...))
	routing.Name = name
	m.Serve(routing, f.config)
	// The fixture's statuses are from the future, but the portal reads the clock.
	for i := range routing.Status.Conditions {
		routing.Status.Conditions[i].LastTransitionTime = metav1.NewTime(time.Now().Add(-time.Minute))
	}
	f.routings = append(f.routings, routing)
	return routing
}

func (f *fixture) addShare(name, spec string) *v1alpha1.WorkspaceShare {
	s := m.Share(f.t, name, spec)
	s.CreationTimestamp = metav1.Now()
	f.shares = append(f.shares, s)
	return s
}

// publish gives a port's share the URL that the controller would give it, and returns that URL.
func (f *fixture) publish(s *v1alpha1.WorkspaceShare) string {
	s.Status.URL = fmt.Sprintf("https://shop-%d-%s.apps.example", s.Spec.Port, share.HostHash(f.shop, &s.Spec))
	return s.Status.URL
}

func stop(f *fixture) { f.shop.Spec.Stopped = true }

// unserve takes all URLs from "shop", as they are before the router has accepted its routes.
func unserve(f *fixture) {
	f.shop.Status.Phase, f.shop.Status.ExposedEndpoints = v1alpha1.PhasePreparing, nil
	meta.SetStatusCondition(&f.shop.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonWaitingForRouter})
}

// fail makes "shop" Failed with a message, and takes its URLs.
func (f *fixture) fail(message string) {
	unserve(f)
	f.shop.Status.Phase = v1alpha1.PhaseFailed
	meta.SetStatusCondition(&f.shop.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonRejected, Message: message})
}

// setPod gives "shop" the condition PodReady, as it has been for some time.
func (f *fixture) setPod(isReady bool, age time.Duration) {
	condition := metav1.Condition{Type: v1alpha1.ConditionPodReady, Status: metav1.ConditionFalse, LastTransitionTime: metav1.NewTime(time.Now().Add(-age))}
	if isReady {
		condition.Status = metav1.ConditionTrue
	}
	meta.RemoveStatusCondition(&f.shop.Status.Conditions, condition.Type)
	f.shop.Status.Conditions = append(f.shop.Status.Conditions, condition)
}

// navigate makes the request of a browser that runs scripts.
func (f *fixture) navigate(user, address string) response {
	r := httptest.NewRequest(http.MethodGet, address, nil)
	r.Header = http.Header{"Cookie": {user}, "Accept": {"text/html"}, "Sec-Fetch-Mode": {"navigate"}, "User-Agent": {"Mozilla/5.0"}}
	return f.serve(r)
}

type response struct {
	*httptest.ResponseRecorder
	t *testing.T
}

// send makes a request as a browser does or, for a path of the API, as the command line does.
func (f *fixture) send(user, method, address, body string) response {
	r := httptest.NewRequest(method, address, strings.NewReader(body))
	if strings.HasPrefix(address, access.WorkspacesPath) {
		r.Header = http.Header{"Authorization": {user}, "Content-Type": {"application/json"}}
	} else {
		r.Header = http.Header{"Cookie": {user}, "Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"text/html"}}
	}
	return f.serve(r)
}

func (f *fixture) get(user, address string) response {
	return f.send(user, http.MethodGet, address, "")
}

// poll makes the request that the waiting page's script makes.
func (f *fixture) poll(user, address string) response {
	r := httptest.NewRequest(http.MethodGet, address, nil)
	r.Header = http.Header{"Cookie": {user}, "Accept": {"application/json"}}
	return f.serve(r)
}

func (f *fixture) serve(r *http.Request) response {
	w := httptest.NewRecorder()
	if !f.portal.CatchAll(w, r) {
		f.portal.WithBookmarks(f.mux).ServeHTTP(w, r)
	}
	if room := web.HeaderRoom(w.Header()); room < 0 {
		f.t.Errorf("the header of the response to %.100s is %d bytes too large", r.URL, -room)
	}
	return response{w, f.t}
}

// text is the redirect's target and the body, without the style sheet and the script that all pages share.
func (r response) text() string {
	body := r.Body.String()
	if _, afterHead, ok := strings.Cut(body, "<body>"); ok {
		body, _, _ = strings.Cut(afterHead, "<script>")
	}
	return r.Header().Get("Location") + html.UnescapeString(body)
}

func (r response) hasStatus(want int) response {
	r.t.Helper()
	if r.Code != want {
		r.t.Errorf("got status %d, want %d:\n%s", r.Code, want, r.text())
	}
	return r
}

func (r response) shows(parts ...string) response {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.text(), part) {
			r.t.Errorf("%q is missing from:\n%s", part, r.text())
		}
	}
	return r
}

func (r response) hides(parts ...string) response {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(r.text(), part) {
			r.t.Errorf("%q must not be in:\n%s", part, r.text())
		}
	}
	return r
}

// run runs a parallel subtest with a fixture of its own.
func run(t *testing.T, name string, test func(*testing.T, *fixture)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, newFixture(t))
	})
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
