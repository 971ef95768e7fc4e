package test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/injector"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
	"github.com/workspace-routing/workspace-routing/internal/model/inject"
	"github.com/workspace-routing/workspace-routing/internal/model/kinds"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
)

// injecting is a world with a cluster of its own, since the webhook has a fixed name and acts on every namespace.
type injecting struct {
	*world
	replicas [2]*localcluster.Process
	// addresses are those of the replicas. The webhook leads to one at a time.
	addresses [2]string
}

func beginInjecting(t *testing.T, openShift bool, flags ...string) *injecting {
	t.Parallel()
	i := &injecting{world: prepare(t, ownCluster(t, false, localcluster.Options{OpenShift: openShift}), noRouter)}
	file := map[string]string{clusterScope: "injector.yaml", namespaceScope: "injector-namespaces.yaml"}[*scope]
	must(i.Kubectl(t.Context(), "", "apply", "--server-side", "-f", "../deploy/"+file))(t)
	i.set(settings{"tls": "router", "oidc.login_url": "https://login.example.com", "oidc.image": "example.com/sidecar:1"})
	kubeconfig := i.kubeconfig(must(i.As(t.Context(), localcluster.Name, injector.Name))(t))
	for n := range i.addresses {
		i.addresses[n], _ = freeAddress(t)
	}
	i.leadTo(0)
	for n, address := range i.addresses {
		probes, _ := freeAddress(t)
		i.replicas[n] = i.spawn(append([]string{"injector", "--kubeconfig", kubeconfig, "--listen", address, "--health-probe-bind-address", probes}, flags...)...)
		awaitCode(t, http.DefaultClient, "http://"+probes+"/readyz", http.StatusOK)
	}
	i.apply("probe", "podSelector: {app: probe}")
	eventually(t, "the webhook is in force", func() bool {
		pod := i.pod("probe", "probe")
		return i.Create(t.Context(), pod, client.DryRunAll) == nil && pod.Annotations[inject.Annotation] != ""
	})
	return i
}

// set configures the test's controller, and the injector in the installed namespace.
func (i *injecting) set(s settings) {
	i.configure(s)
	check(i.t, i.Configure(i.t.Context(), localcluster.Name, i.data))
}

func (i *injecting) leadTo(replica int) {
	patch := fmt.Sprintf(`{"webhooks": [{"name": %q, "clientConfig": {"service": null, "url": "https://%s/"}}]}`, i.webhook().Webhooks[0].Name, i.addresses[replica])
	check(i.t, i.Patch(i.t.Context(), i.webhook(), client.RawPatch(types.StrategicMergePatchType, []byte(patch))))
}

func (i *injecting) webhook() *admissionv1.MutatingWebhookConfiguration {
	configuration := &admissionv1.MutatingWebhookConfiguration{}
	check(i.t, i.Get(i.t.Context(), client.ObjectKey{Name: injector.Name}, configuration))
	return configuration
}

// pod has the label, and meets the restricted profile.
func (i *injecting) pod(name, app string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: i.meta(name), Spec: corev1.PodSpec{
		SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
		Containers: []corev1.Container{{Name: "app", Image: "app", SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		}}},
	}}
	pod.Labels = map[string]string{"app": app, inject.Label: "true"}
	return pod
}

func (i *injecting) dryRun(pod *corev1.Pod) error {
	return i.Create(i.t.Context(), pod, client.DryRunAll)
}

// sidecarOf returns the sidecar of class oidc, whether it is a native one or not.
func sidecarOf(t *testing.T, pod *corev1.Pod) *corev1.Container {
	t.Helper()
	all := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	at := slices.IndexFunc(all, func(c corev1.Container) bool { return c.Name == access.Container })
	if at < 0 {
		t.Fatalf("pod %s has no sidecar", pod.Name)
	}
	return &all[at]
}

func variable(pod *corev1.Pod, name string) string {
	env := pod.Spec.Containers[0].Env
	if at := slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == name }); at >= 0 {
		return env[at].Value
	}
	return ""
}

func TestOneLabelMakesAPodAWorkspace(t *testing.T) {
	i := beginInjecting(t, false)
	must(i.Kubectl(t.Context(), "", "label", "namespace", i.namespace, "pod-security.kubernetes.io/enforce=restricted"))(t)
	contains(t, fmt.Sprint(i.dryRun(i.pod("early", "workspace"))), "no WorkspaceRouting in namespace "+i.namespace+" selects it", "spec.podSelector", "app=workspace")

	// The pod comes first, and no controller runs yet. On a slow machine it is refused again, and tried again as a Deployment would.
	pod := i.pod("shop", "workspace")
	var creating sync.WaitGroup
	creating.Go(func() {
		for t.Context().Err() == nil && i.Create(t.Context(), pod) != nil && !t.Failed() {
			t.Log("the pod was refused")
		}
	})
	i.apply("shop", "routingClass: oidc", owner, endpoints(`{name: web, targetPort: 8080, secure: true, path: "/$(HOME)"}`, api))
	creating.Wait()
	i.start()
	r := i.await("shop", ready)
	sidecar := *sidecarOf(t, pod)
	sidecar.RestartPolicy, sidecar.Ports = nil, slices.Concat(sidecar.Ports, pod.Spec.Containers[0].Ports)
	equal(t, "the sidecar", []corev1.Container{sidecar}, r.Status.PodAdditions.Containers)
	// This pod has to wait for its Secret, and so for its NetworkPolicy.
	mandatory := r.Status.PodAdditions.DeepCopy().Volumes
	mandatory[0].Secret.Optional = nil
	equal(t, "the volumes", pod.Spec.Volumes, mandatory)
	var later *corev1.Pod
	eventually(t, "a later pod has the status's volumes", func() bool {
		later = i.pod("later", "workspace")
		return i.dryRun(later) == nil && later.Spec.Volumes[0].Secret.Optional != nil
	})
	equal(t, "a later pod's volumes", later.Spec.Volumes, r.Status.PodAdditions.Volumes)
	equal(t, "variables", []string{variable(pod, "WORKSPACE_URL"), variable(pod, "WORKSPACE_URL_API"), variable(pod, "WORKSPACE_HOSTS")},
		[]string{strings.Replace(r.Status.MainURL, "$", "$$", 1), urls(r)["api"], render.HostOf(urls(r)["api"]) + "," + render.HostOf(r.Status.MainURL)})

	again := i.pod("again", "workspace")
	again.Annotations, again.Spec = pod.Annotations, *pod.Spec.DeepCopy()
	check(t, i.dryRun(again))
	equal(t, "a pod that is injected twice", again.Spec, pod.Spec)
	clashing := i.pod("clashing", "workspace")
	clashing.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 14180}}
	contains(t, fmt.Sprint(i.dryRun(clashing)), "container app has port 14180")

	doctorSays := func(parts ...string) {
		t.Helper()
		output, _ := i.command("", "doctor", "--kubeconfig", i.Kubeconfig, "-n", i.namespace, "shop")
		contains(t, strings.Join(strings.Fields(output), " "), parts...)
	}
	i.patchStatus(pod, `{conditions: [{type: Ready, status: "True"}]}`)
	i.set(settings{"oidc.image": "example.com/sidecar:2", "sidecar_pull_secret": "registry"})
	next := i.pod("next", "workspace")
	eventually(t, "a new pod gets the new image", func() bool {
		next = i.pod("next", "workspace")
		return i.dryRun(next) == nil && sidecarOf(t, next).Image == "example.com/sidecar:2"
	})
	equal(t, "its pull Secrets", next.Spec.ImagePullSecrets, []corev1.LocalObjectReference{{Name: "registry"}})
	check(t, i.Create(t.Context(), i.pod("next", "workspace")))
	equal(t, "the status's pull Secrets", i.routing("shop").Status.PodAdditions.PullSecrets, nil)
	equal(t, "the status's image", i.routing("shop").Status.PodAdditions.Containers[0].Image, "example.com/sidecar:1")
	doctorSays("ok pod additions merged")
	i.set(settings{"suffix": localcluster.OtherSuffix, "settle_time": "0s"})
	i.until("shop", "has moved", func(r *routing) bool { return strings.Contains(r.Status.MainURL, localcluster.OtherSuffix) })
	doctorSays("WARNING pod additions pod next lacks variable WORKSPACE_URL", "its additions are stale")

	i.apply("second", "routingClass: oidc", owner, endpoints(secure))
	eventually(t, "two sidecars are refused", func() bool {
		return strings.Contains(fmt.Sprint(i.dryRun(i.pod("two", "workspace"))), "WorkspaceRoutings second and shop both select the pod and add a sidecar")
	})
	i.kubectl("", "delete", "wr", "second")

	// A client that closes HTTP/2 connections in mid-request could fill the injector's memory.
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(i.webhook().Webhooks[0].ClientConfig.CABundle)
	connection := must((&tls.Dialer{Config: &tls.Config{RootCAs: roots, NextProtos: []string{"h2", "http/1.1"}}}).DialContext(t.Context(), "tcp", i.addresses[0]))(t)
	equal(t, "the injector's protocol", connection.(*tls.Conn).ConnectionState().NegotiatedProtocol, "http/1.1")
	check(t, connection.Close())

	i.replicas[0].Kill()
	contains(t, fmt.Sprint(i.dryRun(i.pod("down", "workspace"))), "failed calling webhook")
	ours := i.pod("ours", "workspace")
	ours.Namespace = localcluster.Name
	check(t, i.dryRun(ours))
	plain := i.pod("a-plain", "workspace")
	delete(plain.Labels, inject.Label)
	check(t, i.Create(t.Context(), plain))
	doctorSays("BROKEN pod additions pod a-plain lacks container workspace-routing-proxy", "it lacks the label "+inject.Label)
	i.patch(plain, "metadata: {labels: {"+inject.Label+`: "true"}}`)
	doctorSays("BROKEN pod additions pod a-plain lacks container workspace-routing-proxy", "it was made before the injector")
}

func TestTheInjectorRenewsItsCertificateAndKeepsAccounts(t *testing.T) {
	startFirst(t)
	i := beginInjecting(t, true, "--certificate-lifetime=40s")
	i.start()
	account := func(name, label string) func() []string {
		made := &corev1.ServiceAccount{ObjectMeta: i.meta(name)}
		made.Labels, made.Annotations = map[string]string{inject.Label: label}, map[string]string{"own": "text"}
		check(t, i.Create(t.Context(), made))
		return func() (values []string) {
			var now corev1.ServiceAccount
			check(t, i.Get(t.Context(), i.key(name), &now))
			delete(now.Annotations, inject.Annotation)
			return slices.Sorted(maps.Values(now.Annotations))
		}
	}
	serve := func(name, account string) string {
		return i.serve(name, kinds.Route, 1, "routingClass: openshift-oauth", "podSelector: {app: "+name+"}", "serviceAccountName: "+account, owner, endpoints(secure)).Status.MainURL
	}
	first := serve("first", "shared")
	shared, unlabelled := account("shared", "true"), account("private", "false")
	second := serve("second", "shared")
	serve("third", "private")
	eventually(t, "the account has both routings' hosts", func() bool { return slices.Equal(shared(), []string{first, second, "text"}) })
	output, _ := i.command("", "doctor", "--kubeconfig", i.Kubeconfig, "-n", i.namespace, "first")
	contains(t, output, "the injector keeps the annotations of all")
	i.kubectl("", "delete", "wr", "second")
	eventually(t, "it has lost one", func() bool { return slices.Equal(shared(), []string{first, "text"}) })
	equal(t, "an account that has not asked", unlabelled(), []string{"text"})

	// Each change of the configuration has the API server connect again, and so check the certificate.
	serving := func(replica int) int { return strings.Count(i.replicas[replica].Log(), "Serving a certificate") }
	before, replica := [2]int{serving(0), serving(1)}, 0
	admit := func() {
		replica = 1 - replica
		i.leadTo(replica)
		pod := i.pod("first", "first")
		check(t, i.dryRun(pod))
		equal(t, "containers", len(pod.Spec.InitContainers)+len(pod.Spec.Containers), 2)
	}
	bundle := i.webhook().Webhooks[0].ClientConfig.CABundle
	eventually(t, "both replicas serve a new certificate, and the old one has gone", func() bool {
		admit()
		oldest, _, _ := bytes.Cut(bundle, []byte("-----END"))
		return serving(0) > before[0] && serving(1) > before[1] && !bytes.Contains(i.webhook().Webhooks[0].ClientConfig.CABundle, oldest)
	})

	// An install that replaces the configuration empties the bundle.
	check(t, i.Patch(t.Context(), i.webhook(), client.RawPatch(types.JSONPatchType, []byte(`[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]`))))
	eventually(t, "the bundle is back", func() bool { return len(i.webhook().Webhooks[0].ClientConfig.CABundle) > 0 })
	equal(t, "errors", strings.Contains(i.replicas[0].Log()+i.replicas[1].Log(), "level=ERROR"), false)
}

func TestTheFileOfURLsFollowsAMove(t *testing.T) {
	w := begin(t, kubernetes, noRouter, settings{"settle_time": "0s", "retire_after": "0s"})
	w.apply("early", endpoints(web))
	w.await("early", ready)
	w.api.failing(http.StatusForbidden, "create secrets")
	w.reconfigure(settings{"url_file": "true"})
	equal(t, "the phase while its Secret is refused", w.awaitDegraded("early", v1alpha1.ReasonWriteFailed).Status.Phase, ready)
	w.api.inject(nil)
	w.awaitDegraded("early", "")
	w.apply("shop", endpoints(web, db))
	additions := w.await("shop", ready).Status.PodAdditions
	equal(t, "the mount", additions.VolumeMounts, []corev1.VolumeMount{{Name: additions.Volumes[0].Name, MountPath: "/var/run/workspace-urls", ReadOnly: true}})
	has := func(suffix string) {
		t.Helper()
		url := w.until("shop", "is under "+suffix, func(r *routing) bool { return strings.HasSuffix(r.Status.MainURL, suffix) }).Status.MainURL
		want := fmt.Sprintf(`{"mainUrl":%q,"endpoints":{"web":%[1]q},"hosts":[%q]}`, url, render.HostOf(url))
		eventually(t, "the file is "+want, func() bool {
			var secret corev1.Secret
			var got bytes.Buffer
			return w.Get(t.Context(), w.key(additions.Volumes[0].Secret.SecretName), &secret) == nil && json.Compact(&got, secret.Data["urls.json"]) == nil && got.String() == want
		})
	}
	has(localcluster.Suffix)
	w.configure(settings{"suffix": localcluster.OtherSuffix})
	has(localcluster.OtherSuffix)
	equal(t, "the additions after the move", w.routing("shop").Status.PodAdditions, additions)
	equal(t, "those of a workspace that was running", w.routing("early").Status.PodAdditions, nil)

	restart := func(name string) *routing {
		w.patch(w.routing(name), "spec: {stopped: true}")
		w.await(name, stopped)
		w.patch(w.routing(name), "spec: {stopped: false}")
		return w.await(name, ready)
	}
	equal(t, "its mounts after its next start", restart("early").Status.PodAdditions.VolumeMounts, additions.VolumeMounts)
	w.reconfigure(settings{"url_file": "false"})
	w.staysQuiet()
	equal(t, "the additions while it is off", w.routing("shop").Status.PodAdditions, additions)
	equal(t, "and after the next start", restart("shop").Status.PodAdditions, nil)
	w.awaitChildren(kinds.Secret, "shop", 0)
}
