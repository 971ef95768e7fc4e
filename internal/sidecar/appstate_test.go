package sidecar

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func refuseConnection(*http.Request) (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Err: errors.New("refused")}
}

func TestWhetherTheAppAnswers(t *testing.T) {
	for name, tc := range map[string]struct {
		app  roundTripper
		want int
	}{
		"an answer":         {teapot, 204},
		"the app's own 503": {func(r *http.Request) (*http.Response, error) { return respond(r, 503, ""), nil }, 204},
		"the app's own 502": {func(r *http.Request) (*http.Response, error) { return respond(r, 502, ""), nil }, 204},
		"no listener":       {refuseConnection, 502},
		"a silent app": {func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		}, 502},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := start(t, func(r *http.Request) (*http.Response, error) {
				equal(t, "the path that the app gets", r.URL.Path, access.AppStatePath)
				return tc.app(r)
			})
			cookie := sessionCookie(t, key, access.SessionType, ideOrigin, time.Hour, ana)
			equal(t, name+", for the sidecar's page", serve(p, newRequest("GET", ideOrigin+access.AppStatePath, "Cookie", cookie)), tc.want)
			token := sign(t, published, access.AppCheckType, ideOrigin, time.Minute, access.AppCheck{})
			equal(t, name+", for the login service's", serve(p, newRequest("GET", ideOrigin+access.PresencePath+"?token="+token)), tc.want)
		})
	}
}

func TestAStrangerLearnsNothingAboutTheApp(t *testing.T) {
	p := start(t, func(r *http.Request) (*http.Response, error) {
		t.Error("the app has got a request")
		return refuseConnection(r)
	})
	check := access.AppCheck{}
	for name, token := range map[string]string{
		"no token":       "",
		"another host's": sign(t, published, access.AppCheckType, previewOrigin, time.Minute, check),
		"another kind":   sign(t, published, access.SignOutType, ideOrigin, time.Minute, check),
		"another key's":  sign(t, newSigningKey(), access.AppCheckType, ideOrigin, time.Minute, check),
		"an old one":     sign(t, published, access.AppCheckType, ideOrigin, -time.Hour, check),
	} {
		equal(t, name, serve(p, newRequest("GET", ideOrigin+access.PresencePath+"?token="+token)), http.StatusNoContent)
	}
	valid := sign(t, published, access.AppCheckType, ideOrigin, time.Minute, check)
	equal(t, "that token as a program's", serve(p, newRequest("GET", ideOrigin+"/", access.TokenHeader, valid)), http.StatusUnauthorized)
	equal(t, "the other path", serve(p, newRequest("GET", ideOrigin+access.AppStatePath)), http.StatusUnauthorized)
}

func TestWhetherAnOpenEndpointListens(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	p, address := start(t, teapot), listener.Addr().(*net.TCPAddr)
	ask := func() int {
		token := sign(t, published, access.AppCheckType, ideOrigin, time.Minute, access.AppCheck{OpenPort: int32(address.Port)})
		r := newRequest("GET", ideOrigin+access.PresencePath+"?token="+token)
		return serve(p, r.WithContext(context.WithValue(t.Context(), http.LocalAddrContextKey, address)))
	}
	equal(t, "with a listener", ask(), http.StatusNoContent)
	check(t, listener.Close())
	equal(t, "without", ask(), http.StatusBadGateway)
}

func TestARequestThatTheAppFailsOnIsNotRepeated(t *testing.T) {
	p := start(t, func(*http.Request) (*http.Response, error) { return nil, errors.New("EOF") })
	w := httptest.NewRecorder()
	forward(t, p, w, newRequest("GET", ideOrigin+"/crash", pageLoad...), ide, ana)
	equal(t, "the page says so, and waits", []bool{strings.Contains(w.Body.String(), "gave no answer"), strings.Contains(w.Body.String(), `id="task"`)}, []bool{true, false})
}
