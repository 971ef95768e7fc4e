package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/tunnel"
)

// ErrOldSidecar means that the pod still runs a sidecar of the first release, which does not accept tokens.
var ErrOldSidecar = errors.New("the workspace's sidecar is too old for tokens and tunnels; restart the workspace")

// Endpoint is a client of one protected endpoint. It caches and renews the token for that endpoint.
type Endpoint struct {
	// Origin is the endpoint's bookmark until the first token has come, if the workspace was not running.
	Origin   string
	IsTunnel bool
	client   *Client

	waiting    Waiting
	neverWakes bool
	history    *history
	// waking is a lock that is held while the workspace is woken. answerBy is until when its endpoint is then waited for.
	waking               chan struct{}
	answerBy, answeredAt atomic.Pointer[time.Time]

	mu              sync.Mutex
	token, problem  string
	renewAt, expiry time.Time
}

// Endpoint gets a first token for a URL, which shows whether the user has access and whether the endpoint is a tunnel.
// Neither that nor any later use of the endpoint wakes the workspace.
func (c *Client) Endpoint(ctx context.Context, address string) (*Endpoint, error) {
	origin, err := access.OriginOf(withScheme(address))
	if err != nil {
		return nil, err
	}
	return c.WakeEndpoint(ctx, Target{origin: origin}, Background, Waiting{Timeout: time.Minute})
}

// WakeEndpoint is like Endpoint, but wakes the workspace as far as the caller may, and waits until it is running.
func (c *Client) WakeEndpoint(ctx context.Context, target Target, caller Caller, waiting Waiting) (*Endpoint, error) {
	resource, historyKey, err := c.resolve(ctx, target, caller, waiting)
	if err != nil {
		return nil, err
	}
	e := &Endpoint{Origin: resource, client: c, waiting: waiting, neverWakes: caller == Background, history: &history{name: historyName(historyKey)}, waking: make(chan struct{}, 1)}
	if _, err := e.wake(ctx, caller); err != nil {
		return nil, err
	}
	return e, nil
}

// renew gets a new token, whatever the age of the cached one.
func (e *Endpoint) renew(ctx context.Context, wake bool) error {
	issued, err := e.client.token(ctx, e.Origin, wake)
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.token == "" {
		e.IsTunnel = issued.Protocol == access.ProtocolTCP
		// The login service must not be able to lead a connection away from a URL that the user has given.
		if isBookmark := strings.HasPrefix(e.Origin, e.client.LoginURL+"/"); isBookmark {
			if e.Origin, err = access.OriginOf(issued.Origin); err != nil {
				return err
			}
		}
	}
	e.cacheToken(issued)
	return nil
}

// cacheToken uses the wall clock, because the monotonic clock stops while a laptop sleeps.
func (e *Endpoint) cacheToken(issued access.TokenResponse) {
	now, lifetime := time.Now().Round(0), time.Duration(issued.ExpiresIn)*time.Second
	e.token, e.renewAt, e.expiry = issued.AccessToken, now.Add(lifetime/2), now.Add(lifetime)
	e.problem = Printable(issued.Problem)
}

// Problem returns what the login service said about the workspace's state with the last token, or "" if all was well.
func (e *Endpoint) Problem() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.problem
}

// Token returns the cached token, renewed at half its lifetime. While the login service is down, it is used until it expires.
// A renewal never wakes the workspace.
func (e *Endpoint) Token(ctx context.Context) (string, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Now().Before(e.renewAt) {
		return e.token, nil
	}
	// While the cached token is valid, requests must not wait for a login service that is busy.
	service := *e.client
	if time.Now().Before(e.expiry) {
		service.patience = 0
	}
	issued, err := service.token(ctx, e.Origin, false)
	failure, responded := errors.AsType[*access.ErrorResponse](err)
	switch isRefused := responded && failure.Status == http.StatusBadRequest; {
	case err == nil:
		e.cacheToken(issued)
	case isRefused || !time.Now().Before(e.expiry):
		return "", err
	default:
		now := time.Now().Round(0)
		e.renewAt = now.Add(min(30*time.Second, e.expiry.Sub(now)))
	}
	return e.token, nil
}

// invalidateToken forces a renewal after the sidecar has refused the token, whose signing key may have been withdrawn.
func (e *Endpoint) invalidateToken() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.renewAt = time.Time{}
}

// ErrNoWebSockets means that a tunnel's handshake has reached the sidecar as a plain request.
var ErrNoWebSockets = errors.New("the router does not pass WebSockets")

// Dial opens a tunnel. If the sidecar refuses the token, Dial retries once with a new token.
func (e *Endpoint) Dial(ctx context.Context) (*tunnel.Tunnel, error) {
	t, refused, err := e.dial(ctx)
	if refused {
		e.invalidateToken()
		t, _, err = e.dial(ctx)
	}
	return t, err
}

func (e *Endpoint) dial(ctx context.Context) (_ *tunnel.Tunnel, tokenRefused bool, _ error) {
	token, err := e.Token(ctx)
	if err != nil {
		return nil, false, err
	}
	t, response, err := tunnel.Dial(ctx, e.client.transport(), e.Origin, http.Header{access.TokenHeader: {token}})
	if response == nil {
		return t, false, withCAHint(err)
	}
	defer response.Body.Close()
	// The sidecar responds with 400 to a request that is no handshake, and this one was a handshake when it was sent.
	if response.StatusCode == http.StatusBadRequest && response.Header.Get(access.RefusalHeader) != "" {
		return nil, false, fmt.Errorf("%w to %s; ask your admin to allow them, with the setting that workspace-routing doctor names", ErrNoWebSockets, e.Origin)
	}
	if err := Refusal(response); err != nil {
		return nil, refusesToken(response), err
	}
	// The router has answered. A new token comes with the workspace's current state, which usually says why.
	e.invalidateToken()
	if _, err := e.Token(ctx); err != nil {
		return nil, false, err
	}
	return nil, false, fmt.Errorf("%s answered %d %s in place of a tunnel; %s", e.Origin, response.StatusCode, http.StatusText(response.StatusCode),
		cmp.Or(e.Problem(), "the workspace may still be starting, or the router may not pass WebSockets"))
}

func refusesToken(response *http.Response) bool {
	return response.Header.Get(access.RefusalHeader) != "" && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden)
}

// legacyRefusals are the first release's sidecar's responses to a token: at an HTTP endpoint, and at a tunnel's host.
var legacyRefusals = []string{"Log in with a browser first.", "This workspace has no protected endpoint at this address."}

// Refusal returns the sidecar's reason for refusing a request with a token, or nil. The whole body can still be read afterwards.
func Refusal(response *http.Response) error {
	fromSidecar := response.Header.Get(access.RefusalHeader) != ""
	if !fromSidecar && response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
		return nil
	}
	start, _ := io.ReadAll(io.LimitReader(response.Body, 1024))
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), response.Body), response.Body}
	if fromSidecar {
		return errors.New(Printable(string(start)))
	}
	for _, text := range legacyRefusals {
		if strings.Contains(string(start), text) {
			return ErrOldSidecar
		}
	}
	return nil
}
