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

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const maxKeysBytes = 1 << 20

// loginClient makes the sidecar's own requests to the login service.
type loginClient struct {
	http    *http.Client
	keysURL string
}

// fetchKeys gets the public keys. Every login fetches them again, so that a withdrawn key cannot start a session.
func (c *loginClient) fetchKeys(ctx context.Context) (keys jose.JSONWebKeySet, err error) {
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
	err = json.NewDecoder(io.LimitReader(response.Body, maxKeysBytes)).Decode(&keys)
	return keys, err
}

func (c *loginClient) check(ctx context.Context) access.CheckResult {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	_, err := c.fetchKeys(ctx)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return access.CheckUntrusted
	} else if err != nil {
		return access.CheckDown
	}
	return access.CheckOK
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
	url                string
	set                jose.JSONWebKeySet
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
	set, err := client.fetchKeys(ctx)
	next := &cachedKeys{url: client.keysURL, triedAt: time.Now(), err: err}
	if err == nil {
		next.set, next.fetchedAt = set, next.triedAt
	} else if cached != nil && cached.url == next.url && time.Since(cached.fetchedAt) < keysMaxStale {
		next.set, next.fetchedAt = cached.set, cached.fetchedAt
	}
	c.current.Store(next)
	return next
}

func (k *cachedKeys) verify(key verifiedKey) (verifiedToken, error) {
	if token, cached := k.verified.get(key); cached && time.Now().Before(token.expiry) {
		return token, nil
	}
	token, expiry, err := access.Verify[access.Token](key.token, k.set, access.TokenType, key.origin)
	if err != nil {
		return verifiedToken{}, err
	}
	token.Decision = clampToNow(token.Decision)
	k.verified.put(key, verifiedToken{token, expiry})
	return verifiedToken{token, expiry}, nil
}
