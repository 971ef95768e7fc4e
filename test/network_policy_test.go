package test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

func TestASecondRoutingNamesThePolicyThatBlocksIt(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"tls": "router", "oidc.image": "example.com/image", "oidc.login_url": "https://login.example.com"})
	const metrics = "{name: metrics, targetPort: 9100}"
	pod := &corev1.Pod{ObjectMeta: w.meta("pod"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}}
	pod.Labels = map[string]string{"app": "workspace", "tier": "tools"}
	check(t, w.Create(t.Context(), pod))
	w.patchStatus(pod, `{conditions: [{type: Ready, status: "True"}]}`)
	w.apply("second", endpoints(metrics))
	w.apply("by-tier", "podSelector: {tier: tools}", endpoints("{name: db, targetPort: 5432, protocol: tcp, exposure: internal}"))
	equal(t, "the message while the pod has no policy", w.await("second", ready).Status.Message, "")

	w.apply("shop", "routingClass: oidc", owner, endpoints(secure))
	policy := w.awaitChildren(kinds.NetworkPolicy, "shop", 1)[0].GetName()
	blocked := func() {
		t.Helper()
		w.await("second", ready, "NetworkPolicy "+policy+" does not allow port 9100", "move this endpoint into WorkspaceRouting shop")
	}
	unblocked := func() {
		t.Helper()
		w.until("second", "is not blocked", func(r *routing) bool { return r.Status.Phase == ready && r.Status.Message == "" })
	}
	blocked()
	equal(t, "the protected routing's message", w.await("shop", ready).Status.Message, "")

	// Only the pod's labels show that this routing is blocked too.
	w.await("by-tier", ready)
	report, _ := w.command("", "doctor", "--kubeconfig", w.Kubeconfig, "-n", w.namespace, "by-tier")
	contains(t, strings.Join(strings.Fields(report), " "), "WARNING NetworkPolicy "+policy+" selects pod pod, and no policy allows its port 5432", "into WorkspaceRouting shop")

	w.apply("shop", "routingClass: oidc", owner, endpoints(secure, metrics))
	unblocked()
	w.apply("shop", "routingClass: oidc", owner, endpoints(secure))
	blocked()
	w.kubectl("", "delete", "wr", "shop")
	unblocked()
}

func TestDoctorNamesAPolicyThatClosesTheSidecarsPort(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"tls": "router", "network_policy": "false", "oidc.image": "example.com/image", "oidc.login_url": "https://login.example.com"})
	w.kubectl("---\n{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}, policyTypes: [Ingress]}}", "apply", "-f", "-")
	w.apply("shop", "routingClass: oidc", owner, endpoints(secure))
	additions := w.await("shop", ready).Status.PodAdditions
	pod := &corev1.Pod{ObjectMeta: w.meta("pod"), Spec: corev1.PodSpec{Containers: additions.Containers, Volumes: additions.Volumes}}
	pod.Labels = map[string]string{"app": "workspace"}
	check(t, w.Create(t.Context(), pod))
	w.patchStatus(pod, `{conditions: [{type: Ready, status: "True"}]}`)
	report, _ := w.command("", "doctor", "--kubeconfig", w.Kubeconfig, "-n", w.namespace, "shop")
	contains(t, strings.Join(strings.Fields(report), " "), "WARNING NetworkPolicy deny selects pod pod, and no policy allows its port 14180")
}
