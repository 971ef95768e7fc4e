package login

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	codeType     = "workspace-code+jwt"
	codeLifetime = 5 * time.Minute
	maxState     = 128
)

// code is worth a credential to the terminal that has the PKCE verifier.
type code struct {
	session
	Challenge string `json:"challenge"`
}

// terminal is what auth login asks for. With no port, the person carries the code over.
type terminal struct {
	challenge, state string
	port             uint64
}

func readTerminal(query url.Values) (t terminal, sound bool) {
	t = terminal{challenge: query.Get(access.ParamChallenge), state: query.Get(access.ParamState)}
	var err error
	if query.Has(access.ParamPort) {
		t.port, err = strconv.ParseUint(query.Get(access.ParamPort), 10, 16)
	}
	return t, err == nil && len(t.challenge) == len(access.Digest("")) && len(t.state) <= maxState
}

func (t terminal) loopback() string { return fmt.Sprint("http://127.0.0.1:", t.port) }

// serveTerminal asks first. Any page can link here, and an editor may forward a port on loopback to someone else's workspace.
func (s *server) serveTerminal(w http.ResponseWriter, r *http.Request, c cookies) {
	t, sound := readTerminal(r.URL.Query())
	if !sound {
		s.show(w, r, pageNoTerminal)
		return
	}
	// A credential counts from the provider's word, so that should be recent.
	maxAge := s.settings.Load().OIDC.SessionLifetime
	if r.Method == http.MethodGet {
		maxAge = max(maxAge/24, justNow)
	}
	who := s.requireSession(w, r, c, maxAge)
	if who == nil {
		return
	}
	if r.Method != http.MethodPost {
		s.show(w, r, pageAskForTerminal(who.User, t, r.URL.RequestURI()))
		return
	}
	who.GroupSet = who.GroupSet.Trimmed()
	token, err := access.Sign(c.keys.signer(), codeType, c.origin, time.Now().Add(codeLifetime), code{*who, t.challenge})
	switch {
	case err != nil:
		s.log.Error(err, "Cannot sign a terminal's code")
		s.show(w, r, refusalFailed(err).page)
	case t.port == 0:
		s.show(w, r, web.Page{Status: http.StatusOK, Title: "Paste this code into your terminal", Text: "It works for 5 minutes. Give it to nobody else.", Copy: token})
	default:
		web.Redirect(w, t.loopback()+"/?"+url.Values{access.ParamCode: {token}, access.ParamState: {t.state}}.Encode())
	}
}

func (x *exchange) redeemCode(token, verifier string) (issued access.TokenResponse, err error) {
	// A long code may have been wrapped on its way.
	got, _, err := access.Verify[code](strings.Join(strings.Fields(token), ""), x.keys.public(), codeType, x.cookies.origin)
	if err != nil || got.Challenge != access.Digest(verifier) {
		return issued, &access.ErrorResponse{
			Status: http.StatusBadRequest, Code: "invalid_grant", Description: "the code is incomplete, has expired, or is for another run of auth login",
		}
	}
	expiry := time.Unix(got.AuthTime, 0).Add(x.settings.Load().OIDC.SessionLifetime)
	issued = newIssued(got.User, time.Until(expiry))
	if issued.AccessToken, err = access.Sign(x.keys.signer(), credentialType, x.cookies.origin, expiry, got.session); err == nil {
		x.record.terminal(got.User)
	}
	return issued, err
}

var pageNoTerminal = web.Page{
	Status: http.StatusBadRequest, Title: "This link is incomplete", Text: "Run workspace-routing auth login again, and open the whole address that it prints.",
}

func pageAskForTerminal(user string, t terminal, address string) web.Page {
	page := web.Page{
		Status: http.StatusOK, Title: "Log in at your terminal?",
		Text: "A program on your machine will be able to open your workspaces and share them, as " + user + ". " +
			"Go on only if you have just run workspace-routing auth login yourself.",
		Actions: []web.Action{{Label: "Log in", URL: address, Post: true}, {Label: "Switch account", URL: startURL(access.Request{Return: address}, access.PromptSwitch)}},
	}
	if t.port != 0 {
		page.FormRedirectOrigin = t.loopback()
	}
	return page
}
