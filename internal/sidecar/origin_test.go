package sidecar

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestOriginFor(t *testing.T) {
	const listed, unlisted = "shop-ide.example.com", "shop-ssh.example.com"
	for _, tc := range []struct {
		name    string
		port    int
		origins []string
		// The ports are those of the two hosts' origins, whatever the router sends.
		ofListed, ofUnlisted string
	}{
		{"443", 0, []string{ideOrigin}, "", ""},
		{"8443", 8443, []string{ideOrigin + ":8443"}, ":8443", ":8443"},
		{"8443, with only tunnels", 8443, nil, ":8443", ":8443"},
		{"8443, from an earlier release's controller", 0, []string{ideOrigin + ":8443"}, ":8443", ":8443"},
		{"a route that still has the old port", 9443, []string{ideOrigin + ":8443", "https://shop-ide.new.example:9443"}, ":8443", ":9443"},
	} {
		p := &policy{Policy: access.Policy{HTTPSPort: tc.port, Origins: tc.origins}}
		for _, sent := range []string{"", ":", ":443", ":8443", ":10443", ".", ".:8443"} {
			equal(t, tc.name+", given "+sent, p.originFor(strings.ToUpper(listed)+sent), "https://"+listed+tc.ofListed)
			equal(t, tc.name+", given "+sent, p.originFor(unlisted+sent), "https://"+unlisted+tc.ofUnlisted)
		}
	}
	moving := &policy{Policy: access.Policy{HTTPSPort: 9443, Origins: []string{ideOrigin + ":8443", ideOrigin + ":9443"}}}
	for sent, want := range map[string]string{":8443": ":8443", ":9443": ":9443", "": ":9443", ":10443": ":9443"} {
		equal(t, "one host at two ports, given "+sent, moving.originFor(listed+sent), ideOrigin+want)
	}
}

func atPort(port int, suffix string) func(*access.Policy) {
	return func(p *access.Policy) {
		p.HTTPSPort, p.Origins = port, []string{ideOrigin + suffix, previewOrigin + suffix}
		p.Endpoints["ssh"] = access.Endpoint{App: access.App{Port: 22, Protocol: access.ProtocolTCP}}
	}
}

func TestALoginBehindARouterThatDropsThePort(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		b.dropsPort = true
		b.updatePolicy(atPort(8443, ":8443"))
		b.open(ideOrigin + ":8443/deep?a=b")
		equal(t, "the origin that the login service is given", b.asked[0].Origin, ideOrigin+":8443")
		equal(t, "the other host", b.status(previewOrigin+":8443"), 418)
		for from, want := range map[string]int{ideOrigin + ":8443": 418, previewOrigin + ":8443": 418, ideOrigin: 403, ideOrigin + ":9443": 403} {
			equal(t, "a form from "+from, b.post(ideOrigin+":8443/", nil, "Origin", from).Code, want)
		}

		isOpen := b.stream(ideOrigin + ":8443")
		b.updatePolicy(atPort(9443, ":9443"))
		equal(t, "after a change of the port, a connection stays", isOpen(), true)
		equal(t, "a request with the old session", b.status(ideOrigin+":9443"), 401)
		_, at := b.get(ideOrigin+":8443/deep", pageLoad...)
		equal(t, "a page load at the old port ends at", at, ideOrigin+":9443/deep")
	})
}

func TestWhichPortATunnelsTokenMayName(t *testing.T) {
	withBrowser(t, ana, func(b *browser) {
		// A request that has a valid token, but is no handshake, gets 400.
		for _, tc := range []struct {
			name           string
			port           int
			sent, audience string
			want           int
		}{
			{"the router drops the port", 8443, "", sshOrigin + ":8443", 400},
			{"the router puts in its own", 0, ":8443", sshOrigin, 400},
			{"an earlier release's controller, or a route with the old port", 0, ":8443", sshOrigin + ":8443", 400},
			{"neither port", 8443, "", sshOrigin + ":9443", 401},
			{"another host", 8443, ":8443", ideOrigin + ":8443", 401},
		} {
			b.updatePolicy(func(p *access.Policy) { atPort(tc.port, "")(p); p.Origins = nil })
			equal(t, tc.name, askWithToken(b.sidecar, sshOrigin+tc.sent, tokenOf(b.t, ana, tc.audience)).Code, tc.want)
		}
	})
}

func TestTheAppSeesThePublicAddress(t *testing.T) {
	var seen *http.Request
	s := start(t, func(r *http.Request) (*http.Response, error) {
		seen = r
		return teapot(r)
	})
	r := newRequest("GET", ideOrigin+"/", "User-Agent", "test", "X-Forwarded-Host", "shop-ide.example.com", "X-Forwarded-Port", "443",
		"X-Forwarded-Proto", "http", "X-Forwarded-Scheme", "http", "X-Scheme", "http", "X_Forwarded_Host", "other.example", "Forwarded", "proto=http")
	forward(t, s, httptest.NewRecorder(), r, target{origin: ideOrigin + ":8443", hostHash: ide.hostHash, app: ide.app}, ana)
	equal(t, "Host", seen.Host, "shop-ide.example.com:8443")
	equal(t, "headers", seen.Header, http.Header{
		"User-Agent": {"test"}, "X-Forwarded-User": {ana.User}, "X-Forwarded-Email": {ana.User}, "X-Forwarded-For": nil,
		"X-Forwarded-Host": {"shop-ide.example.com:8443"}, "X-Forwarded-Port": {"8443"}, "X-Forwarded-Proto": {"https"},
	})
}
