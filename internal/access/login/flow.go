package login

import (
	"errors"
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/access/web"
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
	f.end(f.decide(prompt))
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
	if !f.workspaces.has(f.asked.Origin) {
		return refusalNoWorkspace(f.asked.Origin)
	}
	if f.event.origin = f.asked.Origin; len(f.asked.Challenge) != len(access.Digest("")) {
		return refusalNoChallenge
	}
	return nil
}

func (f *flow) load() (*workspace, error) {
	w, err := f.workspaces.load(f.r.Context(), f.asked.Origin)
	if err != nil {
		return nil, err
	} else if w == nil {
		return nil, refusalNoWorkspace(f.asked.Origin)
	}
	f.event.workspace = w.Workspace
	return w, nil
}

func (f *flow) decide(prompt access.Prompt) (err error) {
	if err := f.checkRequest(); err != nil {
		return err
	}
	var w *workspace
	who, admitted := f.session(f.r, f.settings.Load().SessionLifetime), false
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
		t, err := f.beginTrip(f.w, f.r, f.asked)
		if err != nil {
			return err
		}
		web.Redirect(f.w, f.provider.loginURL(t, prompt == access.PromptSwitch))
	}
	return nil
}

func (f *flow) grant(who *session, w *workspace, prompt access.Prompt) error {
	// The sidecar may have a longer lifetime than we know of.
	browser := noteVisit(f.w, f.r, w.Workspace, max(f.settings.Load().MaxSession, 2*f.asked.MaxAge))
	g, now := grantFor(who, w, f.asked, browser), time.Now()
	// A decision overrules the sidecar's policy, so it must not come from a cache that has fallen behind.
	if f.workspaces.isCurrent() {
		g.Decision = decisionFor(who.Identity, w, f.asked.Origin, now)
	}
	tokenType := access.GrantType
	if f.asked.MaxAge > 0 {
		tokenType = access.AgedGrantType
	}
	token, err := access.Sign(f.keys.signer(), tokenType, f.asked.Origin, now.Add(grantLifetime), g)
	if err != nil {
		return err
	}
	f.record.login(f.event, prompt == access.PromptDone)
	web.Redirect(f.w, f.asked.Callback(access.ParamGrant, token))
	return nil
}

func (f *flow) redeem(t trip, current bool) error {
	if t.Origin == "" {
		return refusalUnknownState
	}
	// The workspace may have gone while the person was at the provider.
	if err := f.checkRequest(); err != nil {
		return err
	}
	lifetime, query := f.settings.Load().SessionLifetime, f.r.URL.Query()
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
	w, err := f.load()
	if err != nil {
		return err
	}
	who, err := f.provider.identify(f.r.Context(), query.Get("code"), t, f.log)
	if err != nil {
		return err
	}
	if err := f.saveSession(f.w, sessionFor(who, w, f.asked.Origin, time.Now()), lifetime); err != nil {
		return err
	}
	// The cookie and the grant together would exceed routers' limits on headers.
	web.Redirect(f.w, startURL(f.asked, access.PromptDone))
	return nil
}

func startURL(asked access.Request, prompt access.Prompt) string {
	return access.StartPath + "?" + asked.Query(prompt)
}
