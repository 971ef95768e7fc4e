package login

import (
	"crypto/rand"
	"net/http"
	"slices"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// cookieIDLength is the length of the IDs at the end of the names of verifierCookies and workspaceCookies.
const cookieIDLength = 16

// verifierCookies hold the PKCE verifier of each login in progress. A browser may have one in each tab. The budget keeps them,
// the largest session cookie and the workspaceCookies together within nginx's 8 kB for one header.
var verifierCookies = web.Jar{Prefix: access.CookiePrefix + "state-", Budget: 1600}

// loginState describes a login in progress. It travels in the OAuth state parameter, so it is still readable after the
// verifier's cookie has expired. It is encrypted, because the URL that the user asked for may contain an app's token.
type loginState struct {
	access.Request
	Nonce string `json:"nonce"`
	// VerifierDigest ties the login to the browser that started it.
	VerifierDigest string    `json:"browser"`
	StartedAt      time.Time `json:"begun"`
	// SignOut is the value that signedOutCookie had at the start. Another value means that the browser has signed out since.
	SignOut string `json:"out,omitempty"`
	// Switch means that the person has asked for another account.
	Switch bool `json:"switch,omitempty"`

	encrypted, verifier string
}

func (s loginState) cookieID() string {
	return s.VerifierDigest[:min(cookieIDLength, len(s.VerifierDigest))]
}

func (c codec) newLoginState(w http.ResponseWriter, r *http.Request, request access.Request, prompt access.Prompt) (s loginState, err error) {
	verifier := oauth2.GenerateVerifier()
	s = loginState{Request: request, Nonce: rand.Text(), VerifierDigest: access.Digest(verifier), StartedAt: time.Now(), verifier: verifier}
	s.SignOut, s.Switch = signOutMark(r), prompt == access.PromptSwitch
	if s.encrypted, err = c.encryptState(s); err == nil {
		verifierCookies.Set(w, r, s.cookieID(), verifier, access.AttemptLifetime)
	}
	return s, err
}

// consumeLoginState decrypts a state and deletes its cookie. A state that has expired or belongs to another browser is not
// valid, but is still returned, so that the error page can link to the URL that the user asked for.
func (c codec) consumeLoginState(w http.ResponseWriter, r *http.Request, encrypted string) (_ loginState, valid bool) {
	s, ok := c.decryptState(encrypted)
	if !ok {
		return loginState{}, false
	}
	if s.verifier = verifierCookies.Get(r, s.cookieID()); s.verifier != "" {
		verifierCookies.Delete(w, s.cookieID())
	}
	return s, time.Since(s.StartedAt) < access.AttemptLifetime && access.Digest(s.verifier) == s.VerifierDigest
}

func (c codec) encryptState(s loginState) (string, error) {
	secret, err := deriveSecret(c.keys[0], "state at "+c.origin)
	if err != nil {
		return "", err
	}
	encrypter, err := jose.NewEncrypter(jose.A256GCM, jose.Recipient{Algorithm: jose.DIRECT, Key: secret}, nil)
	if err != nil {
		return "", err
	}
	return jwt.Encrypted(encrypter).Claims(s).Serialize()
}

func (c codec) decryptState(encrypted string) (s loginState, ok bool) {
	token, err := jwt.ParseEncrypted(encrypted, []jose.KeyAlgorithm{jose.DIRECT}, []jose.ContentEncryption{jose.A256GCM})
	ok = err == nil && slices.ContainsFunc(c.keys, func(key jose.JSONWebKey) bool {
		secret, err := deriveSecret(key, "state at "+c.origin)
		return err == nil && token.Claims(secret, &s) == nil
	})
	return s, ok
}
