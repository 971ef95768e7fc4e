//go:build upgrade

package test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
)

// startInjector installs a tree's injector, and waits until the webhook admits a pod of the routing "shop".
func (i *injecting) startInjector(from tree) {
	t := i.t
	must(i.Kubectl(t.Context(), "", "apply", "--server-side", "-f", from.path(t, "deploy/injector.yaml")))(t)
	i.leadTo(0)
	i.program = from.program(t)
	kubeconfig := i.kubeconfig(must(i.As(t.Context(), localcluster.Name, localcluster.Name+"-injector"))(t))
	i.replicas[0] = i.spawn("injector", "--kubeconfig", kubeconfig, "--listen", i.addresses[0], "--health-probe-bind-address=0")
	eventually(t, "the webhook is in force", func() bool {
		pod := i.releasedPod("probe")
		return i.dryRun(pod) == nil && len(pod.Spec.InitContainers)+len(pod.Spec.Containers) > 1
	})
}

// releasedPod spells out the label that users' manifests have.
func (i *injecting) releasedPod(name string) *corev1.Pod {
	pod := i.pod(name, "shop")
	pod.Labels = map[string]string{"app": "shop", "workspacerouting.io/inject": "true"}
	return pod
}

// mountSidecarSecret plays the kubelet: it writes the Secret that the pod's sidecar mounts into a directory.
func (w *world) mountSidecarSecret(pod *corev1.Pod, directory string) {
	mount := pod.Spec.Containers[1].VolumeMounts[0]
	volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
	var secret corev1.Secret
	check(w.t, w.Get(w.t.Context(), w.key(volume.Secret.SecretName), &secret))
	for file, data := range secret.Data {
		path := filepath.Join(directory, file)
		check(w.t, os.WriteFile(path+".new", data, 0o600))
		check(w.t, os.Rename(path+".new", path))
	}
}

// upgradeInjector upgrades around a pod that the release's injector has given its sidecar and its URLs.
func upgradeInjector(u *upgrade) {
	t, l := u.t, u.beginLogins(settings{"url_file": "true"})
	apply := func(user string) string {
		l.apply("shop", "podSelector: {app: shop}", "access: {owner: ana@example.com, users: ["+user+"]}",
			endpoints(fmt.Sprintf("{name: ide, targetPort: %d, secure: true, attributes: {type: main}}", l.appPort), api))
		return l.await("shop", ready).Status.MainURL
	}
	ide := apply("bo@example.com")
	l.apply("shell", "podSelector: {app: shell}", owner, endpoints(tcpEndpoint("ssh", 22)))
	tunnel := urls(l.await("shell", ready))["ssh"]
	i := &injecting{world: l.world}
	i.addresses[0], _ = freeAddress(t)
	i.set(nil)
	i.startInjector(u.tree)
	pod, directory := i.releasedPod("shop"), t.TempDir()
	check(t, i.Create(t.Context(), pod))
	asAdmitted := pod.DeepCopy()
	equal(t, "the URL in the pod's variable", variable(pod, "WORKSPACE_URL"), ide)
	i.patchStatus(pod, `{conditions: [{type: Ready, status: "True"}]}`)
	l.mountSidecarSecret(pod, directory)
	port := l.startSidecar(directory)
	for _, service := range l.children(kinds.Service, "shop") {
		check(t, l.Back(t.Context(), service.(*corev1.Service), func(corev1.ServicePort) int { return port }))
	}
	awaitCode(t, l.httpClient(), ide, http.StatusUnauthorized)
	bo := l.browser()
	appSaw(t, l.open(bo, ide, person("bo")))
	webhook := i.webhook()
	shell := i.pod("shell", "shell")
	check(t, i.Create(t.Context(), shell))
	i.patchStatus(shell, `{conditions: [{type: Ready, status: "True"}]}`)

	u.upgradeLogins(l)
	i.replicas[0].Kill()
	// The install file leads the webhook to a Service, and the API server refuses one that has a URL as well.
	must(i.Kubectl(t.Context(), "", "patch", "mutatingwebhookconfiguration", webhook.Name, "--type=json", "--patch", fmt.Sprintf(
		`[{op: remove, path: /webhooks/0/clientConfig/url}, {op: add, path: /webhooks/0/clientConfig/service, value: {namespace: %s, name: %s}}]`,
		localcluster.Name, webhook.Name)))(t)
	i.startInjector(today)

	// Replicas of both versions serve during a rollout, so the stored certificate has to stay.
	equal(t, "the webhook's CA bundle", string(i.webhook().Webhooks[0].ClientConfig.CABundle), string(webhook.Webhooks[0].ClientConfig.CABundle))
	running := &corev1.Pod{}
	check(t, i.Get(t.Context(), i.key("shop"), running))
	equal(t, "the running pod", running, pod)
	next, copied := i.releasedPod("next"), i.releasedPod("copied")
	copied.Annotations, copied.Spec = asAdmitted.DeepCopy().Annotations, *asAdmitted.Spec.DeepCopy()
	for _, made := range []*corev1.Pod{next, copied} {
		check(t, i.dryRun(made))
		// A new pod differs only in its sidecar's place and CPU request.
		sidecar := sidecarOf(t, made)
		sidecar.RestartPolicy, sidecar.Resources.Requests[corev1.ResourceCPU] = nil, *sidecarOf(t, asAdmitted).Resources.Requests.Cpu()
		app := made.Spec.Containers[0]
		if len(made.Spec.InitContainers) > 0 {
			// The app declares a native sidecar's port, and the annotation records that.
			sidecar.Ports, app.Ports = app.Ports, nil
			made.Annotations[inject.Annotation] = strings.Replace(made.Annotations[inject.Annotation], `,"ports":["login-proxy"]`, "", 1)
		}
		made.Spec.InitContainers, made.Spec.Containers = nil, []corev1.Container{app, *sidecar}
		equal(t, "the spec of the pod "+made.Name, made.Spec, asAdmitted.Spec)
		equal(t, "the annotations of the pod "+made.Name, made.Annotations, asAdmitted.Annotations)
	}
	// doctor would ask for a restart if it took the pod's additions for stale.
	for _, name := range []string{"shop", "shell"} {
		report, _ := i.command("", "doctor", "--kubeconfig", i.Kubeconfig, "-n", i.namespace, "--router-ca-file", l.newConsole().caFile, name)
		contains(t, strings.Join(strings.Fields(report), " "), "ok pod additions merged")
	}
	// A workspace with only a tunnel gains a main URL in its status, and not in its pods.
	equal(t, "the main URL of a tunnel", l.await("shell", ready).Status.MainURL, tunnel)
	nextShell := i.pod("next-shell", "shell")
	check(t, i.dryRun(nextShell))
	equal(t, "the variables of its next pod", nextShell.Spec.Containers[0].Env, shell.Spec.Containers[0].Env)

	equal(t, "whom the app sees", []string{userAt(t, fetch(bo, ide)), userAt(t, l.open(l.browser(), ide, person("ana")))}, []string{"bo@example.com", "ana@example.com"})
	equal(t, "the URL", apply("cy@example.com"), ide)
	l.mountSidecarSecret(pod, directory)
	awaitCode(t, bo, ide, http.StatusForbidden)
	l.loggedNoError()
}
