package login

import (
	"crypto/rand"
	"net/http"
	"time"

	"golang.org/x/oauth2"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/access/web"
)

const (
	// stateCookie is followed by the state, so that several tabs can log in at once.
	stateCookie = access.CookiePrefix + "state-"
	stateType   = "workspace-state+jwt"
)

// request is what a sidecar asks for: a grant for its origin and for one browser.
type request struct {
	Origin    string `json:"origin"`
	Challenge string `json:"challenge"`
}

// state is a login in progress. It lives in a cookie, so any replica can finish it.
type state struct {
	request
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
}

func newState(asked request) state {
	return state{request: asked, State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
}

// cookies keeps what the service at an origin has to remember in the browser, signed.
type cookies struct {
	origin string
	keys   keyring
}

func (c cookies) saveState(w http.ResponseWriter, r *http.Request, login state) error {
	token, err := access.Sign(c.keys.signer(), stateType, c.origin, time.Now().Add(access.AttemptLifetime), login)
	if err != nil {
		return err
	}
	web.SetAttemptCookie(w, r, stateCookie, login.State, token)
	return nil
}

// takeState returns a login that this browser started, and deletes its cookie.
func (c cookies) takeState(w http.ResponseWriter, r *http.Request, id string) (state, error) {
	cookie, err := r.Cookie(stateCookie + id)
	if err != nil {
		return state{}, pageStaleLogin
	}
	login, _, err := access.Verify[state](cookie.Value, c.keys.public(), stateType, c.origin)
	if err != nil || login.State != id {
		return state{}, pageStaleLogin
	}
	web.SetCookie(w, cookie.Name, "", 0)
	return login, nil
}
