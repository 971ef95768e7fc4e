package sidecar

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/time/rate"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// tokenIn returns the token that a request presents, or "". isBasic means that a browser may have added it by itself.
func tokenIn(r *http.Request) (token string, isBasic bool) {
	if token = r.Header.Get(access.TokenHeader); token != "" {
		return token, false
	}
	for _, authorization := range r.Header["Authorization"] {
		if token, isBasic = tokenInAuthorization(authorization); token != "" {
			return token, isBasic
		}
	}
	return "", false
}

func hasToken(r *http.Request) bool {
	token, _ := tokenIn(r)
	return token != ""
}

// tokenInAuthorization returns a bearer token or a Basic password if it claims to be one of our tokens. Anything else is the app's.
func tokenInAuthorization(value string) (token string, isBasic bool) {
	if scheme, rest, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Bearer") {
		token = rest
	} else {
		_, token, isBasic = (&http.Request{Header: http.Header{"Authorization": {value}}}).BasicAuth()
	}
	if token = strings.TrimSpace(token); !access.ClaimsToBeToken(token) {
		return "", false
	}
	return token, isBasic
}

type tokenAuthenticator struct {
	keys     keyCache
	policies *policyStore
	log      *slog.Logger
	logLimit *rate.Limiter
}

// authenticate identifies a caller who sent a token. A bad token is refused even with a valid cookie, so the program notices.
func (a *tokenAuthenticator) authenticate(w http.ResponseWriter, r *http.Request, scope *requestScope, client *loginClient) bool {
	presented, isBasic := tokenIn(r)
	scope.byBasicAuth = isBasic
	return presented == "" || a.verify(w, r, scope, client, presented)
}

func (a *tokenAuthenticator) verify(w http.ResponseWriter, r *http.Request, scope *requestScope, client *loginClient, presented string) bool {
	key := verifiedKey{scope.origin, presented}
	keys := a.keys.load(client, keysMaxAge)
	token, err := keys.verify(key)
	if errors.Is(err, jose.ErrJWKSKidNotFound) {
		keys = a.keys.load(client, keysMinInterval)
		token, err = keys.verify(key)
	}
	if errors.Is(err, jwt.ErrInvalidAudience) {
		// The policy lists no origin for a tunnel, whose URL can have another port than HTTPSPort while its route is being replaced.
		token, err = keys.verify(verifiedKey{httpsOrigin(web.SplitHost(r.Host)), presented})
	}
	switch {
	case errors.Is(err, jose.ErrJWKSKidNotFound) && keys.err != nil:
		scope.policy.show(w, r, logFailure(a.log, "fetch the login service's keys", scope.origin+"/", keys.err))
		return false
	case err != nil:
		a.logRefusal(scope, refusalCause(err))
		scope.policy.challenge(w, r, scope.policy.pageNeedsToken(scope.origin, refusalCause(err)))
		return false
	}
	// A connection may outlast its token, but not the maximum age of a browser's session.
	since := time.Now()
	if token.AuthTime != 0 && token.AuthTime < since.Unix() {
		since = time.Unix(token.AuthTime, 0)
	}
	scope.byToken = true
	scope.session = session{Login: access.Login{Identity: token.Identity}, expiry: since.Add(scope.policy.maxSessionAge())}
	if !scope.policy.Admits(token.Identity, scope.hostHash) {
		scope.policy = a.policies.Extend(scope.policy, token.Identity, token.Decision)
		scope.target = scope.policy.targetAt(scope.origin)
	}
	return true
}

// logRefusal is rate-limited, because anyone can send a flood of bad tokens.
func (a *tokenAuthenticator) logRefusal(scope *requestScope, cause string) {
	message := "Token refused"
	if scope.User != "" && !scope.byToken {
		message = "Session refused"
	}
	if a.logLimit.Allow() {
		a.log.Info(message, "user", scope.User, "origin", fmt.Sprintf("%.300s", scope.origin), "cause", cause)
	}
}

func refusalCause(err error) string {
	if offset, wrongClock := errors.AsType[clockOffset](err); wrongClock {
		return "The token looks expired, because " + offset.Error() + ". An admin has to correct the clock."
	}
	switch {
	case errors.Is(err, jwt.ErrExpired):
		return "The token has expired."
	case errors.Is(err, jwt.ErrInvalidAudience):
		return "The token is for another host."
	case errors.Is(err, access.ErrWrongType):
		return "It is not a token for an endpoint."
	}
	return "The token is not from the login service, or has been altered. " + access.TokenHeader + " holds it alone, with no word before it."
}
