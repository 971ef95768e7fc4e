package sidecar

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/naming"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// These limit the form that an app's identity provider sends, which is read before the caller is known.
const (
	maxCallbackBytes  = 64 << 10
	maxCallbackFields = 64
)

// confirmAppLogin handles the form with which an app's own identity provider returns, as in SAML or OIDC's form_post. That form comes
// from another site, so it has no session and must not reach the app. The response is a page that sends the same fields after one
// click. That second request is the workspace's own, and passes every check like any other.
func confirmAppLogin(w http.ResponseWriter, r *http.Request, scope *requestScope) bool {
	isCallback := scope.loginCallbackPath != "" && r.URL.EscapedPath() == scope.loginCallbackPath
	if !isCallback || !web.IsFormPost(r) || web.IsFrame(r) || hasToken(r) || scope.isFromWorkspace(r) {
		return true
	}
	page := web.Page{Status: http.StatusForbidden, Title: "This request was blocked", Actions: []web.Action{{Label: "Open the workspace", URL: scope.origin + "/"}}}
	switch sender := scope.senderOf(r); {
	case sender == "":
		page.Text = "A form was sent to the app's login, but the browser did not say by which site."
		page.Advice = "If it came from the app's identity provider, that provider has to use a Referrer-Policy that reveals its origin, such as strict-origin."
	case scope.mayBeWorkspace(sender):
		page.Text = "A form was sent to the app's login by " + sender + ", whose address is that of a workspace. No other workspace may do that."
	default:
		fields, failure := readCallbackForm(w, r)
		if failure != nil {
			page.Status, page.Text = failure.Status, "A form was sent to the app's login, but "+failure.Description+"."
		} else {
			page = pageConfirmAppLogin(sender, scope.origin+r.URL.RequestURI(), fields)
		}
	}
	scope.policy.show(w, r, page)
	return false
}

// senderOf returns the origin of the other site's page that has sent a form, or "" if that is unknown. Behind a service worker,
// Firefox names that page only in Referer.
func (scope *requestScope) senderOf(r *http.Request) string {
	for _, claimed := range []string{r.Header.Get("Origin"), referrerOrigin(r)} {
		if u, err := url.Parse(claimed); err == nil && (u.Scheme == "https" || u.Scheme == "http") && !scope.ownsOrigin(claimed) {
			if name, _ := web.SplitHost(u.Host); name != "" {
				return u.Scheme + "://" + u.Host
			}
		}
	}
	return ""
}

// mayBeWorkspace reports whether an origin has the form of a workspace's, under one of the cluster's suffixes. During a move, this
// workspace's own suffix may no longer be among those.
func (scope *requestScope) mayBeWorkspace(origin string) bool {
	_, host, _ := strings.Cut(origin, "://")
	name, _ := web.SplitHost(host)
	ownName, _ := access.SplitOrigin(scope.origin)
	_, suffix, _ := strings.Cut(name, ".")
	_, ownSuffix, _ := strings.Cut(ownName, ".")
	return naming.MayBeHost(name) && (suffix == ownSuffix || slices.Contains(scope.policy.Suffixes, suffix))
}

// readCallbackForm returns the fields in the order in which they were sent, which url.Values would lose.
func readCallbackForm(w http.ResponseWriter, r *http.Request) (fields []web.Field, _ *access.ErrorResponse) {
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/x-www-form-urlencoded" {
		return nil, &access.ErrorResponse{Status: http.StatusUnsupportedMediaType, Description: "it is not of type application/x-www-form-urlencoded"}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxCallbackBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || strings.Count(string(body), "&") >= maxCallbackFields {
		description := fmt.Sprintf("it has more than %d KiB or %d fields", maxCallbackBytes>>10, maxCallbackFields)
		return nil, &access.ErrorResponse{Status: http.StatusRequestEntityTooLarge, Description: description}
	}
	for pair := range strings.FieldsFuncSeq(string(body), func(c rune) bool { return c == '&' }) {
		rawName, rawValue, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(rawName)
		value, valueErr := url.QueryUnescape(rawValue)
		if err = errors.Join(err, nameErr, valueErr); !utf8.ValidString(name + value) {
			err = errors.New("invalid UTF-8")
		}
		fields = append(fields, web.Field{Name: name, Value: value})
	}
	if err != nil {
		return nil, &access.ErrorResponse{Status: http.StatusBadRequest, Description: "it is incomplete, or is not valid text in UTF-8"}
	}
	return fields, nil
}

func pageConfirmAppLogin(sender, address string, fields []web.Field) web.Page {
	origin, _ := access.OriginOf(address)
	return web.Page{
		Status: http.StatusOK, Title: "Finish logging in to the app?", Text: sender + " has sent a form for the app's own login.",
		Advice:  "Go on only if you have just logged in there yourself.",
		Actions: []web.Action{{Label: "Continue", URL: address, Post: true, Fields: fields}, {Label: "Cancel", URL: origin + "/"}},
		// The app may redirect anywhere once it has the form.
		FormRedirectOrigin: "https: http:",
	}
}
