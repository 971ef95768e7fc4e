package sidecar

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

const healthPath = "/healthz"

func isHealthCheck(r *http.Request, t target) bool {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	return reads && t.mayProbe && (r.URL.Path == healthPath || r.URL.Path == cmp.Or(t.healthPath, healthPath))
}

// relayHealth passes nothing of the request in but its path, and nothing of the answer out but its status code.
func (s *state) relayHealth(w http.ResponseWriter, r *http.Request, app access.App) {
	ctx, cancel := context.WithTimeout(r.Context(), 10*time.Second)
	defer cancel()
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(s.probe(ctx, app, "", r.URL.Path))
}

// probe returns the app's status code, or 502. The host may be empty.
func (s *state) probe(ctx context.Context, app access.App, host, path string) int {
	request := &http.Request{Method: http.MethodGet, URL: appURL(app), Host: host, Header: http.Header{}}
	request.URL.Path = path
	response, err := s.upstream.Transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return http.StatusBadGateway
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusOK {
		return http.StatusBadGateway
	}
	return response.StatusCode
}
