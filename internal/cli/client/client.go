// Package client is the command line's client of the login service and of protected endpoints. It needs no kubeconfig.
package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// Options select the login service and the identity. Without a TokenFile, the client uses a credential from "auth login".
type Options struct {
	LoginURL, TokenFile, CAFile string
	// Approve has a person complete a new login, once the stored one has ended. It is nil if nobody is there.
	Approve func(context.Context, *Login) error
	// Notify, if set, tells the user why a call takes longer.
	Notify func(text string)
}

// Client calls one login service. That service's URL always comes from the user, and never from a workspace.
type Client struct {
	LoginURL string
	// subject returns the subject token. It reads the file on every call, since the kubelet or a new login may replace it.
	subject func() (string, error)
	// renewLogin replaces a stored credential that has ended. It is nil if that is not possible.
	renewLogin func(ended string) error
	// patience is how long a call may go on while the login service asks for it to be repeated later.
	patience time.Duration
	notify   func(text string)
	http     *http.Client
}

// New returns a client, or an error that wraps ErrNotLoggedIn if there is neither a token file nor a stored credential.
// A new login that the client starts lasts no longer than ctx.
func New(ctx context.Context, options Options) (*Client, error) {
	loginURL, err := options.ChosenLoginURL()
	if err != nil {
		return nil, err
	}
	var stored Credential
	if options.TokenFile == "" {
		if stored, err = Load(loginURL); err != nil {
			return nil, err
		}
	}
	bundle, err := options.caBundle(stored.CABundle)
	if err != nil {
		return nil, err
	}
	c, err := newClient(loginURL, bundle)
	if err != nil {
		return nil, err
	}
	c.notify, c.subject = options.Notify, func() (string, error) { return storedToken(loginURL) }
	if options.TokenFile != "" {
		c.subject = func() (string, error) { return accountToken(options.TokenFile, loginURL) }
	} else if options.Approve != nil {
		options.LoginURL = loginURL
		c.renewLogin = renewer(ctx, options)
	}
	return c, nil
}

// ChosenLoginURL returns the login service that the options name, or else the token's audience, or else that of the default login.
func (o Options) ChosenLoginURL() (string, error) {
	switch {
	case o.LoginURL != "":
		return naming.HTTPSOrigin(withScheme(o.LoginURL))
	case o.TokenFile != "":
		return audienceOf(o.TokenFile)
	}
	stored, err := Load("")
	return stored.LoginURL, err
}

// caBundle returns the content of CAFile or, if that is not set, the bundle that was stored at the last login.
func (o Options) caBundle(stored string) (string, error) {
	if o.CAFile == "" {
		return stored, nil
	}
	bundle, err := os.ReadFile(o.CAFile)
	return string(bundle), err
}

// withScheme adds https:// to a bare host, as users type it and as ssh's %h gives it.
func withScheme(address string) string {
	if address = strings.TrimSpace(address); strings.Contains(address, "://") {
		return address
	}
	return "https://" + address
}

func newClient(loginURL, bundle string) (*Client, error) {
	c, err := web.NewClient([]byte(bundle))
	if err != nil {
		return nil, err
	}
	c.CheckRedirect = followNoRedirect
	transport := c.Transport.(*http.Transport)
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		// Resolve *.localhost to loopback, as browsers and curl do.
		if host, port, _ := net.SplitHostPort(address); strings.HasSuffix(host, ".localhost") {
			address = "127.0.0.1:" + port
		}
		return dial(ctx, network, address)
	}
	// Without pings, a connection that the network has dropped in silence would be reused until the system gives up on it.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: checkInterval, PingTimeout: checkTimeout}
	return &Client{LoginURL: loginURL, patience: maxPatience, http: c}, nil
}

// followNoRedirect keeps a redirect from sending a credential to another host.
func followNoRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

func (c *Client) transport() *http.Transport { return c.http.Transport.(*http.Transport) }

func withCAHint(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%w; for a private CA, pass --ca-file", err)
	}
	return err
}

// Printable replaces control characters in untrusted text, so that it cannot send escape sequences to a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, strings.TrimSpace(text))
}
