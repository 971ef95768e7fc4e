package web

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestHealthChecks(t *testing.T) {
	const azure = "Microsoft-Azure-Application-LB/AGC"
	for _, tc := range []struct {
		path, agent string
		want        bool
	}{{"/", azure, true}, {"/", "GoogleHC/1.0", true}, {"/index.html", azure, false}, {"/", "Mozilla/5.0", false}, {"/", "", false}} {
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost"+tc.path, nil)
		r.Header.Set("User-Agent", tc.agent)
		if got := ServeHealthCheck(w, r); got != tc.want || w.Code != http.StatusOK || w.Body.Len() > 0 {
			t.Errorf("%+v: got %t, with %d %q", tc, got, w.Code, w.Body)
		}
	}
}

// A load balancer reuses a connection after up to 4,000 s, and responds with 502 if we close it at that moment.
func TestAnIdleConnectionIsLeftToTheBalancerToClose(t *testing.T) {
	t.Parallel()
	s := serveHandler(t, limits{read: 2 * time.Second, write: 2 * time.Second, memory: AnonymousMemory}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// No test can wait for a long time-out. Zero would not switch it off, but make it ReadTimeout.
		if idle := r.Context().Value(http.ServerContextKey).(*http.Server).IdleTimeout; idle >= 0 {
			t.Errorf("the server has an idle time-out of %s", idle)
		}
		if r.URL.Path == "/admitted" {
			Admit(w, r)
		}
		fmt.Fprint(w, r.Proto, " from ", r.RemoteAddr)
	}))
	var askAgain []func()
	for _, h2c := range []bool{false, true} {
		for _, path := range []string{"/anonymous", "/admitted"} {
			balancer := s.client(h2c)
			connection := func() string {
				response, err := balancer.Get("http://" + s.address + path)
				s.check(err)
				defer response.Body.Close()
				body, err := io.ReadAll(response.Body)
				s.check(err)
				return string(body)
			}
			first := connection()
			askAgain = append(askAgain, func() {
				if second := connection(); second != first {
					t.Errorf("%s: first %s, then %s", path, first, second)
				}
			})
		}
	}
	// Each of these shows that the time limits of every earlier request have passed.
	s.wantClosed(s.send(""))
	s.wantClosed(s.send(""))
	for _, ask := range askAgain {
		ask()
	}
}
