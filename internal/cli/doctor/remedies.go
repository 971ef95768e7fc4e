package doctor

import (
	"fmt"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/router"
)

// profile is the part of a router's profile that doctor needs.
type profile struct {
	name string
	router.Remedies
}

// profileOf returns the generic profile if the router is unknown, or has none for that kind of route.
func profileOf(name, routeKind string) profile {
	platform := map[string]string{"Route": "route", "HTTPRoute": "gateway"}[routeKind]
	found := router.Named(name)
	if found.On(platform) == nil {
		found = router.Named(router.Generic)
	}
	return profile{found.Name, found.On(platform).Remedies}
}

// traffic describes one line of the report.
type traffic struct {
	name string
	// The texts are for the endings of the same names.
	worked, cut, timedOut string
	remedy                func(router.Remedies) string
	isIdle                bool
}

var (
	webSockets = traffic{
		name: "WebSocket", worked: "a message comes back", cut: "the connection is closed before a message comes back", timedOut: "no message comes back",
		remedy: func(r router.Remedies) string { return r.WebSockets },
	}
	uploads = traffic{
		name: "upload", worked: fmt.Sprintf("all of %d MiB arrive", uploadBytes>>20), cut: fmt.Sprintf("the connection is closed during an upload of %d MiB", uploadBytes>>20),
		remedy: func(r router.Remedies) string { return r.Uploads },
	}
	streams = traffic{
		name: "stream", worked: "the first event arrives while the response is open", cut: "the response is cut off", timedOut: "the first event is held back, so responses are buffered",
		remedy: func(r router.Remedies) string { return r.Streams },
	}
	idleWebSockets = idleTraffic("idle socket")
	idleStreams    = idleTraffic("idle stream")
)

func idleTraffic(name string) traffic {
	return traffic{
		name: name, worked: "it still works", cut: "it is closed", timedOut: "it carries nothing any more", isIdle: true,
		remedy: func(r router.Remedies) string { return r.IdleConnections },
	}
}

func (t traffic) diagnose(r result, on profile) finding {
	advice := "ask your admin to " + t.remedy(on.Remedies)
	if t.remedy(on.Remedies) == "" {
		advice = "ask your admin to check the load balancers, proxies and firewalls in front of the router; router profile " + on.name + " names no setting for this"
	}
	var after string
	if t.isIdle {
		after = fmt.Sprintf(" after %s without traffic", r.idle.Round(time.Second))
	}
	switch r.ending {
	case worked:
		return passedf("%s%s", t.worked, after)
	case noToken:
		return finding{unknown, "not tested, because no token could be had", "run workspace-routing auth login again"}
	case sidecarRefused:
		return finding{unknown, "not tested, because the sidecar refuses with " + statusLine(r.status), "see the log of container " + access.Container + ", and check this machine's clock"}
	case accessEnded:
		return finding{unknown, "the sidecar ended the test, because your access or your login has ended", "log in again, and repeat it"}
	case wrongStatus:
		return brokenf(advice, "the response is %s", statusLine(r.status))
	case cut:
		return brokenf(advice, "%s%s", t.cut, after)
	case altered:
		return brokenf(advice, "what arrives is not what was sent")
	case timedOut:
		if t.timedOut == "" {
			return finding{unknown, fmt.Sprintf("it has not finished within %s", uploadTimeout), "repeat it from a faster network; if it still hangs, " + advice}
		}
		return brokenf(advice, "%s%s", t.timedOut, after)
	}
	return finding{level: unknown, text: "not tested, because an earlier test did not pass, or doctor was interrupted"}
}
