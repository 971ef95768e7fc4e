package sidecar

import (
	"log/slog"
	"math"
	"net/http"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/tunnel"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

const (
	// shippedMemory is the default memory limit of the sidecar's container. It is also assumed if the container has none.
	shippedMemory = 128 << 20
	// runtimeShare is the part of the container's memory that is for Go. The program's file and the kernel's sockets need the rest.
	runtimeShare = 0.8
	// baseMemory is for the runtime itself, the policy and the sessions.
	baseMemory          = 6 << 20
	minForwardingMemory = 16 << 20
)

// LimitMemory sets Go's memory limit from the container's, unless GOMEMLIMIT is set. A sidecar that is created
// afterwards forwards as many connections as fit in that.
func LimitMemory(log *slog.Logger) {
	limit, err := memlimit.Set(memlimit.WithRatio(runtimeShare),
		memlimit.WithProvider(memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.Limit(shippedMemory))))
	if err != nil {
		log.Error("Cannot set the memory limit", "err", err)
		limit = debug.SetMemoryLimit(-1)
	}
	log.Info("Limiting forwarded connections", "MiB", forwardingMemory(limit)>>20)
}

// forwardingMemory returns the bytes that forwarded connections may hold under a memory limit of Go's.
func forwardingMemory(runtimeLimit int64) int64 {
	if runtimeLimit == math.MaxInt64 {
		runtimeLimit = int64(math.Floor(shippedMemory * runtimeShare))
	}
	// A quarter of what remains is room for garbage, without which the collector would never rest.
	available := (runtimeLimit - baseMemory - web.AnonymousMemory - tunnel.BufferMemory) / 4 * 3
	return max(available>>20<<20, minForwardingMemory)
}

// These are the bytes that one forwarded request or connection holds. The benchmark's part "sockets" measures them.
const (
	requestCost   = 96 << 10
	webSocketCost = 16 << 10
	tunnelCost    = 48 << 10
	// tlsCost is for the buffers of a TLS connection to the app.
	tlsCost = 64 << 10
	// scriptCost is for adding the script to a compressed page.
	scriptCost = 128 << 10
	// bodyCost is the buffer for a request's body. Over HTTP/2 it has the size of the app's largest frame, up to maxBodyCost.
	bodyCost, maxBodyCost = 32 << 10, 512 << 10
	// minGuestCost limits the number of guests' connections. The two sockets of each can hold 512 KiB in the kernel, which
	// for one guest adds up to a quarter of the container's memory.
	minGuestCost = 128 << 10
)

// costOf returns the bytes that a request holds while it is being forwarded.
func costOf(r *http.Request, app access.App, isGuest bool) int64 {
	// The proxy has a copy of the header.
	cost := int64(requestCost + 2*web.HeaderCost(r) + web.TransportCost(r))
	mayUseHTTP2 := app.Protocol == protocolHTTPS || app.Protocol == protocolH2C
	if app.Protocol == protocolHTTPS {
		cost += tlsCost
	}
	if mayUseHTTP2 {
		cost += web.StreamWindow
	}
	switch {
	case r.ContentLength == 0:
	case !mayUseHTTP2 || !isGuest:
		// Few apps have large frames, and assuming them would leave the workspace's own people few gRPC streams.
		cost += bodyCost
	case r.ContentLength < 0:
		cost += maxBodyCost
	default:
		cost += min(r.ContentLength, maxBodyCost)
	}
	return cost
}

// connectionCost returns the bytes that a WebSocket or a tunnel holds after its handshake.
func connectionCost(app access.App) int64 {
	switch {
	case app.IsTunnel():
		return tunnelCost
	case app.Protocol == protocolHTTPS:
		return webSocketCost + tlsCost
	}
	return webSocketCost
}
