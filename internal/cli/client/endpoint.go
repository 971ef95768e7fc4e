package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/tunnel"
)

// ErrOldSidecar is for a pod that has run since before there were tokens.
var ErrOldSidecar = errors.New("the workspace's sidecar is too old for tokens and tunnels; restart the workspace")

// Endpoint is a protected endpoint, for which it keeps a token at hand.
type Endpoint struct {
	Origin   string
	IsTunnel bool
	client   *Client

	mu              sync.Mutex
	token           string
	renewAt, expiry time.Time
}

// Endpoint gets a first token, and so finds out whether there is access, and to what.
func (c *Client) Endpoint(ctx context.Context, address string) (*Endpoint, error) {
	issued, err := c.Token(ctx, address)
	if err != nil {
		return nil, err
	}
	e := &Endpoint{client: c, IsTunnel: issued.Protocol == access.ProtocolTCP}
	e.keep(issued)
	e.Origin, err = access.OriginOf(WithScheme(address))
	return e, err
}

// keep goes by the wall clock, which also counts the time that a laptop sleeps.
func (e *Endpoint) keep(issued access.TokenResponse) {
	now, lasts := time.Now().Round(0), time.Duration(issued.ExpiresIn)*time.Second
	e.token, e.renewAt, e.expiry = issued.AccessToken, now.Add(lasts/2), now.Add(lasts)
}

// Token renews a token halfway through. While the login service is away, the old one serves to its end.
func (e *Endpoint) Token(ctx context.Context) (string, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Now().Before(e.renewAt) {
		return e.token, nil
	}
	issued, err := e.client.Token(ctx, e.Origin)
	failure, answered := errors.AsType[*access.ErrorResponse](err)
	switch isRefused := answered && failure.Status == http.StatusBadRequest; {
	case err == nil:
		e.keep(issued)
	case isRefused || !time.Now().Before(e.expiry):
		return "", err
	default:
		now := time.Now().Round(0)
		e.renewAt = now.Add(min(30*time.Second, e.expiry.Sub(now)))
	}
	return e.token, nil
}

// doubt has the next use get a new token, after the sidecar has refused this one. Its key may have been withdrawn.
func (e *Endpoint) doubt() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.renewAt = time.Time{}
}

// Dial opens a tunnel. If the sidecar refuses the token, it asks for another once.
func (e *Endpoint) Dial(ctx context.Context) (*tunnel.Tunnel, error) {
	t, refused, err := e.dial(ctx)
	if refused {
		e.doubt()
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
		return t, false, withAdvice(err)
	}
	defer response.Body.Close()
	if err := Refusal(response); err != nil {
		return nil, refusesToken(response), err
	}
	return nil, false, fmt.Errorf("%s answered %d %s in place of a tunnel; the workspace may still be starting, or the router may not pass WebSockets",
		e.Origin, response.StatusCode, http.StatusText(response.StatusCode))
}

func refusesToken(response *http.Response) bool {
	return response.Header.Get(access.RefusalHeader) != "" && (response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden)
}

// firstSidecarSays has what it answers to a token at an HTTP endpoint, and at a tunnel's host.
var firstSidecarSays = []string{"Log in with a browser first.", "This workspace has no protected endpoint at this address."}

// Refusal returns why a sidecar has not let a request with a token through to the app, or nil. It leaves the body whole.
func Refusal(response *http.Response) error {
	isOurs := response.Header.Get(access.RefusalHeader) != ""
	if !isOurs && response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
		return nil
	}
	start, _ := io.ReadAll(io.LimitReader(response.Body, 1024))
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), response.Body), response.Body}
	if isOurs {
		return errors.New(Printable(string(start)))
	}
	for _, text := range firstSidecarSays {
		if strings.Contains(string(start), text) {
			return ErrOldSidecar
		}
	}
	return nil
}
