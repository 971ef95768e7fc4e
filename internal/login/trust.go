package login

import (
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/workspace-routing/workspace-routing/internal/web"
)

// maxProviderConns limits the dials that strangers can start with made-up codes, which continue after their request is evicted.
// It is above the number of requests that web.Serve holds, so that a real login never waits behind theirs.
const maxProviderConns = 512

// caSource is where a bundle of CAs for the identity provider comes from.
type caSource int

const (
	fromFlag caSource = iota
	fromConfig
	fromCluster
)

// providerTransport trusts the system's roots and one bundle from each caSource. A bundle can change while go-oidc keeps the
// client that it was first given, so the transport is replaced underneath that client.
type providerTransport struct {
	current atomic.Pointer[http.Transport]

	mu      sync.Mutex
	bundles map[caSource]string
}

// newProviderTransport takes the file of --issuer-ca-file, whose name may be empty.
func newProviderTransport(caFile string) (_ *providerTransport, err error) {
	t := &providerTransport{bundles: map[caSource]string{}}
	var bundle []byte
	if caFile != "" {
		if bundle, err = os.ReadFile(caFile); err != nil {
			return t, err
		}
	}
	return t, t.trust(fromFlag, string(bundle))
}

// trust replaces the bundle of one source.
func (t *providerTransport) trust(source caSource, bundle string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current.Load() != nil && bundle == t.bundles[source] {
		return nil
	}
	bundles := maps.Clone(t.bundles)
	bundles[source] = bundle
	client, err := web.NewClient([]byte(strings.TrimSpace(strings.Join(slices.Collect(maps.Values(bundles)), "\n"))))
	if err != nil {
		return err
	}
	transport := client.Transport.(*http.Transport)
	transport.MaxConnsPerHost, t.bundles = maxProviderConns, bundles
	if previous := t.current.Swap(transport); previous != nil {
		previous.CloseIdleConnections()
	}
	return nil
}

func (t *providerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	return t.current.Load().RoundTrip(r)
}

// client returns an HTTP client that uses the transport.
func (t *providerTransport) client() *http.Client {
	return &http.Client{Transport: t, Timeout: web.ClientTimeout}
}
