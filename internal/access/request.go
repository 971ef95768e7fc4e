package access

import (
	"net/url"
	"strconv"
	"strings"
	"time"
)

// maxReturn limits the length of an escaped return path, which must fit in the OIDC state and in a router's header buffer.
const maxReturn = 512

// Prompt says whether to send the user to the identity provider. By default, that happens if their auth_time is too old.
type Prompt string

// The prompts.
const (
	// PromptNone skips the provider, which refuses to be framed. A user who is not admitted returns with no grant.
	PromptNone Prompt = "none"
	// PromptFresh always sends the user to the provider. PromptSwitch also asks it to offer another account.
	// Both are only for links that a person follows, because they also log in a browser that has signed out.
	PromptFresh  Prompt = "fresh"
	PromptSwitch Prompt = "switch"
	// PromptRenew is the default for a browser whose session is still valid. It becomes PromptNone if the provider is down, or
	// would ask for a password.
	PromptRenew Prompt = "renew"
	// PromptDone means that the user has just returned from the provider.
	PromptDone Prompt = "done"
)

// IsExplicit reports whether the person has asked to go to the provider.
func (p Prompt) IsExplicit() bool { return p == PromptFresh || p == PromptSwitch }

// Request is a sidecar's request to the login service for a grant, which is bound to one origin and one browser.
type Request struct {
	Origin    string `json:"origin"`
	Challenge string `json:"challenge"`
	// Return is the path that the user asked for. It lets them continue there if the login attempt has expired.
	Return string `json:"return,omitempty"`
	// MaxAge limits the age of auth_time. The first release's sidecars omit it, and expect a LegacyGrantType.
	MaxAge time.Duration `json:"maxAge,omitempty"`
}

// ReadRequest parses the output of Query.
func ReadRequest(query url.Values) (Request, Prompt) {
	seconds, _ := strconv.ParseUint(query.Get(paramMaxAge), 10, 32)
	return Request{
		Origin: query.Get(ParamOrigin), Challenge: query.Get(ParamChallenge), Return: ShortPath(query.Get(ParamReturn)), MaxAge: time.Duration(seconds) * time.Second,
	}, Prompt(query.Get(paramPrompt))
}

// Query encodes the request as the query string of StartPath.
func (r Request) Query(prompt Prompt) string {
	query := url.Values{ParamOrigin: {r.Origin}, ParamChallenge: {r.Challenge}, ParamReturn: {ShortPath(r.Return)}}
	if r.MaxAge > 0 {
		query.Set(paramMaxAge, strconv.Itoa(int(r.MaxAge.Seconds())))
	}
	if prompt != "" {
		query.Set(paramPrompt, string(prompt))
	}
	return query.Encode()
}

// SignOutURL returns the path and query of the page that offers to sign out. That page leads back to the request's origin and
// path, and so does the next login.
func (r Request) SignOutURL() string {
	return LogoutPath + "?" + url.Values{ParamOrigin: {r.Origin}, ParamReturn: {ShortPath(r.Return)}}.Encode()
}

// Callback returns the sidecar's callback URL with the result in a parameter. An empty result means "not logged in".
func (r Request) Callback(param, result string) string {
	query := url.Values{ParamChallenge: {r.Challenge}, ParamReturn: {ShortPath(r.Return)}}
	if result != "" {
		query.Set(param, result)
	}
	return r.Origin + CallbackPath + "?" + query.Encode()
}

// SafePath returns text if appending it to an origin cannot change the host, and "/" otherwise.
func SafePath(text string) string {
	if _, err := url.ParseRequestURI(text); err != nil || !strings.HasPrefix(text, "/") {
		return "/"
	}
	return text
}

// IsShortPath reports whether a return path is short enough to be sent to the login service.
func IsShortPath(text string) bool { return len(url.QueryEscape(text)) <= maxReturn }

// ShortPath is SafePath with that limit.
func ShortPath(text string) string {
	if !IsShortPath(text) {
		return "/"
	}
	return SafePath(text)
}
