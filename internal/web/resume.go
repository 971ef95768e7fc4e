package web

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// A login carries its return path in URLs and tokens, which have room only for a short one. A longer path waits in a cookie, and
// the login returns to ResumePath, which redirects to it. The cookie is set by a response of its own, whose header it nearly fills.
const (
	ResumePath = "/.workspace-routing/resume"
	// MaxKeptPath is the length of the longest path, with its query, that is kept through a login.
	MaxKeptPath = 2800

	paramKeptID  = "id"
	keptIDLength = 12

	// Tabs that load at once do not see one another's cookies, so a jar's budget cannot limit them. Paths above maxOwnCookie therefore
	// replace one another in a single cookie. A few cookies of that size would make nginx refuse every request until they expire.
	maxOwnCookie   = 1000
	sharedCookieID = "long"
)

// A cookie cannot hold a comma, a semicolon or a backslash. Each is replaced by a character that is always escaped in a URL,
// so that the cookie is no longer than the path.
var (
	toCookie   = strings.NewReplacer(",", "<", ";", ">", `\`, "#")
	fromCookie = strings.NewReplacer("<", ",", ">", ";", "#", `\`)
)

// escapeAsBrowser escapes the characters that a browser never sends in a path or a query, but that other clients may.
func escapeAsBrowser(path string) string {
	var escaped strings.Builder
	for _, c := range []byte(path) {
		if c <= ' ' || c >= 0x7f || strings.IndexByte(`"#<>`, c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// KeepPath stores a path in one of the jar's cookies, and returns the short path that leads back to it.
// If the path is longer than MaxKeptPath, the short path leads to a page that says so.
func (j Jar) KeepPath(w http.ResponseWriter, r *http.Request, path string) string {
	value := toCookie.Replace(escapeAsBrowser(path))
	if len(value) > MaxKeptPath {
		return ResumePath
	}
	id := rand.Text()[:keptIDLength]
	j.Set(w, r, cookieIDFor(id, value), id+value, access.AttemptLifetime)
	return resumePathOf(id)
}

func cookieIDFor(id, value string) string {
	if len(value) > maxOwnCookie {
		return sharedCookieID
	}
	return id
}

func resumePathOf(id string) string {
	if len(id) != keptIDLength {
		return ResumePath
	}
	return ResumePath + "?" + url.Values{paramKeptID: {id}}.Encode()
}

// ResumePathIn returns the result of KeepPath that a request to ResumePath repeats, without any other parameter.
func ResumePathIn(r *http.Request) string { return resumePathOf(r.URL.Query().Get(paramKeptID)) }

// Resume serves ResumePath. If the path has not been kept, it writes nothing and returns false; see PagePathNotKept.
func (j Jar) Resume(w http.ResponseWriter, r *http.Request, origin string) bool {
	id := r.URL.Query().Get(paramKeptID)
	value, isKept := strings.CutPrefix(cmp.Or(j.Get(r, id), j.Get(r, sharedCookieID)), id)
	if len(id) != keptIDLength || !isKept || len(value) > MaxKeptPath {
		return false
	}
	j.Delete(w, cookieIDFor(id, value))
	Redirect(w, origin+access.SafePath(fromCookie.Replace(value)))
	return true
}

// PagePathNotKept is shown in place of a page whose address has been lost during a login.
func PagePathNotKept(origin string) Page {
	return Page{
		Status: http.StatusRequestURITooLong, Icon: IconIdle, Title: "Open your link again",
		Text:    "Its address was too long to be kept while you logged in. Once you are logged in, the same link works.",
		Detail:  fmt.Sprintf("Up to %d characters after the host are kept, for one use within an hour, and fewer if other tabs are logging in.", MaxKeptPath),
		Actions: []Action{{Label: "Go to the start page", URL: origin + "/"}},
	}
}

// PageStartLogin continues to a login by script, after saving the URL's fragment. inFrame replaces login if the page is framed.
func PageStartLogin(returnTo, login, inFrame string) Page {
	return Page{
		Status: http.StatusUnauthorized, Title: "Logging you in", Text: "This address needs to know who you are.", ReturnTo: returnTo,
		Actions: []Action{{Label: "Continue", URL: login}}, Task: &Task{Name: TaskStartLogin, Next: login, InFrame: inFrame},
	}
}
