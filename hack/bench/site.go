package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/oauth2-proxy/mockoidc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

const (
	loginName = localcluster.Name + "-login"
	agent     = "agent"
	waitPath  = "/wait/"
)

// site is a lab with the controller, the login service and Traefik, and one workspace whose sidecar runs.
type site struct {
	*lab
	router         *localcluster.Router
	transport      *http.Transport
	provider       *mockoidc.MockOIDC
	login, sidecar *localcluster.Process
	loginURL       string
	shop           *v1alpha1.WorkspaceRouting
	sidecarAddress string
}

// asSite ends what it has started once the experiment is over.
func (l *lab) asSite(ctx context.Context, experiment func(*site) error) error {
	router, err := l.StartTraefik(ctx, false)
	if err != nil {
		return err
	}
	at := &site{lab: l, router: router, transport: router.Transport()}
	at.config["cluster.routing.https_port"] = strconv.Itoa(router.HTTPSPort)
	at.transport.MaxIdleConnsPerHost = workers
	if at.provider, err = mockoidc.Run(); err != nil {
		return err
	}
	defer func() {
		_ = at.provider.Shutdown()
		for _, process := range []*localcluster.Process{at.login, at.sidecar} {
			if process != nil {
				process.Kill()
			}
		}
	}()
	if err := at.startLogin(ctx); err != nil {
		return fmt.Errorf("start the login service: %w", err)
	}
	if err := at.startShop(ctx); err != nil {
		return fmt.Errorf("start a workspace: %w", err)
	}
	return experiment(at)
}

// startLogin also starts the controller, which gives the login service its host.
func (at *site) startLogin(ctx context.Context) error {
	address, port, err := localcluster.FreeAddress(ctx)
	if err != nil {
		return err
	}
	at.configureLogin()
	at.config["cluster.routing.suffix"], at.config["oidc.keys_url"] = localcluster.Suffix, "http://"+address+access.KeysPath
	delete(at.config, "ingress.wait_for_address")
	if err := at.startController(ctx); err != nil {
		return err
	}
	routing := newRouting("login", "default")
	routing.Spec.Endpoints["tools"] = routing.Spec.Endpoints["tools"][:1]
	if at.loginURL, err = at.serve(ctx, routing, port); err != nil {
		return err
	}
	at.config["oidc.login_url"] = at.loginURL
	if err := at.startController(ctx); err != nil {
		return err
	}

	kubeconfig, err := at.install(ctx, "deploy/login.yaml", loginName)
	if err != nil {
		return err
	}
	key, keyErr := keyutil.MakeEllipticPrivateKeyPEM()
	keys, secret := filepath.Join(at.Dir, "signing-keys"), filepath.Join(at.Dir, "client-secret")
	if err := errors.Join(keyErr, keyutil.WriteKey(filepath.Join(keys, "1.pem"), key), os.WriteFile(secret, []byte(at.provider.ClientSecret), 0o600)); err != nil {
		return err
	}
	if at.login, err = localcluster.Run(filepath.Join(at.Dir, "login.log"), nil, *controllerPath,
		"login", "--kubeconfig="+kubeconfig, "--url="+at.loginURL, "--issuer="+at.provider.Issuer(), "--client-id="+at.provider.ClientID,
		"--client-secret-file="+secret, "--signing-keys="+keys, "--scopes=email,groups", "--listen="+address, "--health-probe-bind-address=0"); err != nil {
		return err
	}
	return at.awaitHealth(ctx, at.login, at.loginURL)
}

// startShop plays the kubelet once, so only the controller's calls can bring the sidecar a newer policy.
func (at *site) startShop(ctx context.Context) error {
	app, appErr := startApp(ctx)
	address, port, err := localcluster.FreeAddress(ctx)
	if err := errors.Join(appErr, err); err != nil {
		return err
	}
	at.shop, at.sidecarAddress = newRouting("shop", "default"), address
	at.shop.Spec.RoutingClass, at.shop.Spec.Access.Owner = "oidc", owner
	at.shop.Spec.Access.Users = []string{access.AccountPrefix + "default:" + agent}
	at.shop.Spec.Endpoints["tools"] = v1alpha1.EndpointList{{Name: "editor", TargetPort: int32(app.address.Port), Secure: true}}
	url, err := at.serve(ctx, at.shop, port)
	if err != nil {
		return err
	}
	mount := filepath.Join(at.Dir, "mount")
	var secrets corev1.SecretList
	if err := at.List(ctx, &secrets, client.InNamespace(at.shop.Namespace)); err != nil {
		return err
	}
	for _, secret := range secrets.Items {
		if err := writeFiles(mount, secret.Data); err != nil {
			return err
		}
	}
	if at.sidecar, err = localcluster.Run(filepath.Join(at.Dir, "sidecar.log"), nil, *proxyPath, "-directory="+mount, "-listen="+address); err != nil {
		return err
	}
	return at.awaitHealth(ctx, at.sidecar, url)
}

// serve creates a routing with one endpoint, leads its Service to a port on loopback, and returns its URL.
func (at *site) serve(ctx context.Context, routing *v1alpha1.WorkspaceRouting, port int) (url string, err error) {
	if err := at.Create(ctx, routing); err != nil {
		return "", err
	}
	if err := await(ctx, "it is Ready", func() bool {
		return at.Get(ctx, client.ObjectKeyFromObject(routing), routing) == nil && routing.Status.Phase == v1alpha1.PhaseReady
	}); err != nil {
		return "", err
	}
	endpoint, service := routing.Status.ExposedEndpoints["tools"][0], &corev1.Service{}
	if err := at.Get(ctx, client.ObjectKey{Namespace: routing.Namespace, Name: endpoint.Service.Name}, service); err != nil {
		return "", err
	}
	return endpoint.URL, at.Back(ctx, service, func(corev1.ServicePort) int { return port })
}

func (at *site) awaitHealth(ctx context.Context, process *localcluster.Process, origin string) error {
	var exited bool
	err := await(ctx, origin+" answers", func() bool {
		_, exited = process.Exited()
		_, err := fetch(ctx, &http.Client{Transport: at.transport}, http.MethodGet, origin+access.HealthPath, "*/*")
		return exited || err == nil
	})
	if exited {
		return fmt.Errorf("it exited:\n%.2000s", process.Log())
	}
	return err
}

// browserOf logs someone in at a URL.
func (at *site) browserOf(ctx context.Context, url, email string, groups ...string) (*http.Client, error) {
	jar, err := cookiejar.New(nil)
	if err != nil {
		return nil, err
	}
	at.provider.QueueUser(&mockoidc.MockUser{Subject: email, Email: email, EmailVerified: true, Groups: groups})
	browser := &http.Client{Jar: jar, Transport: at.transport, Timeout: time.Minute}
	_, err = fetch(ctx, browser, http.MethodGet, url, "text/html")
	return browser, err
}

// fetch follows redirects, and takes only a success.
func fetch(ctx context.Context, browser *http.Client, method, url, accept string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", accept)
	response, err := browser.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	// The page that waits for a workspace has status 503.
	if isWaiting := method == http.MethodPost && strings.HasPrefix(response.Request.URL.Path, waitPath); !isWaiting && response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s ended at %s with %s", method, url, response.Request.URL.Path, response.Status)
	}
	return io.ReadAll(response.Body)
}
