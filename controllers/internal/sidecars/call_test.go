package sidecars

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/kube"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
)

func TestWhichAddressesAreCalled(t *testing.T) {
	for host, want := range map[string]bool{
		"10.244.0.7": true, "fd00::7": true, "127.0.0.1": true,
		"169.254.1.1": false, "::ffff:169.254.1.1": false, "fe80::1": false, "fd00::7%eth0": false,
		"0.0.0.0": false, "224.0.0.1": false, "localhost": false, "example.com": false, "": false,
	} {
		if got := callable(host, 14180).IsValid(); got != want {
			t.Errorf("%q: got %t", host, got)
		}
	}
	if callable("10.244.0.7", 0).IsValid() || callable("10.244.0.7", 1<<16+80).IsValid() {
		t.Error("an invalid port is called")
	}
}

func TestEachPodIsListedOnce(t *testing.T) {
	entry := func(port string, endpoints ...discoveryv1.Endpoint) *kube.Entry[slice] {
		return &kube.Entry[slice]{Value: summarize(&discoveryv1.EndpointSlice{Endpoints: endpoints, Ports: []discoveryv1.EndpointPort{{Name: &port, Port: new(int32(14180))}}}, nil)}
	}
	pod := func(name, address string, ready bool) discoveryv1.Endpoint {
		return discoveryv1.Endpoint{Addresses: []string{address}, Conditions: discoveryv1.EndpointConditions{Ready: &ready}, TargetRef: &corev1.ObjectReference{Name: name}}
	}
	var got []string
	for _, e := range endpointsOf([]*kube.Entry[slice]{
		entry(access.PortName, pod("a", "fd00::1", true)),
		entry(access.PortName, pod("b", "10.0.0.2", false), pod("a", "10.0.0.1", true), pod("", "10.0.0.3", true)),
		entry("web", pod("without-sidecar", "10.0.0.4", true)),
	}) {
		got = append(got, fmt.Sprint(e.name, " ", e.address, " ", e.isReady))
	}
	if want := "10.0.0.3:14180 10.0.0.3:14180 true, a 10.0.0.1:14180 true, b 10.0.0.2:14180 false"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestWhatAnAnswerProves(t *testing.T) {
	key := []byte(strings.Repeat("k", 32))
	var redirected atomic.Bool
	confirms := func(key []byte, id func(access.SyncRequest) string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			request, _ := access.Unseal[access.SyncRequest]([]byte(strings.Repeat("k", 32)), string(body))
			sealed, _ := access.Seal(key, access.SyncResponse{ID: id(request), PolicyDigest: "wanted"})
			_, _ = io.WriteString(w, sealed)
		}
	}
	sameID := func(r access.SyncRequest) string { return r.ID }
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "private", code) }
	}
	notAuthentic := delivery.Answer{Cause: errNotAuthentic.Error()}
	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		want    delivery.Answer
	}{
		"a confirmation":          {confirms(key, sameID), delivery.Answer{Digest: "wanted"}},
		"a recorded confirmation": {confirms(key, func(access.SyncRequest) string { return "earlier" }), notAuthentic},
		"another key":             {confirms([]byte(strings.Repeat("o", 32)), sameID), notAuthentic},
		"an echo":                 {func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }, notAuthentic},
		"an endless response": {func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				if _, err := w.Write(make([]byte, 1024)); err != nil {
					return
				}
			}
		}, notAuthentic},
		"a redirect": {func(w http.ResponseWriter, r *http.Request) {
			redirected.CompareAndSwap(false, r.URL.Path == "/elsewhere")
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}, delivery.Answer{Cause: "it responds with HTTP status 307"}},
		"an earlier release": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Referrer-Policy", "no-referrer")
			w.WriteHeader(http.StatusForbidden)
		}, delivery.Answer{IsOutdated: true}},
		"a mesh":         {status(http.StatusForbidden), delivery.Answer{Cause: "it responds with HTTP status 403"}},
		"an earlier key": {status(http.StatusUnauthorized), delivery.Answer{Cause: "the kubelet has not brought it the routing's current key yet"}},
	} {
		server := httptest.NewServer(tc.handler)
		got, err := newCaller().deliver(t.Context(), netip.MustParseAddrPort(server.Listener.Addr().String()), key, "wanted", nil)
		server.Close()
		if got != tc.want || err != nil {
			t.Errorf("%s: got %+v and %v, want %+v", name, got, err, tc.want)
		}
	}
	if redirected.Load() {
		t.Error("a redirect was followed")
	}
}
