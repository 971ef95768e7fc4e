package web

import (
	"encoding/json"
	"net/http"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

// WriteJSON answers a program.
func WriteJSON[T any](w http.ResponseWriter, status int, answer T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer)
}

// WriteError refuses a program.
func WriteError(w http.ResponseWriter, failure *access.ErrorResponse) {
	switch failure.Status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	WriteJSON(w, failure.Status, failure)
}
