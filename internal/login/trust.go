package login

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	"github.com/workspace-routing/workspace-routing/internal/web"
)

// maxProviderConns limits the dials that strangers can start with made-up codes, which continue after their request is evicted.
// It is above the number of requests that web.Serve holds, so that a real login never waits behind theirs.
const maxProviderConns = 512

// providerTransport trusts the system's roots, --issuer-ca-file and oidc.ca_bundle. The last can change while go-oidc keeps the
// client that it was first given, so the transport is replaced underneath that client.
type providerTransport struct {
	fromFile, fromConfig string
	current              atomic.Pointer[http.Transport]
}

// newProviderClient returns a client and its transport. The file's name may be empty.
func newProviderClient(caFile string) (*http.Client, *providerTransport, error) {
	t := &providerTransport{}
	if caFile != "" {
		bundle, err := os.ReadFile(caFile)
		if err != nil {
			return nil, nil, err
		}
		t.fromFile = string(bundle)
	}
	return &http.Client{Transport: t, Timeout: web.ClientTimeout}, t, t.trust("")
}

// trust applies oidc.ca_bundle. Calls must not overlap.
func (t *providerTransport) trust(fromConfig string) error {
	if t.current.Load() != nil && fromConfig == t.fromConfig {
		return nil
	}
	client, err := web.NewClient([]byte(strings.TrimSpace(t.fromFile + "\n" + fromConfig)))
	if err != nil {
		return err
	}
	transport := client.Transport.(*http.Transport)
	transport.MaxConnsPerHost, t.fromConfig = maxProviderConns, fromConfig
	if previous := t.current.Swap(transport); previous != nil {
		previous.CloseIdleConnections()
	}
	return nil
}

func (t *providerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	return t.current.Load().RoundTrip(r)
}
