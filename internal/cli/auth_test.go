package cli

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/workspace-routing/workspace-routing/internal/cli/client"
)

func TestLogoutSaysWhatHasHappened(t *testing.T) {
	const notEnded = "deleted from this machine, but it has not been ended at the login service, so a copy of it would work until "
	for _, tc := range []struct {
		name string
		// status is 0 for a login service that is down.
		status   int
		body     string
		lifetime time.Duration
		says     string
		fails    bool
	}{
		{name: "ended", status: 200, body: "{}", lifetime: time.Hour, says: "Logged out."},
		{name: "expired", lifetime: -time.Hour, says: "Logged out."},
		{name: "a released service", status: 405, lifetime: time.Hour, says: notEnded},
		{name: "no CRD", status: 400, body: `{"error": "unsupported_token_type", "error_description": "no"}`, lifetime: time.Hour, says: notEnded},
		{name: "unreachable", lifetime: time.Hour, says: notEnded, fails: true},
		{name: "a router's error", status: 502, lifetime: time.Hour, says: notEnded, fails: true},
		{name: "a proxy's own page", status: 200, body: "<html>", lifetime: time.Hour, says: notEnded, fails: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Setenv("HOME", t.TempDir())
			t.Setenv("XDG_CONFIG_HOME", "")
			service := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(tc.status)
				fmt.Fprint(w, tc.body)
			}))
			defer service.Close()
			stored := client.Credential{
				LoginURL: service.URL, Expiry: time.Now().Add(tc.lifetime), CABundle: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: service.Certificate().Raw})),
			}
			if err := stored.SaveAsDefault(); err != nil {
				t.Fatal(err)
			}
			if tc.status == 0 {
				service.Close()
			}
			message, err := logOut(t.Context(), "", "")
			if !strings.Contains(fmt.Sprint(message, err), tc.says) || (err != nil) != tc.fails {
				t.Errorf("got %q and the error %v, want %q", message, err, tc.says)
			}
			if _, err := client.Load(""); !errors.Is(err, client.ErrNotLoggedIn) {
				t.Errorf("the credential is still stored: %v", err)
			}
		})
	}
}
