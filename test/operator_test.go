package test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// neverFailed watches a DevWorkspaceRouting until stop is called.
func (w *world) neverFailed(name string) (stop func()) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kinds.DevWorkspaceRouting.GroupVersionKind)
	changes := must(w.Watch(w.t.Context(), list, client.InNamespace(w.namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}))(w.t)
	var watching sync.WaitGroup
	watching.Go(func() {
		for change := range changes.ResultChan() {
			var source dwr.DevWorkspaceRouting
			if object, ok := change.Object.(*unstructured.Unstructured); ok {
				if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &source); err != nil {
					w.t.Error(err)
				}
			}
			if source.Name == name && source.Status.Phase == failed {
				w.t.Errorf("the operator would have stopped %s: %s", name, source.Status.Message)
			}
		}
	})
	return func() {
		changes.Stop()
		watching.Wait()
	}
}

func TestOnlyAFailedThatLastsReachesTheOperator(t *testing.T) {
	startFirst(t)
	w := begin(t, openShift, settings{"settle_time": "0s"})
	w.createDevWorkspace("wrong", "workspace-routing-openshift-oauth", nil, secure)
	w.createDevWorkspace("shop", "workspace-routing", nil, web)
	route := w.route("shop", "web")
	w.accept(route)
	before := w.awaitDevWorkspace("shop", ready, "")
	reject := func() { w.patchStatus(route, "{ingress: ["+report(route.Spec.Host, "default", "False")+"]}") }

	stop := w.neverFailed("shop")
	reject()
	w.await("shop", failed)
	equal(t, "URLs meanwhile", w.awaitDevWorkspace("shop", preparing, "HostAlreadyClaimed").ExposedEndpoints, before.ExposedEndpoints)
	w.accept(route)
	w.awaitDevWorkspace("shop", ready, "")
	w.configure(settings{"allowed_classes": "openshift-oauth", "default_class": "openshift-oauth"})
	w.awaitDevWorkspace("shop", preparing, "not allowed")
	w.configure(settings{"allowed_classes": ""})
	w.awaitDevWorkspace("shop", ready, "")
	stop()
	equal(t, "a workspace that cannot start is told at once", w.devWorkspace("wrong").Phase, failed)

	rejected := time.Now()
	reject()
	if w.awaitDevWorkspace("shop", failed, "HostAlreadyClaimed"); time.Since(rejected) < 30*time.Second {
		t.Errorf("Failed after %s", time.Since(rejected))
	}
}

func TestAWorkspaceThatLeavesTheOperatorsOwnClass(t *testing.T) {
	// The garbage collector must not act before the test does, and cannot be paused for one namespace. This cluster has none.
	w := begin(t, ownCluster(t, false, localcluster.Options{CRDs: []string{*devWorkspaceCRD}}), noRouter)
	old := w.createDevWorkspace("shop", "basic", nil, db)
	held := &corev1.Service{ObjectMeta: w.meta("db"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 5432}}}}
	held.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(old, kinds.DevWorkspaceRouting.GroupVersionKind)}
	check(t, w.Create(t.Context(), held))
	w.apply("other", endpoints(db))
	w.await("other", failed, "belongs to DevWorkspaceRouting shop")
	check(t, w.Delete(t.Context(), w.routing("other")))

	check(t, w.Delete(t.Context(), old))
	w.createDevWorkspace("shop", "workspace-routing", nil, db)
	w.await("shop", preparing, "waiting for an earlier Service db")
	check(t, w.Delete(t.Context(), held))
	w.awaitDevWorkspace("shop", ready, "")
}

func TestTheDevWorkspacesOwnAnnotationsCount(t *testing.T) {
	const prefix = "workspace-routing-openshift-oauth.routing.controller.devfile.io/"
	w := begin(t, openShift)
	annotations := map[string]string{prefix + "owner": "ana", prefix + "users": "bo", prefix + "groups": "team"}
	// The operator copies nothing for a workspace that got its class by default.
	for name, copied := range map[string]map[string]string{"named": annotations, "by-default": nil} {
		workspace := &dwr.DevWorkspace{ObjectMeta: w.meta(name)}
		workspace.Annotations = annotations
		check(t, w.Create(t.Context(), workspace))
		source := &dwr.DevWorkspaceRouting{ObjectMeta: w.meta(name), Spec: dwr.Spec{
			DevWorkspaceID: name, RoutingClass: "workspace-routing-openshift-oauth", PodSelector: map[string]string{"app": name},
			Endpoints: map[string]v1alpha1.EndpointList{"tools": {{Name: "web", TargetPort: 80, Secure: true}}},
		}}
		source.Annotations, source.OwnerReferences = copied, []metav1.OwnerReference{*metav1.NewControllerRef(workspace, kinds.DevWorkspace.GroupVersionKind)}
		check(t, w.Create(t.Context(), source))
		w.accept(w.route(name, "web"))
		w.awaitDevWorkspace(name, ready, "")
		contains(t, w.everyoneNamed(name), "ana", "bo", "team")

		w.patch(workspace, "metadata: {annotations: {"+prefix+"users: null, "+prefix+"groups: null}}")
		r := w.until(name, "has lost its guests", func(r *routing) bool { return len(r.Spec.Access.Users) == 0 })
		equal(t, "access", r.Spec.Access, v1alpha1.Access{Owner: "ana"})
		equal(t, "subjects", len(w.children(kinds.RoleBinding, name)[0].(*rbacv1.RoleBinding).Subjects), 1)

		// As after a restore. The operator's stale copy does not count again.
		w.patch(source, "metadata: {ownerReferences: null}")
		w.patch(workspace, "metadata: {annotations: {"+prefix+"owner: cy}}")
		r = w.until(name, "has a new owner", func(r *routing) bool { return r.Spec.Access.Owner != "ana" })
		equal(t, "access without an owner reference", r.Spec.Access, v1alpha1.Access{Owner: "cy"})
	}
	w.staysQuiet()
	w.loggedNoError()
}

func TestARunningPodsPortsDoNotMove(t *testing.T) {
	w := begin(t, openShift, settings{"default_class": "openshift-oauth"})
	second := `{name: zed, targetPort: 3100, secure: true}`
	before := w.serve("shop", kinds.Route, 2, owner, endpoints(secure, second)).Status.PodAdditions.Containers[1]
	w.reconfigure(settings{"idle_timeout": "2h"})
	w.apply("shop", owner, endpoints(second))
	equal(t, "the sidecar that stays", w.await("shop", ready).Status.PodAdditions.Containers, []corev1.Container{before})
	equal(t, "allowed ports", w.allowedPorts(), []int{int(before.Ports[0].ContainerPort)})

	w.apply("shop", "stopped: true", owner, endpoints(second))
	w.await("shop", stopped)
	w.apply("shop", owner, endpoints(second))
	contains(t, fmt.Sprint(w.await("shop", ready).Status.PodAdditions.Containers[0].Args), "--upstream-timeout=2h0m0s")
}

func TestDoctorFindsASharedServiceAccount(t *testing.T) {
	w := begin(t, openShift, settings{"default_class": "openshift-oauth"})
	account := &corev1.ServiceAccount{ObjectMeta: w.meta("shared")}
	for _, name := range []string{"first", "second"} {
		account.Annotations = w.serve(name, kinds.Route, 1, "serviceAccountName: shared", owner, endpoints(secure)).Status.PodAdditions.ServiceAccountAnnotations
	}
	check(t, w.Create(t.Context(), account))
	for name, want := range map[string]string{"first": "BROKEN  account       ServiceAccount shared is shared with routing second", "second": "WARNING account"} {
		output, _ := w.command("", "doctor", "--kubeconfig", w.Kubeconfig, "-n", w.namespace, name)
		contains(t, output, want)
	}
}
