package login

import (
	"errors"
	"net/http"

	"github.com/workspace-routing/workspace-routing/internal/access/web"
)

var (
	pageNoKey       = web.Page{Status: http.StatusServiceUnavailable, Text: "The login service has no signing key."}
	pageNoChallenge = web.Page{Status: http.StatusBadRequest, Text: "Open the workspace's own address to log in."}
	pageNoWorkspace = web.Page{Status: http.StatusBadRequest, Text: "The address to return to is not that of a workspace."}
	pageStaleLogin  = web.Page{Status: http.StatusBadRequest, Text: "This login has expired, or was started elsewhere. Open the workspace's address again."}
	pageUnverified  = web.Page{Status: http.StatusForbidden, Text: "Your account has no verified email address, which workspaces need to know who you are."}
	pageFailed      = web.Page{Status: http.StatusBadGateway, Text: "The login failed. The login service's log has the cause."}
)

func pageProviderRefused(reason string) web.Page {
	return web.Page{Status: http.StatusForbidden, Text: "The identity provider refused the login: " + reason}
}

// withPages shows a handler's error if it is a page. Any other goes to the log alone.
func (s *server) withPages(handler func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := handler(w, r)
		if page, ok := errors.AsType[web.Page](err); ok {
			page.Write(w)
		} else if err != nil {
			s.log.Error(err, "A login failed")
			pageFailed.Write(w)
		}
	}
}
