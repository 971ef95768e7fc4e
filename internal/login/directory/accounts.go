package directory

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	authenticationv1 "k8s.io/api/authentication/v1"
)

// accountKeysInterval limits how often the keys are fetched, so that forged tokens cannot cause requests to the API server.
const accountKeysInterval = time.Minute

// accountKeyCache holds the public keys that verify the cluster's ServiceAccount tokens.
type accountKeyCache struct {
	mu      sync.Mutex
	keys    jose.JSONWebKeySet
	triedAt time.Time
}

// AccountKeys returns the last keys that could be fetched. They only select a token's rate limit, and never authenticate it.
func (d *Directory) AccountKeys(ctx context.Context) jose.JSONWebKeySet {
	d.accountKeys.mu.Lock()
	keys, isDue := d.accountKeys.keys, time.Since(d.accountKeys.triedAt) >= accountKeysInterval
	if isDue {
		d.accountKeys.triedAt = time.Now()
	}
	d.accountKeys.mu.Unlock()
	if !isDue {
		return keys
	}
	var fresh jose.JSONWebKeySet
	// All callers share the result, so the caller that triggers the fetch must not be able to cancel it.
	if text, err := d.client.AccountKeys(context.WithoutCancel(ctx)); err != nil || json.Unmarshal(text, &fresh) != nil {
		return keys
	}
	d.accountKeys.mu.Lock()
	defer d.accountKeys.mu.Unlock()
	d.accountKeys.keys = fresh
	return fresh
}

// Review submits a TokenReview, whose status the API server fills in.
func (d *Directory) Review(ctx context.Context, review *authenticationv1.TokenReview) error {
	return d.client.Create(ctx, review)
}
