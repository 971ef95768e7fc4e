package login

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const maxVisits = 64

// visits has the name of each workspace that the browser has opened, by the id that it has there.
// They are cookies of their own, so that tabs do not overwrite one another's.
var visits = web.Jar{Prefix: access.CookiePrefix + "at-", Budget: 3000}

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
