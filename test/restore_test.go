package test

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

const madeFor = "workspacerouting.io/made-for"

var childKinds = kinds.Children(true, false)

// backUp returns objects as a restore would create them: with no UID, owner or status.
func (w *world) backUp(of ...*kinds.Kind) (backup []*unstructured.Unstructured) {
	for _, kind := range of {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GroupVersionKind)
		check(w.t, w.List(w.t.Context(), list, client.InNamespace(w.namespace)))
		for _, item := range list.Items {
			if kind.Role != 0 && item.GetLabels()[v1alpha1.LabelWorkspaceID] == "" {
				continue
			}
			for _, path := range []string{"status", "metadata.uid", "metadata.resourceVersion", "metadata.ownerReferences", "metadata.managedFields", "spec.clusterIP", "spec.clusterIPs"} {
				unstructured.RemoveNestedField(item.Object, strings.Split(path, ".")...)
			}
			backup = append(backup, &item)
		}
	}
	return backup
}

// awaitNoRouting waits until the controller has seen the last routing go. Until then it makes again what the garbage collector takes.
func (w *world) awaitNoRouting() {
	w.t.Helper()
	eventually(w.t, "the controller has no routing left", func() bool {
		m := w.scrape()
		return m.sum("workspace_routing_routings{") == 0 && m.sum("workspace_routing_unanswered_routings{") == 0 &&
			m.sum("controller_runtime_active_workers{") == 0
	})
}

// lose deletes an object, and waits until all that hung on it is gone.
func (w *world) lose(object client.Object) {
	check(w.t, w.Delete(w.t.Context(), object))
	w.awaitNoRouting()
	for _, kind := range childKinds {
		w.awaitChildren(kind, "", 0)
	}
}

// restore leaves out the annotations that are named.
func (w *world) restore(backup []*unstructured.Unstructured, without ...string) {
	for _, object := range backup {
		for _, key := range without {
			unstructured.RemoveNestedField(object.Object, "metadata", "annotations", key)
		}
		check(w.t, w.Create(w.t.Context(), object))
	}
}

// awaitAdoption waits until a routing controls exactly these objects.
func (w *world) awaitAdoption(name string, objects []*unstructured.Unstructured) {
	w.t.Helper()
	want := sets.New[types.UID]()
	for _, object := range objects {
		want.Insert(object.GetUID())
	}
	eventually(w.t, name+" has adopted its children and made no others", func() bool {
		have := sets.New[types.UID]()
		for _, kind := range childKinds {
			have.Insert(uids(w.children(kind, name))...)
		}
		return have.Equal(want)
	})
}

var policyVersion = regexp.MustCompile(`"version":\d+,`)

// everyoneNamed is all the text of a routing's Secret and RoleBindings, but for the policy's version.
func (w *world) everyoneNamed(name string) (text string) {
	for _, object := range append(w.children(kinds.Secret, name), w.children(kinds.RoleBinding, name)...) {
		if secret, ok := object.(*corev1.Secret); ok {
			text += policyVersion.ReplaceAllString(fmt.Sprintf("%s", secret.Data), "")
		} else {
			text += fmt.Sprint(object.(*rbacv1.RoleBinding).Subjects)
		}
	}
	return text
}

func TestARestoredRoutingAdoptsItsChildren(t *testing.T) {
	t.Parallel()
	const shared, ide = "access: {owner: ana@example.com, users: [bo@example.com]}", `{name: "IDE 1", targetPort: 3100, secure: true}`
	for name, without := range map[string][]string{"with today's marks": nil, "as the first release made them": {madeFor}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachLoginClass(t, func(t *testing.T, w *world) {
				w.serve("shop", kinds.Route, 2, shared, endpoints(ide, web, db))
				w.reconfigure(settings{"suffix": "new.example"})
				w.accept(w.awaitChildren(kinds.Route, "shop", 4)...)
				w.metricIs("retiring_objects", 2)
				before, people := w.awaitDegraded("shop", ""), w.everyoneNamed("shop")
				routings, children := w.backUp(kinds.WorkspaceRouting), w.backUp(childKinds...)
				w.lose(before)

				// Someone's copies have every label and annotation of ours.
				var copies []*unstructured.Unstructured
				for _, object := range children {
					copies = append(copies, object.DeepCopy())
					copies[len(copies)-1].SetName("copy-of-" + object.GetName())
				}
				w.restore(copies, without...)
				w.restore(children, without...)
				w.restore(routings)
				w.awaitAdoption("shop", children)
				w.accept(w.children(kinds.Route, "shop")...)
				w.metricIs("retiring_objects", 2)
				after := w.until("shop", "has its URLs", func(r *routing) bool { return r.Status.Phase == ready && maps.Equal(urls(r), urls(before)) })
				equal(t, "pod additions", after.Status.PodAdditions, before.Status.PodAdditions)
				equal(t, "keys and people", w.everyoneNamed("shop"), people)
				w.loggedNoError()

				// What it has adopted, it closes too.
				w.apply("shop", owner, endpoints(ide, secure))
				w.await("shop", preparing)
				contains(t, w.route("shop", "web").Spec.Port.TargetPort.StrVal, "login")
				equal(t, "the removed person is named", strings.Contains(w.everyoneNamed("shop"), "bo@example.com"), false)
				w.apply("shop", "stopped: true", owner, endpoints(ide, secure))
				w.awaitChildren(kinds.Route, "shop", 0)
				w.awaitChildren(kinds.Service, "shop", 0)
				for _, made := range copies {
					now := made.DeepCopy()
					check(t, w.Get(t.Context(), w.key(made.GetName()), now))
					equal(t, "the version of "+made.GetName(), now.GetResourceVersion(), made.GetResourceVersion())
				}
			})
		})
	}
}

func TestOrphansAreAdoptedAndRepaired(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web, api, db))
	before, service, ingress := w.await("shop", ready), w.service("shop"), w.ingress("shop", "web")
	w.kubectl("", "delete", "wr", "shop", "--cascade=orphan")
	w.patch(service.DeepCopy(), `spec: {selector: {app: other}, ports: [{port: 1}]}`)
	w.patch(ingress.DeepCopy(), `spec: {rules: [{host: other.example}]}`)

	// Another routing with the same id has no claim.
	w.apply("twin", "workspaceId: shop", endpoints(web))
	w.await("twin", failed, service.Name)
	check(t, w.Delete(t.Context(), w.routing("twin")))

	// What the spec closes goes even while no patch gets through.
	w.api.failing(http.StatusInternalServerError, "patch services", "patch ingresses")
	w.apply("shop", endpoints(web))
	eventually(t, "the closed orphans are gone", func() bool { return len(w.backUp(kinds.Ingress, kinds.Service)) == 2 })
	w.api.inject(nil)
	equal(t, "URL", w.awaitDegraded("shop", "").Status.MainURL, before.Status.MainURL)
	equal(t, "Service", []string{string(w.service("shop").UID), fmt.Sprint(w.service("shop").Spec.Selector, ports(w.service("shop")))},
		[]string{string(service.UID), "map[app:workspace] [TCP 8080>8080]"})
	equal(t, "Ingress", []string{string(w.ingress("shop", "web").UID), w.ingress("shop", "web").Spec.String()}, []string{string(ingress.UID), ingress.Spec.String()})
	w.staysQuiet()
}

func TestARoutingThatOrphansItsChildrenAdoptsNone(t *testing.T) {
	w := begin(t, kubernetes, noRouter)
	w.apply("shop", endpoints(web))
	w.await("shop", ready)
	w.settle()
	defer w.api.freeze("workspaceroutings")()
	w.kubectl("", "delete", "wr", "shop", "--cascade=orphan")
	eventually(t, "it has looked twice", func() bool { return w.api.seen("get workspaceroutings") >= 2 })
	equal(t, "writes", w.writes(), nil)
}

func TestARestoredRoutingKeepsTheLoginThatItGotByDefault(t *testing.T) {
	t.Parallel()
	const record = "workspacerouting.io/default-class"
	for name, restore := range map[string]func(w *world, routings, children []*unstructured.Unstructured){
		"alone": func(w *world, routings, _ []*unstructured.Unstructured) { w.restore(routings) },
		"from the first release, after its children": func(w *world, routings, children []*unstructured.Unstructured) {
			w.restore(children, madeFor)
			w.restart()
			w.restore(routings, record)
		},
		"from the first release, before its children": func(w *world, routings, children []*unstructured.Unstructured) {
			w.restore(routings, record)
			w.await("shop", preparing)
			w.restore(slices.DeleteFunc(children, func(o *unstructured.Unstructured) bool { return o.GetKind() != "Secret" }), madeFor)
			w.until("shop", "has its class", func(r *routing) bool { return r.Status.RoutingClass == "oidc" })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := begin(t, openShift, settings{"default_class": "oidc", "oidc.login_url": "https://login.example.com", "oidc.image": "example.com/sidecar:1"})
			equal(t, "writes at the start, for the signing key", w.writes(), []string{"create secrets"})
			w.apply("shop", owner, endpoints(secure))
			r := w.await("shop", preparing)
			equal(t, "writes", w.writes(), []string{
				"create networkpolicies", "create routes", "create secrets", "create services", "patch workspaceroutings", "update workspaceroutings/status",
			})
			routings, children := w.backUp(kinds.WorkspaceRouting), w.backUp(childKinds...)
			w.lose(r)
			w.reconfigure(settings{"default_class": "basic"})

			restore(w, routings, children)
			r = w.await("shop", preparing)
			equal(t, "class and record", []string{r.Status.RoutingClass, r.Annotations[record]}, []string{"oidc", "oidc"})
			contains(t, w.route("shop", "web").Spec.Port.TargetPort.StrVal, "login")
		})
	}
}

func TestARestoredDevWorkspaceIsReady(t *testing.T) {
	w := begin(t, openShift)
	source := w.createDevWorkspace("shop", "workspace-routing", nil, web, db)
	w.accept(w.route("shop", "web"))
	before := w.awaitDevWorkspace("shop", ready, "")
	parents, children := w.backUp(kinds.WorkspaceRouting, kinds.DevWorkspaceRouting), w.backUp(childKinds...)
	w.lose(source)

	w.restore(children)
	w.restore(parents)
	w.awaitAdoption("shop", children)
	w.accept(w.route("shop", "web"))
	equal(t, "status", w.awaitDevWorkspace("shop", ready, ""), before)
	equal(t, "the adopted routing", uids(w.awaitChildren(kinds.WorkspaceRouting, "shop", 1)), []types.UID{parents[0].GetUID()})
	w.loggedNoError()
}

func TestARestoredEtcdIsNoticed(t *testing.T) {
	t.Parallel()
	// The test stops the API server and etcd.
	w := prepare(t, ownCluster(t, false, localcluster.Options{}), noRouter)
	restore := must(w.BackUpEtcd())(t)
	w.start()
	// The restored cluster will be far from reaching these versions again.
	for i := range 300 {
		check(t, w.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: w.meta(fmt.Sprint("filler-", i))}))
	}
	w.apply("lost", endpoints(web))
	w.await("lost", ready)
	w.reconfigure(settings{"suffix": "lost.example"})

	w.api.down()
	check(t, restore())
	// A refusal from an API server that is still starting would make the controller list again anyway.
	for _, kind := range append(kinds.Children(false, false), kinds.WorkspaceRouting, kinds.ConfigMap) {
		eventually(t, "the API server serves "+kind.Resource, func() bool {
			watch, err := w.Watch(t.Context(), kind.NewList())
			if err == nil {
				watch.Stop()
			}
			return err == nil
		})
	}
	w.api.up()
	w.apply("new", endpoints(web))
	w.until("new", "is served under the restored config", func(r *routing) bool { return strings.HasSuffix(r.Status.MainURL, localcluster.Suffix) })
	w.metricIs(`routings{class="basic",phase="Ready"}`, 1)
	contains(t, w.controller.Log(), "gone back in time")
}
