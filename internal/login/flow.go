package login

import (
	"errors"
	"maps"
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
		return refusalNoWorkspace(f.request)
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
		return nil, refusalNoWorkspace(f.request)
	}
	f.fields.workspace = w.Workspace
	return w, nil
}

func (f *flow) authorizeUser(prompt access.Prompt) (err error) {
	if err := f.checkRequest(); err != nil {
		return err
	}
	var w *directory.Workspace
	var admitted bool
	who, blocked := f.currentSession(f.r, f.codec)
	switch {
	case blocked != nil && prompt == access.PromptNone:
		// A frame cannot show our page, and the workspace must not learn why it gets no grant.
		f.audit.refusal(f.fields, blocked)
	case blocked != nil && !prompt.IsExplicit():
		return blocked
	case who != nil:
		f.fields.user = who.User
		if w, err = f.loadWorkspace(); err != nil {
			return err
		}
		admitted = w.Admits(who.Identity, access.HostHashAt(f.request.Origin))
	}
	request := f.request
	if f.provider.traits().keepsNoSession {
		request.MaxAge = maxAgeWithoutRenewal(request.MaxAge, f.settings.Load().OIDC.MaxSession)
	}
	next := nextStep(request, prompt, who, admitted, time.Now())
	if next == stepProvider && prompt == access.PromptRenew && !f.provider.renewsSilently(f.r.Context()) {
		// The sidecar has asked for half of a session's lifetime. Any session that is still valid is better than an error page or a form.
		f.request.MaxAge *= 2
		next = nextStep(f.request, access.PromptNone, who, admitted, time.Now())
	}
	switch next {
	case stepGrant:
		return f.issueGrant(who, who, w, prompt)
	case stepRefuse:
		return f.refusalNotShared(who.Identity, w)
	case stepStopLoop:
		return refusalStale
	case stepReturnEmpty:
		if who != nil && !admitted {
			f.audit.refusal(f.fields, f.refusalNotShared(who.Identity, w))
		}
		web.Redirect(f.w, f.request.Callback("", ""))
	case stepProvider:
		return f.redirectToProvider(prompt)
	}
	return nil
}

// redirectToProvider waits for a click if the browser has signed out, because some providers ignore the request to prompt.
func (f *flow) redirectToProvider(prompt access.Prompt) error {
	if signOutMark(f.r) != "" && !prompt.IsExplicit() {
		f.writePage(f.w, f.r, pageStillSignedOut(f.request, f.provider.signOutURL()))
		return nil
	}
	state, err := f.newLoginState(f.w, f.r, f.request, prompt)
	if err != nil {
		return err
	}
	address, err := f.provider.loginURL(f.r.Context(), state)
	if err == nil {
		web.Redirect(f.w, address)
	}
	return err
}

// authorizeLink issues a grant to the holder of a share link. It needs no session, and does not change the browser's.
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
	browser, _ := f.currentSession(f.r, f.codec)
	return f.issueGrant(&session{Identity: who, AuthTime: time.Now().Unix()}, browser, w, "")
}

// isLegacySidecar detects the first release's sidecar, which sends no max_age and cannot enforce the expiry of a share.
func (f *flow) isLegacySidecar() bool { return f.request.MaxAge == 0 }

// issueGrant admits who. A sign-out of the browser's own session, which differs from who for a link and may then be nil, ends that.
func (f *flow) issueGrant(who, browser *session, w *directory.Workspace, prompt access.Prompt) error {
	if w.IsClosedToLogins() && (prompt == access.PromptNone || prompt == access.PromptRenew) {
		// A frame cannot show our page, and a session that is still valid goes on until it ends.
		f.audit.refusal(f.fields, refusalNoPermission)
		web.Redirect(f.w, f.request.Callback("", ""))
		return nil
	} else if w.IsClosedToLogins() {
		return refusalNoPermission
	}
	now := time.Now()
	if expiresAt, _ := w.AdmitsUntil(who.Identity, access.HostHashAt(f.request.Origin), now); expiresAt != 0 && f.isLegacySidecar() {
		return refusalLegacySidecar
	}
	// Signing out relies on the cookie that lists opened workspaces, so that cookie has to outlast the sidecar's session, which
	// can be twice as long as the max_age that the sidecar asks for. A link's session lasts as long as the link.
	browserID, err := f.rememberWorkspace(browser, w.Workspace, max(f.settings.Load().OIDC.MaxSession, 2*f.request.MaxAge, time.Until(w.LastLinkEnd())))
	if err != nil {
		return err
	}
	grant := grantFor(who, w, f.request, browserID)
	// The sidecar lets the user open the apps in the decision even if its own policy does not, so a stale cache must not make one.
	if f.workspaces.IsCurrent() {
		grant.Decision = decisionFor(who.Identity, w, f.request.Origin, now)
	}
	callback, err := f.callbackWith(grant, now)
	if err == nil && grant.Decision != nil && !web.CanRedirect(f.w, callback) {
		// The sidecar's own policy decides about the apps that are left out.
		maps.DeleteFunc(grant.Decision.Apps, func(origin string, _ access.AllowedApp) bool { return origin != f.request.Origin })
		callback, err = f.callbackWith(grant, now)
	}
	if err != nil {
		return err
	}
	f.audit.login(f.fields, who.Identity, prompt)
	web.Redirect(f.w, callback)
	return nil
}

func (f *flow) callbackWith(grant access.Grant, now time.Time) (string, error) {
	tokenType := access.AgedGrantType
	if f.isLegacySidecar() {
		tokenType = access.LegacyGrantType
	}
	token, err := access.Sign(f.keys.signer(), tokenType, f.request.Origin, now.Add(grantLifetime), grant)
	return f.request.Callback(access.ParamGrant, token), err
}

func startURL(request access.Request, prompt access.Prompt) string {
	if request.Challenge == "" {
		return loginPath + "?" + request.Query(prompt)
	}
	return access.StartPath + "?" + request.Query(prompt)
}
