package sidecar

import (
	"io"
	"net/http"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// serveSync answers the controller's call, which may bring a policy. Anyone can reach this path through the router, so nothing but
// the routing's key authenticates it. The controller takes a 403 to mean a sidecar of an earlier release.
func (s *Sidecar) serveSync(w http.ResponseWriter, r *http.Request, current *secret) {
	limit := int64(access.MaxSyncBytes)
	if s.policies.HasNonce(r.Header.Get(access.NonceHeader)) {
		limit = access.MaxSyncWithPolicyBytes
		// A flood of anonymous requests must not evict a large policy. The call still gets little time.
		web.Admit(w, r)
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(20 * time.Second))
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if err != nil {
		web.WriteStatus(w, http.StatusRequestEntityTooLarge)
		return
	}
	request, err := access.Unseal[access.SyncRequest](current.key, string(body))
	if err != nil {
		web.WriteStatus(w, http.StatusUnauthorized)
		return
	}
	response, err := s.policies.Sync(current.key, request)
	if err != nil {
		s.log.Error("The controller has sent a policy that cannot be used", "err", err)
		web.WriteStatus(w, http.StatusUnprocessableEntity)
		return
	}
	if request.Policy != nil {
		// The response confirms the policy, so connections are closed first.
		s.connections.Enforce()
	}
	if inForce := s.policies.Current(); inForce != nil {
		response.Usage = new(s.activity.Usage(inForce.policy.Sleep))
	}
	sealed, err := access.Seal(current.key, response)
	if err != nil {
		web.WriteStatus(w, http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/jose")
	web.WriteStatus(w, http.StatusOK)
	_, _ = io.WriteString(w, sealed)
}
