package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

const (
	loginName = localcluster.Name + "-login"
	loginHost = "login." + localcluster.Suffix
)

func (d demo) loginURL() string { return fmt.Sprintf("https://%s:%d", loginHost, d.router.HTTPSPort) }

func (d demo) loginLog() string { return filepath.Join(d.cluster.Dir, "login.log") }

func (d demo) showLogin(ctx context.Context) (err error) {
	var background wait.Group
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	address, port, err := localcluster.FreeAddress(ctx)
	if err != nil {
		return err
	}
	dashboard, err := d.startDashboard(ctx)
	if err != nil {
		return err
	}
	controller, err := d.startController(ctx, map[string]string{
		"cluster.routing.tls": "router",
		"gateway.parent":      localcluster.Gateway + "/websecure",
		"oidc.image":          "workspace-routing:dev",
		"oidc.login_url":      d.loginURL(),
		// Unlike a browser, the sidecar may not resolve a name under localhost.
		"oidc.keys_url": "http://" + address + access.KeysPath,

		"shares.links":              "true",
		"cluster.routing.start_url": dashboard + "/start/{{.Namespace}}/{{.Name}}",
		// The catch-all answers for a stopped workspace only when its own routes have gone.
		"cluster.routing.grace_period": "0s",
	})
	if err != nil {
		return err
	}
	defer controller.Kill()
	defer withLog(&err, "controller", controller)

	fmt.Println("Starting the test provider and the login service")
	keys := filepath.Join(d.cluster.Dir, "signing-keys")
	mountKeys := func(ctx context.Context) error {
		return mount(ctx, d.cluster, client.ObjectKey{Namespace: localcluster.Name, Name: localcluster.Name + "-signing-keys"}, keys)
	}
	if err := wait.PollUntilContextTimeout(ctx, syncPeriod, time.Minute, true, func(ctx context.Context) (bool, error) { return mountKeys(ctx) == nil, nil }); err != nil {
		return fmt.Errorf("the controller made no signing key: %w", err)
	}
	background.Start(func() { repeat(ctx, mountKeys) })
	if err := d.installLogin(ctx, port); err != nil {
		return err
	}
	service, err := d.startLogin(ctx, address, keys)
	if err != nil {
		return err
	}
	defer service.Kill()
	defer withLog(&err, "login service", service)
	if _, err := d.awaitStatus(ctx, d.loginURL()+access.KeysPath, http.StatusOK); err != nil {
		return err
	}

	t := tour{demo: d, Login: d.loginURL(), Dashboard: dashboard}
	if err := t.startWorkspaces(ctx); err != nil {
		return err
	}
	if err := t.prepareShell(); err != nil {
		return err
	}
	if *once {
		return t.check(ctx)
	}
	if err := t.printGuide(); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func withLog(err *error, name string, process *localcluster.Process) {
	if *err != nil {
		*err = fmt.Errorf("%w\nThe %s's log:\n%s", *err, name, process.Log())
	}
}

// installLogin applies the file that we ship, and routes the login host and the catch-all to a port.
func (d demo) installLogin(ctx context.Context, port int) error {
	if _, err := d.cluster.Kubectl(ctx, loginRoutes(), "apply", "-n", localcluster.Name, "-f", "deploy/login.yaml", "-f", "-"); err != nil {
		return err
	}
	var service corev1.Service
	if err := d.cluster.Get(ctx, client.ObjectKey{Namespace: localcluster.Name, Name: loginName}, &service); err != nil {
		return err
	}
	return d.cluster.Back(ctx, &service, func(corev1.ServicePort) int { return port })
}

// startLogin runs the login service with the rights that we ship, as a client of the test provider.
func (d demo) startLogin(ctx context.Context, address, keys string) (*localcluster.Process, error) {
	provider, err := startProvider(ctx)
	if err != nil {
		return nil, err
	}
	config, err := d.cluster.As(ctx, localcluster.Name, loginName)
	if err != nil {
		return nil, err
	}
	kubeconfig, secret := filepath.Join(d.cluster.Dir, "login.kubeconfig"), filepath.Join(d.cluster.Dir, "client-secret")
	if err := errors.Join(localcluster.WriteKubeconfig(kubeconfig, config), os.WriteFile(secret, []byte(provider.ClientSecret), 0o600)); err != nil {
		return nil, err
	}
	return localcluster.Run(d.loginLog(), nil, *program, "login", "--kubeconfig="+kubeconfig, "--url="+d.loginURL(), "--signing-keys="+keys,
		"--issuer="+provider.Issuer(), "--client-id="+provider.ClientID, "--client-secret-file="+secret, "--listen="+address, "--health-probe-bind-address=0")
}
