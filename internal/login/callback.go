package login

import (
	"crypto/rand"
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// callback turns the provider's response into a session, and redirects back to where the login started.
func (s *server) callback(w http.ResponseWriter, r *http.Request, c codec) {
	state, isPending := c.consumeLoginState(w, r, r.URL.Query().Get("state"))
	f := &flow{server: s, codec: c, w: w, r: r, request: state.Request}
	f.handleError(f.finishLogin(state, isPending))
}

func (f *flow) finishLogin(state loginState, isPending bool) error {
	query := f.r.URL.Query()
	if query.Has("error") && !query.Has("state") {
		return refusalErrorWithoutState(query.Get("error"), query.Get("error_description"))
	} else if state.Origin == "" {
		return refusalUnknownState
	}
	// Check a sidecar's request again, because its workspace may have been deleted while the user was at the provider.
	if f.isForWorkspace() {
		if err := f.checkRequest(); err != nil {
			return err
		}
	}
	current, _ := f.currentSession(f.r, f.codec)
	switch mark := signOutMark(f.r); {
	case !isPending && current != nil:
		// The user has pressed Back after logging in, and may have chosen another account. This code cannot be redeemed without its
		// verifier, so a new login asks the provider who is there now. The sidecar's challenge may have been used, and is left out.
		f.request = access.Request{Origin: f.request.Origin, Return: f.request.Return}
		return f.redirectToProvider("")
	case !isPending:
		return refusalStale
	case mark != "" && mark != state.SignOut:
		// This tab was at the provider while another one signed out.
		f.writePage(f.w, f.r, pageStillSignedOut(f.request, f.provider.signOutURL()))
		return nil
	case query.Has("error"):
		return f.provider.explainError(query.Get("error"), query.Get("error_description"))
	}
	who, err := f.provider.identify(f.r.Context(), query.Get("code"), state)
	if err != nil {
		return err
	}
	if who, err = f.gate.checkNew(who); err != nil {
		return refusalBlocked(who.User)
	}
	return f.createSession(who, state.Switch)
}

func (f *flow) isForWorkspace() bool { return f.request.Challenge != "" }

// createSession replaces the browser's session. If that was another person's, it signs them out.
func (f *flow) createSession(who access.Identity, isSwitch bool) error {
	next := f.request.Origin + f.request.Return
	var groupsToKeep []string
	if f.isForWorkspace() {
		w, err := f.loadWorkspace()
		if err != nil {
			return err
		}
		// The grant takes another redirect, since a response with both it and the cookie would exceed routers' header limits.
		groupsToKeep, next = w.GroupsOf(who, f.request.Origin), startURL(f.request, access.PromptDone)
	}
	settings, id := f.settings.Load().OIDC, rand.Text()
	var ended signOutResult
	previous, _ := f.readLastSession(f.r, settings.MaxSession)
	switch {
	case previous == nil:
	case !previous.Is(who.User):
		ended = f.endLogin(f.r, f.codec)
	case f.gate.check(*previous) == nil:
		id = previous.ID
	}
	var page *web.Page
	if advice := f.provider.traits().switchAdvice; isSwitch && advice != "" && previous != nil && previous.Is(who.User) {
		page = new(pageSameAccount(who.User, advice, next))
	} else if (len(ended.calls) > 0 || f.request.Origin == f.server.origin) && web.RunsScripts(f.r) {
		// Only a script can put the fragment back on one of our own URLs. At a workspace, its sidecar's page does that.
		page = new(pageLoggedIn(who.User, ended, next, f.request.Return))
	}
	created := f.sessionAfterLogin(who, groupsToKeep, page != nil, time.Now())
	created.ID = id
	if err := f.writeSession(f.w, created, settings.SessionLifetime, settings.MaxSession); err != nil {
		return err
	}
	if signOutMark(f.r) != "" {
		web.SetCookie(f.w, signedOutCookie, "", 0)
	}
	if !f.isForWorkspace() {
		f.audit.pageLogin(who.User)
	}
	if page != nil {
		f.writePage(f.w, f.r, *page)
	} else {
		web.Redirect(f.w, next)
	}
	return nil
}
