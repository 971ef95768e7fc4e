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

// flow is one request on the way from a sidecar, perhaps to the provider, and back.
type flow struct {
	*server
	cookies
	w     http.ResponseWriter
	r     *http.Request
	asked access.Request
	// event grows as we learn who wants what.
	event event
}

// start is the only place that issues a grant.
func (s *server) start(w http.ResponseWriter, r *http.Request, c cookies) {
	asked, prompt := access.ReadRequest(r.URL.Query())
	f := &flow{server: s, cookies: c, w: w, r: r, asked: asked}
	if r.URL.Query().Has(access.ParamLink) {
		f.end(f.decideOnLink(r.URL.Query().Get(access.ParamLink)))
	} else {
		f.end(f.decide(prompt))
	}
}

// callback turns the provider's answer into a session, and starts again with that.
func (s *server) callback(w http.ResponseWriter, r *http.Request, c cookies) {
	t, current := c.endTrip(w, r, r.URL.Query().Get("state"))
	f := &flow{server: s, cookies: c, w: w, r: r, asked: t.Request}
	f.end(f.redeem(t, current))
}

// end shows a refusal. Any other error goes to the log alone.
func (f *flow) end(err error) {
	if err == nil {
		return
	}
	why, ok := errors.AsType[*refusal](err)
	if !ok {
		why = refusalFailed(err)
	}
	f.record.refusal(f.event, why)
	f.show(f.w, f.r, why.pageFor(f.asked))
}

func (f *flow) checkRequest() error {
	if !f.workspaces.Has(f.asked.Origin) {
		return refusalNoWorkspace(f.asked.Origin)
	}
	if f.event.origin = f.asked.Origin; len(f.asked.Challenge) != len(access.Digest("")) {
		return refusalNoChallenge
	}
	return nil
}

func (f *flow) load() (*directory.Workspace, error) {
	w, err := f.workspaces.At(f.r.Context(), f.asked.Origin)
	if err != nil {
		return nil, err
	} else if w == nil || !slices.Contains(w.Origins, f.asked.Origin) {
		return nil, refusalNoWorkspace(f.asked.Origin)
	}
	f.event.workspace = w.Workspace
	return w, nil
}

func (f *flow) decide(prompt access.Prompt) (err error) {
	if err := f.checkRequest(); err != nil {
		return err
	}
	var w *directory.Workspace
	who, admitted := f.session(f.r, f.settings.Load().OIDC.SessionLifetime), false
	if who != nil {
		f.event.user = who.User
		if w, err = f.load(); err != nil {
			return err
		}
		admitted = w.Admits(who.Identity, access.HostHashAt(f.asked.Origin))
	}
	switch nextStep(f.asked, prompt, who, admitted, time.Now()) {
	case grant:
		return f.grant(who, w, prompt)
	case refuse:
		return refusalNotShared(who.User)
	case giveUp:
		return refusalStale
	case sendBack:
		if who != nil && !admitted {
			f.record.refusal(f.event, refusalNotShared(who.User))
		}
		web.Redirect(f.w, f.asked.Callback("", ""))
	case askProvider:
		return f.askProvider(prompt == access.PromptSwitch)
	}
	return nil
}

func (f *flow) askProvider(otherAccount bool) error {
	t, err := f.beginTrip(f.w, f.r, f.asked)
	if err == nil {
		web.Redirect(f.w, f.provider.loginURL(t, otherAccount))
	}
	return err
}

// decideOnLink leaves the browser's own session, if it has one, as it is.
func (f *flow) decideOnLink(secret string) error {
	if err := f.checkRequest(); err != nil {
		return err
	}
	// Loading a large routing costs a request, which a stranger must not be able to cause.
	if !f.workspaces.HasLink(access.LinkDigest(secret)) {
		return refusalNoLink
	}
	w, err := f.load()
	if err != nil {
		return err
	}
	who, holds := w.HolderOf(secret, f.asked.Origin)
	if !holds || f.asked.MaxAge == 0 {
		return refusalNoLink
	}
	f.event.user = who.User
	return f.grant(&session{Identity: who, AuthTime: time.Now().Unix()}, w, "")
}

func (f *flow) grant(who *session, w *directory.Workspace, prompt access.Prompt) error {
	now := time.Now()
	if until, _ := w.AdmitsUntil(who.Identity, access.HostHashAt(f.asked.Origin), now); until != 0 && f.asked.MaxAge == 0 {
		return refusalOldSidecar
	}
	// The sidecar may have a longer lifetime than we know of.
	browser := noteVisit(f.w, f.r, w.Workspace, max(f.settings.Load().OIDC.MaxSession, 2*f.asked.MaxAge))
	g := grantFor(who, w, f.asked, browser)
	// A decision overrules the sidecar's policy, so it must not come from a cache that has fallen behind.
	if f.workspaces.IsCurrent() {
		g.Decision = decisionFor(who.Identity, w, f.asked.Origin, now)
	}
	tokenType := access.LegacyGrantType
	if f.asked.MaxAge > 0 {
		tokenType = access.AgedGrantType
	}
	token, err := access.Sign(f.keys.signer(), tokenType, f.asked.Origin, now.Add(grantLifetime), g)
	if err != nil {
		return err
	}
	f.record.login(f.event, knownBy(who.Identity, prompt))
	web.Redirect(f.w, f.asked.Callback(access.ParamGrant, token))
	return nil
}

func (f *flow) redeem(t trip, current bool) error {
	if t.Origin == "" {
		return refusalUnknownState
	}
	// The workspace may have gone while the person was at the provider.
	isOwn := t.Challenge == ""
	if !isOwn {
		if err := f.checkRequest(); err != nil {
			return err
		}
	}
	lifetime, query := f.settings.Load().OIDC.SessionLifetime, f.r.URL.Query()
	switch {
	case !current && f.session(f.r, lifetime) != nil:
		// Another tab has logged in, or this one has and came Back.
		web.Redirect(f.w, f.asked.Origin+f.asked.Return)
		return nil
	case !current:
		return refusalStale
	case query.Has("error"):
		return refusalByProvider(query.Get("error"), query.Get("error_description"))
	}
	who, err := f.provider.identify(f.r.Context(), query.Get("code"), t, f.log)
	if err != nil {
		return err
	}
	// The cookie and the grant together would exceed routers' limits on headers.
	var first []string
	next := f.asked.Origin + f.asked.Return
	if !isOwn {
		w, err := f.load()
		if err != nil {
			return err
		}
		first, next = w.GroupsOf(who, f.asked.Origin), startURL(f.asked, access.PromptDone)
	}
	if len(who.Groups) > sessionGroups {
		first = append(first, f.workspaces.GroupsInUse(who.Groups)...)
	}
	if err := f.saveSession(f.w, sessionFor(who, first, time.Now()), lifetime); err != nil {
		return err
	}
	if isOwn {
		f.record.ownLogin(who.User)
	}
	web.Redirect(f.w, next)
	return nil
}

func startURL(asked access.Request, prompt access.Prompt) string {
	if asked.Challenge == "" {
		return loginPath + "?" + asked.Query(prompt)
	}
	return access.StartPath + "?" + asked.Query(prompt)
}
