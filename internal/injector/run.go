// Package injector is the webhook that adds the sidecar, volumes and URL variables of routings to labelled pods.
// It runs as a separate process and never calls the controller, so a controller outage cannot block a pod.
package injector

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/render"
	"github.com/workspace-routing/workspace-routing/internal/web"
	"github.com/workspace-routing/workspace-routing/pkg/config"
)

const (
	// Name is the name of the MutatingWebhookConfiguration, and of the Secret with the webhook's certificates.
	Name = "workspace-routing-injector"

	minCertificateLifetime = 10 * time.Second
	// drainTime is how long a terminating replica keeps serving, so that the API server has time to stop calling it.
	drainTime = 5 * time.Second
)

// Options are the flags of the injector command.
type Options struct {
	Solvers render.Solvers
	// Namespace holds the controller's ConfigMap and the Secret with the certificates.
	Namespace                  string
	Listen, HealthProbeAddress string
	CertificateLifetime        time.Duration
}

type injector struct {
	Options
	client         *kube.Client
	routings       routings
	namespaceLocks keymutex.KeyMutex
	nativeSidecars atomic.Bool
	// config and certificate are nil until they have been loaded.
	config      atomic.Pointer[config.Config]
	certificate atomic.Pointer[tls.Certificate]
}

// Run serves the webhook once the routings, the config and the certificate are loaded, until shortly after stop is cancelled.
func Run(stop context.Context, cluster *rest.Config, options Options) error {
	if options.CertificateLifetime < minCertificateLifetime {
		return fmt.Errorf("--certificate-lifetime is %s, and has to be at least %s", options.CertificateLifetime, minCertificateLifetime)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	defer cancel()
	client, err := kube.NewClient(cluster)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	started, err := kube.ServeProbes(ctx, options.HealthProbeAddress, stop.Err)
	if err != nil {
		return err
	}

	i := &injector{Options: options, client: client, routings: newRoutings(client), namespaceLocks: keymutex.NewHashed(64)}
	i.routings.Start(ctx, client)
	i.watchConfig(ctx)
	i.syncCertificate(ctx)
	err = wait.PollUntilContextCancel(stop, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		return i.config.Load() != nil && i.certificate.Load() != nil, nil
	})
	if err != nil || i.routings.Wait(stop) != nil {
		// Both waits fail only when stop is cancelled, which is a normal shutdown.
		return nil
	}
	if i.config.Load().OpenShift {
		i.syncAccounts(ctx)
	}
	started()
	logr.FromContextOrDiscard(ctx).Info("Started")
	return i.serve(ctx, stop, listener)
}

func (i *injector) serve(ctx, stop context.Context, listener net.Listener) error {
	webhook := &admission.Webhook{Handler: admission.HandlerFunc(i.admit)}
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 10 * time.Minute,
		// When an HTTP/2 connection closes with open streams, Go's server keeps its memory until the idle time-out.
		Protocols: new(http.Protocols),
		TLSConfig: &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return i.certificate.Load(), nil }},
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if stop.Err() != nil {
				// Ask the client to close the connection. If the server closed an idle one, it could race with a new request.
				w.Header().Set("Connection", "close")
			}
			webhook.ServeHTTP(w, r)
		}),
	}
	server.Protocols.SetHTTP1(true)
	drained, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(stop, func() { time.AfterFunc(drainTime, cancel) })
	return web.RunServer(drained, server, 2*routingWait, func() error { return server.ServeTLS(listener, "", "") })
}
