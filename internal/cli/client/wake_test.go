package client

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/web"
)

func TestWhichAttemptIsAReconnect(t *testing.T) {
	now := time.Now()
	const never = 100 * 365 * access.Day
	for _, tc := range []struct {
		name                 string
		sinceLast, asleepFor time.Duration
		want                 bool
	}{
		{"no connection before", never, time.Minute, false},
		{"an attempt just after the cut, be it an editor's or a person's", time.Second, 2 * time.Second, true},
		{"a loop that has gone on all night", 30 * time.Second, 9 * time.Hour, true},
		{"a loop that has backed off", quietTime - time.Second, time.Hour, true},
		{"after the quiet time", quietTime, time.Hour, false},
		{"a session that its user has ended before the sleep", 20 * time.Second, 10 * time.Second, false},
		{"a cut that rounding has put before the sleep", 12 * time.Second, 10 * time.Second, true},
		{"another tunnel that has not noticed the cut", -refreshInterval, time.Second, true},
		{"a laptop that is opened, and finds its tunnel dead", time.Second, 9 * time.Hour, true},
		{"a laptop that was shut down with a tunnel open", 10 * time.Hour, 9 * time.Hour, false},
		{"a clock that has been set back", -time.Hour, time.Minute, false},
	} {
		if got := isReconnect(now.Add(-tc.sinceLast), now.Add(-tc.asleepFor), now); got != tc.want {
			t.Errorf("%s: got %t", tc.name, got)
		}
	}
}

func TestWhoCallsTheLocalProxy(t *testing.T) {
	for _, tc := range []struct {
		name    string
		headers []string
		want    Caller
	}{
		{"curl", nil, MayReconnect},
		{"Node's fetch", []string{"Sec-Fetch-Mode", "cors"}, MayReconnect},
		{"a click", []string{"Sec-Fetch-Site", "none", "Sec-Fetch-User", "?1"}, Deliberate},
		{"a prerender", []string{"Sec-Fetch-Site", "none", "Sec-Fetch-User", "?1", "Sec-Purpose", "prefetch;prerender"}, Background},
		{"a page that polls or reloads itself", []string{"Sec-Fetch-Site", "same-origin"}, Background},
		{"a page's WebSocket", []string{"Origin", "http://localhost:8080"}, Background},
	} {
		header := http.Header{}
		for pair := range slices.Chunk(tc.headers, 2) {
			header.Set(pair[0], pair[1])
		}
		if got := callerOf(&http.Request{Header: header}); got != tc.want {
			t.Errorf("%s: got %d, want %d", tc.name, got, tc.want)
		}
	}
}

// sleeper is a login service with one sleeping workspace. Its clock is an hour ahead.
type sleeper struct {
	asleepSince time.Time
	// afterWake has the responses to the next requests that wake. After those, a token is issued.
	afterWake []*access.ErrorResponse
	wakes     int
	progress  []string
}

func refusal(state access.NotRunning, text string) *access.ErrorResponse {
	return &access.ErrorResponse{Status: http.StatusBadRequest, NotRunning: state, Description: text}
}

func (s *sleeper) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Date", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
	if r.FormValue(access.ParamWake) != "true" {
		asleep := refusal(access.NotRunningAsleep, "It is asleep.")
		asleep.AsleepSince = s.asleepSince.Add(time.Hour)
		web.WriteError(w, asleep)
	} else if s.wakes++; len(s.afterWake) > 0 {
		web.WriteError(w, s.afterWake[0])
		s.afterWake = s.afterWake[1:]
	} else {
		web.WriteJSON(w, http.StatusOK, access.TokenResponse{AccessToken: "token", ExpiresIn: 600, Protocol: access.ProtocolTCP})
	}
}

// attempt acts as a new process, which shares only files with earlier ones.
func (s *sleeper) attempt(t *testing.T, what string, caller Caller, want string) *Endpoint {
	t.Helper()
	c := &Client{LoginURL: someLogin, subject: func() (string, error) { return "secret", nil }, http: &http.Client{Transport: inProcess(s.serve)}}
	s.wakes, s.progress = 0, nil
	e, err := c.WakeEndpoint(t.Context(), Target{origin: "https://shop.example.com"}, caller, Waiting{time.Minute, func(text string) { s.progress = append(s.progress, text) }})
	outcomeHas(t, what, "woken", err, want)
	if isRefused := strings.Contains(want, "asleep") || want == notWoken; isRefused != (s.wakes == 0) {
		t.Errorf("%s: %d requests to wake", what, s.wakes)
	}
	return e
}

const notWoken = "looks like a program that reconnects"

func TestAReconnectLoopWakesNothing(t *testing.T) {
	for _, home := range []string{"writable", "read-only"} {
		newHome(t)
		if home == "read-only" {
			// Permissions do not stop root, but nobody can create a directory below a file.
			noError(t, os.WriteFile(filepath.Join(os.Getenv("HOME"), "file"), nil, 0o600))
			t.Setenv("HOME", filepath.Join(os.Getenv("HOME"), "file"))
		}
		synctest.Test(t, func(t *testing.T) {
			s := &sleeper{asleepSince: time.Now()}
			s.attempt(t, "background work", Background, "It is asleep.")
			e := s.attempt(t, "the first ssh", MayReconnect, "woken")
			e.history.track(t.Context())()
			time.Sleep(access.MinIdleTime)
			s.asleepSince = time.Now()
			s.attempt(t, "ssh after a session that had ended", MayReconnect, "woken")

			end := e.history.track(t.Context())
			time.Sleep(time.Hour)
			s.asleepSince = time.Now()
			s.attempt(t, "while the old tunnel hangs", MayReconnect, notWoken)
			end()
			for range 3 {
				time.Sleep(quietTime - time.Second)
				s.attempt(t, "the loop", MayReconnect, notWoken)
			}
			s.attempt(t, "the command token", Deliberate, "woken")
			time.Sleep(quietTime)
			s.attempt(t, "after the quiet time", MayReconnect, "woken")
			if len(s.progress) != 1 {
				t.Errorf("a %s home: got the messages %q", home, s.progress)
			}
		})
	}
}

func TestWithNoPlaceToWriteAWakeWarns(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	noError(t, os.WriteFile(file, nil, 0o600))
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "TMPDIR"} {
		t.Setenv(name, file)
	}
	s := &sleeper{asleepSince: time.Now()}
	e := s.attempt(t, "ssh", MayReconnect, "woken")
	outcomeHas(t, "the progress", s.progress, nil, "cannot be recorded")
	e.history.track(t.Context())()
	_, err := e.wake(t.Context(), MayReconnect)
	outcomeHas(t, "a pool's retry within one process", "woken", err, notWoken)
}

func TestWhatWakesThroughATunnelsPort(t *testing.T) {
	const get = "GET / HTTP/1.1\r\nHost: localhost\r\n"
	for name, tc := range map[string]struct {
		sent  string
		wakes bool
	}{
		"ssh":                              {"SSH-2.0-OpenSSH\r\n", true},
		"a client that waits for a banner": {"", true},
		"curl":                             {get + "\r\n", true},
		"a typed address":                  {get + "Sec-Fetch-Site: none\r\nSec-Fetch-User: ?1\r\n\r\n", true},
		"a tab that polls":                 {get + "Sec-Fetch-Site: same-origin\r\n\r\n", false},
		"a link on another site":           {get + "Sec-Fetch-Site: cross-site\r\nSec-Fetch-User: ?1\r\n\r\n", false},
		"a site that resolves to loopback": {"GET / HTTP/1.1\r\nHost: other.example\r\nUser-Agent: Mozilla/5.0\r\n\r\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			newHome(t)
			s := &sleeper{asleepSince: time.Now()}
			e := s.attempt(t, "connect --listen", Deliberate, "woken")
			// The workspace is asleep again. Its start fails, so that no tunnel is dialled.
			e.invalidateToken()
			s.wakes, s.afterWake = 0, []*access.ErrorResponse{refusal(access.NotRunningStopped, "A quota is full.")}
			listener, err := Listen(t.Context(), "0")
			noError(t, err)
			reported := make(chan error, 1)
			go func() { _ = e.Serve(t.Context(), listener, func(err error) { reported <- err }) }()
			connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
			noError(t, err)
			defer connection.Close()
			_, err = io.WriteString(connection, tc.sent)
			noError(t, err)
			if err := <-reported; (s.wakes > 0) != tc.wakes {
				t.Errorf("%d requests to wake, and the error: %v", s.wakes, err)
			}
		})
	}
}

func TestWaitingForAWake(t *testing.T) {
	newHome(t)
	synctest.Test(t, func(t *testing.T) {
		starting := refusal(access.NotRunningStarting, "It is starting.")
		s := &sleeper{asleepSince: time.Now(), afterWake: []*access.ErrorResponse{starting, access.Unavailable, starting}}
		s.attempt(t, "with an outage in between", MayReconnect, "woken")
		if diff := cmp.Diff([]string{"The workspace is asleep. Waking it.", "It is starting.", "It is starting."}, s.progress); diff != "" {
			t.Errorf("progress (-want +got):\n%s", diff)
		}
		s.afterWake = slices.Repeat([]*access.ErrorResponse{starting}, 200)
		s.attempt(t, "a start that takes too long", MayReconnect, "gave up after 1m0s, which --timeout changes: It is starting.")
		s.afterWake = []*access.ErrorResponse{starting, refusal(access.NotRunningStopped, "A quota is full.")}
		s.attempt(t, "a start that fails", MayReconnect, "error: A quota is full.")
		s.attempt(t, "the retry after that", MayReconnect, notWoken)
	})
}

func TestFollowingAStart(t *testing.T) {
	states := map[rune]access.State{
		'w': {Phase: "Preparing", Explanation: "It is starting.", WaitingHelps: true},
		's': {Phase: "Stopped", Explanation: "It is stopped."},
		'r': {Phase: "Ready"},
	}
	for polls, want := range map[string]string{
		"wwr": "Ready", "sswssr": "Ready", "w!r": "Ready", "ws": "error: a/shop is Stopped. It is stopped.", "w": "gave up after 1m0s", "w?": "error: gone",
	} {
		synctest.Test(t, func(t *testing.T) {
			w, count := access.ListedWorkspace{Namespace: "a", Name: "shop", State: states['w']}, 0
			c := &Client{LoginURL: someLogin, subject: func() (string, error) { return "secret", nil }}
			c.http = &http.Client{Transport: inProcess(func(out http.ResponseWriter, _ *http.Request) {
				switch next := rune(polls[min(count, len(polls)-1)]); next {
				case '!':
					web.WriteError(out, access.Unavailable)
				case '?':
					web.WriteError(out, &access.ErrorResponse{Status: http.StatusNotFound, Description: "gone"})
				default:
					web.WriteJSON(out, http.StatusOK, access.ListedWorkspace{Namespace: "a", Name: "shop", State: states[next]})
				}
				count++
			})}
			got, err := c.Await(t.Context(), w, Waiting{time.Minute, func(string) {}}, access.State.IsWell)
			outcomeHas(t, polls, got.Phase, err, want)
		})
	}
}

func TestAStopThatFailsLateSaysWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		running := access.ListedWorkspace{Namespace: "a", Name: "shop", State: access.State{Phase: "Ready"}, Sleep: &access.ListedSleep{Warning: "The stop did not work."}}
		c := &Client{LoginURL: someLogin, subject: func() (string, error) { return "secret", nil }}
		c.http = &http.Client{Transport: inProcess(func(w http.ResponseWriter, _ *http.Request) { web.WriteJSON(w, http.StatusOK, running) })}
		_, err := c.AwaitStop(t.Context(), access.ListedWorkspace{Namespace: "a", Name: "shop"}, Waiting{time.Minute, func(string) {}})
		outcomeHas(t, "stop", "stopped", err, "error: a/shop is running. The stop did not work.")
	})
}

func TestAHoldIsClaimedOnlyOnceItIsConfirmed(t *testing.T) {
	for status, want := range map[int]string{200: "held", 202: "has not answered yet", 404: "too old", 405: "too old", 502: "answered 502"} {
		c := &Client{LoginURL: someLogin, subject: func() (string, error) { return "secret", nil }}
		c.http = &http.Client{Transport: inProcess(func(w http.ResponseWriter, _ *http.Request) { web.WriteJSON(w, status, struct{}{}) })}
		_, err := c.KeepAwake(t.Context(), access.ListedWorkspace{Namespace: "a", Name: "shop"}, access.NewHold{For: "6h"})
		outcomeHas(t, fmt.Sprint(status), "held", err, want)
	}
}
