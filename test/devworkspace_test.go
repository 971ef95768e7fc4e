package test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func (w *world) createDevWorkspace(name, class string, annotations map[string]string, list ...string) *dwr.DevWorkspaceRouting {
	w.t.Helper()
	source := &dwr.DevWorkspaceRouting{ObjectMeta: w.meta(name)}
	source.Annotations = annotations
	spec := fmt.Sprintf("{devworkspaceId: workspace-%s, routingClass: %s, podSelector: {app: a}, %s}", name, class, endpoints(list...))
	check(w.t, yaml.UnmarshalStrict([]byte(spec), &source.Spec))
	check(w.t, w.Create(w.t.Context(), source))
	return source
}

func (w *world) devWorkspace(name string) dwr.Status {
	w.t.Helper()
	var source dwr.DevWorkspaceRouting
	check(w.t, w.Get(w.t.Context(), w.key(name), &source))
	return source.Status
}

func (w *world) awaitDevWorkspace(name string, phase v1alpha1.Phase, message string) (status dwr.Status) {
	w.t.Helper()
	eventually(w.t, fmt.Sprint(name, " is ", phase, " ", message), func() bool {
		status = w.devWorkspace(name)
		return status.Phase == phase && strings.Contains(status.Message, message)
	})
	return status
}

func TestDevWorkspaceLifecycle(t *testing.T) {
	w := begin(t, openShift, settings{"grace_period": "1s", "sidecar_pull_secret": "registry"})
	w.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}, "metadata: {annotations: {che.eclipse.org/username: ana}}")
	source := w.createDevWorkspace("shop", "workspace-routing-openshift-oauth", nil,
		`{name: ide, targetPort: 3100, path: "/?tkn=x", attributes: {type: main, secure: true, more: {a: [1]}}}`, db)
	w.awaitDevWorkspace("shop", preparing, "waiting for a router")
	w.accept(w.route("shop", "ide"))
	status, r := w.awaitDevWorkspace("shop", ready, ""), w.await("shop", ready)
	equal(t, "endpoints", status.ExposedEndpoints, map[string][]dwr.ExposedEndpoint{"tools": {{Name: "ide", URL: r.Status.MainURL, Attributes: source.Spec.Endpoints["tools"][0].Attributes}}})
	equal(t, "pod additions", status.PodAdditions, r.Status.PodAdditions)
	equal(t, "pull Secrets", status.PodAdditions.PullSecrets, []corev1.LocalObjectReference{{Name: "registry"}})
	equal(t, "owner", r.Spec.Access.Owner, "ana")
	contains(t, strings.Join(status.PodAdditions.Containers[0].Args, " "), "--openshift-service-account=workspace-shop-sa")
	w.loggedNoError()
	w.staysQuiet()

	w.patch(source, `metadata: {annotations: {controller.devfile.io/devworkspace-started: "false"}}`)
	w.awaitDevWorkspace("shop", stopped, "")
	w.awaitChildren(kinds.Route, "shop", 0)
	w.patch(source, `metadata: {annotations: {controller.devfile.io/devworkspace-started: "true"}}`)
	w.accept(w.route("shop", "ide"))
	equal(t, "status after a restart", w.awaitDevWorkspace("shop", ready, ""), status)

	const prefix = "workspace-routing-openshift-oauth.routing.controller.devfile.io/"
	w.patch(source, `metadata: {annotations: {`+prefix+`owner: bo, `+prefix+`groups: "a, b"}}`)
	r = w.until("shop", "has a new owner", func(r *routing) bool { return r.Spec.Access.Owner == "bo" })
	equal(t, "groups", r.Spec.Access.Groups, []string{"a", "b"})

	check(t, w.Delete(t.Context(), source))
	w.awaitChildren(kinds.Service, "shop", 0)
}

func TestADeletedDevWorkspaceIsNotServedAgainFromTheCache(t *testing.T) {
	w := begin(t, openShift)
	source := w.createDevWorkspace("shop", "workspace-routing", nil, web)
	w.accept(w.route("shop", "web"))
	w.awaitDevWorkspace("shop", ready, "")

	// While the source lives, a lost routing is made again.
	lost := w.routing("shop")
	check(t, w.Delete(t.Context(), lost))
	eventually(t, "it has a new route", func() bool {
		routes := w.children(kinds.Route, "shop")
		return len(routes) == 1 && !metav1.IsControlledBy(routes[0], lost)
	})
	w.accept(w.route("shop", "web"))
	w.await("shop", ready)
	w.awaitDevWorkspace("shop", ready, "")
	w.settle()

	defer w.api.freeze("devworkspaceroutings")()
	check(t, w.Delete(t.Context(), source))
	eventually(t, "it has looked twice", func() bool { return w.api.seen("get workspaceroutings") >= 2 })
	equal(t, "routings made", w.api.seen("create workspaceroutings"), 0)
}

func TestDevWorkspaceIsNeitherFailedNorReadyInAPassingFault(t *testing.T) {
	w := begin(t, openShift)
	source := w.createDevWorkspace("shop", "workspace-routing", nil, web)
	w.accept(w.route("shop", "web"))
	w.awaitDevWorkspace("shop", ready, "")

	w.api.failing(http.StatusInternalServerError, "update workspaceroutings")
	w.patch(source, "spec: {"+endpoints(web, api)+"}")
	equal(t, "URLs kept", len(w.awaitDevWorkspace("shop", preparing, "injected fault").ExposedEndpoints["tools"]), 1)

	// The WorkspaceRouting now has the new spec, and still the old Ready.
	w.api.failing(http.StatusInternalServerError, "update workspaceroutings/status")
	w.accept(w.route("shop", "api"))
	throughout(t, 2*time.Second, "it is Preparing", func() bool { return w.devWorkspace("shop").Phase == preparing })
	w.api.inject(nil)
	equal(t, "URLs", len(w.awaitDevWorkspace("shop", ready, "").ExposedEndpoints["tools"]), 2)
}

func TestDevWorkspacesThatWeDoNotServe(t *testing.T) {
	w := begin(t, openShift)
	w.apply("taken", "routingClass: cluster")
	w.createDevWorkspace("theirs", "che", nil, web)
	w.createDevWorkspace("taken", "workspace-routing", nil, web)
	w.createDevWorkspace("restricted", "workspace-routing", map[string]string{"controller.devfile.io/restricted-access": "true"}, web)
	w.createDevWorkspace("wrong", "workspace-routing", nil, `{name: web, targetPort: 70000}`)
	moved := w.createDevWorkspace("moved", "workspace-routing-cluster", nil, web)

	w.awaitDevWorkspace("taken", failed, "belongs to someone else")
	w.awaitDevWorkspace("restricted", failed, "restricted-access")
	w.awaitDevWorkspace("wrong", failed, "targetPort")
	w.awaitDevWorkspace("moved", ready, "")
	w.patch(moved, "spec: {routingClass: workspace-routing-basic}")
	w.route("moved", "web")
	w.patch(moved, "spec: {routingClass: che}")
	w.awaitChildren(kinds.WorkspaceRouting, "", 0)
	equal(t, "another controller's status", w.devWorkspace("theirs"), dwr.Status{})
	equal(t, "the foreign routing's generation", w.routing("taken").Generation, 1)
}
