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

// ErrNoBrowser is from Login.ByLoopback, when pasting a code may still work.
var ErrNoBrowser = errors.New("no browser could be opened")

// Login is one run of auth login. Its code is of no use without its PKCE verifier.
type Login struct {
	client           *Client
	bundle, verifier string
}

// NewLogin goes to the login service of the last time, unless the options name one.
func NewLogin(ctx context.Context, options Options) (*Login, error) {
	loginURL, err := options.loginURL()
	if err != nil {
		return nil, err
	}
	earlier, _ := loadFor(loginURL)
	if loginURL == "" {
		if loginURL = earlier.LoginURL; loginURL == "" {
			return nil, errors.New("name the login service, as in: workspace-routing auth login https://login.example.com")
		}
	}
	l := &Login{verifier: oauth2.GenerateVerifier()}
	if l.bundle, err = options.bundle(earlier.CABundle); err != nil {
		return nil, err
	}
	if l.client, err = newClient(loginURL, l.bundle); err != nil {
		return nil, err
	}
	// A typo or a private CA should show now, and not after the trip to the browser.
	_, err = call[struct{}](ctx, l.client, http.MethodGet, access.KeysPath, http.Header{}, "")
	return l, err
}

// URL is the page that shows a code to paste.
func (l *Login) URL() string { return l.url(url.Values{}) }

func (l *Login) url(query url.Values) string {
	query.Set(access.ParamChallenge, oauth2.S256ChallengeFromVerifier(l.verifier))
	return l.client.LoginURL + access.TerminalPath + "?" + query.Encode()
}

// Redeem turns a code into a credential, and stores that.
func (l *Login) Redeem(ctx context.Context, code string) (Credential, error) {
	issued, err := l.client.exchange(ctx, url.Values{"grant_type": {access.GrantCode}, "code": {code}, "code_verifier": {l.verifier}})
	if err != nil {
		return Credential{}, err
	}
	credential := Credential{
		LoginURL: l.client.LoginURL, User: issued.User, Token: issued.AccessToken, CABundle: l.bundle,
		Expiry: time.Now().Add(time.Duration(issued.ExpiresIn) * time.Second).Truncate(time.Second),
	}
	return credential, credential.save()
}

// ByLoopback has a browser on this machine bring the code. Open may block until that browser is closed.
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
	end := func(o outcome) {
		select {
		case done <- o:
		default:
		}
	}
	server := &http.Server{ReadHeaderTimeout: 30 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Any page can call this port, but cannot end the login.
		if r.URL.Query().Get(access.ParamState) != state {
			web.Site{}.Write(w, r, web.Page{Status: http.StatusBadRequest, Title: "This is not the login that your terminal waits for", Text: "Open the address that it has printed."})
			return
		}
		credential, err := l.Redeem(ctx, r.URL.Query().Get(access.ParamCode))
		page := web.Page{Status: http.StatusOK, Title: "Your terminal is logged in", Text: "You can close this tab."}
		if err != nil {
			page = web.Page{Status: http.StatusBadGateway, Title: "The login did not work", Text: "Your terminal has the cause."}
		}
		web.Site{}.Write(w, r, page)
		end(outcome{credential, err})
	})}
	go func() { _ = server.Serve(listener) }()
	defer func() {
		// The page should arrive, but a browser's spare connection is not worth waiting for.
		grace, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.Shutdown(grace)
	}()
	go func() {
		port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
		if err := open(l.url(url.Values{access.ParamPort: {port}, access.ParamState: {state}})); err != nil {
			end(outcome{err: fmt.Errorf("%w: %w", ErrNoBrowser, err)})
		}
	}()
	select {
	case o := <-done:
		return o.Credential, o.err
	case <-ctx.Done():
		return Credential{}, ctx.Err()
	}
}
