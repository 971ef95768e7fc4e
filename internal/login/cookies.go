package login

import (
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	sessionCookie = access.CookiePrefix + "login"
	sessionType   = "workspace-login+jwt"
	// idLength is that of the ids in the names of other cookies.
	idLength = 16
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
