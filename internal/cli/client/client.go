// Package client is the command line's client of the login service and of protected endpoints. It needs no kubeconfig.
package client

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const maxResponseBytes = 32 << 20

// Options select the login service and the identity. Without a TokenFile, the client uses the credential from "auth login".
type Options struct{ LoginURL, TokenFile, CAFile string }

// Client calls one login service. That service's URL always comes from the user, and never from a workspace.
type Client struct {
	LoginURL string
	// subject returns the subject token. It reads the file on every call, since the kubelet or a new login may replace it.
	subject func() (string, error)
	http    *http.Client
}

// New returns a client, or ErrNotLoggedIn if there is neither a token file nor a stored credential.
func New(options Options) (*Client, error) {
	loginURL, err := options.loginURL()
	if err != nil {
		return nil, err
	}
	var bundle string
	var subject func(loginURL string) (string, error)
	if options.TokenFile != "" {
		subject = func(loginURL string) (string, error) { return accountToken(options.TokenFile, loginURL) }
		if loginURL == "" {
			if loginURL, err = audienceOf(options.TokenFile); err != nil {
				return nil, err
			}
		}
	} else {
		stored, err := loadFor(loginURL)
		if err != nil {
			return nil, err
		}
		loginURL, bundle, subject = stored.LoginURL, stored.CABundle, storedToken
	}
	if bundle, err = options.caBundle(bundle); err != nil {
		return nil, err
	}
	c, err := newClient(loginURL, bundle)
	if err == nil {
		c.subject = func() (string, error) { return subject(loginURL) }
	}
	return c, err
}

func (o Options) loginURL() (string, error) {
	if o.LoginURL == "" {
		return "", nil
	}
	return naming.HTTPSOrigin(withScheme(o.LoginURL))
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
	// Follow no redirect, because it could send the credential to another host.
	c.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	transport := c.Transport.(*http.Transport)
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		// Resolve *.localhost to loopback, as browsers and curl do.
		if host, port, _ := net.SplitHostPort(address); strings.HasSuffix(host, ".localhost") {
			address = "127.0.0.1:" + port
		}
		return dial(ctx, network, address)
	}
	return &Client{LoginURL: loginURL, http: c}, nil
}

func (c *Client) transport() *http.Transport { return c.http.Transport.(*http.Transport) }

func readAccountToken(file string) (token string, audiences []string, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return "", nil, fmt.Errorf("read the token file: %w", err)
	}
	token = strings.TrimSpace(string(text))
	var claims jwt.Claims
	parsed, err := jwt.ParseSigned(token, access.AccountAlgorithms)
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&claims) != nil {
		return "", nil, fmt.Errorf("%s does not hold a ServiceAccount's token", file)
	}
	return token, claims.Audience, nil
}

// audienceOf returns the login service's URL from a token's only audience, which the pod's author has chosen.
func audienceOf(file string) (string, error) {
	_, audiences, err := readAccountToken(file)
	if err != nil {
		return "", err
	}
	if len(audiences) == 1 && !strings.HasPrefix(audiences[0], "https://kubernetes.default") {
		if loginURL, err := naming.HTTPSOrigin(audiences[0]); err == nil {
			return loginURL, nil
		}
	}
	return "", fmt.Errorf("the token in %s is for %q; give it the login service's URL as its only audience", file, audiences)
}

// accountToken returns a ServiceAccount's token only if loginURL is among its audiences, so that it is sent nowhere else.
func accountToken(file, loginURL string) (string, error) {
	token, audiences, err := readAccountToken(file)
	if err == nil && !slices.Contains(audiences, loginURL) && !slices.Contains(audiences, loginURL+"/") {
		return "", fmt.Errorf("the token in %s is for another audience, %q; it has to be for %s", file, audiences, loginURL)
	}
	return token, err
}

// token gets a token for the endpoint at an origin. It wakes the workspace only if wake is set.
func (c *Client) token(ctx context.Context, origin string, wake bool) (access.TokenResponse, error) {
	subject, err := c.subject()
	if err != nil {
		return access.TokenResponse{}, err
	}
	form := url.Values{"grant_type": {access.GrantExchange}, "subject_token_type": {access.SubjectJWT}, "subject_token": {subject}, "resource": {origin}}
	if wake {
		form.Set(access.ParamWake, "true")
	}
	return c.exchange(ctx, form)
}

func (c *Client) exchange(ctx context.Context, form url.Values) (access.TokenResponse, error) {
	return call[access.TokenResponse](ctx, c, http.MethodPost, access.TokenPath, formHeader(), form.Encode())
}

func formHeader() http.Header {
	return http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
}

// unexpectedResponse is the error for a response that is not in the login service's format.
type unexpectedResponse struct {
	loginURL string
	status   int
}

func (e *unexpectedResponse) Error() string {
	return fmt.Sprintf("%s answered %d %s; it is down, is not a login service, or is too old for this command", e.loginURL, e.status, http.StatusText(e.status))
}

func call[T any](ctx context.Context, c *Client, method, path string, header http.Header, body string) (T, error) {
	result, _, err := callForStatus[T](ctx, c, method, path, header, body)
	return result, err
}

func callForStatus[T any](ctx context.Context, c *Client, method, path string, header http.Header, body string) (result T, status int, _ error) {
	request, err := http.NewRequestWithContext(ctx, method, c.LoginURL+path, strings.NewReader(body))
	if err != nil {
		return result, 0, err
	}
	request.Header = header
	response, err := c.http.Do(request)
	if err != nil {
		return result, 0, fmt.Errorf("reach the login service: %w", withCAHint(err))
	}
	defer response.Body.Close()
	status = response.StatusCode
	decoder, failure := json.NewDecoder(io.LimitReader(response.Body, maxResponseBytes)), &access.ErrorResponse{Status: status}
	switch {
	case status == http.StatusNoContent:
		return result, status, nil
	case status < http.StatusMultipleChoices && decoder.Decode(&result) == nil:
		return result, status, nil
	case decoder.Decode(failure) == nil && failure.Description != "":
		failure.Description, failure.AsleepSince = Printable(failure.Description), onLocalClock(failure.AsleepSince, response)
		return result, status, failure
	}
	return result, status, &unexpectedResponse{c.LoginURL, status}
}

// onLocalClock converts a time in a response from the cluster's clock to this machine's, which may be wrong by any amount.
func onLocalClock(t time.Time, response *http.Response) time.Time {
	sent, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil || t.IsZero() {
		return t
	}
	return time.Now().Round(0).Add(t.Sub(sent))
}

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
