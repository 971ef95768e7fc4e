// Command demo runs the controller against a local control plane and router, with a sample workspace.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

var (
	program   = flag.String("controller", "bin/workspace-routing", "the program to run")
	proxy     = flag.String("proxy", "bin/proxy", "the sidecar to run")
	platform  = flag.String("platform", "ingress", "ingress or gateway")
	withLogin = flag.Bool("login", false, "show workspaces behind a login")
	once      = flag.Bool("once", false, "exit once the sample has been checked")
)

// demo is a cluster with a router.
type demo struct {
	cluster *localcluster.Cluster
	router  *localcluster.Router
}

func main() {
	flag.Parse()
	ctrllog.SetLogger(logr.Discard())
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	if err := run(ctx); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	if *platform != "ingress" && *platform != "gateway" {
		return fmt.Errorf("PLATFORM is %q; the demo has ingress and gateway", *platform)
	}
	fmt.Println("Starting etcd, kube-apiserver and Traefik on loopback")
	var d demo
	if d.cluster, err = localcluster.Start(ctx, localcluster.Options{GatewayAPI: true, Controllers: true, Sleep: *withLogin}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.cluster.Stop()) }()
	if d.router, err = d.cluster.StartTraefik(ctx, true); err != nil {
		return err
	}
	defer startKubelet(ctx, d.cluster).stop()
	if *withLogin {
		return d.showLogin(ctx)
	}
	return d.showShop(ctx)
}

func (d demo) showShop(ctx context.Context) error {
	manifest, err := os.ReadFile(samplePath("shop"))
	if err != nil {
		return err
	}
	controller, err := d.startController(ctx, nil)
	if err != nil {
		return err
	}
	defer controller.Kill()
	routing, err := d.apply(ctx, "shop", manifest)
	if err != nil {
		return fmt.Errorf("%w\nThe controller's log:\n%s", err, controller.Log())
	}
	url := routing.Status.MainURL
	fmt.Println("Fetching", url)
	body, err := d.awaitStatus(ctx, url, http.StatusOK)
	if err != nil {
		return err
	}
	fmt.Printf("  200 OK: %s\nURL: %s\nexport KUBECONFIG=%s\n", body, url, d.cluster.Kubeconfig)
	if !*once {
		kubectl, _ := exec.LookPath("kubectl")
		fmt.Printf("%s get wr\n\nEvery workspace here is backed by the same small app. Ctrl-C ends everything.\n", kubectl)
		<-ctx.Done()
	}
	return nil
}

// startController runs the program with the rights that we ship.
func (d demo) startController(ctx context.Context, moreConfig map[string]string) (*localcluster.Process, error) {
	fmt.Println("Starting the controller on platform", *platform)
	config := map[string]string{
		"cluster.routing.suffix":     localcluster.Suffix,
		"cluster.routing.platform":   *platform,
		"cluster.routing.http_port":  strconv.Itoa(d.router.HTTPPort),
		"cluster.routing.https_port": strconv.Itoa(d.router.HTTPSPort),
		"gateway.parent":             localcluster.Gateway,
	}
	maps.Copy(config, moreConfig)
	if err := d.cluster.Configure(ctx, localcluster.Name, config); err != nil {
		return nil, err
	}
	return d.cluster.StartController(ctx, *program, "--leader-elect", "--health-probe-bind-address=0", "--metrics-bind-address=0")
}

func samplePath(name string) string { return "config/samples/" + name + ".yaml" }

// apply returns a sample's routing once it is Ready.
func (d demo) apply(ctx context.Context, name string, manifest []byte) (*v1alpha1.WorkspaceRouting, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	changes, err := d.cluster.Watch(ctx, &v1alpha1.WorkspaceRoutingList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	if err != nil {
		return nil, err
	}
	defer changes.Stop()
	fmt.Println("Applying", samplePath(name))
	if _, err := d.cluster.Kubectl(ctx, string(manifest), "apply", "-f", "-"); err != nil {
		return nil, err
	}
	var last v1alpha1.WorkspaceRoutingStatus
	for change := range changes.ResultChan() {
		routing, ok := change.Object.(*v1alpha1.WorkspaceRouting)
		if !ok || routing.Name != name || routing.Status.Phase == "" {
			continue
		}
		if routing.Status.Phase != last.Phase {
			fmt.Printf("  %-10s %s\n", routing.Status.Phase, routing.Status.MainURL)
		}
		if last = routing.Status; last.Phase == v1alpha1.PhaseReady {
			return routing, nil
		}
	}
	return nil, fmt.Errorf("%s did not become Ready: %s", name, last.Message)
}

// awaitStatus allows for the stand-in pod, which comes a moment after Ready.
func (d demo) awaitStatus(ctx context.Context, url string, status int) (body []byte, err error) {
	transport := d.router.Transport()
	defer transport.CloseIdleConnections()
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return false, err
		}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return false, err
		}
		defer response.Body.Close()
		body, err = io.ReadAll(response.Body)
		return response.StatusCode == status, err
	})
	if err != nil {
		return nil, fmt.Errorf("%s does not answer %d: %w", url, status, err)
	}
	return body, nil
}
