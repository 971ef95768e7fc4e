package login

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/login/directory"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const grantLifetime = time.Minute

// flow handles one HTTP request of a browser's login. A login starts at a sidecar or, if it has no challenge, at one of the login
// service's own pages. It leads through the provider if needed, and back.
type flow struct {
	*server
	codec
	w       http.ResponseWriter
	r       *http.Request
	request access.Request
	fields  auditFields
}

// start handles a sidecar's request for a grant. No other handler issues one.
func (s *server) start(w http.ResponseWriter, r *http.Request, c codec) {
	request, prompt := access.ReadRequest(r.URL.Query())
	f := &flow{server: s, codec: c, w: w, r: r, request: request}
	if r.URL.Query().Has(access.ParamLink) {
		f.handleError(f.authorizeLink(r.URL.Query().Get(access.ParamLink)))
	} else {
		f.handleError(f.authorizeUser(prompt))
	}
}

// callback turns the provider's response into a session, and redirects back to where the login started.
func (s *server) callback(w http.ResponseWriter, r *http.Request, c codec) {
	state, isPending := c.consumeLoginState(w, r, r.URL.Query().Get("state"))
	f := &flow{server: s, codec: c, w: w, r: r, request: state.Request}
	f.handleError(f.createSession(state, isPending))
}

// handleError logs a refusal and shows its page. Any other error gets a generic page, and its text goes only to the log.
func (f *flow) handleError(err error) {
	if err == nil {
		return
	}
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		refused = refusalFailed(err)
	}
	f.audit.refusal(f.fields, refused)
	f.writePage(f.w, f.r, refused.pageFor(f.request))
}

func (f *flow) checkRequest() error {
	if !f.workspaces.HasOrigin(f.request.Origin) {
		return refusalNoWorkspace(f.request.Origin)
	}
	f.fields.origin = f.request.Origin
	if len(f.request.Challenge) != len(access.Digest("")) {
		return refusalNoChallenge
	}
	return nil
}

func (f *flow) loadWorkspace() (*directory.Workspace, error) {
	w, err := f.workspaces.ByOrigin(f.r.Context(), f.request.Origin)
	if err != nil {
		return nil, err
	} else if w == nil || !slices.Contains(w.Origins, f.request.Origin) {
		return nil, refusalNoWorkspace(f.request.Origin)
	}
	f.fields.workspace = w.Workspace
	return w, nil
}

func (f *flow) authorizeUser(prompt access.Prompt) (err error) {
	if err := f.checkRequest(); err != nil {
		return err
	}
	var w *directory.Workspace
	who, admitted := f.readSession(f.r, f.sessionLifetime()), false
	if who != nil {
		f.fields.user = who.User
		if w, err = f.loadWorkspace(); err != nil {
			return err
		}
		admitted = w.Admits(who.Identity, access.HostHashAt(f.request.Origin))
	}
	switch nextStep(f.request, prompt, who, admitted, time.Now()) {
	case stepGrant:
		return f.issueGrant(who, w, prompt)
	case stepRefuse:
		return refusalNotShared(who.User)
	case stepStopLoop:
		return refusalStale
	case stepReturnEmpty:
		if who != nil && !admitted {
			f.audit.refusal(f.fields, refusalNotShared(who.User))
		}
		web.Redirect(f.w, f.request.Callback("", ""))
	case stepProvider:
		return f.redirectToProvider(prompt == access.PromptSwitch)
	}
	return nil
}

func (f *flow) redirectToProvider(switchAccount bool) error {
	state, err := f.newLoginState(f.w, f.r, f.request)
	if err == nil {
		web.Redirect(f.w, f.provider.loginURL(state, switchAccount))
	}
	return err
}

// authorizeLink issues a grant to the holder of a share link. It neither reads nor changes the browser's session.
func (f *flow) authorizeLink(secret string) error {
	if err := f.checkRequest(); err != nil {
		return err
	}
	// Check the cache first: a large workspace is loaded from the API server, which an anonymous client must not be able to cause.
	if !f.workspaces.HasLink(access.LinkDigest(secret)) {
		return refusalNoLink
	}
	w, err := f.loadWorkspace()
	if err != nil {
		return err
	}
	who, valid := w.HolderOf(secret, f.request.Origin)
	if !valid || f.isLegacySidecar() {
		return refusalNoLink
	}
	f.fields.user = who.User
	return f.issueGrant(&session{Identity: who, AuthTime: time.Now().Unix()}, w, "")
}

// isLegacySidecar detects the first release's sidecar, which sends no max_age and cannot enforce the expiry of a share.
func (f *flow) isLegacySidecar() bool { return f.request.MaxAge == 0 }

func (f *flow) issueGrant(who *session, w *directory.Workspace, prompt access.Prompt) error {
	now := time.Now()
	if expiresAt, _ := w.AdmitsUntil(who.Identity, access.HostHashAt(f.request.Origin), now); expiresAt != 0 && f.isLegacySidecar() {
		return refusalLegacySidecar
	}
	// Signing out relies on the cookie that lists opened workspaces, so that cookie has to outlast the sidecar's session, which
	// can be twice as long as the max_age that the sidecar asks for.
	browserID := rememberWorkspace(f.w, f.r, w.Workspace, max(f.settings.Load().OIDC.MaxSession, 2*f.request.MaxAge))
	grant := grantFor(who, w, f.request, browserID)
	// The sidecar lets the user open the apps in the decision even if its own policy does not, so a stale cache must not make one.
	if f.workspaces.IsCurrent() {
		grant.Decision = decisionFor(who.Identity, w, f.request.Origin, now)
	}
	tokenType := access.AgedGrantType
	if f.isLegacySidecar() {
		tokenType = access.LegacyGrantType
	}
	token, err := access.Sign(f.keys.signer(), tokenType, f.request.Origin, now.Add(grantLifetime), grant)
	if err != nil {
		return err
	}
	f.audit.login(f.fields, who.Identity, prompt)
	web.Redirect(f.w, f.request.Callback(access.ParamGrant, token))
	return nil
}

func (f *flow) createSession(state loginState, isPending bool) error {
	if state.Origin == "" {
		return refusalUnknownState
	}
	// Check a sidecar's request again, because its workspace may have been deleted while the user was at the provider.
	forWorkspace := state.Challenge != ""
	if forWorkspace {
		if err := f.checkRequest(); err != nil {
			return err
		}
	}
	lifetime, query, next := f.sessionLifetime(), f.r.URL.Query(), f.request.Origin+f.request.Return
	switch {
	case !isPending && f.readSession(f.r, lifetime) != nil:
		// The user has logged in from another tab, or has pressed Back after logging in.
		web.Redirect(f.w, next)
		return nil
	case !isPending:
		return refusalStale
	case query.Has("error"):
		return refusalByProvider(query.Get("error"), query.Get("error_description"))
	}
	who, err := f.provider.identify(f.r.Context(), query.Get("code"), state, f.log)
	if err != nil {
		return err
	}
	var groupsToKeep []string
	if forWorkspace {
		w, err := f.loadWorkspace()
		if err != nil {
			return err
		}
		// The grant takes another redirect, since a response with both it and the cookie would exceed routers' header limits.
		groupsToKeep, next = w.GroupsOf(who, f.request.Origin), startURL(f.request, access.PromptDone)
	}
	if err := f.writeSession(f.w, f.sessionAfterLogin(who, groupsToKeep, time.Now()), lifetime); err != nil {
		return err
	}
	if !forWorkspace {
		f.audit.pageLogin(who.User)
	}
	web.Redirect(f.w, next)
	return nil
}

func startURL(request access.Request, prompt access.Prompt) string {
	if request.Challenge == "" {
		return loginPath + "?" + request.Query(prompt)
	}
	return access.StartPath + "?" + request.Query(prompt)
}
