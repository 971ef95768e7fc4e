package localcluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// The router's certificate covers these suffixes. Browsers and curl resolve the first two to loopback.
const (
	Suffix      = "workspaces.localhost"
	OtherSuffix = "other.localhost"
	// The browser tests use these three. They are not under localhost, which some apps trust by default.
	BrowserSuffix = "workspaces.test"
	PortalSuffix  = "portal.test"
	WakeSuffix    = "wake.test"
	// Gateway has the listeners "web" and "websecure".
	Gateway = "default/traefik"
)

// Router is a running Traefik.
type Router struct {
	HTTPPort, HTTPSPort int
	// Certificate is the router's own and its CA, as PEM.
	Certificate []byte
}

// StartTraefik starts a router for Ingresses and, if the cluster has their CRDs, HTTPRoutes.
func (c *Cluster) StartTraefik(ctx context.Context, gatewayAPI bool) (*Router, error) {
	r := &Router{}
	web, httpPort, err := FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	secure, httpsPort, err := FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	r.HTTPPort, r.HTTPSPort = httpPort, httpsPort
	var key []byte
	if r.Certificate, key, err = cert.GenerateSelfSignedCertKey("*."+Suffix, nil, []string{"*." + OtherSuffix, "*." + BrowserSuffix, "*." + PortalSuffix, "*." + WakeSuffix}); err != nil {
		return nil, err
	}
	dynamic := filepath.Join(c.Dir, "traefik.yaml")
	certificate := fmt.Sprintf("tls: {stores: {default: {defaultCertificate: {certFile: %q, keyFile: %q}}}}", r.Certificate, key)
	if err := os.WriteFile(dynamic, []byte(certificate), 0o600); err != nil {
		return nil, err
	}
	args := []string{
		"--entrypoints.web.address=" + web, "--entrypoints.websecure.address=" + secure,
		"--providers.file.filename=" + dynamic, "--providers.file.watch=false", "--providers.providersthrottleduration=100ms",
		"--providers.kubernetesingress", "--providers.kubernetesingress.ingressendpoint.ip=127.0.0.1",
		// Apps that speak HTTPS have certificates of their own making.
		"--serverstransport.insecureskipverify",
		"--global.checknewversion=false", "--global.sendanonymoususage=false",
	}
	if gatewayAPI {
		args = append(args, "--providers.kubernetesgateway", "--providers.kubernetesgateway.statusaddress.ip=127.0.0.1")
		if _, err := c.Kubectl(ctx, fmt.Sprintf(gatewayYAML, r.Certificate, key, httpPort, httpsPort), "apply", "-f", "-"); err != nil {
			return nil, err
		}
	}
	if err := c.run("traefik", []string{"KUBECONFIG=" + c.Kubeconfig, "KUBERNETES_SERVICE_HOST="}, args...); err != nil {
		return nil, err
	}
	return r, wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", web)
		return err == nil && connection.Close() == nil, nil
	})
}

const gatewayYAML = `
apiVersion: v1
kind: Secret
metadata: {name: traefik, namespace: default}
type: kubernetes.io/tls
stringData: {tls.crt: %q, tls.key: %q}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: traefik}
spec: {controllerName: traefik.io/gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: traefik, namespace: default}
spec:
  gatewayClassName: traefik
  listeners:
    - {name: web, port: %d, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}
    - {name: websecure, port: %d, protocol: HTTPS, allowedRoutes: {namespaces: {from: All}}, tls: {certificateRefs: [{name: traefik}]}}
`

// Transport sends every request to loopback, whatever its host, and trusts the router's certificate.
func (r *Router) Transport() *http.Transport {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(r.Certificate)
	return &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(address)
			return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
		},
	}
}

// Back stands in for a pod: it points each port of a Service at the loopback port that target chooses.
func (c *Cluster) Back(ctx context.Context, service *corev1.Service, target func(corev1.ServicePort) int) error {
	slice := &discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Namespace: service.Namespace, Name: service.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, c, slice, func() error {
		slice.Labels = map[string]string{discoveryv1.LabelServiceName: service.Name}
		// The API server refuses loopback as an IPv4 address, but not as a name.
		slice.AddressType = discoveryv1.AddressTypeFQDN
		slice.Endpoints = []discoveryv1.Endpoint{{Addresses: []string{"127.0.0.1"}, Conditions: discoveryv1.EndpointConditions{Ready: new(true), Serving: new(true)}}}
		slice.Ports = nil
		for _, port := range service.Spec.Ports {
			slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{Name: new(port.Name), Protocol: new(port.Protocol), Port: new(int32(target(port)))})
		}
		return nil
	})
	return err
}
