package login

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAzuresHealthProbeGetsAnEmpty200(t *testing.T) {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "http://localhost/", nil)
	r.Header.Set("User-Agent", "Microsoft-Azure-Application-LB/AGC")
	newRig(t).handler().ServeHTTP(w, r)
	if w.Code != http.StatusOK || w.Body.Len() > 0 {
		t.Errorf("got %d %q", w.Code, w.Body)
	}
}
