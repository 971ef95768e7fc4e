package sidecar

import (
	"slices"
	"strconv"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const defaultHTTPSPort = "443"

func httpsOrigin(name, port string) string {
	if port == "" || port == defaultHTTPSPort {
		return "https://" + name
	}
	return "https://" + name + ":" + port
}

// originFor returns the public origin for a Host header. The header's port cannot be relied on: a router may keep it, drop it, or
// put in that of its own listener. It only chooses between the origins of one host, during a move to another port.
func (p *policy) originFor(hostHeader string) string {
	name, port := web.SplitHost(hostHeader)
	if requested := httpsOrigin(name, port); slices.Contains(p.Origins, requested) {
		return requested
	}
	configured := httpsOrigin(name, strconv.Itoa(p.URLPort()))
	if slices.Contains(p.Origins, configured) {
		return configured
	}
	// A route that is being replaced keeps the port that it was published with.
	for _, origin := range p.Origins {
		if listed, _ := access.SplitOrigin(origin); listed == name {
			return origin
		}
	}
	return configured
}
