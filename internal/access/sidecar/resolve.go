package sidecar

import (
	"net/http"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/naming"
)

// target is the endpoint that a request is for.
type target struct {
	origin, hostHash string
	port             int32
	healthPath       string
}

// resolve finds the target. The Host header only picks the rules: grants and sessions are bound to the origin made from it.
func resolve(s *state, w http.ResponseWriter, r *http.Request, v *visit) bool {
	host := strings.TrimSuffix(strings.ToLower(r.Host), ":443")
	hostHash := naming.HostHashOf(host)
	endpoint, known := s.Endpoints[hostHash]
	if !known {
		pageNoEndpoint.Write(w)
		return false
	}
	v.target = target{origin: "https://" + host, hostHash: hostHash, port: endpoint.Port, healthPath: endpoint.HealthPath}
	return true
}

// serveOwnPaths answers the paths that are the sidecar's and never the app's.
func serveOwnPaths(s *state, w http.ResponseWriter, r *http.Request, v *visit) bool {
	if r.URL.Path != access.CallbackPath {
		return true
	}
	s.finishLogin(w, r, v.target)
	return false
}
