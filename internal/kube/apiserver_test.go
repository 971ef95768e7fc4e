package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

// testTimeout only ends a test that would otherwise hang.
const testTimeout = time.Minute

// scriptedServer is an HTTP server on loopback that hands each request to the test, which writes the response.
// A store does nothing while its request is unanswered, so a test can inspect the store between two requests.
type scriptedServer struct {
	t        *testing.T
	client   *Client
	requests chan *exchange
}

// exchange is a request whose response stays open until end is called.
type exchange struct {
	*http.Request
	writer http.ResponseWriter
	done   chan struct{}
}

func newScriptedServer(t *testing.T) *scriptedServer {
	t.Helper()
	s := &scriptedServer{t: t, requests: make(chan *exchange)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		e := &exchange{r, w, make(chan struct{})}
		select {
		case s.requests <- e:
		case <-t.Context().Done():
		}
		select {
		case <-e.done:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	var err error
	if s.client, err = NewClient(&rest.Config{Host: server.URL}); err != nil {
		t.Fatal(err)
	}
	return s
}

// expect returns the next request, which must have the given query parameters. "name=" stands for one that is absent.
func (s *scriptedServer) expect(parameters ...string) *exchange {
	s.t.Helper()
	e := receive(s.t, s.requests)
	for _, parameter := range parameters {
		if name, want, _ := strings.Cut(parameter, "="); e.URL.Query().Get(name) != want {
			s.t.Fatalf("got the request %s, want one with %q", e.URL, parameters)
		}
	}
	return e
}

// expectList expects the first page of a list of the latest state.
func (s *scriptedServer) expectList() *exchange {
	s.t.Helper()
	return s.expect("watch=", "limit=500", "resourceVersion=", "continue=")
}

// expectVersionCheck expects the list that only reads the cluster's resource version.
func (s *scriptedServer) expectVersionCheck() *exchange {
	s.t.Helper()
	return s.expect("watch=", "limit=1", "resourceVersion=")
}

func (s *scriptedServer) expectWatch(version string) *exchange {
	s.t.Helper()
	return s.expect("watch=true", "resourceVersion="+version)
}

// write sends the headers, if they have not been sent, and a part of the body.
func (e *exchange) write(text string) *exchange {
	_, _ = e.writer.Write([]byte(text))
	e.writer.(http.Flusher).Flush()
	return e
}

func (e *exchange) open() *exchange { return e.write("") }

func (e *exchange) end() { close(e.done) }

func (e *exchange) event(eventType, object string) *exchange {
	return e.write(fmt.Sprintf(`{"type":%q,"object":%s}`+"\n", eventType, object))
}

func (e *exchange) page(version, continueToken string, objects ...string) {
	const format = `{"metadata":{"resourceVersion":%q,"continue":%q},"items":[%s]}`
	e.write(fmt.Sprintf(format, version, continueToken, strings.Join(objects, ","))).end()
}

func (e *exchange) list(version string, objects ...string) { e.page(version, "", objects...) }

func (e *exchange) fail(code int, reason string) {
	e.writer.WriteHeader(code)
	e.write(failure(code, reason)).end()
}

func failure(code int, reason string) string {
	return fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d,"reason":%q,"message":%[2]q}`, code, reason)
}

func receive[T any](t *testing.T, channel <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-channel:
	case <-time.After(testTimeout):
		t.Fatalf("no %T has arrived", value)
	}
	return value
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	poll := func(context.Context) (bool, error) { return holds(), nil }
	if err := wait.PollUntilContextTimeout(t.Context(), time.Millisecond, testTimeout, true, poll); err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}
