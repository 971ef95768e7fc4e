//go:build browser

package test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/workspace-routing/workspace-routing/apis/v1alpha1"
	"github.com/workspace-routing/workspace-routing/internal/access"
	"github.com/workspace-routing/workspace-routing/internal/sidecar"
	accessweb "github.com/workspace-routing/workspace-routing/internal/web"
)

func TestBrowserActivityInChromium(t *testing.T) { playActivity(t, "chromium") }

func TestBrowserActivityInFirefox(t *testing.T) { playActivity(t, "firefox") }

func playActivity(t *testing.T, browser string) {
	s := beginStage(t)
	s.Browser = browser
	// A workspace whose sidecar the controller cannot reach does not sleep, so no machine is too slow to click on the warning.
	s.callsFail.Store(true)
	s.publishTied("nap", sleepsSoon, s.endpoint("editor", "app", ""))
	s.startSidecar = s.serveSidecarWithUsage
	s.publishTied("shop", "sleepAfter: 1h", s.endpoint("editor", "app", ""), s.endpoint("preview", "app", ""), s.endpoint("plain", "app", "activityScript: false"))
	s.play("activity.test.js", cues{
		"sleep": func() {
			s.callsFail.Store(false)
			// A new policy makes the controller call again at once.
			s.patch(s.routing("nap"), "spec: {sleepAfter: 11s}")
			s.awaitStop("nap", v1alpha1.ReasonIdle)
			sleepPod{world: s.world, name: "nap"}.remove()
		},
		"await-wake": func() { s.awaitReplicas(statefulSet, "nap", 1) },
	})
}

// serveSidecarWithUsage also serves the sidecar's report to the controller as JSON, at the port named usage.
func (s *stage) serveSidecarWithUsage(directory string) int {
	t := s.t
	handler := must(sidecar.New(t.Context(), directory, slog.New(slog.DiscardHandler)))(t)
	key := must(os.ReadFile(filepath.Join(directory, access.SessionKeyFile)))(t)
	call := must(access.Seal(key, access.SyncRequest{}))(t)
	s.Ports["usage"] = serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		sealed := httptest.NewRecorder()
		handler.ServeHTTP(sealed, httptest.NewRequest(http.MethodPost, access.SyncPath, strings.NewReader(call)))
		response, err := access.Unseal[access.SyncResponse](key, sealed.Body.String())
		if err != nil {
			t.Error(err)
		}
		accessweb.WriteJSON(w, http.StatusOK, response.Usage)
	}))
	address, port := freeAddress(t)
	go func() { _ = accessweb.Serve(t.Context(), address, handler) }()
	return port
}
