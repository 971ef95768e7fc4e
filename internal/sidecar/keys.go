package sidecar

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const maxKeysBytes = 1 << 20

// loginClient makes the sidecar's own requests to the login service.
type loginClient struct {
	http    *http.Client
	keysURL string
}

// loginKeys are the login service's public keys, and what its response showed about the clocks.
type loginKeys struct {
	set    jose.JSONWebKeySet
	offset clockOffset
}

// fetchKeys gets the public keys. Every login fetches them again, so that a withdrawn key cannot start a session.
func (c *loginClient) fetchKeys(ctx context.Context) (keys loginKeys, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.keysURL, nil)
	if err != nil {
		return keys, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return keys, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return keys, fmt.Errorf("%s responded with %s", c.keysURL, response.Status)
	}
	keys.offset = offsetFrom(response, time.Now())
	err = json.NewDecoder(io.LimitReader(response.Body, maxKeysBytes)).Decode(&keys.set)
	return keys, err
}

func (c *loginClient) isUp(ctx context.Context) bool { return c.check(ctx).Login == access.CheckOK }

func (c *loginClient) check(ctx context.Context) access.Check {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	keys, err := c.fetchKeys(ctx)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return access.Check{Login: access.CheckUntrusted}
	} else if err != nil {
		return access.Check{Login: access.CheckDown}
	} else if keys.offset.isTooLarge() {
		return access.Check{Login: access.CheckOK, ClockSeconds: int64(time.Duration(keys.offset).Seconds())}
	}
	return access.Check{Login: access.CheckOK}
}

const (
	// Tokens signed by a withdrawn key work for up to keysMaxAge, or keysMaxStale while the login service is unreachable.
	keysMaxAge   = time.Minute
	keysMaxStale = time.Hour
	// keysMinInterval keeps forged tokens from causing a flood of requests to the login service.
	keysMinInterval = time.Second
)

// keyCache caches the login service's keys for verifying tokens, which come with every request.
type keyCache struct {
	current  atomic.Pointer[cachedKeys]
	fetching sync.Mutex
}

// cachedKeys is the result of the last fetch. A failed fetch keeps the keys of the previous one.
type cachedKeys struct {
	loginKeys
	url                string
	triedAt, fetchedAt time.Time
	err                error
	verified           verifiedCache[verifiedToken]
}

type verifiedToken struct {
	access.Token
	expiry time.Time
}

// load returns the cached keys, after fetching them again if the last attempt is older than maxAge.
func (c *keyCache) load(client *loginClient, maxAge time.Duration) *cachedKeys {
	isRecent := func(k *cachedKeys) bool { return k != nil && k.url == client.keysURL && time.Since(k.triedAt) < maxAge }
	if cached := c.current.Load(); isRecent(cached) {
		return cached
	}
	c.fetching.Lock()
	defer c.fetching.Unlock()
	cached := c.current.Load()
	if isRecent(cached) {
		return cached
	}
	// The request's context is not used, because other requests wait for this fetch too.
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	keys, err := client.fetchKeys(ctx)
	next := &cachedKeys{url: client.keysURL, triedAt: time.Now(), err: err}
	if err == nil {
		next.loginKeys, next.fetchedAt = keys, next.triedAt
	} else if cached != nil && cached.url == next.url && time.Since(cached.fetchedAt) < keysMaxStale {
		next.loginKeys, next.fetchedAt = cached.loginKeys, cached.fetchedAt
	}
	c.current.Store(next)
	return next
}

func (k *cachedKeys) verify(key verifiedKey) (verifiedToken, error) {
	if token, cached := k.verified.get(key); cached && time.Now().Before(token.expiry) {
		return token, nil
	}
	token, expiry, err := access.Verify[access.Token](key.token, k.set, access.TokenType, key.origin)
	if errors.Is(err, jwt.ErrExpired) && k.offset > 0 && k.offset.isTooLarge() {
		return verifiedToken{}, k.offset
	} else if err != nil {
		return verifiedToken{}, err
	}
	token.Decision = k.offset.usable(token.Decision, time.Now())
	k.verified.put(key, verifiedToken{token, expiry})
	return verifiedToken{token, expiry}, nil
}
