package sidecar

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// authenticate finds out who is asking. Someone unknown gets a health check's status, the login or a 401.
func authenticate(s *state, w http.ResponseWriter, r *http.Request, v *visit) bool {
	if who, loggedIn := s.session(r, v.origin); loggedIn {
		v.session = who
		return true
	}
	switch {
	case isHealthCheck(r, v.target):
		s.relayHealth(w, r, v.port)
	case isNavigation(r):
		s.startLogin(w, r, v.origin)
	default:
		askForLogin(w)
	}
	return false
}

func isHealthCheck(r *http.Request, t target) bool {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	return reads && (r.URL.Path == "/healthz" || r.URL.Path == t.healthPath)
}

func isUpgrade(r *http.Request) bool { return len(r.Header.Values("Upgrade")) > 0 }

func isNavigation(r *http.Request) bool {
	if r.Method != http.MethodGet || isUpgrade(r) {
		return false
	}
	if mode := r.Header.Get("Sec-Fetch-Mode"); mode != "" {
		return mode == "navigate"
	}
	return strings.Contains(r.Header.Get("Accept"), "text/html")
}

// relayHealth passes nothing of the request in but its path, and nothing of the answer out but its status code.
func (s *state) relayHealth(w http.ResponseWriter, r *http.Request, port int32) {
	ctx, cancel := context.WithTimeout(r.Context(), 10*time.Second)
	defer cancel()
	probe := &http.Request{Method: http.MethodGet, URL: &url.URL{Scheme: "http", Host: appAddress(port), Path: r.URL.Path}, Header: http.Header{}}
	status := http.StatusBadGateway
	if response, err := s.apps.RoundTrip(probe.WithContext(ctx)); err == nil {
		_ = response.Body.Close()
		if response.StatusCode >= http.StatusOK {
			status = response.StatusCode
		}
	}
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
}
