package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// ErrCannotRevoke means that the login service is working, but has no way to end a credential.
var ErrCannotRevoke = errors.New("the login service cannot end credentials until its admin upgrades it")

// Revoke ends the credential at the login service that issued it. If caFile is empty, it trusts the CAs of the login.
func (c Credential) Revoke(ctx context.Context, caFile string) error {
	if c.IsExpired() {
		return nil
	}
	bundle, err := Options{CAFile: caFile}.caBundle(c.CABundle)
	if err != nil {
		return fmt.Errorf("read the CA file: %w", err)
	}
	service, err := newClient(c.LoginURL, bundle)
	if err != nil {
		return err
	}
	_, err = call[struct{}](ctx, service, http.MethodPost, access.RevokePath, formHeader(), url.Values{access.ParamToken: {c.Token}}.Encode())
	refusal, isRefusal := errors.AsType[*access.ErrorResponse](err)
	if isRefusal && refusal.Code == access.CodeCannotRevoke || isLegacyService(err) {
		return ErrCannotRevoke
	}
	return err
}

// isLegacyService recognises the second release's login service, which allows only GET for a path that it does not know.
func isLegacyService(err error) bool {
	unexpected, ok := errors.AsType[*unexpectedResponse](err)
	return ok && unexpected.status == http.StatusMethodNotAllowed
}
