package sidecar

import (
	"net/http"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/model/naming"
)

// target is the endpoint that a request is for. One that the policy does not have yet has no port, and admits nobody.
type target struct {
	origin, hostHash string
	app              access.App
	healthPath       string
}

// resolve finds the target. The Host header only picks the rules: grants and sessions are bound to the origin made from it.
func resolve(s *state, w http.ResponseWriter, r *http.Request, v *visit) bool {
	host := strings.TrimSuffix(strings.ToLower(r.Host), ":443")
	hostHash := naming.HostHashOf(host)
	endpoint, known := s.Endpoints[hostHash]
	if !known && !naming.MayBeHost(host) {
		s.show(w, r, pageNotPublic)
		return false
	}
	v.target = target{origin: "https://" + host, hostHash: hostHash, app: endpoint.App, healthPath: endpoint.HealthPath}
	return true
}

// ownPaths are the sidecar's and never the app's.
var ownPaths = map[string]func(*state, http.ResponseWriter, *http.Request, target){
	access.CallbackPath: (*state).finishLogin,
	access.SignOutPath:  (*state).signOut,
	access.CheckPath:    (*state).check,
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
