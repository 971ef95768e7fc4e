package test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/share"
)

func TestARestartThatTheControllerMissesClosesPorts(t *testing.T) {
	w := begin(t, kubernetes, noRouter, loginOnPaper, settings{"grace_period": "1h"})
	w.apply("shop", owner, endpoints(secure))
	w.await("shop", ready)
	edit := func(spec string) { w.patch(w.routing("shop"), "spec: "+spec) }
	w.createShare("review", "shop", shareWithBo)
	w.createShare("port", "shop", "port: 5173")
	w.awaitShare("port", v1alpha1.ShareReady, "")

	// Passes cannot keep up with these edits, but the watch delivers each.
	for i := range 20 {
		edit(fmt.Sprintf("{access: {users: [user-%d@example.com]}}", i))
	}
	w.awaitPolicy("user-19@example.com", true)
	w.settle()
	w.awaitShare("port", v1alpha1.ShareReady, "")

	w.controller.Kill()
	edit("{access: {users: [cy@example.com]}}")
	w.start()
	w.awaitPolicy("cy@example.com", true)
	w.settle()
	w.awaitShare("port", v1alpha1.ShareReady, "")
	w.awaitPolicy("5173", true)

	w.createShare("released", "shop", "port: 3000")
	w.awaitShare("released", v1alpha1.ShareReady, "")
	w.controller.Kill()
	w.patch(w.shareNamed("released"), "metadata: {annotations: {"+share.AnnotationGeneration+": null}}")
	edit("{stopped: true}")
	edit("{stopped: false, access: {users: [di@example.com], groups: [team]}}")
	w.start()
	areClosed := func() {
		t.Helper()
		w.settle()
		w.awaitShare("port", v1alpha1.ShareFailed, "may have been stopped and started")
		w.awaitShare("released", v1alpha1.ShareFailed, "may have been stopped and started")
		w.awaitShare("review", v1alpha1.ShareReady, "")
		w.awaitChildren(kinds.Ingress, "shop", 1)
		w.awaitPolicy(`"closes"`, false)
	}
	areClosed()
	edit("{access: {users: [ed@example.com]}}")
	w.awaitPolicy("ed@example.com", true)
	areClosed()

	// Whether or not a pass sees this stop, the port ends up closed.
	w.createShare("again", "shop", "port: 5173")
	w.awaitShare("again", v1alpha1.ShareReady, "")
	w.awaitPolicy(`"closes"`, true)
	edit("{stopped: true}")
	edit("{stopped: false}")
	w.await("shop", ready)
	w.settle()
	w.awaitPolicy(`"closes"`, false)
	w.awaitChildren(kinds.Ingress, "shop", 1)
	w.loggedNoError()
}

func TestADevWorkspacesMissedRestartClosesPorts(t *testing.T) {
	w := begin(t, openShift, loginOnPaper)
	workspace := &dwr.DevWorkspace{ObjectMeta: w.meta("shop")}
	workspace.Annotations = map[string]string{"workspace-routing-oidc.routing.controller.devfile.io/owner": "ana@example.com"}
	check(t, w.Create(t.Context(), workspace))
	source := &dwr.DevWorkspaceRouting{ObjectMeta: w.meta("shop"), Spec: dwr.Spec{
		DevWorkspaceID: "shop", RoutingClass: "workspace-routing-oidc", PodSelector: map[string]string{"app": "shop"},
		Endpoints: map[string]v1alpha1.EndpointList{"tools": {{Name: "web", TargetPort: 80, Secure: true}}},
	}}
	source.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(workspace, kinds.DevWorkspace.GroupVersionKind)}
	check(t, w.Create(t.Context(), source))
	w.accept(w.route("shop", "web"))
	w.await("shop", ready)
	w.createShare("port", "shop", "port: 5173")
	w.awaitPolicy(`"closes"`, true)

	w.patch(workspace, "spec: {started: true}")
	w.until("shop", "has the new generation", func(r *routing) bool { return r.Annotations["workspacerouting.io/devworkspace-generation"] == "2" })
	w.settle()
	w.awaitPolicy(`"closes"`, true)

	w.controller.Kill()
	w.patch(workspace, "spec: {started: false}")
	w.patch(workspace, "spec: {started: true}")
	w.start()
	w.awaitShare("port", v1alpha1.ShareFailed, "may have been stopped and started")
	w.awaitPolicy(`"closes"`, false)
	w.loggedNoError()
}
