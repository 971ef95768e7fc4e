package test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func TestADevWorkspacesClassGetsAnotherName(t *testing.T) {
	w := beginOperated(t)
	for name, classes := range map[string][2]string{"to-default": {oidcClass, defaultClass}, "from-default": {defaultClass, oidcClass}} {
		from, to := classes[0], classes[1]
		o := w.operate(name, from)
		o.share(name, shareWithBo)
		o.share(name+"-port", "port: 5173")
		before := o.awaitReady()

		// The adapter sees the time between the two sources.
		o.patch(o.workspace, "spec: {routingClass: "+to+"}")
		reads := o.api.seen("get devworkspaces")
		o.deleteSource()
		eventually(t, "the adapter has looked", func() bool { return o.api.seen("get devworkspaces") > reads })
		o.createSource()
		after := o.awaitReady()
		equal(t, "the routing", after.UID, before.UID)
		equal(t, "its generation, which a stop or a change of members would raise", after.Generation, before.Generation)
		equal(t, "the pod additions", o.devWorkspace(o.routingName).PodAdditions, before.Status.PodAdditions)
		equal(t, "the message", o.devWorkspace(o.routingName).Message, "")
		o.settle()
		o.awaitShare(name, v1alpha1.ShareReady, "")
		o.awaitShare(name+"-port", v1alpha1.ShareReady, "")

		o.annotate(to, "users", "di@example.com")
		o.awaitMembers("di@example.com")
		o.awaitDevWorkspace(o.routingName, ready, "no longer count: "+settingKey(from, "users"))
	}

	w.reconfigure(settings{"default_class": "basic"})
	w.staysQuiet()
	equal(t, "the class after the default has changed", w.routing("routing-id-to-default").Status.RoutingClass, "oidc")
	w.loggedNoError()
}

func TestADevWorkspaceWhoseSourceIsNotReplacedIsStopped(t *testing.T) {
	startFirst(t)
	o := beginOperated(t).operate("shop", oidcClass)
	o.share("review", shareWithBo)
	o.patch(o.workspace, "spec: {routingClass: "+defaultClass+"}")
	o.deleteSource()
	before := o.await(o.routingName, stopped)
	o.annotate(defaultClass, "users", "di@example.com")
	o.awaitMembers("di@example.com")

	o.createSource()
	equal(t, "the routing", o.awaitReady().UID, before.UID)
	o.awaitShare("review", v1alpha1.ShareReady, "")
}

func TestADevWorkspaceMovesToADifferentClass(t *testing.T) {
	o := beginOperated(t).operate("shop", oidcClass)
	o.annotate(defaultClass, "groups", "strangers")
	o.awaitDevWorkspace(o.routingName, ready, "no longer count: "+settingKey(defaultClass, "groups"))
	equal(t, "groups from a class that it never had", o.routing(o.routingName).Spec.Access.Groups, nil)
	o.share("review", shareWithBo)

	o.changeClass("workspace-routing-basic")
	o.awaitDevWorkspace(o.routingName, ready, "no longer count: "+settingKey(oidcClass, "owner")+", "+settingKey(oidcClass, "users"))
	r := o.awaitReady()
	equal(t, "the class", r.Status.RoutingClass, "basic")
	equal(t, "access", r.Spec.Access, v1alpha1.Access{})
	o.awaitShareGone("review")
	equal(t, "the route is the new routing's", metav1.IsControlledBy(o.awaitChildren(kinds.Ingress, o.routingName, 1)[0], r), true)
}
