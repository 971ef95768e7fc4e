package login

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/time/rate"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const credentialType = "workspace-credential+jwt"

var (
	perCallerLimit = rateLimit{10, 100}
	// unverifiedLimit covers all tokens that no known key has signed. It bounds the TokenReviews that anonymous clients cause.
	unverifiedLimit = rateLimit{50, 500}
	// refusedLimit covers all failed requests of callers who have not been identified.
	refusedLimit = rateLimit{10, 100}
)

// serviceAccounts verifies ServiceAccount tokens with the API server.
type serviceAccounts interface {
	AccountKeys(context.Context) jose.JSONWebKeySet
	Review(context.Context, *authenticationv1.TokenReview) error
}

// authenticator identifies a caller by a terminal's credential or a ServiceAccount's token. Routers hide client addresses, so
// rate limits are keyed by verified identity. Anonymous callers have separate limits, and cannot use up anyone else's.
type authenticator struct {
	accounts            serviceAccounts
	unverified, refused *rate.Limiter
	perCaller           *userLimiter
	gate                gate
}

func newAuthenticator(accounts serviceAccounts, g gate) *authenticator {
	return &authenticator{
		accounts: accounts, gate: g, unverified: unverifiedLimit.limiter(), refused: refusedLimit.limiter(), perCaller: newUserLimiter(perCallerLimit),
	}
}

// caller is an authenticated API client. A ServiceAccount has no expiry here, because its token is reviewed on every request.
type caller struct {
	access.Identity
	expiry   time.Time
	authTime int64
}

// authenticate verifies a subject token. If the caller's name has been verified, it is returned even with an error.
func (a *authenticator) authenticate(ctx context.Context, c codec, subject string, lifetime time.Duration) (caller, error) {
	subject = strings.TrimSpace(subject)
	parsed, err := jwt.ParseSigned(subject, access.AccountAlgorithms)
	var claims jwt.Claims
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil {
		return caller{}, invalidRequest("the subject token is neither a ServiceAccount's token nor the credential from workspace-routing auth login")
	}
	audiences := []string{c.origin, c.origin + "/"}
	switch kind := typeOf(parsed); {
	case kind == credentialType:
		return a.verifyCredential(c, subject, lifetime)
	case strings.HasPrefix(kind, "workspace-"):
		return caller{}, invalidRequest("a token for an endpoint or a browser cannot be exchanged")
	// The next two cases only save a TokenReview and give a clearer message. The API server checks both claims again.
	case !slices.ContainsFunc(audiences, claims.Audience.Contains):
		return caller{}, invalidRequest("the token is for another audience; it has to be for %s", c.origin)
	case claims.Expiry != nil && claims.Expiry.Time().Before(time.Now()):
		return caller{}, invalidRequest("the ServiceAccount's token has expired; read its file again")
	}
	if parsed.Claims(a.accounts.AccountKeys(ctx)) != nil {
		// The token may still be valid: the cluster may have a new key, or may not let us read its keys.
		if !a.unverified.Allow() {
			return caller{}, unverifiedLimit.exceededBy("callers with an unknown token")
		}
	} else if err := a.checkRate(claims.Subject); err != nil {
		return caller{Identity: access.Identity{User: claims.Subject}}, err
	}
	return a.reviewAccountToken(ctx, subject, audiences)
}

// typeOf returns a token's typ header, which has not been verified.
func typeOf(token *jwt.JSONWebToken) string {
	kind, _ := token.Headers[0].ExtraHeaders[jose.HeaderType].(string)
	return kind
}

func (a *authenticator) verifyCredential(c codec, credential string, lifetime time.Duration) (caller, error) {
	who, expiry, err := access.Verify[session](credential, c.keys.public(), credentialType, c.origin)
	// Apply the current lifetime too, since the admin may have shortened it after the credential was issued.
	until := time.Unix(min(expiry.Unix(), who.AuthTime+int64(lifetime.Seconds())), 0)
	if err != nil || time.Until(until) < time.Second {
		return caller{}, invalidRequest("the login has expired or is not known here; run: workspace-routing auth login %s", c.origin)
	}
	// The gate comes first, so that the holder of an ended credential cannot use up the person's rate limit.
	switch err := a.gate.check(who.withLegacyID(credentialType)); {
	case errors.Is(err, errEnded):
		return caller{Identity: who.Identity}, invalidRequest("the login has been ended; run: workspace-routing auth login %s", c.origin)
	case err != nil:
		return caller{Identity: who.Identity}, err
	}
	return caller{who.Identity, until, who.AuthTime}, a.checkRate(who.User)
}

func (a *authenticator) reviewAccountToken(ctx context.Context, token string, audiences []string) (caller, error) {
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: audiences}}
	if err := a.accounts.Review(ctx, review); err != nil {
		return caller{}, fmt.Errorf("review a token: %w", err)
	}
	user, err := reviewedAccount(review)
	if err != nil {
		return caller{}, err
	}
	// The account's groups are dropped, or system:authenticated in an access list would admit every ServiceAccount.
	who, err := a.gate.checkNew(access.Identity{User: user, ByName: true})
	return caller{Identity: who}, err
}

// reviewedAccount returns the ServiceAccount that a TokenReview has confirmed. It requires our audience in the status, because
// a Kubernetes authenticator that ignores audiences confirms only that the token is valid for the API server.
func reviewedAccount(review *authenticationv1.TokenReview) (string, error) {
	switch status := review.Status; {
	case !status.Authenticated:
		return "", invalidRequest("the cluster does not accept the token; its ServiceAccount or its pod may have been deleted")
	case !slices.ContainsFunc(status.Audiences, func(audience string) bool { return slices.Contains(review.Spec.Audiences, audience) }):
		return "", invalidRequest("the token is for another audience; it has to be for %s", review.Spec.Audiences[0])
	case !strings.HasPrefix(status.User.Username, access.AccountPrefix):
		return "", invalidRequest("the token is not a ServiceAccount's")
	}
	return review.Status.User.Username, nil
}

func (a *authenticator) checkRate(user string) error {
	if !a.perCaller.allow(user) {
		return perCallerLimit.exceededBy(user)
	}
	return nil
}

// errorResponse converts an error to the caller's response. It hides internal errors, and rate-limits anonymous failures.
func (a *authenticator) errorResponse(err error, identified bool) *access.ErrorResponse {
	response, isPublic := errors.AsType[*access.ErrorResponse](err)
	switch {
	case !isPublic:
		return access.Unavailable
	case !identified && !a.refused.Allow():
		limited := refusedLimit.exceededBy("callers who are refused")
		limited.Description += ". This one was refused because " + response.Description
		return limited
	}
	return response
}

// refuseProgram logs why a program's request has failed, and returns the response for it.
func (s *server) refuseProgram(fields auditFields, err error) *access.ErrorResponse {
	response := s.callers.errorResponse(err, fields.user != "")
	if errors.Is(err, errBlocked) {
		response = &access.ErrorResponse{Status: http.StatusForbidden, Code: string(reasonBlocked), Description: "an admin has blocked " + fields.user + " from all workspaces; only an admin can lift the block"}
		if help := s.settings.Load().OIDC.SupportURL; help != "" {
			response.Description += "; get help at " + help
		}
	}
	s.audit.tokenRefused(fields, response, err)
	return response
}

func (s *server) authenticateAPI(r *http.Request) (access.Identity, *access.ErrorResponse) {
	keys, _ := readKeys(s.keysDirectory)
	subject, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	who, err := s.callers.authenticate(r.Context(), codec{s.origin, keys}, subject, s.sessionLifetime())
	if err == nil {
		return who.Identity, nil
	}
	response := *s.refuseProgram(auditFields{user: who.User}, err)
	if response.Status == http.StatusBadRequest {
		response.Status, response.Code = http.StatusUnauthorized, "invalid_token"
	}
	return access.Identity{}, &response
}
