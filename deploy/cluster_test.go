package deploy_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

func kubectl(t *testing.T, cluster *localcluster.Cluster, args ...string) string {
	t.Helper()
	out, err := cluster.Kubectl(t.Context(), "", args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func runMake(t *testing.T, kubeconfig string, args ...string) (string, error) {
	cmd := exec.Command("make", append([]string{"-C", ".."}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "KUBECONFIG=" + kubeconfig}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// makeFails runs make. There is no kubelet, so even a sound deploy ends in a time-out.
func makeFails(t *testing.T, kubeconfig, want string, args ...string) {
	t.Helper()
	if out, err := runMake(t, kubeconfig, append(args, "DEPLOY_TIMEOUT=1")...); err == nil || !strings.Contains(out, want) {
		t.Fatalf("make %v: got %v, want a failure with %q:\n%s", args, err, want, out)
	}
}

func TestDeployOnOpenShift(t *testing.T) {
	cluster, _ := openShift.use(t)
	expect := func(object, path, want string) {
		t.Helper()
		if got := kubectl(t, cluster, "get", "-n", "default", object, "-o", "jsonpath="+path); got != want {
			t.Errorf("%s %s: got %q, want %q", object, path, got, want)
		}
	}
	makeFails(t, cluster.Kubeconfig, "is installed in namespace workspace-routing", "deploy", "NAMESPACE=default")
	kubectl(t, cluster, "delete", "clusterrolebinding", "workspace-routing", "workspace-routing-openshift")

	const text = `a"b,c=&/ $(shell echo x) $HOME`
	makeFails(t, cluster.Kubeconfig, "not ready", "deploy", "NAMESPACE=default", "IMG=example.com/routing:1", "DEFAULT_ROUTING="+text)
	kubectl(t, cluster, "patch", "-n", "default", "configmap/workspace-routing", "-p", `{"data":{"ingress.class":"edge"}}`)
	makeFails(t, cluster.Kubeconfig, "not ready", "deploy")

	expect("configmap/workspace-routing", `{.data.ingress\.class} {.data.cluster\.routing\.default_class}`, "edge "+text)
	expect("deployment/workspace-routing", "{..image} {..runAsUser}", "example.com/routing:1 ")
	expect("clusterrolebinding/workspace-routing-openshift", "{.subjects[0].namespace}", "default")
	expect("namespace/default", `{.metadata.labels.pod-security\.kubernetes\.io/enforce}`, "")
}

func TestDeployStopsAtFailedDiscovery(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer server.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	if err := localcluster.WriteKubeconfig(kubeconfig, &rest.Config{Host: server.URL}); err != nil {
		t.Fatal(err)
	}
	makeFails(t, kubeconfig, "cannot ask the cluster for its APIs", "deploy", "ROUTING_SUFFIX=apps.example.com")
}

func TestAdmissionPolicy(t *testing.T) {
	// The policy stays in force afterwards. No other test on this cluster creates a routing.
	cluster, _ := withTraefik.use(t)
	const (
		ours      = "apiVersion: workspacerouting.io/v1alpha1\nkind: WorkspaceRouting"
		workspace = "apiVersion: workspace.devfile.io/v1alpha2\nkind: DevWorkspace"
		routing   = "apiVersion: controller.devfile.io/v1alpha1\nkind: DevWorkspaceRouting"
	)
	allowed := func(kind, name, class string, flags ...string) bool {
		t.Helper()
		object := fmt.Sprintf("%s\nmetadata: {name: %s, namespace: default}\nspec:\n  podSelector: {at: '%d'}\n", kind, name, time.Now().UnixNano())
		if class != "" {
			object += "  routingClass: " + class
		}
		_, err := cluster.Kubectl(t.Context(), object, append([]string{"apply", "-f", "-"}, flags...)...)
		if err != nil && !strings.Contains(err.Error(), "no public URLs without a login") {
			t.Fatal(err)
		}
		return err == nil
	}
	allowed(workspace, "old", "basic")

	if _, err := cluster.Kubectl(t.Context(), "", "apply", "-f", "admission-policy.yaml"); err != nil {
		// The docs ask for 1.30. Older servers have to refuse the file, not ignore it.
		if version := kubectl(t, cluster, "get", "--raw", "/version"); !strings.Contains(version, `"v1.29.`) {
			t.Fatal(err)
		}
		return
	}
	for end := time.Now().Add(time.Minute); allowed(ours, "new", "basic", "--dry-run=server"); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("the policy never took effect")
		}
	}
	for _, test := range []struct {
		kind, name, class string
		want              bool
	}{
		{ours, "new", "", true},
		{ours, "new", "oidc", true},
		{ours, "new", "workspace-routing", false},
		{workspace, "new", "", false},
		{workspace, "new", "basic", false},
		{workspace, "new", "workspace-routing", true},
		{routing, "new", "che", false},
		// With cleanupOnStop, the operator makes an old workspace's routing anew at each start.
		{routing, "new", "basic", false},
		{routing, "new", "workspace-routing-basic", false},
		{routing, "new", "workspace-routing-openshift-oauth", true},
		{routing, "new", "cluster-tls", true},
		{workspace, "old", "basic", true},
		{workspace, "old", "che", false},
		{workspace, "old", "workspace-routing-oidc", true},
	} {
		if got := allowed(test.kind, test.name, test.class, "--dry-run=server"); got != test.want {
			t.Errorf("%+v: allowed is %t", test, got)
		}
	}
}

func TestTheChartsLoginRouteOnTraefik(t *testing.T) {
	cluster, traefik := withTraefik.use(t)
	defer deleteAll(t, cluster, "ingresses,ingressclasses")
	address := fmt.Sprintf("https://login.%s:%d", localcluster.Suffix, traefik.HTTPSPort)
	// With a cluster to look at, the chart recognises the router.
	install := func(controller string) string {
		t.Helper()
		kubectl(t, cluster, "delete", "ingressclass", "--all")
		apply(t, cluster, "---\n{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: main, annotations: {ingressclass.kubernetes.io/is-default-class: 'true'}}, "+
			"spec: {controller: "+controller+"}}")
		out, err := helm(suffix+login+"config: {cluster.routing.tls: router}", "--set=login.url="+address, "--kubeconfig="+cluster.Kubeconfig, "--dry-run=server",
			"--take-ownership", catchAll, "--show-only=templates/login-route.yaml", "--show-only=templates/catch-all.yaml", "--show-only=templates/login.yaml")
		if err != nil {
			t.Fatal(err)
		}
		apply(t, cluster, string(out))
		return string(out)
	}
	install("traefik.io/ingress-controller")

	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) }))
	defer standIn.Close()
	service := &corev1.Service{}
	if err := errors.Join(
		cluster.Get(t.Context(), client.ObjectKey{Namespace: localcluster.Name, Name: localcluster.Name + "-login"}, service),
		cluster.Back(t.Context(), service, func(corev1.ServicePort) int { return standIn.Listener.Addr().(*net.TCPAddr).Port }),
		wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
			response, err := (&http.Client{Transport: traefik.Transport()}).Get(address)
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusTeapot, nil
		}),
	); err != nil {
		t.Fatalf("%s does not answer: %v", address, err)
	}

	if upgraded := install("ingress.k8s.aws/alb"); !strings.Contains(upgraded, "target-type") || strings.Contains(upgraded, "group.name") {
		t.Errorf("an upgrade has to bring the profile, and no new balancer:\n%s", upgraded)
	}
}

func TestChartTakesTheNewestDefaultClass(t *testing.T) {
	cluster, _ := withTraefik.use(t)
	defer deleteAll(t, cluster, "ingressclasses")
	create := func(name, controller, isDefault string) time.Time {
		t.Helper()
		class := &networkingv1.IngressClass{
			ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{networkingv1.AnnotationIsDefaultIngressClass: isDefault}},
			Spec:       networkingv1.IngressClassSpec{Controller: controller},
		}
		if err := cluster.Create(t.Context(), class); err != nil {
			t.Fatal(err)
		}
		return class.CreationTimestamp.Time
	}
	const alb, traefik = "ingress.k8s.aws/alb", "traefik.io/ingress-controller"
	create("a-old", traefik, "true")
	// Creation times count whole seconds.
	time.Sleep(time.Until(create("z-old", traefik, "true").Add(time.Second)))
	time.Sleep(time.Until(create("new", alb, "true").Add(time.Second)))
	create("newest-but-no-default", traefik, "false")

	for class, wantALB := range map[string]bool{"": true, "z-old": false} {
		route := render(t, suffix+login+"config: {ingress.class: '"+class+"'}",
			"--kubeconfig="+cluster.Kubeconfig, "--dry-run=server", "--take-ownership", "--show-only=templates/login-route.yaml")
		if got := fmt.Sprint(route); strings.Contains(got, "alb.ingress.kubernetes.io") != wantALB {
			t.Errorf("with ingress.class %q: got %s", class, got)
		}
	}
}
