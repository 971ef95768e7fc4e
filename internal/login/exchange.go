package login

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	tokenLifetime   = 10 * time.Minute
	maxRequestBytes = 16 << 10
)

func invalidRequest(format string, args ...any) *access.ErrorResponse {
	return &access.ErrorResponse{Status: http.StatusBadRequest, Code: "invalid_request", Description: fmt.Sprintf(format, args...)}
}

func invalidTarget(format string, args ...any) *access.ErrorResponse {
	return &access.ErrorResponse{Status: http.StatusBadRequest, Code: "invalid_target", Description: fmt.Sprintf(format, args...)}
}

// exchange is one request at the token endpoint. It reads no cookie.
type exchange struct {
	*server
	cookies
	r     *http.Request
	event event
}

func (s *server) serveToken(w http.ResponseWriter, r *http.Request, c cookies) {
	r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	x := &exchange{server: s, cookies: c, r: r}
	issued, err := x.answer()
	if err == nil {
		web.WriteJSON(w, http.StatusOK, issued)
		return
	}
	failure := s.programs.failure(err, x.event.user != "")
	s.record.tokenRefused(x.event, failure, err)
	web.WriteError(w, failure)
}

func (x *exchange) answer() (access.TokenResponse, error) {
	err := x.r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		failure := invalidRequest("the request is larger than %d KiB", maxRequestBytes>>10)
		failure.Status = http.StatusRequestEntityTooLarge
		return access.TokenResponse{}, failure
	}
	form := x.r.PostForm
	switch grant := form.Get("grant_type"); {
	case err != nil || len(form) == 0:
		return access.TokenResponse{}, invalidRequest("send the parameters in the body, as application/x-www-form-urlencoded")
	case grant == access.GrantCode:
		return x.redeemCode(form.Get("code"), form.Get("code_verifier"))
	case grant != access.GrantExchange:
		return access.TokenResponse{}, &access.ErrorResponse{Status: http.StatusBadRequest, Code: "unsupported_grant_type", Description: "grant_type has to be " + access.GrantExchange}
	case form.Get("subject_token_type") != access.SubjectJWT:
		return access.TokenResponse{}, invalidRequest("subject_token_type has to be %s", access.SubjectJWT)
	case len(form["resource"]) != 1:
		return access.TokenResponse{}, invalidRequest("give one resource: the URL of the endpoint that the token is for")
	}
	origin, err := access.OriginOf(form.Get("resource"))
	if err != nil {
		return access.TokenResponse{}, invalidTarget("resource: %v", err)
	}
	x.event.origin = fmt.Sprintf("%.300s", origin)
	who, err := x.programs.identify(x.r.Context(), x.cookies, form.Get("subject_token"), x.settings.Load().OIDC.SessionLifetime)
	if x.event.user = who.User; err != nil {
		return access.TokenResponse{}, err
	}
	return x.issue(who, origin)
}

func (x *exchange) issue(who caller, origin string) (access.TokenResponse, error) {
	w, err := x.workspaces.At(x.r.Context(), origin)
	if err != nil {
		return access.TokenResponse{}, err
	} else if w != nil {
		x.event.workspace = w.Workspace
	}
	now := time.Now()
	token, err := tokenFor(who.Identity, w, origin, now)
	if err != nil {
		return access.TokenResponse{}, err
	}
	token.AuthTime = who.authTime
	// A decision overrules the sidecar's policy, so it must not come from a cache that has fallen behind.
	if !x.workspaces.IsCurrent() {
		token.Decision = nil
	}
	lasts := tokenLifetime
	if !who.until.IsZero() {
		lasts = min(lasts, who.until.Sub(now).Truncate(time.Second))
	}
	issued := newIssued(who.User, lasts)
	if issued.AccessToken, err = access.Sign(x.keys.signer(), access.TokenType, origin, now.Add(lasts), token); err != nil {
		return access.TokenResponse{}, err
	}
	if w.Endpoints[access.HostHashAt(origin)].IsTunnel() {
		issued.Protocol = access.ProtocolTCP
	}
	x.record.token(x.event, issued.Protocol != "")
	return issued, nil
}

func newIssued(user string, lasts time.Duration) access.TokenResponse {
	// RFC 8693 has N_A for a token that does not go into the Authorization header.
	return access.TokenResponse{IssuedTokenType: access.IssuedTokenType, TokenType: "N_A", ExpiresIn: int64(lasts.Seconds()), User: user}
}

// tokenFor decides whether someone gets a token for an origin, and what it tells the workspace, which may be nil.
func tokenFor(who access.Identity, w *directory.Workspace, origin string, now time.Time) (access.Token, error) {
	hash := access.HostHashAt(origin)
	unknown := invalidTarget("%s has no access to a workspace at %.300s: the address is wrong, or its owner has to add that name", who.User, origin)
	if !access.IsReserved(who.User) {
		unknown.Description += "; if you have joined a group since your login, log in again"
	}
	if w == nil {
		return access.Token{}, unknown
	}
	until, admitted := w.AdmitsUntil(who, hash, now)
	switch place := w.TargetAt(hash); {
	case !admitted || place == nil:
		return access.Token{}, unknown
	case w.IsStopped():
		return access.Token{}, invalidTarget("workspace %s is stopped", w.Workspace)
	case place.URL != "" && !place.Protected:
		return access.Token{}, invalidTarget("endpoint %q has no login, so it needs no token", place.Name)
	// The sidecar goes by the hash alone. A token for a look-alike host would be sent there, and open this one.
	case !place.Serves(origin) && place.URL != "":
		return access.Token{}, invalidTarget("endpoint %q is at %s", place.Name, place.URL)
	case !place.Serves(origin) || !place.Protected:
		return access.Token{}, invalidTarget("endpoint %q of workspace %s has no URL yet", place.Name, w.Workspace)
	}
	groups := w.GroupsOf(who, origin)
	who.Groups, who.GroupSet = nil, nil
	if len(groups) > 0 {
		who.GroupSet = access.NewGroupSet(groups, min(len(groups), grantGroups))
	}
	opening := access.AllowedApp{App: w.Endpoints[hash].App, Until: until}
	return access.Token{Identity: who, Decision: &access.Decision{Workspace: w.Workspace, At: now, Apps: map[string]access.AllowedApp{origin: opening}}}, nil
}
