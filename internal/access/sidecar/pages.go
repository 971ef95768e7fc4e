package sidecar

import (
	"net/http"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/access/web"
)

var (
	pageNoPolicy   = web.Page{Status: http.StatusServiceUnavailable, Text: "The list of people who may open this workspace cannot be read."}
	pageNoEndpoint = web.Page{Status: http.StatusForbidden, Text: "This workspace has no protected endpoint at this address. A new one can take two minutes to open."}
	pageStaleLogin = web.Page{Status: http.StatusForbidden, Text: "This login has expired, or was started elsewhere. Open the workspace's address again."}
	pageForged     = web.Page{Status: http.StatusForbidden, Text: "Another site asked your browser to make this request."}
	pageNoApp      = web.Page{Status: http.StatusBadGateway, Text: "The workspace's app does not answer. It may still be starting."}
)

func pageNotShared(who access.Identity) web.Page {
	return web.Page{Status: http.StatusForbidden, Text: "You are logged in as " + who.Email + ", and this workspace is not shared with you. Ask its owner for access."}
}

// askForLogin answers a client that cannot follow the login.
func askForLogin(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", `Cookie realm="workspace"`)
	http.Error(w, "Log in with a browser first.", http.StatusUnauthorized)
}

// fail keeps the cause for the log.
func (s *state) fail(w http.ResponseWriter, what string, err error) {
	s.log.Error("Cannot "+what, "err", err)
	web.Page{Status: http.StatusBadGateway, Text: "The workspace cannot " + what + ". Its proxy's log has the cause."}.Write(w)
}
