package web

import (
	"net/http"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// ServeHealthCheck gives a balancer's health check, which knows no host, an empty 200. It reports whether the request was one.
func ServeHealthCheck(w http.ResponseWriter, r *http.Request) bool {
	// Google's balancers ask for / unless a policy for each Service says otherwise, and take nothing but 200.
	fromGoogle := r.URL.Path == "/" && strings.HasPrefix(r.UserAgent(), "GoogleHC/")
	if r.URL.Path != access.HealthPath && !fromGoogle {
		return false
	}
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusOK)
	return true
}
