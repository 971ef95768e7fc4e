package directory

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	authenticationv1 "k8s.io/api/authentication/v1"
)

// issuerPause keeps made-up tokens from becoming requests.
const issuerPause = time.Minute

// issuer has the keys with which the cluster signs its ServiceAccounts' tokens.
type issuer struct {
	mu      sync.Mutex
	keys    jose.JSONWebKeySet
	triedAt time.Time
}

// AccountKeys returns those keys, or the last ones that could be read. They only tell whose limit a token counts against.
func (d *Directory) AccountKeys(ctx context.Context) jose.JSONWebKeySet {
	d.issuer.mu.Lock()
	keys, isDue := d.issuer.keys, time.Since(d.issuer.triedAt) >= issuerPause
	if isDue {
		d.issuer.triedAt = time.Now()
	}
	d.issuer.mu.Unlock()
	if !isDue {
		return keys
	}
	var fresh jose.JSONWebKeySet
	// Whoever happens to ask must not be able to cancel it for the others.
	if text, err := d.client.AccountKeys(context.WithoutCancel(ctx)); err != nil || json.Unmarshal(text, &fresh) != nil {
		return keys
	}
	d.issuer.mu.Lock()
	defer d.issuer.mu.Unlock()
	d.issuer.keys = fresh
	return fresh
}

// Review has the API server fill in a review's status.
func (d *Directory) Review(ctx context.Context, review *authenticationv1.TokenReview) error {
	return d.client.Create(ctx, review)
}
