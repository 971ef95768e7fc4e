package access

import (
	"net/url"
	"strconv"
	"strings"
	"time"
)

// maxReturn bounds an escaped path, which has to fit into a provider's state and a router's buffer.
const maxReturn = 512

// Prompt says when a person goes to the provider. Without one, they go if the login service has no word that is recent enough.
type Prompt string

// The prompts.
const (
	// PromptNone is for frames, in which providers show nothing. Whoever is not let in goes back with no grant.
	PromptNone Prompt = "none"
	// PromptFresh asks the provider again, and PromptSwitch has it offer another account.
	PromptFresh  Prompt = "fresh"
	PromptSwitch Prompt = "switch"
	// PromptDone means that the person has just been there.
	PromptDone Prompt = "done"
)

// Request is what a proxy asks of the login service: a grant for its origin and for one browser.
type Request struct {
	Origin    string `json:"origin"`
	Challenge string `json:"challenge"`
	// Return is the path that the person asked for. It leads them on when a login has gone stale.
	Return string `json:"return,omitempty"`
	// MaxAge is how old the provider's word may be. The first sidecars give none, and count a session from the grant.
	MaxAge time.Duration `json:"maxAge,omitempty"`
}

// ReadRequest is the reverse of Query.
func ReadRequest(query url.Values) (Request, Prompt) {
	seconds, _ := strconv.ParseUint(query.Get(paramMaxAge), 10, 32)
	return Request{
		Origin: query.Get(ParamOrigin), Challenge: query.Get(ParamChallenge), Return: shortPath(query.Get(ParamReturn)), MaxAge: time.Duration(seconds) * time.Second,
	}, Prompt(query.Get(paramPrompt))
}

// Query is the request as it is put to StartPath.
func (r Request) Query(prompt Prompt) string {
	query := url.Values{ParamOrigin: {r.Origin}, ParamChallenge: {r.Challenge}, ParamReturn: {shortPath(r.Return)}}
	if r.MaxAge > 0 {
		query.Set(paramMaxAge, strconv.Itoa(int(r.MaxAge.Seconds())))
	}
	if prompt != "" {
		query.Set(paramPrompt, string(prompt))
	}
	return query.Encode()
}

// Callback is the URL at which the proxy gets an answer, under a name. With no answer, the person is not logged in.
func (r Request) Callback(name, answer string) string {
	query := url.Values{ParamChallenge: {r.Challenge}, ParamReturn: {shortPath(r.Return)}}
	if answer != "" {
		query.Set(name, answer)
	}
	return r.Origin + CallbackPath + "?" + query.Encode()
}

// SafePath returns text that can follow an origin without changing its host, or else "/".
func SafePath(text string) string {
	if _, err := url.ParseRequestURI(text); err != nil || !strings.HasPrefix(text, "/") {
		return "/"
	}
	return text
}

// shortPath is SafePath for one that travels to the login service.
func shortPath(text string) string {
	if len(url.QueryEscape(text)) > maxReturn {
		return "/"
	}
	return SafePath(text)
}
