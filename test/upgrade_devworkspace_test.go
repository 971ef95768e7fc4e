//go:build upgrade

package test

import (
	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/model/dwr"
)

// upgradeDevWorkspace checks that a release's routing gains its DevWorkspace as an owner, and that nothing else changes.
func upgradeDevWorkspace(u *upgrade) {
	t := u.t
	w := u.begin(noRouter, loginOnPaper)
	o := w.newOperated("shop", oidcClass)
	// This class means the same, but its annotations did not count in the release.
	o.annotate(defaultClass, "groups", "strangers")
	o.createSource()
	before, seenByOperator := o.awaitReady(), o.devWorkspace(o.routingName)
	if !u.isFirst {
		o.share("review", shareWithBo)
	}

	u.installToday(w)
	o.until(o.routingName, "has a second owner", func(r *routing) bool { return len(r.OwnerReferences) == 2 })
	after := o.awaitReady()
	equal(t, "the routing", after.UID, before.UID)
	equal(t, "its spec", after.Spec, before.Spec)
	equal(t, "the name", after.Annotations[dwr.AnnotationName], "shop")
	equal(t, "the second owner", after.OwnerReferences[len(after.OwnerReferences)-1].UID, o.workspace.UID)
	// The operator restarts the pod for any change in these.
	status := o.devWorkspace(o.routingName)
	equal(t, "the pod additions", status.PodAdditions, seenByOperator.PodAdditions)
	equal(t, "the URLs", status.ExposedEndpoints, seenByOperator.ExposedEndpoints)

	o.stopWorkspace()
	o.await(o.routingName, stopped)
	o.startWorkspace()
	equal(t, "the routing after a stop and a start", o.awaitReady().UID, before.UID)
	if !u.isFirst {
		o.awaitShare("review", v1alpha1.ShareReady, "")
	}
	w.loggedNoError()
}
