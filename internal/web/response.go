package web

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// WriteStatus writes the header of a response that must not be cached.
func WriteStatus(w http.ResponseWriter, status int) {
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
}

// WriteJSON writes a JSON response that is not cached.
func WriteJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	WriteStatus(w, status)
	_ = json.NewEncoder(w).Encode(body)
}

// WriteError writes a JSON error response, with the headers that its status calls for.
func WriteError(w http.ResponseWriter, failure *access.ErrorResponse) {
	switch failure.Status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	WriteJSON(w, failure.Status, failure)
}

// healthCheckers are the user agents of the load balancers that request / unless each Service has a policy that says otherwise,
// and that take a refusal for a failure: Google's, and Azure's Application Gateway for Containers.
var healthCheckers = []string{"GoogleHC/", "Microsoft-Azure-Application-LB/AGC"}

// ServeHealthCheck reports whether a request is a load balancer's health check, for any Host, and if so responds with 200.
func ServeHealthCheck(w http.ResponseWriter, r *http.Request) bool {
	isSender := func(agent string) bool { return strings.HasPrefix(r.UserAgent(), agent) }
	fromBalancer := r.URL.Path == "/" && slices.ContainsFunc(healthCheckers, isSender)
	if r.URL.Path != access.HealthPath && !fromBalancer {
		return false
	}
	WriteStatus(w, http.StatusOK)
	return true
}
