package sidecar

import (
	"net/http"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/naming"
)

// target is the endpoint that a request is for. One that the policy does not have yet has no port, and admits nobody.
type target struct {
	origin, hostHash string
	app              access.App
	healthPath       string
	// mayProbe is set if anyone may have us ask the app about its health.
	mayProbe bool
}

// resolve finds the target. The Host header only picks the rules: grants and sessions are bound to the origin made from it.
func resolve(s *state, w http.ResponseWriter, r *http.Request, v *visit) bool {
	host := strings.TrimSuffix(strings.ToLower(r.Host), ":443")
	t := s.targetAt("https://" + host)
	if t.app.Port == 0 && !naming.MayBeHost(host) {
		s.show(w, r, pageNotPublic)
		return false
	}
	v.target = t
	return true
}

func (s *state) targetAt(origin string) target {
	hostHash := access.HostHashAt(origin)
	endpoint, known := s.Endpoints[hostHash]
	return target{origin: origin, hostHash: hostHash, app: endpoint.App, healthPath: endpoint.HealthPath, mayProbe: known && endpoint.IsListedHTTP()}
}

// ownPaths are the sidecar's and never the app's.
var ownPaths = map[string]func(*state, http.ResponseWriter, *http.Request, target){
	access.CallbackPath: (*state).finishLogin,
	access.SignOutPath:  (*state).signOut,
	access.CheckPath:    (*state).check,
	access.LinkPath:     (*state).followLink,
	access.PresencePath: (*state).showPresence,
	joinPath:            (*state).join,
	vouchPath:           (*state).vouch,
}

func serveOwnPaths(s *state, w http.ResponseWriter, r *http.Request, v *visit) bool {
	serve := ownPaths[r.URL.Path]
	if serve != nil {
		serve(s, w, r, v.target)
	}
	return serve == nil
}

// showPresence is for the login service's page that waits for a workspace.
func (*state) showPresence(w http.ResponseWriter, _ *http.Request, _ target) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusNoContent)
}
