package login

import (
	"crypto/rand"
	"errors"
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
	codeType       = "workspace-code+jwt"
	codeLifetime   = 5 * time.Minute
	maxStateLength = 128
)

// terminalCode is an authorization code. The terminal that has the PKCE verifier can exchange it for a credential.
type terminalCode struct {
	session
	Challenge string `json:"challenge"`
}

// terminalRequest holds the parameters that "auth login" sends. If port is 0, the user copies the code by hand.
type terminalRequest struct {
	challenge, state string
	port             uint64
}

func parseTerminalRequest(query url.Values) (t terminalRequest, valid bool) {
	t = terminalRequest{challenge: query.Get(access.ParamChallenge), state: query.Get(access.ParamState)}
	var err error
	if query.Has(access.ParamPort) {
		t.port, err = strconv.ParseUint(query.Get(access.ParamPort), 10, 16)
	}
	return t, err == nil && len(t.challenge) == len(access.Digest("")) && len(t.state) <= maxStateLength
}

func (t terminalRequest) loopbackOrigin() string { return fmt.Sprint("http://127.0.0.1:", t.port) }

// cancelURL tells a terminal that listens on a port to stop waiting. Any other terminal has to be stopped by hand.
func (t terminalRequest) cancelURL() string {
	query := url.Values{access.ParamError: {"access_denied"}}
	if t.port == 0 {
		return access.TerminalPath + "?" + query.Encode()
	}
	query.Set(access.ParamState, t.state)
	return t.loopbackOrigin() + "/?" + query.Encode()
}

// serveTerminal issues a code only after the user confirms with a POST. Any page can link here, and an editor may be
// forwarding the loopback port to someone else's workspace.
func (s *server) serveTerminal(w http.ResponseWriter, r *http.Request, c codec) {
	t, valid := parseTerminalRequest(r.URL.Query())
	if r.URL.Query().Has(access.ParamError) {
		s.writePage(w, r, pageTerminalCancelled)
		return
	} else if !valid {
		s.writePage(w, r, pageBadTerminalRequest)
		return
	}
	// A credential's lifetime starts at the session's auth_time, so the confirmation page requires a recent login.
	maxAge := s.sessionLifetime()
	if r.Method == http.MethodGet {
		maxAge = max(maxAge/24, freshLoginAge)
	}
	who := s.requireSession(w, r, c, maxAge)
	if who == nil {
		return
	}
	if r.Method != http.MethodPost {
		s.writePage(w, r, offerSwitch(w, r, pageConfirmTerminal(who.User, t, r.URL.RequestURI())))
		return
	}
	// The credential is a login of its own. Its ID is in the code, so that ending it also ends what else the code could be redeemed for.
	who.ID, who.GroupSet = rand.Text(), who.GroupSet.Trimmed()
	token, err := access.Sign(c.keys.signer(), codeType, c.origin, time.Now().Add(codeLifetime), terminalCode{*who, t.challenge})
	switch {
	case err != nil:
		s.log.Error(err, "Cannot sign a terminal's code")
		s.writePage(w, r, refusalFailed(err).page)
	case t.port == 0:
		s.writePage(w, r, web.Page{Status: http.StatusOK, Title: "Paste this code into your terminal", Text: "It works for 5 minutes. Give it to nobody else.", Copy: token})
	default:
		web.Redirect(w, t.loopbackOrigin()+"/?"+url.Values{access.ParamCode: {token}, access.ParamState: {t.state}}.Encode())
	}
}

func (x *exchange) redeemCode(token, verifier string) (issued access.TokenResponse, err error) {
	// Remove whitespace, because a pasted code may have been wrapped across lines.
	code, _, err := access.Verify[terminalCode](strings.Join(strings.Fields(token), ""), x.keys.public(), codeType, x.codec.origin)
	if err != nil || code.Challenge != access.Digest(verifier) {
		return issued, invalidGrant("the code is incomplete, has expired, or is for another run of auth login")
	}
	x.fields.user, code.session = code.User, code.withLegacyID(credentialType)
	if err := x.gate.check(code.session); errors.Is(err, errEnded) {
		return issued, invalidGrant("the login that this code is for has been ended; run auth login again")
	} else if err != nil {
		return issued, err
	}
	expiry := time.Unix(code.AuthTime, 0).Add(x.sessionLifetime())
	issued = newTokenResponse(code.User, time.Until(expiry))
	if issued.AccessToken, err = access.Sign(x.keys.signer(), credentialType, x.codec.origin, expiry, code.session); err == nil {
		x.audit.terminalLogin(code.User)
	}
	return issued, err
}

func invalidGrant(description string) *access.ErrorResponse {
	return &access.ErrorResponse{Status: http.StatusBadRequest, Code: "invalid_grant", Description: description}
}

var pageBadTerminalRequest = web.Page{
	Status: http.StatusBadRequest, Title: "This link is incomplete", Text: "Run workspace-routing auth login again, and open the whole address that it prints.",
}

var pageTerminalCancelled = web.Page{
	Status: http.StatusOK, Icon: web.IconIdle, Title: "Your terminal is not logged in", Text: "If it still waits for a code, stop it with Ctrl+C.",
}

func pageConfirmTerminal(user string, t terminalRequest, address string) web.Page {
	page := web.Page{
		Status: http.StatusOK, Title: "Log in at your terminal?",
		Text: "A program on your machine will be able to open your workspaces and share them, as " + user + ". " +
			"Go on only if you have just run workspace-routing auth login yourself.",
		Actions: []web.Action{{Label: "Log in", URL: address, Post: true}, {Label: "Cancel", URL: t.cancelURL()}},
	}
	if t.port != 0 {
		page.FormRedirectOrigin = t.loopbackOrigin()
	}
	return page
}
