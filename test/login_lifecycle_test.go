package test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/localcluster"
)

// loginPod is a further replica of the login service, which a test starts and stops by itself.
type loginPod struct {
	*localcluster.Process
	t          *testing.T
	ip, probes string
	port       int
}

// loginAPI returns a proxy to the API server with the login service's rights, and a kubeconfig for it.
func (l *logins) loginAPI() (api *apiProxy, kubeconfig string) {
	api = newAPIProxy(l.t, must(l.As(l.t.Context(), localcluster.Name, localcluster.Name+"-login"))(l.t), l.namespace)
	return api, l.kubeconfig(&rest.Config{Host: "http://" + api.address})
}

// launchPod starts a replica at a loopback address, and does not wait for it.
func (l *logins) launchPod(ip, kubeconfig string) *loginPod {
	p, secret := &loginPod{t: l.t, ip: ip}, filepath.Join(l.t.TempDir(), "secret")
	check(l.t, os.WriteFile(secret, []byte(l.provider.ClientSecret), 0o600))
	p.probes, _ = freeAddress(l.t)
	_, p.port = freeAddress(l.t)
	p.Process = l.spawn("login", "--kubeconfig", kubeconfig, "--namespace", l.namespace, "--url", l.loginURL, "--issuer", l.provider.Issuer(),
		"--client-id", l.provider.ClientID, "--client-secret-file", secret, "--signing-keys", l.keys, "--listen", p.address(), "--health-probe-bind-address", p.probes)
	return p
}

func (p *loginPod) address() string { return net.JoinHostPort(p.ip, strconv.Itoa(p.port)) }

func (p *loginPod) probe(path string) response {
	return fetch(http.DefaultClient, "http://"+p.probes+path)
}

func (p *loginPod) keysStatus() int {
	return fetch(http.DefaultClient, "http://"+p.address()+access.KeysPath).code
}

func (p *loginPod) awaitReady() *loginPod {
	p.t.Helper()
	eventually(p.t, "the login pod is ready", func() bool { return p.probe("/readyz").code == http.StatusOK && p.keysStatus() == http.StatusOK })
	return p
}

func (p *loginPod) awaitUnready(cause string) {
	p.t.Helper()
	eventually(p.t, "the probe and the log say: "+cause, func() bool {
		return strings.Contains(p.probe("/readyz").body, cause) && strings.Contains(p.Log(), cause)
	})
	equal(p.t, "readiness, liveness and the main port", []int{p.probe("/readyz").code, p.probe("/healthz").code, p.keysStatus()}, []int{503, 200, 0})
}

// addPod puts a further pod behind a Service's first port, in an EndpointSlice of its own.
func (l *logins) addPod(service *corev1.Service, ip string, port int, isReady bool) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta: l.meta(fmt.Sprint("pod-", port)), AddressType: discoveryv1.AddressTypeFQDN,
		Endpoints: []discoveryv1.Endpoint{{Addresses: []string{ip}, Conditions: discoveryv1.EndpointConditions{Ready: &isReady, Serving: &isReady}}},
		Ports:     []discoveryv1.EndpointPort{{Name: &service.Spec.Ports[0].Name, Port: new(int32(port))}},
	}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: service.Name}
	check(l.t, l.Create(l.t.Context(), slice))
	return slice
}

func TestALoginPodWaitsForItsConfigAndItsBlocks(t *testing.T) {
	l := beginLogins(t, "ingress")
	api, kubeconfig := l.loginAPI()
	l.reconfigure(settings{"oidc.session_lifetime": "1h"})
	eventually(t, "both replicas have the lifetime", func() bool { return strings.Count(l.log(), "sessionLifetime=1h0m0s") == 2 })

	l.configure(settings{"shares.max_duration": "a week", "oidc.session_lifetime": "5h"})
	pod := l.launchPod("127.0.0.1", kubeconfig)
	pod.awaitUnready("shares.max_duration")
	eventually(t, "the running replicas have refused it", func() bool { return strings.Count(l.log(), "The last good config stays in force") == 2 })
	l.signedIn(person("ana"))
	equal(t, "a running replica has taken part of it", strings.Contains(l.log(), "sessionLifetime=5h"), false)

	check(t, l.Delete(t.Context(), &corev1.ConfigMap{ObjectMeta: l.meta(localcluster.Name)}))
	pod.awaitUnready("does not exist")
	waiting := l.launchPod("127.0.0.1", kubeconfig)
	waiting.awaitUnready("does not exist")
	waiting.Stop()
	equal(t, "a pod that never served delays its exit", strings.Contains(waiting.Log(), "Shutting down"), false)

	api.failing(http.StatusInternalServerError, "list workspaceblocks")
	l.configure(settings{"shares.max_duration": "7d"})
	pod.awaitUnready("injected fault")
	api.inject(nil)
	contains(t, pod.awaitReady().Log(), "sessionLifetime=5h0m0s")

	// The first release gave the login service no Role.
	check(t, l.Delete(t.Context(), &rbacv1.RoleBinding{ObjectMeta: l.meta(localcluster.Name + "-login")}))
	eventually(t, "the permission has gone", func() bool {
		out, _ := l.Kubectl(t.Context(), "", "auth", "can-i", "list", "workspaceblocks", "-n", l.namespace, "--as", access.AccountPrefix+localcluster.Name+":"+localcluster.Name+"-login")
		return !strings.Contains(out, "yes")
	})
	contains(t, l.launchPod("127.0.0.1", kubeconfig).awaitReady().Log(), "Starting with the default settings and no shares", "nobody can be blocked")
}

func TestTheLoginServiceRollsWithoutAnError(t *testing.T) {
	startFirst(t)
	l := beginLogins(t, "ingress")
	_, kubeconfig := l.loginAPI()
	l.apply("rolling", "routingClass: basic", endpoints(web))
	keysURL, service := l.await("rolling", ready).Status.MainURL+access.KeysPath, l.service("rolling")
	endpointOf := map[*loginPod]*discoveryv1.EndpointSlice{}
	// Traefik takes two endpoints with one address for the same pod.
	startPod := func(ip string) *loginPod {
		p := l.launchPod(ip, kubeconfig).awaitReady()
		endpointOf[p] = l.addPod(service, ip, p.port, true)
		return p
	}
	old, c := []*loginPod{startPod("127.0.0.2"), startPod("127.0.0.3")}, l.httpClient()
	awaitCode(t, c, keysURL, http.StatusOK)

	var requests, failures atomic.Int32
	var isDone atomic.Bool
	var traffic, stopping sync.WaitGroup
	defer traffic.Wait()
	defer isDone.Store(true)
	traffic.Go(func() {
		for ; !isDone.Load(); time.Sleep(20 * time.Millisecond) {
			if got := fetch(c, keysURL); got.code != http.StatusOK {
				failures.Add(1)
			}
			requests.Add(1)
		}
	})
	awaitRequests := func() {
		enough := requests.Load() + 6
		eventually(t, "each pod has had its turn", func() bool { return requests.Load() >= enough })
	}
	for i, pod := range old {
		startPod(fmt.Sprint("127.0.0.", 4+i))
		// As in a cluster, the signal arrives before the router hears of it.
		stopping.Go(pod.Stop)
		eventually(t, "the old pod is no longer ready", func() bool { return pod.probe("/readyz").code != http.StatusOK })
		awaitRequests()
		check(t, l.Delete(t.Context(), endpointOf[pod]))
	}
	stopping.Wait()
	awaitRequests()
	equal(t, "failed requests", failures.Load(), 0)
	for _, pod := range old {
		code, _ := pod.Exited()
		equal(t, "an old pod's exit status", code, 0)
	}
}
