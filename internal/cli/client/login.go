package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/oauth2"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// ErrNoBrowser is returned by Login.ByLoopback. The user may still be able to log in by pasting a code.
var ErrNoBrowser = errors.New("no browser could be opened")

// Login is one run of "auth login". Its authorization code can be redeemed only with its PKCE verifier.
type Login struct {
	client           *Client
	bundle, verifier string
	save             func(Credential) error
}

// NewLogin starts a login at the service that the options name, or else at that of the default login. The result becomes the default.
func NewLogin(ctx context.Context, options Options) (*Login, error) {
	options.TokenFile = ""
	loginURL, err := options.ChosenLoginURL()
	if err != nil && options.LoginURL == "" {
		return nil, errors.New("name the login service, as in: workspace-routing auth login https://login.example.com")
	} else if err != nil {
		return nil, err
	}
	stored, _ := Load(loginURL)
	l := &Login{verifier: oauth2.GenerateVerifier(), save: Credential.SaveAsDefault}
	if l.bundle, err = options.caBundle(stored.CABundle); err != nil {
		return nil, err
	}
	if l.client, err = newClient(loginURL, l.bundle); err != nil {
		return nil, err
	}
	l.client.notify = options.Notify
	// Call the service now, so that a mistyped URL or an untrusted CA fails before the user has logged in with a browser.
	_, err = call[struct{}](ctx, l.client, http.MethodGet, access.KeysPath, http.Header{}, "")
	return l, err
}

// LoginURL returns the login service's URL.
func (l *Login) LoginURL() string { return l.client.LoginURL }

// URL returns the address of the page that shows a code for the user to paste.
func (l *Login) URL() string { return l.url(url.Values{}) }

func (l *Login) url(query url.Values) string {
	query.Set(access.ParamChallenge, oauth2.S256ChallengeFromVerifier(l.verifier))
	return l.client.LoginURL + access.TerminalPath + "?" + query.Encode()
}

// Redeem exchanges an authorization code for a credential, and stores the credential.
func (l *Login) Redeem(ctx context.Context, code string) (Credential, error) {
	issued, err := l.client.exchange(ctx, url.Values{"grant_type": {access.GrantCode}, "code": {code}, "code_verifier": {l.verifier}})
	if err != nil {
		return Credential{}, err
	}
	credential := Credential{
		LoginURL: l.client.LoginURL, User: issued.User, Token: issued.AccessToken, CABundle: l.bundle,
		Expiry: time.Now().Add(time.Duration(issued.ExpiresIn) * time.Second).Truncate(time.Second),
	}
	return credential, l.save(credential)
}

// ByLoopback receives the code on a loopback port, from the browser that open starts. open may block until that browser exits.
func (l *Login) ByLoopback(ctx context.Context, open func(address string) error) (Credential, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return Credential{}, err
	}
	type outcome struct {
		Credential
		err error
	}
	state, done := rand.Text(), make(chan outcome, 1)
	finish := func(o outcome) {
		select {
		case done <- o:
		default:
		}
	}
	server := &http.Server{ReadHeaderTimeout: 30 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Any web page can call this port, but without the state it can neither complete nor abort the login.
		if r.URL.Query().Get(access.ParamState) != state {
			web.Site{}.Write(w, r, web.Page{Status: http.StatusBadRequest, Title: "This is not the login that your terminal waits for", Text: "Open the address that it has printed."})
			return
		}
		if r.URL.Query().Has(access.ParamError) {
			web.Site{}.Write(w, r, web.Page{Status: http.StatusOK, Icon: web.IconIdle, Title: "Your terminal is not logged in", Text: "It has stopped waiting. You can close this tab."})
			finish(outcome{err: errors.New("the login was cancelled in the browser")})
			return
		}
		credential, err := l.Redeem(ctx, r.URL.Query().Get(access.ParamCode))
		page := web.Page{Status: http.StatusOK, Title: "Your terminal is logged in", Text: "You can close this tab."}
		if err != nil {
			page = web.Page{Status: http.StatusBadGateway, Title: "The login did not work", Text: "Your terminal has the cause."}
		}
		web.Site{}.Write(w, r, page)
		finish(outcome{credential, err})
	})}
	go func() { _ = server.Serve(listener) }()
	defer func() {
		// Let the last response reach the browser, but do not wait long for the browser's unused connections.
		grace, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(grace)
	}()
	go func() {
		port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
		if err := open(l.url(url.Values{access.ParamPort: {port}, access.ParamState: {state}})); err != nil {
			finish(outcome{err: fmt.Errorf("%w: %w", ErrNoBrowser, err)})
		}
	}()
	select {
	case o := <-done:
		return o.Credential, o.err
	case <-ctx.Done():
		return Credential{}, context.Cause(ctx)
	}
}
