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
	"k8s.io/utils/lru"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const (
	credentialType = "workspace-credential+jwt"
	maxCallers     = 10000
)

// allowance is a number of requests a second, and how many may come at once. Each replica counts for itself.
type allowance struct{ rate, burst int }

var (
	eachCaller = allowance{10, 100}
	// allUnproved is for tokens that no known key has signed, and so bounds what strangers cost the API server.
	allUnproved = allowance{50, 500}
	allRefused  = allowance{10, 100}
)

func (a allowance) limiter() *rate.Limiter { return rate.NewLimiter(rate.Limit(a.rate), a.burst) }

func (a allowance) failure(who string) *access.ErrorResponse {
	return &access.ErrorResponse{
		Status: http.StatusTooManyRequests, Code: "slow_down",
		Description: fmt.Sprintf("too many requests from %s: the limit is %d a second; wait a moment, and use a token until it expires", who, a.rate),
	}
}

// accounts is what the cluster knows of ServiceAccounts.
type accounts interface {
	AccountKeys(context.Context) jose.JSONWebKeySet
	Review(context.Context, *authenticationv1.TokenReview) error
}

// programs finds out who is behind a terminal's credential or a ServiceAccount's token.
// Routers hide addresses, so the limits go by what a caller has proved. Strangers cannot use up those of the others.
type programs struct {
	accounts          accounts
	unproved, refused *rate.Limiter
	// limiters are by user.
	limiters *lru.Cache
}

func newPrograms(cluster accounts) *programs {
	return &programs{accounts: cluster, unproved: allUnproved.limiter(), refused: allRefused.limiter(), limiters: lru.New(maxCallers)}
}

// caller has no end if it is a ServiceAccount, which is reviewed each time.
type caller struct {
	access.Identity
	until    time.Time
	authTime int64
}

// identify names the caller even if it refuses them, as far as that is proved.
func (p *programs) identify(ctx context.Context, c cookies, subject string, lifetime time.Duration) (caller, error) {
	subject = strings.TrimSpace(subject)
	parsed, err := jwt.ParseSigned(subject, access.AccountAlgorithms)
	var claims jwt.Claims
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil {
		return caller{}, invalidRequest("the subject token is neither a ServiceAccount's token nor the credential from workspace-routing auth login")
	}
	audiences := []string{c.origin, c.origin + "/"}
	switch kind, _ := parsed.Headers[0].ExtraHeaders[jose.HeaderType].(string); {
	case kind == credentialType:
		return p.identifyPerson(c, subject, lifetime)
	case strings.HasPrefix(kind, "workspace-"):
		return caller{}, invalidRequest("a token for an endpoint or a browser cannot be exchanged")
	// These two only spare a review and name the cause. The review checks them again.
	case !slices.ContainsFunc(audiences, claims.Audience.Contains):
		return caller{}, invalidRequest("the token is for another audience; it has to be for %s", c.origin)
	case claims.Expiry != nil && claims.Expiry.Time().Before(time.Now()):
		return caller{}, invalidRequest("the ServiceAccount's token has expired; read its file again")
	}
	if parsed.Claims(p.accounts.AccountKeys(ctx)) != nil {
		// The cluster may have a new key, or may not show us any.
		if !p.unproved.Allow() {
			return caller{}, allUnproved.failure("callers with an unknown token")
		}
	} else if err := p.count(claims.Subject); err != nil {
		return caller{Identity: access.Identity{User: claims.Subject}}, err
	}
	return p.identifyAccount(ctx, subject, audiences)
}

func (p *programs) identifyPerson(c cookies, credential string, lifetime time.Duration) (caller, error) {
	who, expiry, err := access.Verify[session](credential, c.keys.public(), credentialType, c.origin)
	// A lifetime that has been shortened since counts too.
	until := time.Unix(min(expiry.Unix(), who.AuthTime+int64(lifetime.Seconds())), 0)
	if err != nil || time.Until(until) < time.Second {
		return caller{}, invalidRequest("the login has expired or is not known here; run: workspace-routing auth login %s", c.origin)
	}
	return caller{who.Identity, until, who.AuthTime}, p.count(who.User)
}

func (p *programs) identifyAccount(ctx context.Context, token string, audiences []string) (caller, error) {
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: audiences}}
	if err := p.accounts.Review(ctx, review); err != nil {
		return caller{}, fmt.Errorf("review a token: %w", err)
	}
	user, err := accountIn(review)
	if err != nil {
		return caller{}, err
	}
	// It gets none of its groups: system:authenticated would be a trap in an access list.
	return caller{Identity: access.Identity{User: user, ByName: true}}, nil
}

// accountIn insists on the audience, since an authenticator that knows of none vouches for the API server's alone.
func accountIn(review *authenticationv1.TokenReview) (string, error) {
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

func (p *programs) count(user string) error {
	limiter, known := p.limiters.Get(user)
	if !known {
		limiter = eachCaller.limiter()
		p.limiters.Add(user, limiter)
	}
	if !limiter.(*rate.Limiter).Allow() {
		return eachCaller.failure(user)
	}
	return nil
}

// failure is what a caller is told of an error.
func (p *programs) failure(err error, identified bool) *access.ErrorResponse {
	failure, told := errors.AsType[*access.ErrorResponse](err)
	switch {
	case !told:
		return access.Unavailable
	case !identified && !p.refused.Allow():
		slow := allRefused.failure("callers who are refused")
		slow.Description += ". This one was refused because " + failure.Description
		return slow
	}
	return failure
}

// program identifies the caller of the portal's API.
func (s *server) program(r *http.Request) (access.Identity, *access.ErrorResponse) {
	keys, _ := readKeys(s.keysDirectory)
	subject, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	who, err := s.programs.identify(r.Context(), cookies{s.origin, keys}, subject, s.settings.Load().OIDC.SessionLifetime)
	if err == nil {
		return who.Identity, nil
	}
	failure := *s.programs.failure(err, who.User != "")
	s.record.tokenRefused(event{user: who.User}, &failure, err)
	if failure.Status == http.StatusBadRequest {
		failure.Status, failure.Code = http.StatusUnauthorized, "invalid_token"
	}
	return access.Identity{}, &failure
}
