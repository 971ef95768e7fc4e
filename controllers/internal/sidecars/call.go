package sidecars

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/delivery"
)

const callTimeout = 2 * time.Second

// caller makes the calls. Its transport uses no proxy and follows no redirect.
type caller struct{ transport *http.Transport }

func newCaller() caller {
	// A connection is kept only long enough for the second call of a delivery.
	return caller{&http.Transport{MaxIdleConns: 64, IdleConnTimeout: time.Second, DisableCompression: true, MaxResponseHeaderBytes: 8 << 10}}
}

// deliver asks a sidecar which policy it has and, unless that is the wanted one, sends what load returns for that version.
// An error comes from load. A failed call is an answer.
func (c caller) deliver(ctx context.Context, address netip.AddrPort, key []byte, wanted string, load func(podsVersion int64) ([]byte, error)) (delivery.Answer, error) {
	if !address.IsValid() {
		return delivery.Answer{Cause: "its EndpointSlice has no IP address that may be called"}, nil
	}
	response, err := c.call(ctx, address, key, access.SyncRequest{})
	if err == nil && response.PolicyDigest != wanted {
		request := access.SyncRequest{Nonce: response.Nonce}
		if request.Policy, err = load(response.PolicyVersion); err != nil {
			return delivery.Answer{}, err
		}
		response, err = c.call(ctx, address, key, request)
	}
	if err != nil {
		return failure(err), nil
	}
	if response.PolicyDigest != wanted {
		// The sidecar chooses this digest, so only a bounded part is kept.
		return delivery.Answer{Digest: fmt.Sprintf("other %.8s", response.PolicyDigest), Cause: "it does not take the policy"}, nil
	}
	return delivery.Answer{Digest: wanted, Usage: response.Usage}, nil
}

// statusError is a response other than 200.
type statusError int

func (e statusError) Error() string { return fmt.Sprintf("it responds with HTTP status %d", int(e)) }

var (
	errNotAuthentic  = errors.New("its response is not authentic")
	errLegacySidecar = errors.New("the sidecar takes no calls")
)

func (c caller) call(ctx context.Context, address netip.AddrPort, key []byte, request access.SyncRequest) (answer access.SyncResponse, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request.ID = rand.Text()
	sealed, err := access.Seal(key, request)
	if err != nil {
		return answer, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address.String()+access.SyncPath, strings.NewReader(sealed))
	if err != nil {
		return answer, err
	}
	post.Header.Set("Content-Type", "application/jose")
	post.Header.Set(access.NonceHeader, request.Nonce)
	response, err := c.transport.RoundTrip(post)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	// A sidecar from an earlier release answers the call with its 403 page, which has this header. A service mesh's 403 does not.
	if response.StatusCode == http.StatusForbidden && response.Header.Get("Referrer-Policy") != "" {
		return answer, errLegacySidecar
	} else if response.StatusCode != http.StatusOK {
		return answer, statusError(response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, access.MaxSyncBytes))
	if err != nil {
		return answer, err
	}
	if answer, err = access.Unseal[access.SyncResponse](key, string(body)); err != nil || answer.ID != request.ID {
		return access.SyncResponse{}, errNotAuthentic
	}
	return answer, nil
}

// failure describes a failed call. The text goes into a status that users read, so it repeats nothing that the other side has sent.
func failure(err error) delivery.Answer {
	status, hasStatus := errors.AsType[statusError](err)
	_, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, errLegacySidecar):
		return delivery.Answer{IsOutdated: true}
	case status == http.StatusUnauthorized:
		return delivery.Answer{Cause: "the kubelet has not brought it the routing's current key yet"}
	case hasStatus || errors.Is(err, errNotAuthentic):
		return delivery.Answer{Cause: err.Error()}
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded):
		return delivery.Answer{Cause: "the call times out"}
	case errors.Is(err, syscall.ECONNREFUSED):
		return delivery.Answer{Cause: "the connection is refused"}
	case isNetwork:
		return delivery.Answer{Cause: "the connection fails"}
	}
	return delivery.Answer{Cause: "it does not respond in HTTP"}
}
