package sidecar

import (
	"io"
	"net/http"
	"strings"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// sender says who or what is behind an admitted request, as far as its headers show.
type sender int

const (
	// byMonitor is a health check, a check by doctor, or a browser's prefetch. It never counts as use.
	byMonitor sender = iota
	// byProgram is any other request with a token.
	byProgram
	// byPerson is a navigation that a person has begun.
	byPerson
	// byPage is any other request with a session. A forgotten tab sends these too.
	byPage
)

// grpcHealthPrefix begins the paths of gRPC's standard health service.
const grpcHealthPrefix = "/grpc.health.v1.Health/"

func senderOf(r *http.Request, t target, byToken bool) sender {
	switch {
	case asksForHealth(r, t) || strings.HasPrefix(r.URL.Path, grpcHealthPrefix) || r.UserAgent() == access.DoctorAgent || web.IsPrefetch(r):
		return byMonitor
	case byToken:
		return byProgram
	case r.Header.Get("Sec-Fetch-User") == "?1":
		return byPerson
	}
	return byPage
}

// meter reports the traffic of one forwarded request or WebSocket as use. The zero meter reports nothing.
type meter struct {
	activity *activity
	use      access.Use
}

// meterRequest records an admitted request if it is a use, and returns the meter for the data that follows.
func (s *Sidecar) meterRequest(r *http.Request, scope *requestScope) meter {
	m := meter{activity: &s.activity, use: access.Use{Kind: access.UseBrowser, User: scope.User}}
	switch senderOf(r, scope.target, scope.byToken) {
	case byMonitor:
		return meter{}
	case byProgram:
		m.use.Kind = access.UseProgram
	case byPerson, byPage:
	}
	m.record()
	return m
}

func (m *meter) record() {
	if m.activity != nil {
		m.activity.Record(m.use)
	}
}

// body returns a request's or response's body that counts as use while its data flows.
func (m *meter) body(body io.ReadCloser) io.ReadCloser {
	if m.activity == nil || body == nil || body == http.NoBody {
		return body
	}
	return meteredBody{body, m}
}

type meteredBody struct {
	io.ReadCloser
	meter *meter
}

func (b meteredBody) Read(data []byte) (int, error) {
	n, err := b.ReadCloser.Read(data)
	if n > 0 {
		b.meter.record()
	}
	return n, err
}

// stream returns the observer for one direction of an upgraded connection. A WebSocket's pings and pongs do not count.
func (m *meter) stream(protocol string) func([]byte) {
	var frames frameScanner
	isWebSocket := strings.EqualFold(protocol, "websocket")
	return func(data []byte) {
		if !isWebSocket || frames.hasData(data) {
			m.record()
		}
	}
}
