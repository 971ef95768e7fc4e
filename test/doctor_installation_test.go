package test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/injector"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// doctorReport is the output of doctor, with all space reduced to single spaces.
type doctorReport struct {
	t    *testing.T
	text string
}

func newDoctorReport(t *testing.T, output string, code, wantCode int) doctorReport {
	t.Helper()
	t.Log(output)
	equal(t, "doctor's exit status", code, wantCode)
	return doctorReport{t, strings.Join(strings.Fields(output), " ")}
}

func (r doctorReport) has(parts ...string) doctorReport {
	r.t.Helper()
	contains(r.t, r.text, parts...)
	return r
}

func (r doctorReport) lacks(parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		equal(r.t, "whether doctor says "+part, strings.Contains(r.text, part), false)
	}
}

func (w *world) examine(kubeconfig string, wantCode int) doctorReport {
	w.t.Helper()
	output, code := w.command("", "doctor", "--kubeconfig", kubeconfig, "-n", localcluster.Name)
	return newDoctorReport(w.t, output, code, wantCode)
}

func (c *console) examine(wantCode int, args ...string) doctorReport {
	c.t.Helper()
	job := c.begin(append([]string{"doctor", "--kubeconfig", c.Kubeconfig, "-n", c.namespace}, args...)...)
	code := job.exitCode()
	return newDoctorReport(c.t, job.out.String()+job.errs.String(), code, wantCode)
}

// playReplicas plays the Deployment controller.
func (w *world) playReplicas(name string, ready int) {
	w.patchStatus(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: localcluster.Name, Name: name}}, fmt.Sprintf("{replicas: 2, readyReplicas: %d}", ready))
}

// playPod gives a Deployment a pod whose container has a state.
func (w *world) playPod(name, state string) {
	var deployment appsv1.Deployment
	check(w.t, w.Get(w.t.Context(), client.ObjectKey{Namespace: localcluster.Name, Name: name}, &deployment))
	pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	pod.Namespace, pod.Name = localcluster.Name, name+"-0"
	check(w.t, client.IgnoreAlreadyExists(w.Create(w.t.Context(), pod)))
	w.patchStatus(pod, `{containerStatuses: [{name: `+pod.Spec.Containers[0].Name+`, image: example.com/ours, imageID: "", ready: false, restartCount: 0, state: `+state+`}]}`)
}

func TestDoctorNamesTheLoginsMistakes(t *testing.T) {
	l := beginLogins(t, "gateway")
	l.controller.Kill()
	l.start("--leader-elect")
	eventually(t, "it leads", func() bool { return strings.Contains(l.kubectl("", "get", "leases", "-o", "name"), localcluster.Name) })
	c := l.newConsole()
	secret := c.write("secret", "mistaken", 0o600)
	l.flags = func(int) []string { return []string{"--client-secret-file", secret} }
	for _, replica := range l.replicas {
		replica.Kill()
	}
	l.startReplicas("..")
	awaitCode(t, l.httpClient(), l.loginURL+access.KeysPath, http.StatusOK)

	// What this machine trusts says nothing about sidecars.
	l.configure(settings{"oidc.keys_url": ""})
	c.examine(1, "--router-ca-file", c.caFile).has("ok keys", "BROKEN provider the identity provider refuses the client secret", "to do put the client's current secret",
		"BROKEN sidecars they do not trust the CA of "+l.loginURL, "to do put that CA into oidc.ca_bundle").lacks("injector", "mistaken")
	c.write("secret", l.provider.ClientSecret, 0o600)

	const browsers = "browsers have to trust that CA too"
	c.examine(1).has("BROKEN TLS", "BROKEN sidecars")
	loggedIn, withVariable := l.consoleOf(person("ana")), l.newConsole()
	withVariable.env = append(withVariable.env, "WORKSPACE_ROUTING_CA_FILE="+c.caFile)
	for _, terminal := range []*console{loggedIn, withVariable} {
		terminal.examine(1).has("ok provider", "BROKEN sidecars").lacks("BROKEN TLS")
	}
	l.configure(settings{"oidc.ca_bundle": string(l.router.Certificate)})
	c.examine(0).has("ok TLS", browsers, "ok provider it answers, and does not refuse the client", "ok sidecars they trust")
	loggedIn.examine(0).lacks(browsers)
	otherCA, _, err := cert.GenerateSelfSignedCertKey("other.localhost", nil, nil)
	check(t, err)
	c.examine(1, "--router-ca-file", c.write("other.pem", string(otherCA), 0o600)).has("BROKEN TLS", "ok sidecars")
	withVariable.write("empty.pem", "", 0o600)
	withVariable.env = append(withVariable.env, "WORKSPACE_ROUTING_CA_FILE="+withVariable.home+"/empty.pem")
	withVariable.examine(1).has("WORKSPACE_ROUTING_CA_FILE", "empty.pem")

	_, closed := freeAddress(t)
	l.configure(settings{"oidc.keys_url": fmt.Sprintf("https://127.0.0.1:%d/keys", closed)})
	c.examine(0).has("unknown sidecars", "cannot be reached from here")
	c.write("secret", "mistaken", 0o600)
	l.configure(settings{"ingress.clas": "x"})
	c.examine(1).has("did you mean ingress.class", "edit configmap", "BROKEN provider")
}

func TestDoctorCallsTheInjector(t *testing.T) {
	i := beginInjecting(t, false)
	i.set(settings{"tls": "off", "oidc.login_url": "", "http_port": strconv.Itoa(startApp(t))})
	i.playReplicas(localcluster.Name, 1)
	i.examine(i.Kubeconfig, 0).has("ok injector it answers the API server")

	i.replicas[0].Kill()
	i.playReplicas(injector.Name, 2)
	i.examine(i.Kubeconfig, 1).has("BROKEN injector the API server cannot call it", "connection refused", "to do check", "port 9443")

	i.kubectl("", "create", "clusterrole", "reader", "--verb=get,list", "--resource=deployments,pods,configmaps,mutatingwebhookconfigurations,ingressclasses")
	i.kubectl("", "create", "serviceaccount", "reader")
	i.kubectl("", "create", "clusterrolebinding", "reader", "--clusterrole=reader", "--serviceaccount="+i.namespace+":reader")
	reader := i.kubeconfig(must(i.As(t.Context(), i.namespace, "reader"))(t))
	i.examine(reader, 0).has("ok injector 2 of 2 replicas are ready doctor could not test")
	i.playReplicas(injector.Name, 0)
	i.playPod(injector.Name, "{waiting: {reason: ErrImagePull}}")
	for _, kubeconfig := range []string{reader, i.Kubeconfig} {
		i.examine(kubeconfig, 1).has("BROKEN injector pod workspace-routing-injector-0 cannot pull the image example.com/ours").lacks(" logs ")
	}
	equal(t, "pods that the dry runs have left", must(i.Kubectl(t.Context(), "", "get", "pods", "-n", "default", "-o", "name"))(t), "")
}

func TestDoctorNamesWhatAHelmInstallLacks(t *testing.T) {
	t.Parallel()
	w := prepare(t, ownCluster(t, false, localcluster.Options{}))
	const ours, login = localcluster.Name, localcluster.Name + "-login"
	server := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	helm := func(args ...string) {
		cmd := exec.CommandContext(t.Context(), "helm", slices.Concat([]string{"upgrade", "routing", "../deploy/chart", "-n", ours}, args)...)
		cmd.Env = append(os.Environ(), "KUBECONFIG="+w.Kubeconfig, "HOME="+t.TempDir())
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	kubectl := func(args ...string) { must(w.Kubectl(t.Context(), "", append(args, "-n", ours)...))(t) }
	helm("--install", "--take-ownership", "--force-conflicts", "--set", "routingSuffix=apps.localhost", "--set", `config.cluster\.routing\.default_class=nosuch`,
		"--set", "login.enabled=true,login.clientID=id,login.issuerCAConfigMap=issuer-ca,login.issuer="+server.URL+",login.url=https://login.localhost:"+strconv.Itoa(portOf(server.Listener)),
		"--set", fmt.Sprint(`config.cluster\.routing\.http_port=`, startApp(t)))
	w.playPod(ours, "{waiting: {reason: ImagePullBackOff}}")
	w.playPod(login, "{waiting: {reason: ContainerCreating}}")
	w.examine(w.Kubeconfig, 1).has(
		"BROKEN controller pod workspace-routing-0 cannot pull the image",
		"BROKEN config", "nosuch", "to do save your Helm values with: helm get values routing -n workspace-routing -o yaml > installed-values.yaml in that file, correct that key under config",
		"then run: helm upgrade routing deploy/chart -n workspace-routing -f installed-values.yaml",
		"BROKEN pods Secret workspace-routing/workspace-routing-oidc-client does not exist",
		"kubectl -n workspace-routing create secret generic workspace-routing-oidc-client --from-literal client-secret=...",
		"Secret workspace-routing/workspace-routing-signing-keys, with the signing keys, does not exist",
		"ConfigMap workspace-routing/issuer-ca does not exist", "create configmap issuer-ca --from-file ca.crt=FILE",
	).lacks(" log of ", " logs ", "edit configmap")

	must(w.Kubectl(t.Context(), "{apiVersion: v1, kind: Secret, metadata: {name: workspace-routing-oidc-client}, data: {secret: Y29uZmlkZW50aWFs}}", "apply", "-n", ours, "-f", "-"))(t)
	kubectl("create", "secret", "generic", "workspace-routing-signing-keys", "--from-literal=1.pem=confidential")
	kubectl("create", "configmap", "issuer-ca", "--from-literal=ca.crt=text")
	report := w.examine(w.Kubeconfig, 1).has("workspace-routing-oidc-client lacks the key client-secret")
	report.lacks("does not exist", " logs ", "confidential")
	advised := exec.CommandContext(t.Context(), "sh", "-c", regexp.MustCompile(`kubectl -n \S+ patch secret [^)]+\)"`).FindString(report.text))
	advised.Env = append(os.Environ(), "KUBECONFIG="+w.Kubeconfig, "HOME="+t.TempDir())
	must(advised.Output())(t)
	contains(t, must(w.Kubectl(t.Context(), "", "get", "secret", "workspace-routing-oidc-client", "-n", ours, "-o", "jsonpath={.data}"))(t), `"client-secret":`, `"secret":`)
	w.examine(w.Kubeconfig, 1).has("its container has not started", "describe pod "+login+"-0").lacks(" logs ")
	w.playPod(login, "{waiting: null, running: {}}")

	// This is the form that doctor and the manual give for a private CA.
	ca := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	helm("--reuse-values", "--set-file", `config.oidc\.ca_bundle=`+ca, "--set", `config.cluster\.routing\.default_class=basic`, "--set", `config.oidc\.keys_url=`+server.URL)
	w.examine(w.Kubeconfig, 1).has("ok config", "logs "+login+"-0", "ok sidecars they trust")

	t.Log("an evicted pod stays in the list, and is no fault")
	w.playReplicas(ours, 1)
	w.patchStatus(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: ours, Name: ours + "-0"}}, "{phase: Failed, reason: Evicted}")
	w.examine(w.Kubeconfig, 1).has("ok controller 1 of 1 replicas are ready").lacks(ours + "-0")
}
