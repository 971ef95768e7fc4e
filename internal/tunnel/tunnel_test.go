package tunnel

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
)

func TestDialTellsWhatElseAnswers(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if why := r.Header.Get("X-Refuse"); why != "" {
			http.Error(w, why, http.StatusForbidden)
		} else if socket, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			_ = socket.Close()
		}
	}))
	defer server.Close()
	transport := server.Client().Transport.(*http.Transport)

	_, refusal, err := Dial(t.Context(), transport, server.URL, http.Header{"X-Refuse": {"not for you"}})
	if err == nil || refusal == nil {
		t.Fatalf("a refusal gave %v, %v", refusal, err)
	}
	defer refusal.Body.Close()
	if body, _ := io.ReadAll(refusal.Body); refusal.StatusCode != http.StatusForbidden || string(body) != "not for you\n" {
		t.Errorf("the refusal is %s, %q", refusal.Status, body)
	}

	_, _, err = Dial(t.Context(), transport, server.URL, nil) //nolint:bodyclose // Only a refusal has a response.
	if err == nil || !strings.Contains(err.Error(), "not a tunnel") {
		t.Errorf("an app's own WebSocket gave %v", err)
	}
}

func TestIsAskedFor(t *testing.T) {
	for _, c := range []struct {
		upgrade, protocols string
		want               bool
	}{
		{"websocket", Subprotocol, true},
		{"WebSocket", "chat, " + Subprotocol, true},
		{"websocket", "chat", false},
		{"websocket", "", false},
		{"", Subprotocol, false},
	} {
		r := &http.Request{Header: http.Header{"Connection": {"Upgrade"}, "Upgrade": {c.upgrade}, "Sec-Websocket-Protocol": {c.protocols}}}
		if got := IsHandshake(r); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}
