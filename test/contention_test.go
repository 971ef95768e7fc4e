package test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func TestAWebhookThatOverridesUs(t *testing.T) {
	startFirst(t)
	const field = "nginx.ingress.kubernetes.io/proxy-read-timeout"
	w := begin(t, kubernetes, noRouter)
	var mu sync.Mutex
	var writes []time.Time
	remove := w.admit(func(context.Context, *admissionv1.AdmissionRequest) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		writes = append(writes, time.Now())
		const set = `{"op":"add","path":"/metadata/annotations/%s","value":%q}`
		return fmt.Sprintf("["+set+","+set+"]", strings.ReplaceAll(field, "/", "~1"), "60", "seen-at", time.Now()), nil
	}, "ingresses")
	w.apply("shop", endpoints(web))
	r := w.awaitDegraded("shop", v1alpha1.ReasonContested)
	contains(t, degraded(r).Message, field, w.ingress("shop", "web").Name)
	equal(t, "URLs", len(urls(r)), 1)
	eventually(t, "it has tried four times", func() bool { return w.api.seen("patch ingresses") >= 3 })
	remove()
	mu.Lock()
	defer mu.Unlock()
	if took := writes[3].Sub(writes[0]); took < (1+2+4)*time.Second {
		t.Errorf("four writes in %s", took)
	}
	equal(t, "status writes", w.api.seen("update workspaceroutings/status"), 1)
	w.awaitDegraded("shop", "")
	equal(t, "the annotation", w.ingress("shop", "web").Annotations[field], "3600")
}

func TestAWebhookThatRewritesTheHost(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	remove := w.admit(func(context.Context, *admissionv1.AdmissionRequest) (string, error) {
		return `[{"op":"replace","path":"/spec/rules/0/host","value":"other.example"}]`, nil
	}, "ingresses")
	w.apply("shop", endpoints(web))
	equal(t, "URLs", urls(w.await("shop", failed, "changed the host", "other.example")), nil)
	remove()
	equal(t, "URL", w.await("shop", ready).Status.MainURL, "http://"+w.ingress("shop", "web").Spec.Rules[0].Host)
}

// The DevWorkspace Operator does this when one of its own workspaces wants the name.
func TestAControllerThatKeepsDeletingOurService(t *testing.T) {
	startFirst(t)
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web, db))
	url := w.await("shop", ready).Status.MainURL
	r := w.until("shop", "backs off", func(r *routing) bool {
		check(t, client.IgnoreNotFound(w.Delete(t.Context(), &corev1.Service{ObjectMeta: w.meta("db")})))
		return strings.Contains(r.Status.Message, "keeps deleting Service db")
	})
	equal(t, "phase and URL", []string{string(r.Status.Phase), r.Status.MainURL}, []string{"Preparing", url})
	w.child(kinds.Service, "shop", "db")
	w.awaitDegraded("shop", "")
	w.loggedNoError()
}

func TestAPolicyThatIsTooLargeClosesOnlyIfItTakesAccessAway(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"tls": "router", "default_class": "oidc", "oidc.login_url": "https://login.example.com", "oidc.image": "example.com/sidecar:1"})
	const shared = "access: {owner: ana@example.com, users: [bo@example.com]}"
	w.apply("shop", shared, endpoints(secure, api))
	before := urls(w.await("shop", ready))

	r := w.routing("shop")
	for i := range 90 {
		e := v1alpha1.Endpoint{Name: fmt.Sprint("e", i), TargetPort: 80, Secure: true}
		for user := range 256 {
			e.Access.Users = append(e.Access.Users, fmt.Sprintf("user-%030d@example.com", user))
		}
		r.Spec.Endpoints["tools"] = append(r.Spec.Endpoints["tools"], e)
	}
	check(t, w.Update(t.Context(), r))
	equal(t, "URLs while the old policy is only stricter", urls(w.await("shop", failed, "Secret")), before)

	w.patch(r, "spec: {access: {users: null}}")
	equal(t, "URLs", urls(w.await("shop", failed, "protected endpoints are closed")), map[string]string{"api": before["api"]})
	equal(t, "Ingresses", uids(w.children(kinds.Ingress, "shop")), uids([]client.Object{w.ingress("shop", "api")}))
	w.apply("shop", owner, endpoints(secure, api))
	equal(t, "URLs", urls(w.await("shop", ready)), before)
}

func TestARemovalThatCannotBeStoredClosesTheRoutes(t *testing.T) {
	t.Parallel()
	for name, obstruct := range map[string]func(w *world) (remove func()){
		"denied": func(w *world) func() {
			return w.admit(func(context.Context, *admissionv1.AdmissionRequest) (string, error) { return "", errors.New("frozen") }, "secrets", "rolebindings")
		},
		"undone": func(w *world) func() {
			return w.admit(func(_ context.Context, request *admissionv1.AdmissionRequest) (string, error) {
				return `[{"op":"replace","path":"","value":` + string(request.OldObject.Raw) + `}]`, nil
			}, "secrets", "rolebindings")
		},
		"failing for long": func(w *world) func() {
			w.api.failing(http.StatusInternalServerError, "patch secrets", "patch rolebindings")
			return func() { w.api.inject(nil) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if name == "failing for long" {
				startFirst(t)
			}
			eachLoginClass(t, func(t *testing.T, w *world) {
				before := urls(w.serve("shop", kinds.Route, 2, "access: {owner: ana@example.com, groups: [team]}", endpoints(secure, api)))
				remove := obstruct(w)
				w.apply("shop", owner, endpoints(secure, api))
				r := w.until("shop", "is closed", func(r *routing) bool { return strings.Contains(r.Status.Message, "protected endpoints are closed") })
				equal(t, "URLs", urls(r), map[string]string{"api": before["api"]})
				equal(t, "Routes", uids(w.children(kinds.Route, "shop")), uids([]client.Object{w.route("shop", "api")}))
				remove()
				w.accept(w.route("shop", "web"))
				equal(t, "URLs", urls(w.await("shop", ready)), before)
				equal(t, "the removed group is named", strings.Contains(w.everyoneNamed("shop"), "team"), false)
			})
		})
	}
}
