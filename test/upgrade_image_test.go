//go:build upgrade

package test

// upgradeImageAlone runs today's controller with the release's CRDs and rights.
func upgradeImageAlone(u *upgrade) {
	t := u.t
	w := u.begin(noRouter, settings{
		"tls": "router", "default_class": "oidc", "grace_period": "1h", "oidc.login_url": "https://login.example.com", "oidc.image": "example.com/sidecar:1",
	})
	const owner, ide, ssh = "access: {owner: ana@example.com}", "{name: ide, targetPort: 3100, secure: true}", "{name: ssh, targetPort: 22, protocol: tcp, secure: true}"
	w.apply("shop", owner, endpoints(ide))
	w.apply("paused", owner, endpoints(ide))
	w.apply("shell", owner, endpoints(web, ssh))
	w.patch(w.await("paused", ready), "spec: {stopped: true}")
	w.await("paused", stopped)
	// The first release refuses a secure tcp endpoint, and gives its pod no sidecar.
	shellPhase := ready
	if u.isFirst {
		shellPhase = failed
	}
	shellBefore := w.await("shell", shellPhase).Status
	before := w.await("shop", ready).Status

	w.controller.Stop()
	w.program = today.program(t)
	w.start()
	w.apply("new", owner, endpoints(ide))
	w.createDevWorkspace("dev", "workspace-routing-basic", nil, web)
	w.await("new", ready)
	w.awaitDevWorkspace("dev", ready, "")
	w.awaitResync()
	after := w.await("shop", ready).Status
	equal(t, "the URL", after.MainURL, before.MainURL)
	equal(t, "the pod additions", after.PodAdditions, before.PodAdditions)
	equal(t, "those of a pod with a secure tcp endpoint", w.await("shell", shellPhase).Status.PodAdditions, shellBefore.PodAdditions)
	if u.isFirst {
		equal(t, "those of a pod that had no sidecar", shellBefore.PodAdditions, nil)
		contains(t, w.controller.Log(), "the CRD workspaceshares", "patch on workspaceroutings", "get on devworkspaces")
	}
	w.loggedNoError()
	w.settle()
}
