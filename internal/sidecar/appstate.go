package sidecar

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// answerTimeout leaves time for a development server that compiles its first page on demand.
const answerTimeout = 10 * time.Second

// answers reports whether an app responds, with any status. It asks for a path of ours, since the URL that the person is waiting
// for may work only once.
func answers(ctx context.Context, apps http.RoundTripper, app access.App) bool {
	return statusOf(ctx, answerTimeout, apps, app, "", access.AppStatePath) != 0
}

// listens reports whether a port takes connections at the pod's own address, which is where a router sends an open endpoint's traffic.
func listens(r *http.Request, port int32) bool {
	own, isKnown := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if !isKnown {
		return true
	}
	connection, err := (&net.Dialer{Timeout: checkTimeout}).DialContext(r.Context(), "tcp", net.JoinHostPort(own.IP.String(), strconv.Itoa(int(port))))
	return err == nil && connection.Close() == nil
}

func writeAppState(w http.ResponseWriter, isUp bool) {
	if isUp {
		web.WriteStatus(w, http.StatusNoContent)
	} else {
		web.WriteStatus(w, http.StatusBadGateway)
	}
}

// serveAppState answers the polls of pageAppError.
func serveAppState(w http.ResponseWriter, r *http.Request, scope *requestScope, apps http.RoundTripper) bool {
	if r.URL.Path != access.AppStatePath {
		return true
	}
	writeAppState(w, answers(r.Context(), apps, scope.app))
	return false
}

// servePresence answers the polls of the login service's waiting page. Without a valid token it reveals nothing about any port, and
// the page goes on as soon as it reaches the sidecar.
func servePresence(w http.ResponseWriter, r *http.Request, t target, keys func() *cachedKeys, apps http.RoundTripper) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	token := r.URL.Query().Get(access.ParamToken)
	if token == "" {
		writeAppState(w, true)
		return
	}
	switch check, err := verifyWithLeeway[access.AppCheck](token, keys().loginKeys, access.AppCheckType, t.origin); {
	case err != nil:
		writeAppState(w, true)
	case check.OpenPort != 0:
		writeAppState(w, listens(r, check.OpenPort))
	default:
		// A port on demand is unknown here until the policy or a login brings it.
		writeAppState(w, t.app.Port == 0 || answers(r.Context(), apps, t.app))
	}
}

// pageAppError reloads itself once the app answers, but only if the request has not reached the app. A second try could otherwise send
// a form twice, find a one-time link used up, or crash the app again and again.
func pageAppError(r *http.Request, t target, cause error) web.Page {
	page := web.Page{
		Status: http.StatusBadGateway, Title: "The app does not answer", Actions: tryAgain(t.origin + access.SafePath(r.URL.RequestURI())),
		Text:   fmt.Sprintf("The app on port %d took the connection, but gave no answer.", t.app.Port),
		Advice: "It may have stopped or restarted. If it speaks TLS or gRPC, the workspace's owner has to set the endpoint's attribute appProtocol.",
	}
	if failed, ok := errors.AsType[*net.OpError](cause); ok && failed.Op == "dial" {
		page.Text, page.Advice = fmt.Sprintf("Nothing listens on port %d. The app may still be starting.", t.app.Port), ""
		if web.IsNavigation(r) {
			page.Advice, page.Task = "This page goes on by itself when the app is up.", &web.Task{Name: web.TaskWaitForApp, Page: access.AppStatePath}
		}
	}
	return page
}
