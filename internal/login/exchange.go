package login

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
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

// exchange handles one request to the token endpoint. It never reads a cookie.
type exchange struct {
	*server
	codec
	r      *http.Request
	fields auditFields
}

func (s *server) serveToken(w http.ResponseWriter, r *http.Request, c codec) {
	r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	x := &exchange{server: s, codec: c, r: r}
	issued, err := x.handle()
	if err == nil {
		web.WriteJSON(w, http.StatusOK, issued)
		return
	}
	web.WriteError(w, s.refuseProgram(x.fields, err))
}

// readForm returns the parameters in a request's body, which the caller has limited to maxRequestBytes.
func readForm(r *http.Request) (url.Values, *access.ErrorResponse) {
	err := r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		response := invalidRequest("the request is larger than %d KiB", maxRequestBytes>>10)
		response.Status = http.StatusRequestEntityTooLarge
		return nil, response
	} else if err != nil || len(r.PostForm) == 0 {
		return nil, invalidRequest("send the parameters in the body, as application/x-www-form-urlencoded")
	}
	return r.PostForm, nil
}

func (x *exchange) handle() (access.TokenResponse, error) {
	form, failure := readForm(x.r)
	switch grantType := form.Get("grant_type"); {
	case failure != nil:
		return access.TokenResponse{}, failure
	case grantType == access.GrantCode:
		return x.redeemCode(form.Get("code"), form.Get("code_verifier"))
	case grantType != access.GrantExchange:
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
	x.fields.origin = fmt.Sprintf("%.300s", origin)
	who, err := x.callers.authenticate(x.r.Context(), x.codec, form.Get("subject_token"), x.sessionLifetime())
	x.fields.user = who.User
	if err != nil {
		return access.TokenResponse{}, err
	}
	return x.issue(who, resource{form.Get("resource"), origin}, form.Get(access.ParamWake) == "true")
}

func noAccessTo(who access.Identity, address string) *access.ErrorResponse {
	refusal := invalidTarget("%s has no access to a workspace at %.300s: the address is wrong, or its owner has to add that name", who.User, address)
	if !access.IsReserved(who.User) {
		refusal.Description += "; if you have joined a group since your login, log in again"
	}
	return refusal
}

func (x *exchange) issue(who caller, wanted resource, wake bool) (access.TokenResponse, error) {
	w, origin, err := x.find(who.Identity, wanted)
	if err == nil && wake && mayWake(who.Identity, w, origin) {
		if _, err = x.control.Ask(x.r.Context(), who.Identity, w, directory.Wish{Action: v1alpha1.ActionWake}); err == nil {
			w, origin, err = x.find(who.Identity, wanted)
		}
	}
	if err != nil {
		return access.TokenResponse{}, err
	}
	now := time.Now()
	token, err := tokenFor(who.Identity, w, origin, wake, now)
	if err != nil && w != nil && !w.Admits(who.Identity, access.HostHashAt(origin)) {
		// Only the log gets the added text.
		err = fmt.Errorf("%w%s", err, x.explainGroups(who.Identity, w))
	}
	if err != nil {
		return access.TokenResponse{}, err
	}
	token.AuthTime = who.authTime
	// A decision overrides the sidecar's policy, so it must not come from a stale cache.
	if !x.workspaces.IsCurrent() {
		token.Decision = nil
	}
	lifetime := tokenLifetime
	if !who.expiry.IsZero() {
		lifetime = min(lifetime, who.expiry.Sub(now).Truncate(time.Second))
	}
	issued := newTokenResponse(who.User, lifetime)
	issued.Origin, x.fields.origin = origin, origin
	if issued.AccessToken, err = access.Sign(x.keys.signer(), access.TokenType, origin, now.Add(lifetime), token); err != nil {
		return access.TokenResponse{}, err
	}
	if w.Endpoints[access.HostHashAt(origin)].IsTunnel() {
		issued.Protocol = access.ProtocolTCP
	}
	issued.Problem = w.ProblemOf(who.Identity, w.TargetAt(access.HostHashAt(origin)))
	x.audit.token(x.fields, issued.Protocol != "")
	return issued, nil
}

func newTokenResponse(user string, lifetime time.Duration) access.TokenResponse {
	// The type is not Bearer, because earlier releases' sidecars do not look for a token in the Authorization header.
	return access.TokenResponse{IssuedTokenType: access.IssuedTokenType, TokenType: "N_A", ExpiresIn: int64(lifetime.Seconds()), User: user}
}

// tokenFor authorizes a caller for an origin, and returns the claims of their token. w is nil if no workspace has the origin.
// waits is as for notRunning.
func tokenFor(who access.Identity, w *directory.Workspace, origin string, waits bool, now time.Time) (access.Token, error) {
	hash := access.HostHashAt(origin)
	if w == nil {
		return access.Token{}, noAccessTo(who, origin)
	}
	until, admitted := w.AdmitsUntil(who, hash, now)
	target := w.TargetAt(hash)
	if !admitted || target == nil {
		return access.Token{}, noAccessTo(who, origin)
	}
	switch stopped := notRunning(who, w, target, waits); {
	case stopped != nil && (!waits || !target.OpenToAll):
		return access.Token{}, stopped
	case w.IsClosedToLogins() && target.Protected:
		return access.Token{}, invalidTarget("%s", w.ProblemOf(who, target))
	case target.OpenToAll || target.URL != "" && !target.Protected:
		return access.Token{}, invalidTarget("endpoint %q has no login, so it needs no token", target.Name)
	// The sidecar checks only the host's hash. The owner of a look-alike host could use a token for that host at the real one.
	case !target.Serves(origin) && target.URL != "":
		return access.Token{}, invalidTarget("endpoint %q is at %s", target.Name, target.URL)
	case !target.Serves(origin) || !target.Protected:
		return access.Token{}, invalidTarget("endpoint %q has no URL yet: %s", target.Name, w.ProblemOf(who, target))
	}
	groups := w.GroupsOf(who, origin)
	who.Groups, who.GroupSet = nil, nil
	if len(groups) > 0 {
		who.GroupSet = access.NewGroupSet(groups, min(len(groups), maxGrantGroups))
	}
	app := access.AllowedApp{App: w.Endpoints[hash].App, Until: until}
	return access.Token{Identity: who, Decision: &access.Decision{Workspace: w.Workspace, At: now, Apps: map[string]access.AllowedApp{origin: app}}}, nil
}
