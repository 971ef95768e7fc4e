package sidecar

import (
	"cmp"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

// sender says who or what is behind an admitted request, as far as its headers show.
type sender int

const (
	// byMonitor is a health check, a check by doctor, or a browser's prefetch. It never counts as use.
	byMonitor sender = iota
	// byProgram is any other request with a token or a path link.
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

// A browser's upload or download counts as use even if the script sees no input, once it has lasted for longTransfer. So does a
// request with more than largeUpload bytes, because apps send a large file as many quick requests.
const (
	longTransfer = 5 * time.Second
	largeUpload  = 256 << 10
)

// meter reports the traffic of one forwarded request or WebSocket as use. A nil meter reports nothing.
type meter struct {
	activity *activity
	use      access.Use
	// coverage is set if the traffic may come from a page whose input the script reports. It counts only while that is not so.
	coverage   *coverage
	source     trafficSource
	wasCovered atomic.Bool
}

// meterRequest records an admitted request if it is a use, and returns the meter for the data that follows.
func (s *Sidecar) meterRequest(r *http.Request, scope *requestScope, maySleep bool) *meter {
	from := senderOf(r, scope.target, scope.byToken)
	if from == byMonitor {
		return nil
	}
	m := &meter{activity: &s.activity, use: access.Use{Kind: access.UseBrowser, User: scope.User}}
	if from == byProgram {
		m.use.Kind = access.UseProgram
	} else if maySleep {
		m.coverage, m.source = &s.coverage, s.sourceOf(r, scope)
	}
	if from == byPerson {
		s.activity.Record(access.Use{Kind: access.UseInput, User: scope.User})
	} else {
		m.observe(clientSide)
	}
	return m
}

// sourceOf finds the page that has sent a request, which may be at another of the workspace's endpoints.
func (s *Sidecar) sourceOf(r *http.Request, scope *requestScope) trafficSource {
	origin, path := splitURL(r.Referer())
	source := trafficSource{pagesKey: scope.pagesAt(cmp.Or(r.Header.Get("Origin"), origin))}
	// For another origin, a browser puts / in place of the page's path.
	if origin == scope.origin {
		source.path = hashPath(path)
	}
	// A page can withhold its origin. One that reloads itself may have its first Referer again, which can be of any site.
	if source.origin == "" || source.origin == "null" || web.IsPageLoad(r) {
		source.origin = scope.origin
	}
	if web.IsUpgrade(r) {
		source.opener = s.coverage.Opener(source.pagesKey)
	}
	return source
}

// splitURL returns the origin and the path of a Referer. It runs for each request, for which url.Parse is too slow.
func splitURL(address string) (origin, path string) {
	address, _, _ = strings.Cut(address, "?")
	_, rest, _ := strings.Cut(address, "://")
	if slash := strings.IndexByte(rest, '/'); slash >= 0 {
		return strings.TrimSuffix(address, rest[slash:]), rest[slash:]
	}
	return address, ""
}

func (m *meter) observe(from side) {
	switch {
	case m.coverage != nil && m.coverage.Covers(m.source):
		m.wasCovered.Store(true)
	case from == appSide && m.wasCovered.Load():
		// A browser may freeze a hidden tab. Its script then stops reporting, while the app goes on sending.
	default:
		m.activity.Record(m.use)
	}
}

// requestBody returns a body that counts as use while its data flows.
func (m *meter) requestBody(body io.ReadCloser) io.ReadCloser {
	if m == nil || body == nil {
		return body
	}
	return &meteredBody{ReadCloser: body, meter: m, from: clientSide, transferStart: time.Now()}
}

func (m *meter) responseBody(response *http.Response) io.ReadCloser {
	if m == nil || response.Body == http.NoBody {
		return response.Body
	}
	body := &meteredBody{ReadCloser: response.Body, meter: m, from: appSide}
	// A stream of events, which a forgotten tab may keep open, has no length.
	if isAttachment(response.Header) || response.ContentLength > 0 {
		body.transferStart = time.Now()
	}
	return body
}

type meteredBody struct {
	io.ReadCloser
	meter *meter
	from  side
	// transferStart is set for an upload or a download, which a sleep would cut short.
	transferStart time.Time
	size          int64
}

func (b *meteredBody) Read(data []byte) (int, error) {
	n, err := b.ReadCloser.Read(data)
	switch b.size += int64(n); {
	case n == 0:
	case !b.transferStart.IsZero() && time.Since(b.transferStart) > longTransfer, b.from == clientSide && b.size > largeUpload:
		b.meter.activity.Record(b.meter.use)
	default:
		b.meter.observe(b.from)
	}
	return n, err
}

// stream returns the observer for one direction of an upgraded connection. A WebSocket's pings and pongs do not count.
func (m *meter) stream(from side, protocol string) func([]byte) {
	var frames frameScanner
	isWebSocket := strings.EqualFold(protocol, "websocket")
	return func(data []byte) {
		if m != nil && (!isWebSocket || frames.hasData(data)) {
			m.observe(from)
		}
	}
}
