package login

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/access/web"
)

const (
	sessionCookie = access.CookiePrefix + "login"
	sessionType   = "workspace-login+jwt"
	idLength      = 16
	maxVisits     = 64
)

var (
	// verifiers has one for each tab that is at the provider.
	verifiers = web.Jar{Prefix: access.CookiePrefix + "state-", Budget: 2400}
	// visits has the name of each workspace that the browser has opened, by the id that it has there.
	// They are cookies of their own, so that tabs do not overwrite one another's.
	visits = web.Jar{Prefix: access.CookiePrefix + "at-", Budget: 3000}
)

// cookies keeps what the service at an origin has to remember in the browser, so that any replica can go on.
type cookies struct {
	origin string
	keys   keyring
}

// session is the provider's last word on the person at a browser.
type session struct {
	access.Identity
	AuthTime int64 `json:"authTime"`
	// MoreGroups means that they did not all fit.
	MoreGroups bool `json:"moreGroups,omitempty"`
}

func (c cookies) saveSession(w http.ResponseWriter, who session, lifetime time.Duration) error {
	token, err := access.Sign(c.keys.signer(), sessionType, c.origin, time.Unix(who.AuthTime, 0).Add(lifetime), who)
	if err == nil {
		web.SetCookie(w, sessionCookie, token, lifetime)
	}
	return err
}

// session returns nil if there is none. A lifetime that has been shortened since counts too.
func (c cookies) session(r *http.Request, lifetime time.Duration) *session {
	who, _, err := access.Verify[session](web.Cookie(r, sessionCookie), c.keys.public(), sessionType, c.origin)
	if err != nil || time.Since(time.Unix(who.AuthTime, 0)) >= lifetime {
		return nil
	}
	return &who
}

// trip is a visit to the provider. It travels there and back as the state, and so outlives its cookie.
// It is encrypted, since the address that a person asked for may hold an app's token.
type trip struct {
	access.Request
	Nonce string `json:"nonce"`
	// Browser is the digest of the verifier, which only that browser has.
	Browser string    `json:"browser"`
	Begun   time.Time `json:"begun"`

	state, verifier string
}

func (t trip) id() string { return t.Browser[:min(idLength, len(t.Browser))] }

func (c cookies) beginTrip(w http.ResponseWriter, r *http.Request, asked access.Request) (t trip, err error) {
	verifier := oauth2.GenerateVerifier()
	t = trip{Request: asked, Nonce: rand.Text(), Browser: access.Digest(verifier), Begun: time.Now(), verifier: verifier}
	if t.state, err = c.seal(t); err == nil {
		verifiers.Set(w, r, t.id(), verifier, access.AttemptLifetime)
	}
	return t, err
}

// endTrip reports whether this browser is on a trip, and deletes its cookie. Of a trip that is over
// or is another's, it still returns the request.
func (c cookies) endTrip(w http.ResponseWriter, r *http.Request, state string) (_ trip, current bool) {
	t, ours := c.unseal(state)
	if !ours {
		return trip{}, false
	}
	if t.verifier = verifiers.Get(r, t.id()); t.verifier != "" {
		verifiers.Delete(w, t.id())
	}
	return t, time.Since(t.Begun) < access.AttemptLifetime && access.Digest(t.verifier) == t.Browser
}

func (c cookies) seal(t trip) (string, error) {
	secret, err := secretFrom(c.keys[0], "state at "+c.origin)
	if err != nil {
		return "", err
	}
	encrypter, err := jose.NewEncrypter(jose.A256GCM, jose.Recipient{Algorithm: jose.DIRECT, Key: secret}, nil)
	if err != nil {
		return "", err
	}
	return jwt.Encrypted(encrypter).Claims(t).Serialize()
}

func (c cookies) unseal(state string) (t trip, ours bool) {
	sealed, err := jwt.ParseEncrypted(state, []jose.KeyAlgorithm{jose.DIRECT}, []jose.ContentEncryption{jose.A256GCM})
	ours = err == nil && slices.ContainsFunc(c.keys, func(key jose.JSONWebKey) bool {
		secret, err := secretFrom(key, "state at "+c.origin)
		return err == nil && sealed.Claims(secret, &t) == nil
	})
	return t, ours
}

// visit is a workspace that a browser has opened.
type visit struct{ workspace, browser string }

func visitsOf(r *http.Request) (all []visit) {
	for _, cookie := range visits.All(r) {
		if id := strings.TrimPrefix(cookie.Name, visits.Prefix); len(id) == idLength {
			all = append(all, visit{cookie.Value, id})
		}
	}
	// Anyone can make these up, and each costs a signature.
	return all[:min(len(all), maxVisits)]
}

// noteVisit returns the id that a browser has at a workspace. It is the same at each of its endpoints.
func noteVisit(w http.ResponseWriter, r *http.Request, workspace string, lifetime time.Duration) string {
	id := rand.Text()[:idLength]
	for _, v := range visitsOf(r) {
		if v.workspace == workspace {
			id = v.browser
		}
	}
	visits.Set(w, r, id, workspace, lifetime)
	return id
}
