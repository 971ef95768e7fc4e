package test

import (
	"fmt"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

const classParamsCRD = `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ingressclassparams.eks.amazonaws.com},
 spec: {group: eks.amazonaws.com, scope: Cluster, names: {kind: IngressClassParams, plural: ingressclassparams},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

func TestNoNewIngressWhereEachWouldGetAPaidBalancer(t *testing.T) {
	t.Parallel()
	// An install from an earlier release may name another profile.
	w := prepare(t, kubernetes, noRouter, settings{
		"router": "aws-alb", "tls": "router", "oidc.image": "example.com/image", "oidc.login_url": "https://login.example.com",
	})
	w.kubectl(classParamsCRD, "apply", "-f", "-")
	w.kubectl("", "wait", "--for=condition=Established", "crd/ingressclassparams.eks.amazonaws.com")
	setParams := func(spec string) {
		w.kubectl(fmt.Sprintf("---\n{apiVersion: eks.amazonaws.com/v1, kind: IngressClassParams, metadata: {name: %s}, spec: %s}", w.namespace, spec), "apply", "-f", "-")
	}
	setParams("{scheme: internal}")
	w.kubectl(fmt.Sprintf(`---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: %[1]s},
 spec: {controller: eks.amazonaws.com/alb, parameters: {apiGroup: eks.amazonaws.com, kind: IngressClassParams, name: %[1]s}}}`, w.namespace), "create", "-f", "-")
	w.configure(settings{"ingress.class": w.namespace})

	// With an earlier release's RBAC, the controller serves as that release did.
	w.api.failing(http.StatusForbidden, "get ingressclassparams")
	w.start()
	contains(t, w.controller.Log(), "may get a paid load balancer")
	w.apply("shop", "routingClass: oidc", owner, endpoints(secure))
	url := w.await("shop", ready).Status.MainURL

	w.api.inject(nil)
	w.restart()
	served := w.awaitDegraded("shop", v1alpha1.ReasonBalancerPerRoute)
	equal(t, "the phase and URL", []string{string(served.Status.Phase), served.Status.MainURL}, []string{string(ready), url})
	contains(t, degraded(served).Message, "ask your admin to set spec.group.name")
	w.apply("new", endpoints(web))
	w.await("new", preparing, "paid load balancer", "spec.group.name")
	w.createShare("port", "shop", "port: 3000")
	w.awaitShare("port", v1alpha1.SharePreparing, "paid load balancer")

	// The route of a URL that is being served is still repaired.
	old := w.ingress("shop", "web")
	check(t, w.Delete(t.Context(), old))
	eventually(t, "the Ingress is back", func() bool { return w.ingress("shop", "web").UID != old.UID })
	w.settle()
	equal(t, "Ingresses", len(w.children(kinds.Ingress, "")), 1)

	setParams("{group: {name: workspaces}}")
	// Any edit makes the controller read the class again, as it otherwise does within a minute.
	w.patch(&corev1.ConfigMap{ObjectMeta: w.meta(localcluster.Name)}, "metadata: {labels: {read: again}}")
	w.await("new", ready)
	w.awaitShare("port", v1alpha1.ShareReady, "")
	equal(t, "the URL", w.awaitDegraded("shop", "").Status.MainURL, url)

	// On Azure's gateway nothing makes Ingresses share a frontend, so even a move is held back.
	w.configure(w.ingressClass("alb.networking.azure.io/alb-controller"), settings{"router": "auto"})
	moving := w.awaitDegraded("new", v1alpha1.ReasonMoveStalled)
	contains(t, degraded(moving).Message, "set cluster.routing.platform to gateway")
	equal(t, "the profile and the routes", fmt.Sprint(moving.Status.Router, " ", len(exposed(moving, "web").Routes)), "azure-alb 1")
}
