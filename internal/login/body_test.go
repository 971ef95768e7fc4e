package login

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/workspace-routing/workspace-routing/internal/access"
)

func TestALargeBodyIsRefusedUnread(t *testing.T) {
	handler := newRig(t).handler()
	for _, address := range []string{loginOrigin + access.TokenPath, loginOrigin + access.LogoutPath, "https://unknown-web-abcdefghijklm.example.com/upload"} {
		r, w := httptest.NewRequest(http.MethodPost, address, iotest.ErrReader(errors.New("the body was read"))), httptest.NewRecorder()
		r.ContentLength = 64 << 20
		handler.ServeHTTP(w, r)
		if w.Code != http.StatusRequestEntityTooLarge || !strings.Contains(w.Body.String(), "64 KiB") {
			t.Errorf("%s: got %d %s", address, w.Code, w.Body)
		}
	}
}
