package login

import (
	"errors"
	"net/http"
	"strings"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// serveRevoke ends one terminal's credential, as RFC 7009 describes. Holding the credential is the authorization to end it.
func (s *server) serveRevoke(w http.ResponseWriter, r *http.Request, c codec) {
	r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	if failure := s.revoke(r, c); failure != nil {
		web.WriteError(w, failure)
		return
	}
	web.WriteJSON(w, http.StatusOK, struct{}{})
}

func (s *server) revoke(r *http.Request, c codec) *access.ErrorResponse {
	form, failure := readForm(r)
	if failure != nil {
		return failure
	}
	token := strings.TrimSpace(form.Get(access.ParamToken))
	if token == "" {
		return invalidRequest("give the credential in the parameter %s", access.ParamToken)
	}
	// Other tokens stay valid, so their holders must not get the response that means success.
	if parsed, err := jwt.ParseSigned(token, access.AccountAlgorithms); err == nil && typeOf(parsed) != credentialType {
		return cannotRevoke("only the credential from workspace-routing auth login can be ended")
	}
	who, expiry, err := access.Verify[session](token, c.keys.public(), credentialType, c.origin)
	if err != nil {
		return nil //nolint:nilerr // The RFC prescribes success for an invalid token, since that gives no access either.
	}
	ended := v1alpha1.EndedLogin{ID: who.withLegacyID(credentialType).ID, ExpiresAt: entryExpiry(expiry, s.sessionLifetime())}
	err = s.gate.Record(r.Context(), who.Identity, []v1alpha1.EndedLogin{ended})
	s.audit.terminalSignOut(who.User, err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errNoRecords):
		return cannotRevoke("this installation cannot end a credential until its admin applies the newest CRDs and RBAC")
	case errors.Is(err, errRecordIsFull), errors.Is(err, errTooManyRecords):
		return &access.ErrorResponse{Status: http.StatusTooManyRequests, Code: "slow_down", Description: "too many of your logins have been ended lately"}
	}
	return access.Unavailable
}

func cannotRevoke(description string) *access.ErrorResponse {
	return &access.ErrorResponse{Status: http.StatusBadRequest, Code: access.CodeCannotRevoke, Description: description}
}
