// Command demo runs the controller against a local control plane and router, with a sample workspace.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

func main() {
	controller := flag.String("controller", "bin/workspace-routing", "the program to run")
	platform := flag.String("platform", "ingress", "ingress or gateway")
	once := flag.Bool("once", false, "exit once the URL has answered")
	flag.Parse()
	ctrllog.SetLogger(logr.Discard())
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	if err := run(ctx, *controller, *platform, *once); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, program, platform string, once bool) (err error) {
	if platform != "ingress" && platform != "gateway" {
		return fmt.Errorf("PLATFORM is %q; the demo has ingress and gateway", platform)
	}
	fmt.Println("Starting etcd, kube-apiserver and Traefik on loopback")
	cluster, err := localcluster.Start(ctx, localcluster.Options{GatewayAPI: true, Controllers: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	router, err := cluster.StartTraefik(ctx, true)
	if err != nil {
		return err
	}
	fmt.Println("Starting the controller on platform", platform)
	controller, err := startController(ctx, cluster, router, program, platform)
	if err != nil {
		return err
	}
	defer controller.Kill()

	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "Hello from the workspace") }))
	defer app.Close()
	go backServices(ctx, cluster, app.Listener.Addr().(*net.TCPAddr).Port)

	url, err := applySample(ctx, cluster)
	if err != nil {
		return fmt.Errorf("%w\nThe controller's log:\n%s", err, controller.Log())
	}
	if err := fetch(ctx, router, url); err != nil {
		return err
	}
	fmt.Printf("\nURL: %s\nexport KUBECONFIG=%s\n", url, cluster.Kubeconfig)
	if !once {
		kubectl, _ := exec.LookPath("kubectl")
		fmt.Printf("%s get wr\n\nEvery workspace here is backed by the same small app. Ctrl-C ends everything.\n", kubectl)
		<-ctx.Done()
	}
	return nil
}

// startController runs the program with the rights that we ship.
func startController(ctx context.Context, cluster *localcluster.Cluster, router *localcluster.Router, program, platform string) (*localcluster.Process, error) {
	if err := cluster.Configure(ctx, localcluster.Name, map[string]string{
		"cluster.routing.suffix":     localcluster.Suffix,
		"cluster.routing.platform":   platform,
		"cluster.routing.http_port":  strconv.Itoa(router.HTTPPort),
		"cluster.routing.https_port": strconv.Itoa(router.HTTPSPort),
		"gateway.parent":             localcluster.Gateway,
	}); err != nil {
		return nil, err
	}
	return cluster.StartController(ctx, program, "--leader-elect", "--health-probe-bind-address=0", "--metrics-bind-address=0")
}

// backServices stands in for the pods, since this cluster has no nodes.
func backServices(ctx context.Context, cluster *localcluster.Cluster, port int) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		var services corev1.ServiceList
		if cluster.List(ctx, &services, client.HasLabels{v1alpha1.LabelWorkspaceID}) != nil {
			return
		}
		for i := range services.Items {
			_ = cluster.Back(ctx, &services.Items[i], func(corev1.ServicePort) int { return port })
		}
	}, 500*time.Millisecond)
}

func applySample(ctx context.Context, cluster *localcluster.Cluster) (url string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	changes, err := cluster.Watch(ctx, &v1alpha1.WorkspaceRoutingList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	if err != nil {
		return "", err
	}
	defer changes.Stop()
	const sample = "config/samples/shop.yaml"
	fmt.Println("Applying", sample)
	if _, err := cluster.Kubectl(ctx, "", "apply", "-f", sample); err != nil {
		return "", err
	}
	for change := range changes.ResultChan() {
		routing, ok := change.Object.(*v1alpha1.WorkspaceRouting)
		if !ok || routing.Status.Phase == "" {
			continue
		}
		fmt.Printf("  %-10s %s%s\n", routing.Status.Phase, routing.Status.MainURL, routing.Status.Message)
		if routing.Status.Phase == v1alpha1.PhaseReady {
			return routing.Status.MainURL, nil
		}
	}
	return "", errors.New("the sample did not become Ready")
}

// fetch allows for the stand-in pod, which comes a moment after Ready.
func fetch(ctx context.Context, router *localcluster.Router, url string) error {
	fmt.Println("Fetching", url)
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return false, err
		}
		response, err := router.Transport().RoundTrip(request)
		if err != nil {
			return false, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if response.StatusCode == http.StatusOK {
			fmt.Printf("  %s: %s", response.Status, body)
		}
		return response.StatusCode == http.StatusOK, err
	})
}
